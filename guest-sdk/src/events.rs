//! Events to the host, and from it.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Result, to_json};

/// Sends an event to the host.
pub fn emit<T: Serialize + ?Sized>(name: &str, payload: &T) -> Result<()> {
    Ok(crate::host::events::emit(name, &to_json(payload)?)?)
}

/// An event from the host. Ignore names that you do not know: later hosts send more.
pub struct Event {
    name: String,
    payload: String,
}

impl Event {
    #[doc(hidden)]
    pub fn new(name: String, payload: String) -> Self {
        Self { name, payload }
    }

    /// Such as `host.theme_changed`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The payload, as a Rust type.
    pub fn payload<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(serde_json::from_str(&self.payload)?)
    }
}

/// Gives the host's events to a `fn(Event) -> Result<(), impl ToString>`. The manifest
/// must name this worker as a workspace's `worker`.
#[macro_export]
macro_rules! on_event {
    ($handle:expr) => {
        const _: () = {
            use $crate::__handler::exports::witcell::host::handler::{Guest, Json};

            struct Handler;

            impl Guest for Handler {
                fn on_event(name: String, payload: Json) -> ::core::result::Result<(), String> {
                    $handle($crate::events::Event::new(name, payload.json_text)).map_err(|error| error.to_string())
                }
            }

            $crate::__handler::export_handler!(Handler);
        };
    };
}

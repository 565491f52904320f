//! What the lines of `operations.rs` expand to.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::{Error, workspace};

/// The arguments so far, or why one could not be encoded.
pub(super) struct Arguments(pub Result<Map<String, Value>, serde_json::Error>);

impl Arguments {
    pub fn with(self, name: &str, value: impl Serialize) -> Self {
        Self(self.0.and_then(|mut all| {
            all.insert(name.into(), serde_json::to_value(value)?);
            Ok(all)
        }))
    }

    pub fn send<T: DeserializeOwned>(self, id: &str) -> Result<T, Error> {
        workspace().call(id, self.0.map_err(Error::unsendable)?)
    }
}

macro_rules! group {
    ($parent:ident.$method:ident -> $name:ident = $prefix:literal) => {
        #[doc = concat!("The operations `", $prefix, ".*`.")]
        #[derive(Clone, Copy)]
        pub struct $name(());

        impl $parent {
            #[doc = concat!("The operations `", $prefix, ".*`.")]
            pub fn $method(self) -> $name {
                $name(())
            }
        }
    };
}

macro_rules! operation {
    (
        $(#[$doc:meta])* $parent:ident.$method:ident($($wire:literal $argument:ident: $ty:ty),*) -> $name:ident = $id:literal
        $(, $option_wire:literal $option:ident: $option_ty:ty = $default:literal)*
    ) => {
        #[doc = concat!("A call of `", $id, "`.")]
        #[must_use = "nothing happens until it is sent"]
        pub struct $name(Arguments);

        impl $parent {
            $(#[$doc])*
            pub fn $method(self, $($argument: $ty),*) -> $name {
                $name(Arguments(Ok(Default::default()))$(.with($wire, $argument))*)
            }
        }

        impl $name {
            $(
                #[doc = concat!("Sets `", $option_wire, "`, which is `", $default, "` otherwise.")]
                pub fn $option(self, value: $option_ty) -> Self {
                    Self(self.0.with($option_wire, value))
                }
            )*

            /// Makes the call, and reads its result as a `T`. A [`Value`](super::Value) takes any.
            pub fn send<T: serde::de::DeserializeOwned>(self) -> Result<T, super::Error> {
                self.0.send($id)
            }
        }
    };
}

//! A trusted frame client as its session's Agent.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::Serialize;
use witcell_core::wire::Bytes;
use witcell_core::{Client, Result, SessionState};

use crate::capture::Capture;
use crate::trigger::{Agent, AgentOfSession, Trigger};

/// A capture for a client that cannot read blobs.
#[derive(Serialize)]
pub(crate) struct WithData {
    data: Bytes,
    #[serde(flatten)]
    capture: Capture,
}

impl From<Capture> for WithData {
    fn from(capture: Capture) -> Self {
        Self { data: Bytes(capture.png().into()), capture }
    }
}

pub(crate) struct ClientAgent {
    client: Arc<Client>,
    pub is_busy: AtomicBool,
}

/// The session's trusted client, if it has one. It is made the session's Agent unless one was given.
pub(crate) fn client_agent(session: &SessionState) -> Option<&Arc<ClientAgent>> {
    let client = session.client().filter(|client| client.is_trusted())?;
    let agent = session.state(|| Arc::new(ClientAgent { client: client.clone(), is_busy: false.into() }));
    session.state(|| AgentOfSession(agent.clone()));
    Some(agent)
}

#[async_trait::async_trait]
impl Agent for ClientAgent {
    async fn trigger(&self, trigger: Trigger) -> Result<()> {
        #[derive(Serialize)]
        struct Event {
            plugin_id: String,
            instance_id: String,
            message: String,
            capture: Option<WithData>,
        }
        let Trigger { plugin_id, instance_id, message, capture } = trigger;
        self.client.control_event(
            "control.trigger",
            &Event { plugin_id, instance_id, message, capture: capture.map(Into::into) },
        );
        Ok(())
    }

    fn is_busy(&self) -> bool {
        self.is_busy.load(Ordering::Relaxed)
    }
}

//! Sessions that are served as frames.

use witcell_core::{Format, Outgoing, Result};

use crate::session::{Session, SessionBuilder};

/// The receiving half of a session that is served as frames.
///
/// Dropping it is the end of input: what is pending is answered, and then [`Outgoing`] ends.
pub struct Bridge {
    core: witcell_core::Bridge,
    session: Session,
}

impl SessionBuilder {
    /// Opens the session for a client that speaks for the plugin, and is not trusted.
    pub fn bridge(self, format: Format) -> Result<(Bridge, Outgoing)> {
        self.0.bridge(format).map(with_session)
    }

    /// Opens it for a client that is also the host's own side. It may use the `control.*`
    /// frames, which **name files on this machine**, and it is the session's shell and Agent. A
    /// [`shell`](Self::shell) that was given keeps the file dialogs, and an [`agent`](Self::agent) the triggers.
    pub fn trusted_bridge(self, format: Format) -> Result<(Bridge, Outgoing)> {
        self.0.trusted_bridge(format).map(with_session)
    }

    /// Opens it for the page around a workspace's frame, in JSON. That is trusted like the client of a
    /// [`trusted_bridge`](Self::trusted_bridge), but can name no file on this machine. You serve
    /// [`Session::web_file`] under `address`, which ends with `/` and cannot be guessed. Refs are addresses there.
    pub fn web_bridge(self, address: impl Into<String>) -> Result<(Bridge, Outgoing)> {
        self.0.web_bridge(address).map(with_session)
    }
}

fn with_session((core, outgoing): (witcell_core::Bridge, Outgoing)) -> (Bridge, Outgoing) {
    (Bridge { session: Session(core.session().clone()), core }, outgoing)
}

impl Bridge {
    /// The most bytes in one frame.
    pub const MAX_FRAME: usize = witcell_core::Bridge::MAX_FRAME;

    /// The session that it serves.
    pub fn session(&self) -> &Session {
        &self.session
    }

    /// Takes one frame, whatever it holds. Exactly one answer will follow.
    pub fn receive(&self, frame: &[u8]) {
        self.core.receive(frame)
    }
}

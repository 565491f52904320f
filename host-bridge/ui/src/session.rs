//! Which shell a session has.

use std::sync::Arc;

use witcell_core::{SessionBuilder, SessionState};

use crate::client::ClientShell;
use crate::shell::{NoShell, Shell};

pub(crate) struct GivenShell(pub Arc<dyn Shell>);

/// Gives a session a window and dialogs.
pub fn with_shell(session: SessionBuilder, shell: Arc<dyn Shell>) -> SessionBuilder {
    session.state(GivenShell(shell))
}

/// A trusted frame client is its session's shell. Otherwise that is the one that was given, if any.
pub fn shell_of(session: &SessionState) -> &dyn Shell {
    match (client_shell(session), session.existing_state()) {
        (Some(client), _) => client,
        (None, Some(GivenShell(shell))) => &**shell,
        (None, None) => &NoShell,
    }
}

pub(crate) fn client_shell(session: &SessionState) -> Option<&ClientShell> {
    let client = session.client().filter(|client| client.is_trusted())?;
    let given = || session.existing_state().map(|GivenShell(shell)| shell.clone());
    Some(session.state(|| ClientShell::new(client.clone(), session.plugin.tenant.clone(), given())))
}

//! The host's window around the workspace.

use crate::Result;
use crate::host::ui;

/// Sets the title, in place of the manifest's. An empty one brings that back.
pub fn set_title(title: &str) -> Result<()> {
    Ok(ui::set_title(title)?)
}

/// Says whether there are unsaved changes.
pub fn set_dirty(dirty: bool) -> Result<()> {
    Ok(ui::set_dirty(dirty)?)
}

/// Asks to move to one of the workspace's `allowed_placements`.
pub fn request_placement(placement: &str) -> Result<()> {
    Ok(ui::request_placement(placement)?)
}

/// Tells the host that the workspace cannot go on.
pub fn report_crash(message: &str) -> Result<()> {
    Ok(ui::report_crash(message)?)
}

/// Opens an http or https link. Needs `ui.open_external`, and a user's recent click.
pub fn open_external(url: &str) -> Result<()> {
    Ok(ui::open_external(url)?)
}

/// Closes the session, which cancels the current call too.
pub fn close() -> Result<()> {
    Ok(ui::close()?)
}

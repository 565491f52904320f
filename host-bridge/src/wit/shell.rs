//! `wit/files.wit`, `wit/ui.wit` and `wit/events.wit`: the imports that reach the shell.
//! Fuel does not protect a user's window, so these count against the session's rate as frames do.

use witcell_runtime::Imports;

use super::Door;
use super::blobs::Blob;
use super::types::Json;
use crate::capability::files::Files;
use crate::capability::ui::Ui;

pub(super) fn define(imports: &mut Imports) {
    let open = |ctx: &crate::session::Ctx| ctx.pace().and_then(|()| Files::open(ctx));
    let mut door = Door { imports, interface: "witcell:host/files@1.0.0", open };
    door.func("open-file", |files, (extensions, max_bytes, title)| async move {
        Ok(files.open_file(extensions, max_bytes, title).await?.map(Blob::from))
    });
    door.func("export-blob", |files, (blob, name): (String, _)| async move { files.export_blob(&blob, name).await });

    let open = |ctx: &crate::session::Ctx| ctx.pace().and_then(|()| Ui::open(ctx));
    let mut door = Door { imports, interface: "witcell:host/ui@1.0.0", open };
    door.func("set-title", |ui, (title,)| async move { ui.set_title(title).await });
    door.func("set-dirty", |ui, (dirty,)| async move { ui.set_dirty(dirty).await });
    door.func("request-placement", |ui, (placement,): (String,)| async move { ui.request_placement(&placement).await });
    door.func("report-crash", |ui, (message,)| async move { ui.report_crash(message).await });
    // A worker sees no clicks, so only the shell's word counts.
    door.func("open-external", |ui, (url,): (String,)| async move { ui.open_external(&url, true).await });
    door.func("close", |ui, ()| async move {
        ui.close();
        Ok(())
    });
    door.interface = "witcell:host/events@1.0.0";
    door.func("emit", |ui, (name, payload): (_, Json)| async move { ui.emit(name, &payload.text).await });
}

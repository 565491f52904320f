//! The doors to files: WIT imports and frame methods.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use witcell_core::{Capability, Context, HostState, Permission, Registry, Result, anyone, method, wire};
use witcell_storage::{BlobName, Storage};
use witcell_ui::{GivenFile, Ui};

use super::bindings::files;
use crate::files::{FILES_DIALOG, Files, drop_files};

/// A person may take longer over a dialog than the Bridge would wait for a machine.
const DIALOG_TIMEOUT: Duration = Duration::from_secs(600);

/// The capability.
pub struct FileDialogs;

#[async_trait::async_trait]
impl Capability for FileDialogs {
    fn register(&self, registry: &mut Registry) {
        registry
            .permission(Permission::new(FILES_DIALOG, "ask you to open and save files").guarding("witcell:host/files"));

        // Fuel does not protect a user from dialogs, so these count against the session's rate as frames do.
        let open = |ctx: &Context| ctx.pace().and_then(|()| Files::open(ctx));
        registry.guarded_func(files::OPEN_FILE, open, |files, (extensions, max_bytes, title)| async move {
            Ok(files.open_file(extensions, max_bytes, title).await?.map(Into::into))
        });
        registry.guarded_func(files::EXPORT_BLOB, open, |files, (blob, name)| async move {
            files.export_blob(&blob, name).await
        });

        let open_file =
            method!(files = Files::open, |extensions: Vec<String>, max_bytes: Option<u64>, title: Option<String>| {
                files.open_file(extensions, max_bytes, title).await?
            });
        let export_blob = method!(files = Files::open, |blob: BlobName, suggested_filename: Option<String>| {
            json!({ "saved": files.export_blob(&String::from(blob), suggested_filename).await? })
        });
        let export_data = method!(
            files = Files::open,
            |data: wire::Bytes, media_type: Option<String>, suggested_filename: Option<String>| {
                json!({ "saved": files.export_data(data.0, media_type, suggested_filename).await? })
            }
        );
        let drop_given = method!(ctx = anyone, |files: Vec<GivenFile>| {
            let client = ctx.client().expect("a frame has come from one");
            let files = futures_util::future::try_join_all(files.into_iter().map(|file| file.open(client))).await?;
            json!({ "files": drop_files(&ctx, files).await? })
        });
        registry.method("files.open_file", open_file).timeout(DIALOG_TIMEOUT);
        registry.method("files.export_blob", export_blob).timeout(DIALOG_TIMEOUT);
        registry.method("files.export_data", export_data).timeout(DIALOG_TIMEOUT);
        registry.method("control.drop_files", drop_given).sends_event();
    }

    async fn start(&self, host: &Arc<HostState>) -> Result<()> {
        host.capability::<Storage>().and(host.capability::<Ui>()).map(drop)
    }
}

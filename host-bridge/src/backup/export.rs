//! Writing a backup. It blocks.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

use tokio::io::AsyncReadExt;
use tokio::runtime::Handle;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::{CONTENTS, Contents, Counts, FORMAT, failure, package_entry, table_entry};
use crate::host::Shared;
use crate::store::tables::{BLOBS, Cells, PACKAGES, Table};
use crate::{Result, invalid_request};

struct Export {
    zip: ZipWriter<BufWriter<File>>,
    counts: Counts,
}

/// The file gets its name only once it is whole.
pub(super) fn write(host: &Arc<Shared>, path: &Path) -> Result<Counts> {
    if path.exists() {
        return Err(invalid_request("it exists already, and an export replaces nothing"));
    }
    let folder = std::path::absolute(path).map_err(failure)?.with_file_name("");
    let draft = tempfile::NamedTempFile::new_in(&folder).map_err(failure)?;
    let file = draft.reopen().map_err(failure)?;
    let mut export = Export { zip: ZipWriter::new(BufWriter::new(file)), counts: Counts::new() };
    export.everything(host)?;
    export.start(CONTENTS, CompressionMethod::Stored)?;
    let Export { mut zip, counts } = export;
    let contents = Contents { format: FORMAT, counts };
    serde_json::to_writer_pretty(&mut zip, &contents).map_err(failure)?;
    zip.finish().map_err(failure)?.flush().and_then(|()| draft.as_file().sync_all()).map_err(failure)?;
    draft.persist_noclobber(path).map_err(failure)?;
    if cfg!(unix) {
        File::open(folder).and_then(|folder| folder.sync_all()).map_err(failure)?;
    }
    Ok(contents.counts)
}

impl Export {
    fn everything(&mut self, host: &Arc<Shared>) -> Result<()> {
        let (runtime, (sender, mut rows), reader) = (Handle::current(), tokio::sync::mpsc::channel(256), host.clone());
        let dumped = host.chores.spawn(async move { reader.store.dump(sender).await });
        // These two wait for their bytes, which must not hold up the snapshot.
        let (mut packages, mut blobs) = (Vec::new(), Vec::new());
        while let Some((table, cells)) = rows.blocking_recv() {
            match table.name {
                name if name == PACKAGES.name => packages.push(cells),
                name if name == BLOBS.name => blobs.push(cells),
                _ => self.row(table, &cells)?,
            }
        }
        runtime.block_on(dumped).map_err(failure)??;

        for digest in packages.iter().filter_map(|cells| cells[0].as_str()) {
            let gone = || failure(format!("the package {digest} is missing, or has just been replaced")).retryable();
            let bytes = runtime.block_on(host.store.package(digest))?.ok_or_else(gone)?;
            self.file(&package_entry(digest), &bytes)?;
        }
        packages.iter().try_for_each(|cells| self.row(&PACKAGES, cells))?;
        blobs.iter().try_for_each(|cells| runtime.block_on(self.blob(host, cells)))?;
        blobs.iter().try_for_each(|cells| self.row(&BLOBS, cells))?;
        for shelf in host.shelves()? {
            for (path, bytes) in host.shelf_files(&shelf)? {
                self.file(&format!("skills/{shelf}/{path}"), &bytes)?;
                *self.counts.entry("skill_files".into()).or_default() += 1;
            }
        }
        Ok(())
    }

    async fn blob(&mut self, host: &Shared, cells: &Cells) -> Result<()> {
        let id = cells[0].as_str().unwrap_or_default();
        let opened = host.blobs.open(id).await;
        let mut content = opened.map_err(|cause| cause.about(format_args!("the bytes of the blob {id}")))?;
        self.start(&format!("blobs/{id}"), CompressionMethod::Stored)?;
        let (mut buffer, mut size) = (Vec::with_capacity(1 << 20), 0);
        while content.read_buf(&mut buffer).await.map_err(failure)? > 0 {
            self.zip.write_all(&buffer).map_err(failure)?;
            size += buffer.drain(..).len();
        }
        if cells[2] == size {
            Ok(())
        } else {
            Err(failure(format!("the blob {id} has {size} bytes, not {}", cells[2])))
        }
    }

    /// A table's rows come together.
    fn row(&mut self, table: &Table, cells: &Cells) -> Result<()> {
        if !self.counts.contains_key(table.name) {
            self.start(&table_entry(table.name), CompressionMethod::Deflated)?;
        }
        *self.counts.entry(table.name.into()).or_default() += 1;
        let mut line = serde_json::to_vec(cells).map_err(failure)?;
        line.push(b'\n');
        self.zip.write_all(&line).map_err(failure)
    }

    fn file(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        self.start(name, CompressionMethod::Deflated)?;
        self.zip.write_all(bytes).map_err(failure)
    }

    fn start(&mut self, name: &str, method: CompressionMethod) -> Result<()> {
        let options = SimpleFileOptions::default().compression_method(method).large_file(true);
        self.zip.start_file(name, options.unix_permissions(0o600)).map_err(failure)
    }
}

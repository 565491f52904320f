//! Writing a backup.

use std::fs::File;
use std::io::{BufWriter, Seek, Write};
use std::path::Path;
use std::sync::{Arc, Weak};

use tempfile::NamedTempFile;
use tokio::io::AsyncReadExt;
use tokio::runtime::Handle;
use witcell_core::{ErrorCode, Result, blocking, invalid_request};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::{CONTENTS, Contents, Counts, FORMAT, failure, package_entry, report, table_entry};
use crate::doctor::{Fault, Owners, text};
use crate::tables::{BLOBS, Cells, PACKAGES, Table, broken_off};
use crate::upkeep::Upkeep;

/// Its methods block.
struct Export {
    zip: ZipWriter<BufWriter<File>>,
    counts: Counts,
    owners: Owners,
    faults: Vec<Fault>,
    /// Gone once the caller has given up.
    caller: Weak<()>,
}

/// The file gets its name only once it is whole. This future owns the draft, so dropping it deletes that.
pub(super) async fn write(upkeep: &Upkeep, path: &Path) -> Result<Counts> {
    let path = std::path::absolute(path).map_err(failure)?;
    let (target, this_future) = (path.clone(), Arc::new(()));
    let draft = blocking(move || draft_of(&target)).await?;
    let zip = ZipWriter::new(BufWriter::new(draft.reopen().map_err(failure)?));
    let caller = Arc::downgrade(&this_future);
    let export = Export { zip, counts: Counts::new(), owners: Owners::default(), faults: Vec::new(), caller };
    // The snapshot's records need their bytes until those are copied.
    let (hold, shared) = (upkeep.store.hold_trash().await?, upkeep.clone());
    // On the host's own runtime, which outlasts the caller's.
    let written = upkeep.tenant.host.background().spawn_blocking(move || {
        let _hold = hold;
        export.write_all(&shared)
    });
    let counts = written.await.map_err(failure)??;
    let publish = move || {
        draft.persist_noclobber(&path)?;
        if cfg!(unix) { File::open(path.with_file_name(""))?.sync_all() } else { Ok(()) }
    };
    blocking(publish).await.map_err(failure).map(|()| counts)
}

/// Beside the file and plainly named, since a process that is killed leaves it behind.
fn draft_of(path: &Path) -> Result<NamedTempFile> {
    if path.exists() {
        return Err(invalid_request("it exists already, and an export replaces nothing"));
    }
    let prefix = format!("{:.100}.", path.file_name().unwrap_or_default().to_string_lossy());
    tempfile::Builder::new().prefix(&prefix).suffix(".partial").tempfile_in(path.with_file_name("")).map_err(failure)
}

impl Export {
    fn write_all(mut self, upkeep: &Upkeep) -> Result<Counts> {
        self.everything(upkeep)?;
        self.start(CONTENTS, CompressionMethod::Stored)?;
        let contents = Contents { format: FORMAT, counts: self.counts };
        serde_json::to_writer_pretty(&mut self.zip, &contents).map_err(failure)?;
        let mut file = self.zip.finish().map_err(failure)?.into_inner().map_err(failure)?;
        // A blob that was left out may have reached further.
        let end = file.stream_position().map_err(failure)?;
        file.set_len(end)
            .and_then(|()| file.sync_all())
            .map_err(failure)
            .map(|()| report(contents.counts, &self.faults))
    }

    fn everything(&mut self, upkeep: &Upkeep) -> Result<()> {
        let (runtime, (sender, mut rows), reader) =
            (Handle::current(), tokio::sync::mpsc::channel(256), upkeep.clone());
        let dumped = upkeep.tenant.host.spawn(async move { reader.store.dump(sender).await });
        // These two wait for their bytes, which must not hold up the snapshot.
        let (mut packages, mut blobs) = (Vec::new(), Vec::new());
        while let Some((table, cells)) = rows.blocking_recv() {
            self.faults.extend(self.owners.note(table, &cells));
            match table.name {
                name if name == PACKAGES.name => packages.push(cells),
                name if name == BLOBS.name => blobs.push(cells),
                _ => self.row(table, &cells)?,
            }
        }
        runtime.block_on(dumped).map_err(failure)??;

        packages.iter().try_for_each(|cells| runtime.block_on(self.package(upkeep, text(&cells[0]))))?;
        packages.iter().try_for_each(|cells| self.row(&PACKAGES, cells))?;
        let mut whole = Vec::new();
        for cells in &blobs {
            let fault = |owners: &Owners, problem| {
                owners.in_space(&cells[1], format!("its blob {} {problem}", text(&cells[0])))
            };
            match runtime.block_on(self.blob(upkeep, cells)) {
                Ok(None) => whole.push(cells),
                Ok(Some(damage)) => self.faults.push(fault(&self.owners, format!("{damage}, and is left out"))),
                Err(cause) => return Err(cause.about(fault(&self.owners, "cannot be copied".into()))),
            }
        }
        whole.iter().try_for_each(|cells| self.row(&BLOBS, cells))?;
        for skill_dir in upkeep.workspace()?.skill_dirs()? {
            for (path, bytes) in upkeep.workspace()?.skill_files(&skill_dir)? {
                self.file(&format!("skills/{skill_dir}/{path}"), &bytes)?;
                *self.counts.entry("skill_files".into()).or_default() += 1;
            }
        }
        Ok(())
    }

    /// A damaged one keeps its entry, so that its installations can be imported and then mended.
    async fn package(&mut self, upkeep: &Upkeep, digest: &str) -> Result<()> {
        let bytes = upkeep.store.package(digest).await?;
        if bytes.is_none() && !upkeep.is_in_use(self.owners.users_of(digest), digest).await? {
            return Err(failure(format!("the package {digest} has just been replaced")).retryable());
        }
        self.faults.extend(self.owners.check_package(digest, bytes.as_deref()));
        self.file(&package_entry(digest), &bytes.unwrap_or_default())
    }

    /// Returns what is wrong with one that is damaged.
    async fn blob(&mut self, upkeep: &Upkeep, cells: &Cells) -> Result<Option<String>> {
        let id = text(&cells[0]);
        let mut content = match upkeep.blobs.open(id).await {
            Err(cause) if cause.code() == ErrorCode::InvalidRequest => return Ok(Some("has lost its bytes".into())),
            opened => opened?,
        };
        self.start(&format!("blobs/{id}"), CompressionMethod::Stored)?;
        let (mut buffer, mut size) = (Vec::with_capacity(1 << 20), 0);
        while content.read_buf(&mut buffer).await.map_err(failure)? > 0 {
            self.write(&buffer)?;
            size += buffer.drain(..).len();
        }
        if cells[2] == size {
            return Ok(None);
        }
        self.zip.abort_file().map_err(failure).map(|()| Some(format!("has {size} bytes, not {}", cells[2])))
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        if self.caller.strong_count() == 0 {
            return Err(broken_off());
        }
        self.zip.write_all(bytes).map_err(failure)
    }

    /// A table's rows come together.
    fn row(&mut self, table: &Table, cells: &Cells) -> Result<()> {
        if !self.counts.contains_key(table.name) {
            self.start(&table_entry(table.name), CompressionMethod::Deflated)?;
        }
        *self.counts.entry(table.name.into()).or_default() += 1;
        let mut line = serde_json::to_vec(cells).map_err(failure)?;
        line.push(b'\n');
        self.write(&line)
    }

    fn file(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        self.start(name, CompressionMethod::Deflated)?;
        self.write(bytes)
    }

    fn start(&mut self, name: &str, method: CompressionMethod) -> Result<()> {
        let options = SimpleFileOptions::default().compression_method(method).large_file(true);
        self.zip.start_file(name, options.unix_permissions(0o600)).map_err(failure)
    }
}

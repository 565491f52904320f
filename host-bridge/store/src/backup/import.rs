//! Reading a backup. It blocks. Bytes go first, and then all the rows in one transaction.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use tokio::runtime::Handle;
use tokio::sync::mpsc::Sender;
use witcell_core::{Error, Result, fs, invalid_request};
use witcell_storage::store::is_id;
use witcell_workspace::store::{Files, not_empty};
use zip::ZipArchive;

use super::{CONTENTS, Contents, Counts, FORMAT, failure, package_entry, report, table_entry};
use crate::database::newer_format;
use crate::doctor::{Fault, Owners, text};
use crate::tables::{BLOBS, Cells, INSTALLATIONS, Load, PACKAGES, TABLES, Table, VERSIONS, broken_off};
use crate::upkeep::Upkeep;

const BATCH: usize = 500;

struct Import {
    zip: ZipArchive<BufReader<File>>,
    counts: Counts,
    faults: Vec<Fault>,
}

pub(super) fn read(upkeep: &Upkeep, path: &Path) -> Result<Counts> {
    let file = File::open(path).map_err(|cause| invalid_request(format!("it cannot be read: {cause}")))?;
    let zip = ZipArchive::new(BufReader::new(file)).map_err(damaged)?;
    let mut import = Import { zip, counts: Counts::new(), faults: Vec::new() };
    let Contents { format, counts } = serde_json::from_slice(&import.file(CONTENTS)?).map_err(damaged)?;
    if format > FORMAT {
        return Err(newer_format(format, FORMAT));
    }
    import.counts = counts;
    let runtime = Handle::current();
    if !runtime.block_on(upkeep.store.is_empty())? {
        return Err(not_empty());
    }
    // So that a damaged archive leaves nothing behind.
    for position in 0..import.zip.len() {
        io::copy(&mut import.zip.by_index(position).map_err(damaged)?, &mut io::sink()).map_err(damaged)?;
    }
    import.skills(upkeep)?;
    for cells in import.all_rows(&BLOBS)? {
        import.blob(upkeep, &cells)?;
    }
    let ((sender, steps), writer) = (tokio::sync::mpsc::channel(2), upkeep.clone());
    let filled = upkeep.tenant.host.spawn(async move { writer.store.fill(steps).await });
    let sent = import.tables(sender);
    let filled = runtime.block_on(filled).map_err(failure)?;
    // Whichever side has failed, the other only says that it was left alone.
    let cause =
        [sent, filled].into_iter().filter_map(Result::err).min_by_key(|it| it.message() == broken_off().message());
    cause.map_or_else(|| Ok(report(import.counts, &import.faults)), Err)
}

impl Import {
    fn file(&mut self, name: &str) -> Result<Vec<u8>> {
        let (mut entry, mut bytes) =
            (self.zip.by_name(name).map_err(|_| damaged(format!("it lacks {name}")))?, Vec::new());
        entry.read_to_end(&mut bytes).map(|_| bytes).map_err(damaged)
    }

    fn rows(&mut self, table: &Table, mut take: impl FnMut(Cells) -> Result<()>) -> Result<()> {
        let Some(expected) = self.counts.get(table.name) else { return Ok(()) };
        let (name, mut count) = (table_entry(table.name), 0);
        for line in BufReader::new(self.zip.by_name(&name).map_err(|_| damaged(format!("it lacks {name}")))?).lines() {
            count += 1;
            let cells: Option<Cells> = serde_json::from_str(&line.map_err(damaged)?).ok();
            let cells = cells.filter(|cells| cells.len() == table.columns.split(", ").count());
            take(cells.ok_or_else(|| damaged(format!("line {count} of {name} is not a row")))?)?;
        }
        if count == *expected { Ok(()) } else { Err(damaged(format!("{name} has {count} rows, not {expected}"))) }
    }

    fn all_rows(&mut self, table: &Table) -> Result<Vec<Cells>> {
        let mut rows = Vec::new();
        self.rows(table, |cells| {
            rows.push(cells);
            Ok(())
        })?;
        Ok(rows)
    }

    fn skills(&mut self, upkeep: &Upkeep) -> Result<()> {
        let mut skill_dirs = BTreeMap::<String, Files>::new();
        let names: Vec<_> =
            self.zip.file_names().map(|name| name.map(String::from)).collect::<Result<_, _>>().map_err(damaged)?;
        for name in names.iter().filter(|name| !name.ends_with('/')) {
            if let Some((skill_dir, path)) = name.strip_prefix("skills/").and_then(|rest| rest.split_once('/')) {
                if !fs::is_plain_path(skill_dir) || path.split('/').any(|part| matches!(part, "" | "." | "..")) {
                    return Err(damaged(format!("{name:.200} leaves its folder")));
                }
                skill_dirs.entry(skill_dir.into()).or_default().insert(path.into(), self.file(name)?);
            }
        }
        skill_dirs.iter().try_for_each(|(name, files)| upkeep.workspace()?.fill_skill_dir(name, files))
    }

    fn blob(&mut self, upkeep: &Upkeep, cells: &Cells) -> Result<()> {
        let id = cells[0].as_str().filter(|id| is_id(id));
        let id = id.ok_or_else(|| damaged("a blob's id is not one"))?;
        let mut entry =
            self.zip.by_name(&format!("blobs/{id}")).map_err(|_| damaged(format!("it lacks the blob {id}")))?;
        if cells[2] != entry.size() {
            return Err(damaged(format!("the blob {id} has {} bytes, not {}", entry.size(), cells[2])));
        }
        // An earlier attempt may have left it.
        upkeep.blobs.delete_draft(id);
        upkeep.blobs.create_draft(id).map_err(failure)?;
        let mut chunk = Vec::new();
        while entry.by_ref().take(1 << 20).read_to_end(&mut chunk).map_err(failure)? > 0 {
            upkeep.blobs.append(id, chunk.drain(..).as_slice()).map_err(failure)?;
        }
        Handle::current().block_on(upkeep.blobs.keep(id))
    }

    fn tables(&mut self, steps: Sender<Load>) -> Result<()> {
        let send = |step| steps.blocking_send(step).map_err(|_| broken_off());
        let mut owners = Owners::default();
        for table in [&INSTALLATIONS, &VERSIONS] {
            for cells in self.all_rows(table)? {
                self.faults.extend(owners.note(table, &cells));
            }
        }
        for cells in self.all_rows(&PACKAGES)? {
            let digest = text(&cells[0]);
            let bytes = self.file(&package_entry(digest))?;
            let faults = owners.check_package(digest, Some(&bytes));
            // Other code must not come to run under the plugin's grants.
            send(Load::Package { bytes: if faults.is_empty() { bytes } else { Vec::new() }, digest: digest.into() })?;
            self.faults.extend(faults);
        }
        for table in TABLES.iter().filter(|table| table.name != PACKAGES.name) {
            let mut batch = Vec::new();
            self.rows(table, |cells| {
                batch.push(cells);
                if batch.len() < BATCH { Ok(()) } else { send(Load::Rows(table, std::mem::take(&mut batch))) }
            })?;
            send(Load::Rows(table, batch))?;
        }
        send(Load::End)
    }
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    invalid_request(format!("it is not a whole export of Witcell's: {cause}"))
}

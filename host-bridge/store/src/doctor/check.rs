//! The checks. They read the store as of one moment, and look again at whatever seems lost, since it may have been
//! deleted meanwhile.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use serde_json::Value;
use witcell_core::{Result, blocking};
use witcell_storage::StorageQuotas;

use super::{Diagnosis, Fault, Owners, text};
use crate::tables::{BLOBS, Cells, KV, PACKAGES, SPACES, Table};
use crate::upkeep::Upkeep;

/// What the checks need of the rows.
#[derive(Default)]
struct Contents {
    owners: Owners,
    packages: Vec<String>,
    blobs: Vec<Cells>,
    /// By the space's id.
    usage: BTreeMap<i64, Usage>,
}

#[derive(Default)]
struct Usage {
    /// What the store believes `kv_bytes` to be.
    counted: i64,
    kv_bytes: u64,
    blob_bytes: u64,
    blobs: u64,
}

struct Doctor<'a> {
    upkeep: &'a Upkeep,
    repairs: bool,
    faults: Vec<Fault>,
}

pub(super) async fn diagnose(upkeep: &Upkeep, repairs: bool) -> Result<Diagnosis> {
    let mut doctor = Doctor { upkeep, repairs, faults: Vec::new() };
    let damage = upkeep.store.check_integrity().await?;
    // Nothing is deleted on the word of a damaged database.
    doctor.repairs &= damage.is_empty();
    let advice = "restore it from a backup";
    doctor.faults.extend(damage.iter().map(|it| Fault::of_store(format!("the database is damaged ({it}); {advice}"))));
    let is_damaged = !damage.is_empty();
    let checked = doctor.check_contents().await;
    if !is_damaged {
        checked?;
    }
    let unused_bytes = upkeep.store.unused_bytes().await.unwrap_or_default();
    if doctor.repairs {
        upkeep.storage()?.sweep_uploads().await?;
        upkeep.storage()?.empty_blob_trash(None).await?;
        if let Err(cause) = upkeep.store.shrink().await {
            doctor.faults.push(Fault::of_store(format!("its unused space cannot be given back: {}", cause.message())));
        }
    }
    if let Err(cause) = upkeep.store.check_writable().await {
        doctor.faults.push(Fault::of_store(cause.message()));
    }
    Ok(Diagnosis { faults: doctor.faults, unused_bytes })
}

impl Contents {
    fn note(&mut self, table: &Table, cells: Cells) {
        let number = |cell: &Value| cell.as_i64().unwrap_or_default();
        match &cells[..] {
            [digest] if table.name == PACKAGES.name => self.packages.push(text(digest).into()),
            [id, _, _, counted] if table.name == SPACES.name => {
                self.usage.entry(number(id)).or_default().counted = number(counted);
            }
            [space, key, value] if table.name == KV.name => {
                self.usage.entry(number(space)).or_default().kv_bytes += (text(key).len() + text(value).len()) as u64;
            }
            [_, space, size, ..] if table.name == BLOBS.name => {
                let usage = self.usage.entry(number(space)).or_default();
                (usage.blobs, usage.blob_bytes) = (usage.blobs + 1, usage.blob_bytes + number(size) as u64);
                self.blobs.push(cells);
            }
            _ => {}
        }
    }
}

impl Doctor<'_> {
    async fn check_contents(&mut self) -> Result<()> {
        // Bytes come after their record, so all that is listed here is in the rows that are read next.
        let stored = self.upkeep.blobs.list().await?;
        let (mut contents, (sender, mut rows)) = (Contents::default(), tokio::sync::mpsc::channel(256));
        let read = async {
            while let Some((table, cells)) = rows.recv().await {
                self.faults.extend(contents.owners.note(table, &cells));
                contents.note(table, cells);
            }
        };
        tokio::join!(self.upkeep.store.dump(sender), read).0?;
        let contents = Arc::new(contents);
        self.check_packages(&contents).await?;
        self.check_blobs(&contents, &stored).await?;
        self.check_quotas(&contents).await?;
        self.check_strays(&stored).await
    }

    /// Adds a fault that `repair` mends.
    async fn mend(&mut self, fault: Fault, repair: impl Future<Output = Result<()>>) -> Result<()> {
        if self.repairs {
            repair.await?;
        }
        self.faults.push(Fault { repaired: self.repairs, ..fault });
        Ok(())
    }

    async fn check_packages(&mut self, contents: &Arc<Contents>) -> Result<()> {
        for digest in &contents.packages {
            let bytes = self.upkeep.store.package(digest).await?;
            if bytes.is_some() || self.upkeep.is_in_use(contents.owners.users_of(digest), digest).await? {
                let (contents, digest) = (contents.clone(), digest.clone());
                self.faults.extend(blocking(move || contents.owners.check_package(&digest, bytes.as_deref())).await);
            }
        }
        Ok(())
    }

    async fn check_blobs(&mut self, contents: &Contents, stored: &BTreeMap<String, u64>) -> Result<()> {
        let Upkeep { store, blobs, .. } = self.upkeep;
        if !contents.blobs.is_empty() && blobs.is_blank().await {
            let problem = "its folder `blobs` is missing or empty; mount its disk, or if all blobs are lost, create \
                           `blobs/leases` and repair again";
            self.faults.push(Fault::of_store(problem));
            return Ok(());
        }
        for cells in &contents.blobs {
            let (id, size) = (text(&cells[0]), cells[2].as_u64());
            if stored.get(id).copied() == size {
                continue;
            }
            let (actual, Some(space)) = (blobs.size(id).await?, contents.owners.space(&cells[1])) else { continue };
            if actual == size || store.blobs(&space, Some(id.into())).await?.is_empty() {
                continue;
            }
            let fault = |problem| contents.owners.in_space(&cells[1], problem);
            match actual {
                None => {
                    let fault = fault(format!("the bytes of its blob {id} are missing"));
                    self.mend(fault, store.blob_delete(&space, id.into())).await?;
                }
                Some(actual) => self.faults.push(fault(format!(
                    "its blob {id} has {actual} bytes, not {}; restore them, or delete them and repair again",
                    cells[2]
                ))),
            }
        }
        Ok(())
    }

    async fn check_quotas(&mut self, contents: &Contents) -> Result<()> {
        let (store, host) = (&self.upkeep.store, &self.upkeep.tenant.host);
        for (id, usage) in &contents.usage {
            let fault = |problem| contents.owners.in_space(&Value::from(*id), problem);
            if usage.counted != usage.kv_bytes as i64
                && let Some(space) = contents.owners.space(&Value::from(*id))
            {
                let problem = format!("its values take {} bytes, and are counted as {}", usage.kv_bytes, usage.counted);
                self.mend(fault(problem), store.recount_kv(&space)).await?;
            }
            let tenant = contents.owners.space(&Value::from(*id)).map(|space| space.tenant).unwrap_or_default();
            let quotas = StorageQuotas::of(&host.tenant(tenant));
            for (name, used, quota) in [
                ("kv_total", usage.kv_bytes, quotas.kv_total),
                ("blob_total", usage.blob_bytes, quotas.blob_total),
                ("blob_count", usage.blobs, quotas.blob_count),
            ] {
                let problem = || format!("it uses {used} of a `{name}` of {quota}, so it can store nothing more");
                self.faults.extend((used > quota).then(|| fault(problem())));
            }
        }
        Ok(())
    }

    async fn check_strays(&mut self, stored: &BTreeMap<String, u64>) -> Result<()> {
        let Upkeep { store, blobs, .. } = self.upkeep;
        // An import stores bytes before their records, and holds the trash meanwhile.
        if store.is_trash_held().await? {
            return Ok(());
        }
        let known = HashSet::<_>::from_iter(store.stored_ids().await?);
        for id in stored.keys().filter(|id| !known.contains(*id)) {
            if let Some(size) = blobs.size(id).await? {
                let fault = Fault::of_store(format!("{id} among the blobs has {size} bytes and no record"));
                self.mend(fault, blobs.delete(id)).await?;
            }
        }
        Ok(())
    }
}

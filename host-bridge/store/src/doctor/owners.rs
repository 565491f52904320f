//! Whose a stored thing is, worked out from a store's rows as they pass.

use std::collections::HashMap;

use serde_json::Value;
use witcell_core::ids::TenantId;
use witcell_core::store::Space;
use witcell_core::{Package, owner_of};

use super::Fault;
use crate::tables::{Cells, INSTALLATIONS, SPACES, Table, VERSIONS};

#[derive(Default)]
pub(crate) struct Owners {
    /// The plugins' ids, by their tenant and the owner of their space.
    plugins: HashMap<(String, String), String>,
    /// The tenants and ids of the installations that use each package.
    packages: HashMap<String, Vec<(String, String)>>,
    /// The same for those that keep it as an earlier version.
    kept: HashMap<String, Vec<(String, String)>>,
    /// Tenants and owners, by the space's id.
    spaces: HashMap<i64, (String, String)>,
}

pub(crate) fn text(cell: &Value) -> &str {
    cell.as_str().unwrap_or_default()
}

impl Owners {
    /// Returns a fault if the row is an installation that cannot be read.
    pub fn note(&mut self, table: &Table, cells: &Cells) -> Option<Fault> {
        match &cells[..] {
            [id, tenant, owner, _] if table.name == SPACES.name => {
                self.spaces.insert(id.as_i64()?, (text(tenant).into(), text(owner).into()));
            }
            [tenant, id, _, Value::String(record), digest] if table.name == INSTALLATIONS.name => {
                let (tenant, id) = (text(tenant), text(id));
                self.packages.entry(text(digest).into()).or_default().push((tenant.into(), id.into()));
                match owner_of(record) {
                    Ok(owner) => drop(self.plugins.insert((tenant.into(), owner), id.into())),
                    Err(_) => return Some(Fault::of(tenant, id, "its record is damaged; restore it from an export")),
                }
            }
            [tenant, id, digest] if table.name == VERSIONS.name => {
                self.kept.entry(text(digest).into()).or_default().push((text(tenant).into(), text(id).into()));
            }
            _ => {}
        }
        None
    }

    pub fn space(&self, id: &Value) -> Option<Space> {
        let (tenant, owner) = self.spaces.get(&id.as_i64()?)?;
        // As installed, so that nothing which is done with it creates it anew.
        Some(Space { tenant: TenantId::parse(tenant).ok()?, owner: owner.as_str().into(), is_installed: true })
    }

    /// A plugin that is not installed goes by its path.
    pub fn in_space(&self, id: &Value, problem: impl Into<String>) -> Fault {
        match id.as_i64().and_then(|id| self.spaces.get(&id)) {
            Some(key @ (tenant, owner)) => Fault::of(tenant, self.plugins.get(key).unwrap_or(owner), problem),
            None => Fault::of_store(problem),
        }
    }

    pub fn users_of(&self, digest: &str) -> &[(String, String)] {
        self.packages.get(digest).map_or(&[], Vec::as_slice)
    }

    /// A fault for each user of a package whose stored bytes are not what `digest` names. It blocks.
    pub fn check_package(&self, digest: &str, bytes: Option<&[u8]>) -> Vec<Fault> {
        let state = match bytes {
            None | Some([]) => "missing",
            Some(bytes) if Package::from_archive(bytes).is_ok_and(|package| package.digest() == digest) => {
                return Vec::new();
            }
            Some(_) => "damaged",
        };
        let problem = format!("its stored package is {state}; an upgrade to the same package mends it");
        let of_earlier = format!("the package of an earlier version is {state}, so there is no rollback to that");
        let keepers =
            self.kept.get(digest).into_iter().flatten().map(|(tenant, id)| Fault::of(tenant, id, &of_earlier));
        self.users_of(digest).iter().map(|(tenant, id)| Fault::of(tenant, id, &problem)).chain(keepers).collect()
    }
}

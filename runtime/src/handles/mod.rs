//! Handles to the resources that components export. `docs/components.md` is the manual.
//!
//! A caller has one [`Table`] for each worker. All resources in a table live in one instance, so that any of them can
//! be passed together, and a call that takes or returns handles locks the table and then waits for that instance.

mod table;
mod token;

use std::any::Any;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

pub(crate) use self::table::{Residence, Table};
use self::token::Origin;
use crate::Reservation;

pub(crate) type SharedTable = Arc<tokio::sync::Mutex<Table>>;

/// The handles of one caller. [Scopes](crate::Scope) that share it can use each other's.
pub struct Handles {
    id: u64,
    /// Each with its worker.
    tables: Mutex<Vec<(Weak<dyn Any + Send + Sync>, SharedTable)>>,
}

impl Default for Handles {
    fn default() -> Self {
        Self { id: token::random(), tables: Mutex::default() }
    }
}

impl Handles {
    /// Whether a call has ever taken or returned a handle. If not, there is none to drop.
    pub fn is_used(&self) -> bool {
        !self.tables.lock().is_empty()
    }

    /// `memory` counts a new table against its tenant.
    pub(crate) fn table<W: Any + Send + Sync>(
        &self,
        worker: &Arc<W>,
        memory: impl FnOnce() -> Reservation,
    ) -> SharedTable {
        let mut tables = self.tables.lock();
        if let Some((_, table)) = tables.iter().find(|(own, _)| std::ptr::addr_eq(own.as_ptr(), Arc::as_ptr(worker))) {
            return table.clone();
        }
        let table = SharedTable::new(Table::new(Origin { owner: self.id, table: token::random() }, memory()).into());
        tables.push((Arc::downgrade(worker) as _, table.clone()));
        table
    }
}

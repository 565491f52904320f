//! Components that were written for any host: what loads, standard interfaces, handlers and resources.

mod handlers;
mod loading;
pub mod outside;
mod resources;
mod stock;
mod stores;
mod wast;
mod wast_stock;

use witcell::Plugin;

use crate::support::{Lab, guests};

/// The guest that imports only standard interfaces, with both kinds of storage. `rest` continues its worker's table.
async fn portable(lab: &Lab, rest: &str) -> Plugin {
    lab.load(&guests::rust("portable"), &format!("{rest}\n{PERMISSIONS}")).await
}

const PERMISSIONS: &str = "[permissions]\noptional = ['storage.kv', 'storage.blob']";

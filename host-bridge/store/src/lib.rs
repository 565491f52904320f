//! The stores of a host as a whole: choosing them, and exporting, importing and repairing what they hold.

#![warn(missing_docs)]

mod backup;
mod database;
mod doctor;
pub mod sql;
mod stores;
pub mod tables;
mod upkeep;

pub use database::{Database, elsewhere, newer_format};
pub use doctor::{Diagnosis, Fault};
pub use stores::Stores;
pub use upkeep::Upkeep;

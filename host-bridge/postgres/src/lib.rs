//! Keeps the data of nodes on several machines in PostgreSQL, and their blobs and packages in an object store.

#![warn(missing_docs)]

mod activity;
mod address;
mod blobs;
mod changes;
mod database;
mod db;
mod errors;
mod group;
mod installations;
mod kv;
mod node;
mod objects;
mod portable;
mod schema;
mod skills;
mod spaces;
mod tables;
mod tls;
mod values;
mod verify;
mod workspace;

pub use database::Postgres;
pub use node::Answerer;
pub use objects::Objects;

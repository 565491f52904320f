//! Keeps a host's data in one SQLite file, which several processes may share.

#![warn(missing_docs)]

mod activity;
mod blobs;
mod cache;
mod database;
mod file;
mod holds;
mod index;
mod installations;
mod kv;
mod leases;
mod open;
mod portable;
mod query;
mod recent;
mod schema;
mod space;
mod tables;
mod threads;
mod wal_index;
mod workspace;
mod writer;

pub use database::Sqlite;

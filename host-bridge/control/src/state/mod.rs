//! What a host keeps in memory, and what it does with that by itself.

pub mod budget;
pub mod cipher;
pub mod control;
pub mod directory;
pub mod entry;
pub mod meter;
pub mod writer;

//! End-to-end tests, through the `witcell` crate and the `witcell` binary.

mod cli;
mod compile;
mod crashes;
mod docs;
mod imports;
mod limits;
mod manifest;
mod operations;
mod stopping;
mod storage;
mod support;
mod toolchain;
mod values;
mod wasi;
mod wasip2;
mod workers;

//! The authors' tools: cases, recordings, benchmarks, profiles and tuning.

mod cases;
mod measure;
mod replay;

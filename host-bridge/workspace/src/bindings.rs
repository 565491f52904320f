//! The types and signatures of the WIT interfaces that this crate serves, generated from `wit/`.

pub(crate) use witcell_core::types;

include!(concat!(env!("OUT_DIR"), "/bindings.rs"));

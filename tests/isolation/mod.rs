//! What `docs/security.md` promises, where no other suite holds it.

mod bulk;
#[cfg(target_os = "linux")]
mod confinement;
mod durability;
mod engine;
mod gaps;
mod large;
mod properties;
mod tenants;

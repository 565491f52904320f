//! What `docs/security.md` promises, where no other suite holds it.

mod bulk;
mod durability;
mod gaps;
mod properties;
mod tenants;

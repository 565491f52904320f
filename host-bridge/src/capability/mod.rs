//! What plugins can ask of the host, one module each.
//!
//! A capability is a handle whose constructor checks the permission and whose
//! methods check arguments and quotas. A door only decodes, calls it and encodes.

pub(crate) mod kv;

//! The session on whose behalf the current call runs.

pub use crate::host::context::{granted_permissions, instance_id, plugin_id, tenant_id};

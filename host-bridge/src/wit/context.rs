//! `wit/context.wit`.

use witcell_runtime::Imports;

use super::session;

const CONTEXT: &str = "witcell:host/context@1.0.0";

pub(super) fn define(imports: &mut Imports) {
    imports.func(CONTEXT, "plugin-id", |call, ()| (session(&call).plugin.manifest.id.clone(),));
    imports.func(CONTEXT, "tenant-id", |call, ()| (session(&call).plugin.space.tenant.clone(),));
    imports.func(CONTEXT, "instance-id", |call, ()| (session(&call).id.clone(),));
    imports.func(CONTEXT, "granted-permissions", |call, ()| {
        (session(&call).plugin.grants.permissions().map(str::to_owned).collect::<Vec<_>>(),)
    });
}

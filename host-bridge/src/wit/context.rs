//! `wit/context.wit` and `wit/i18n.wit`.

use witcell_runtime::Imports;

use super::session;
use super::types::Json;
use crate::Theme;

const CONTEXT: &str = "witcell:host/context@1.0.0";
const I18N: &str = "witcell:host/i18n@1.0.0";

pub(super) fn define(imports: &mut Imports) {
    macro_rules! getter {
        ($interface:ident, $name:literal, |$session:ident| $value:expr) => {
            imports.func($interface, $name, |call, ()| {
                let $session = session(&call);
                ($value,)
            })
        };
    }
    getter!(CONTEXT, "plugin-id", |session| session.plugin.manifest.id.clone());
    getter!(CONTEXT, "tenant-id", |session| session.plugin.tenant.id.to_string());
    getter!(CONTEXT, "instance-id", |session| session.id.clone());
    getter!(CONTEXT, "workspace-id", |session| session.workspace().map(|workspace| workspace.id.clone()));
    getter!(CONTEXT, "granted-permissions", |session| session.granted_permissions());
    getter!(CONTEXT, "placement", |session| session.view.lock().placement.as_str().to_owned());
    getter!(CONTEXT, "theme", |session| String::from(if session.view.lock().theme == Theme::Dark {
        "dark"
    } else {
        "light"
    }));
    getter!(CONTEXT, "focused", |session| session.view.lock().focused);
    getter!(CONTEXT, "title", |session| session.title());
    getter!(CONTEXT, "user-id", |session| session.user.as_ref().map(|user| user.user_id.clone()));
    getter!(CONTEXT, "device-id", |session| session.user.as_ref().map(|user| user.device_id.clone()));
    getter!(CONTEXT, "caller", |session| session.loan.as_ref().map(|loan| loan.caller.clone()));
    imports.func(CONTEXT, "config", |call, (key,): (String,)| {
        (session(&call).config(&key).map(|value| Json { text: value.to_string() }),)
    });
    getter!(I18N, "locale", |session| session.language().0);
    getter!(I18N, "messages", |session| Vec::from_iter(session.language().1.clone()));
    imports.func(I18N, "message", |call, (key,): (String,)| (session(&call).language().1.get(&key).cloned(),));
}

//! What a plugin may know about its session.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::i18n::closest;
use crate::manifest::Title;
use crate::session::SessionState;

static NO_MESSAGES: BTreeMap<String, String> = BTreeMap::new();

impl SessionState {
    /// The answer to `bridge.ready`, and the payload of `host.context`.
    pub fn context(&self) -> Value {
        let view = self.view.lock().clone();
        let ((locale, messages), plugin) = (self.language(), &self.plugin);
        let mut context = json!({
            "plugin_id": plugin.manifest.id,
            "workspace_id": self.workspace().map(|workspace| &workspace.id),
            "instance_id": self.id,
            "placement": view.placement,
            "granted_permissions": self.granted_permissions(),
            "theme": view.theme,
            "locale": locale,
            "messages": messages,
            "focused": view.focused,
            "title": self.title(),
        });
        if let Some(user) = &self.user {
            context["user"] =
                json!({ "user_id": user.user_id, "tenant_id": *plugin.tenant.id, "device_id": user.device_id });
        }
        context
    }

    pub fn granted_permissions(&self) -> Vec<String> {
        let is_permission = |grant: &&String| self.plugin.manifest.declared_permissions().any(|name| name == *grant);
        self.plugin.access.read().grants.iter().filter(is_permission).cloned().collect()
    }

    /// The plugin's locale that is closest to the host's, else its default one, with its messages.
    pub fn language(&self) -> (String, &BTreeMap<String, String>) {
        let catalogs = self.plugin.catalogs.iter().map(|catalog| (catalog.locale.as_str(), catalog));
        match self.localize(catalogs) {
            Some(catalog) => (catalog.locale.clone(), &catalog.messages),
            None => (self.view.lock().locale.clone(), &NO_MESSAGES),
        }
    }

    pub fn title(&self) -> String {
        let declared = match self.workspace().and_then(|workspace| workspace.title.as_ref()) {
            Some(Title::Plain(title)) => Some(title),
            Some(Title::ByLocale(titles)) => self
                .localize(titles.iter().map(|(locale, title)| (locale.0.as_str(), title)))
                .or(titles.values().next()),
            None => None,
        };
        self.view.lock().title.as_ref().or(declared).unwrap_or(&self.plugin.manifest.name).clone()
    }

    fn localize<'a, T>(&self, choices: impl DoubleEndedIterator<Item = (&'a str, T)> + Clone) -> Option<T> {
        let default = self.plugin.manifest.i18n.as_ref().map_or("en", |i18n| &i18n.default.0);
        closest(&self.view.lock().locale, choices.clone()).or_else(|| closest(default, choices))
    }

    pub fn config(&self, key: &str) -> Option<Value> {
        let spec = self.plugin.manifest.config.get(key)?;
        self.plugin.access.read().config.get(key).or(spec.default.as_ref()).cloned()
    }
}

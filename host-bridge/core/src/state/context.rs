//! What a plugin may know about its session.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use witcell_runtime::Result;

use crate::i18n::closest;
use crate::manifest::{Placement, Title};
use crate::state::session::{Context, SessionState, Theme};

static NO_MESSAGES: BTreeMap<String, String> = BTreeMap::new();

impl SessionState {
    /// The answer to `bridge.ready`, and the payload of `host.context`.
    pub(crate) fn context(&self) -> Value {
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

    pub(crate) fn granted_permissions(&self) -> Vec<String> {
        let access = self.plugin.access.read();
        access
            .grants
            .iter()
            .filter(|grant| self.plugin.manifest.declares(grant))
            .map(|grant| grant.to_string())
            .collect()
    }

    /// The plugin's locale that is closest to the host's, else its default one, with its messages.
    pub(crate) fn language(&self) -> (String, &BTreeMap<String, String>) {
        let catalogs = self.plugin.catalogs.iter().map(|catalog| (catalog.locale.as_str(), catalog));
        match self.localize(catalogs) {
            Some(catalog) => (catalog.locale.clone(), &catalog.messages),
            None => (self.view.lock().locale.clone(), &NO_MESSAGES),
        }
    }

    pub(crate) fn title(&self) -> String {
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

    pub(crate) fn config(&self, key: &str) -> Option<Value> {
        self.plugin.access.read().config_value(&self.plugin.manifest, key)
    }
}

impl Context {
    /// Changes the theme, and sends `host.theme_changed`.
    pub(crate) fn set_theme(&self, theme: Theme) {
        if std::mem::replace(&mut self.view.lock().theme, theme) != theme {
            self.announce("host.theme_changed", &json!({ "theme": theme }));
        }
    }

    /// Changes the host's locale, and sends `host.locale_changed` with the plugin's closest.
    pub(crate) fn set_locale(&self, locale: &str) {
        if std::mem::replace(&mut self.view.lock().locale, locale.into()) != locale {
            let (locale, messages) = self.language();
            self.announce("host.locale_changed", &json!({ "locale": locale, "messages": messages }));
        }
    }

    /// Says whether the workspace has the user's attention, and sends `host.context`.
    pub(crate) fn set_focus(&self, focused: bool) {
        if std::mem::replace(&mut self.view.lock().focused, focused) != focused {
            self.announce_context();
        }
    }

    /// Moves the workspace to one of its `allowed_placements`, and sends `host.context`.
    pub(crate) fn set_placement(&self, placement: Placement) -> Result<()> {
        self.check_placement(placement)?;
        self.place(placement, false);
        Ok(())
    }
}

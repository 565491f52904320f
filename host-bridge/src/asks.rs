//! What a plugin asks for.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::permission::{self, HOST, POLICY, SERVICE};
use crate::workspace::Catalogue;
use crate::{Manifest, Risk};

/// One thing that can be granted to a plugin.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Ask {
    /// A permission, a workspace operation, `host:PATTERN`, `policy:NAME` or `service:ID`.
    pub grant: String,
    /// Whether [`Consent::required`](crate::Consent::required) gives it.
    pub required: bool,
    /// What it lets the plugin do, for people.
    pub meaning: String,
    /// The risk of a workspace operation. Other grants have none.
    pub risk: Option<Risk>,
    /// Whether it is a workspace operation with which the plugin can name a server for the workspace to contact.
    pub carries_endpoint: bool,
}

impl Manifest {
    /// Everything that can be granted to the plugin. Wildcards stand for what the catalogue has now.
    pub(crate) fn asks(&self, catalogue: &Catalogue) -> Vec<Ask> {
        let ask = |grant: String, required, meaning: String| Ask {
            grant,
            required,
            meaning,
            risk: None,
            carries_endpoint: false,
        };
        let operations = catalogue.matching(&self.permissions.workspace_operations).map(|operation| Ask {
            risk: Some(operation.risk),
            carries_endpoint: operation.carries_endpoint,
            ..ask(operation.id.clone(), false, operation.summary.clone())
        });
        let permission = |name: &String, required| {
            let meaning = permission::built_in(name).map_or("use a feature of this host", |known| known.meaning);
            ask(name.clone(), required, meaning.into())
        };
        let permissions = &self.permissions;
        let services: BTreeSet<_> = self.workers.values().flat_map(|worker| &worker.requires).collect();
        let mut policies = BTreeMap::<_, Vec<_>>::new();
        for (name, limits) in self.workers.values().flat_map(|worker| &worker.policies) {
            policies.entry(&name.0).or_default().push(limits.to_string());
        }
        (permissions.required.iter().map(|name| permission(name, true)))
            .chain(
                services.iter().map(|id| ask(format!("{SERVICE}{id}"), true, "call another plugin's service".into())),
            )
            .chain(permissions.optional.iter().map(|name| permission(name, false)))
            .chain(permissions.hosts.iter().map(|host| ask(format!("{HOST}{host}"), false, "send data there".into())))
            .chain(
                policies
                    .iter()
                    .map(|(name, sets)| ask(format!("{POLICY}{name}"), false, format!("run with {}", sets.join("; ")))),
            )
            .chain(operations)
            .collect()
    }

    pub(crate) fn declared(&self, catalogue: &Catalogue) -> BTreeSet<String> {
        self.asks(catalogue).into_iter().map(|ask| ask.grant).collect()
    }
}

//! What can be granted to a plugin.

use std::borrow::Borrow;
use std::ops::Deref;

use serde::{Deserialize, Serialize};
use witcell_runtime::Component;

/// The name of something that a user can allow. It is a plain name, such as a permission's, or `KIND:VALUE`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Grant(String);

impl Grant {
    /// The grant for one `value` of a `kind`.
    pub fn scoped(kind: &str, value: impl std::fmt::Display) -> Self {
        Self(format!("{kind}:{value}"))
    }

    pub(crate) fn policy(name: &str) -> Self {
        Self::scoped("policy", name)
    }

    pub(crate) fn service(id: impl std::fmt::Display) -> Self {
        Self::scoped("service", id)
    }

    /// Reads a grant as a user writes it. `service:ID=PLUGIN` also names a provider.
    pub(crate) fn with_provider(text: &str) -> (Self, Option<&str>) {
        match text.split_once('=').map(|(grant, provider)| (Self::from(grant), provider)) {
            Some((grant, provider)) if grant.service_id().is_some() => (grant, Some(provider)),
            _ => (text.into(), None),
        }
    }

    pub(crate) fn kind(&self) -> Option<&str> {
        self.0.split_once(':').map(|(kind, _)| kind)
    }

    pub(crate) fn service_id(&self) -> Option<&str> {
        self.0.strip_prefix("service:")
    }
}

impl From<&str> for Grant {
    fn from(name: &str) -> Self {
        Self(name.into())
    }
}

impl Deref for Grant {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Grant {
    fn borrow(&self) -> &str {
        &self.0
    }
}

/// A permission that manifests can declare.
#[derive(Clone, Debug)]
pub struct Permission {
    pub(crate) name: String,
    pub(crate) meaning: String,
    implied: Implied,
}

/// When a bare component, which has no manifest, counts as declaring a permission.
#[derive(Clone, Debug)]
enum Implied {
    Always,
    ByImport(Vec<&'static str>),
    Never,
}

impl Permission {
    /// `meaning` ends the sentence "The plugin may ...". Every bare component counts as declaring the permission.
    pub fn new(name: impl Into<String>, meaning: impl Into<String>) -> Self {
        Self { name: name.into(), meaning: meaning.into(), implied: Implied::Always }
    }

    /// Only a bare component that imports this interface, in any version, counts as declaring it. Repeat it for more.
    pub fn guarding(self, interface: &'static str) -> Self {
        let others = if let Implied::ByImport(others) = self.implied { others } else { Vec::new() };
        Self { implied: Implied::ByImport([others, vec![interface]].concat()), ..self }
    }

    /// No bare component counts as declaring it.
    pub fn needing_a_manifest(self) -> Self {
        Self { implied: Implied::Never, ..self }
    }

    pub(crate) fn is_implied_by(&self, component: &Component) -> bool {
        match &self.implied {
            Implied::Always => true,
            Implied::ByImport(interfaces) => interfaces.iter().any(|name| component.imports_interface(name)),
            Implied::Never => false,
        }
    }
}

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
    #[serde(skip)]
    pub(crate) parent: Option<Grant>,
}

impl Ask {
    /// One that is optional, and has no risk.
    pub fn new(grant: Grant, meaning: impl Into<String>) -> Self {
        Self {
            grant: grant.0,
            required: false,
            meaning: meaning.into(),
            risk: None,
            carries_endpoint: false,
            parent: None,
        }
    }

    /// Makes it a part of a permission. It is revoked with that, and it is given with the first grant of that unless
    /// the user has chosen among the grants of its kind.
    pub fn part_of(self, permission: &str) -> Self {
        Self { parent: Some(permission.into()), ..self }
    }
}

/// What an operation can do to the workspace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Risk {
    /// It only returns data.
    Read,
    /// It changes the workspace.
    Write,
    /// It deletes, reaches people outside, or costs much.
    Dangerous,
}

impl Risk {
    /// The word for it in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Dangerous => "dangerous",
        }
    }
}

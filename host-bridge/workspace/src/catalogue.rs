//! The operations that a host knows: those of `catalogue.json`, and its own.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, OnceLock};

use futures_util::future::BoxFuture;
use jsonschema::Validator;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use witcell_core::{Caller, Result, Risk, invalid_request, nearest};

use crate::error::{Outcome, WorkspaceError};

/// One operation of the workspace API.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[non_exhaustive]
pub struct WorkspaceOperation {
    /// Such as `pipeline.list`. Its first part is its domain.
    pub id: String,
    /// One line, for consent and for models.
    pub summary: String,
    /// What it can do.
    pub risk: Risk,
    /// What a member needs in order to grant it.
    pub permission: String,
    /// Whether its input can name a server that the workspace will then contact.
    #[serde(default)]
    pub carries_endpoint: bool,
    /// The JSON Schema of its arguments, which are an object.
    pub input_schema: Value,
}

impl WorkspaceOperation {
    /// An operation of your own, for a host to add.
    pub fn new(id: &str, summary: &str, risk: Risk, permission: &str, input_schema: Value) -> Self {
        let (id, summary, permission) = (id.into(), summary.into(), permission.into());
        Self { id, summary, risk, permission, carries_endpoint: false, input_schema }
    }

    pub(crate) fn domain(&self) -> &str {
        self.id.split('.').next().unwrap_or_default()
    }
}

pub(crate) type Handler = Box<dyn Fn(Caller, Value) -> BoxFuture<'static, Outcome> + Send + Sync>;

pub(crate) struct Entry {
    pub operation: WorkspaceOperation,
    validator: OnceLock<Result<Validator, String>>,
}

impl Entry {
    fn new(operation: WorkspaceOperation) -> (String, Arc<Self>) {
        (operation.id.clone(), Arc::new(Self { operation, validator: OnceLock::new() }))
    }

    fn validator(&self) -> Result<&Validator, &str> {
        let options = || jsonschema::options().should_validate_formats(true);
        let build = || options().build(&self.operation.input_schema).map_err(|cause| cause.to_string());
        self.validator.get_or_init(build).as_ref().map_err(String::as_str)
    }

    /// Checks arguments against the schema, and fills in its defaults.
    pub fn admit(&self, mut arguments: Value) -> Outcome {
        if arguments.is_null() {
            arguments = Value::Object(Default::default());
        }
        if let Err(problem) = self.validator().map_err(WorkspaceError::application)?.validate(&arguments) {
            // Masked, because the value may be a secret, or very long.
            let (path, problem) = (problem.instance_path.to_string(), problem.masked().to_string());
            let place = if path.is_empty() { "the arguments".into() } else { format!("`{:.200}`", &path[1..]) };
            return Err(WorkspaceError::invalid_input(format!("{place}: {problem:.300}")));
        }
        let Value::Object(given) = &mut arguments else {
            return Err(WorkspaceError::invalid_input("the arguments must be an object"));
        };
        for (name, schema) in self.operation.input_schema["properties"].as_object().into_iter().flatten() {
            schema.get("default").map(|default| given.entry(name).or_insert_with(|| default.clone()));
        }
        Ok(arguments)
    }
}

#[derive(Deserialize)]
struct File {
    wildcards: Vec<String>,
    operations: Vec<WorkspaceOperation>,
}

struct BuiltIn {
    wildcards: Vec<String>,
    entries: BTreeMap<String, Arc<Entry>>,
}

/// Read on first use, so that a plugin that declares no operation never pays for it.
static BUILT_IN: LazyLock<BuiltIn> = LazyLock::new(|| {
    let File { wildcards, operations } = serde_json::from_str(include_str!("catalogue.json")).expect("it is tested");
    BuiltIn { wildcards, entries: operations.into_iter().map(Entry::new).collect() }
});

#[derive(Default)]
pub(crate) struct Catalogue {
    own: BTreeMap<String, Arc<Entry>>,
    pub handlers: BTreeMap<String, Handler>,
}

impl Catalogue {
    /// One with the id of a built-in operation takes its place, so that a later release can add any id.
    pub fn add(&mut self, operation: WorkspaceOperation) {
        self.own.extend([Entry::new(operation)]);
    }

    /// Checks what the host has added.
    pub fn check(&self, is_permission: impl Fn(&str) -> bool) -> Result<()> {
        let is_word =
            |part: &str| !part.is_empty() && part.bytes().all(|c| matches!(c, b'a'..=b'z' | b'0'..=b'9' | b'_'));
        for (id, entry) in &self.own {
            if !id.contains('.') || id.len() > 128 || !id.split('.').all(is_word) {
                return Err(invalid_request(format!("{id:?} is no operation id, which looks like `acme.order.list`")));
            }
            entry.validator().map_err(|problem| invalid_request(format!("the schema of {id} is wrong: {problem}")))?;
        }
        if let Some(id) = self.own.keys().find(|id| is_permission(id)) {
            return Err(invalid_request(format!(
                "{id} is the name of a permission, so it cannot be an operation's too"
            )));
        }
        self.handlers.keys().try_for_each(|id| self.get(id).map(drop).ok_or_else(|| invalid_request(self.unknown(id))))
    }

    pub fn get(&self, id: &str) -> Option<&Arc<Entry>> {
        self.own.get(id).or_else(|| BUILT_IN.entries.get(id))
    }

    /// In the order of their ids.
    pub fn all(&self) -> impl Iterator<Item = &WorkspaceOperation> {
        let entries: BTreeMap<_, _> = BUILT_IN.entries.iter().chain(&self.own).collect();
        entries.into_values().map(|entry| &entry.operation)
    }

    /// The operations that any of these ids and wildcards stands for.
    pub fn matching<'a>(&'a self, patterns: &'a [String]) -> impl Iterator<Item = &'a WorkspaceOperation> {
        let all = (!patterns.is_empty()).then(|| self.all()).into_iter().flatten();
        all.filter(|operation| patterns.iter().any(|pattern| covers(pattern, &operation.id)))
    }

    pub fn check_pattern(&self, pattern: &str) -> Result<(), String> {
        match pattern.ends_with('*') {
            true if !BUILT_IN.wildcards.iter().any(|allowed| allowed == pattern) => {
                let allowed = BUILT_IN.wildcards.join(", ");
                Err(format!(
                    "the wildcard \"{pattern:.128}\" is not allowed; name the operations, or use one of {allowed}"
                ))
            }
            false if self.get(pattern).is_none() => Err(self.unknown(pattern)),
            _ => Ok(()),
        }
    }

    pub fn unknown(&self, id: &str) -> String {
        let guess = nearest(id, self.all().map(|operation| operation.id.as_str())).unwrap_or_default();
        format!("this host has no workspace operation \"{id:.128}\"; the nearest is `{guess}`")
    }
}

/// Whether an id or an allowed wildcard stands for the operation `id`.
pub(crate) fn covers(pattern: &str, id: &str) -> bool {
    let is_allowed = || BUILT_IN.wildcards.iter().any(|allowed| allowed == pattern);
    pattern == id || pattern.strip_suffix('*').is_some_and(|prefix| id.starts_with(prefix) && is_allowed())
}

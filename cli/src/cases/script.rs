//! A case's scripted replies, in place of the network and the workspace.

use std::collections::BTreeMap;
use std::future::ready;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use url::Url;
use witcell::{Error, ErrorCode, HostBuilder, WorkspaceError};

use super::Case;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fetch {
    url: String,
    method: Option<String>,
    status: Option<u16>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    /// Text as it is, and anything else as JSON.
    #[serde(default)]
    body: Value,
    /// Why no response comes.
    error: Option<String>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WorkspaceReply {
    operation: String,
    /// Those that the call must have.
    #[serde(default)]
    arguments: BTreeMap<String, Value>,
    #[serde(default)]
    result: Value,
    error: Option<Failure>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Failure {
    code: Code,
    message: String,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Code {
    InvalidInput,
    NotFound,
    ApplicationError,
}

/// The replies that are left. Each answers one request.
pub struct Script {
    fetches: Vec<Fetch>,
    workspace: Vec<WorkspaceReply>,
    unexpected: Vec<String>,
    pub fetched: Vec<Url>,
}

impl Script {
    pub fn install(case: &Case, builder: HostBuilder) -> (Arc<Mutex<Self>>, HostBuilder) {
        let (fetches, workspace) = (case.fetch.clone(), case.workspace.clone());
        let script = Arc::new(Mutex::new(Self { fetches, workspace, unexpected: Vec::new(), fetched: Vec::new() }));
        let own = script.clone();
        // Nothing is dialled, so no address needs to be kept off.
        let mut builder =
            builder.allow_addresses(|_| true).answer_fetches(move |request| ready(own.lock().fetch(&request)));
        for WorkspaceReply { operation, .. } in &case.workspace {
            let (own, id) = (script.clone(), operation.clone());
            builder =
                builder.workspace_handler(operation, move |_, arguments| ready(own.lock().operate(&id, &arguments)));
        }
        (script, builder)
    }

    fn fetch(&mut self, request: &http::Request<Vec<u8>>) -> witcell::Result<http::Response<Vec<u8>>> {
        let (method, url) = (request.method().as_str(), Url::parse(&request.uri().to_string()).ok());
        let failed = |message: String| Error::new(ErrorCode::RequestFailed, message);
        let fits = |it: &Fetch| {
            Url::parse(&it.url).ok() == url && it.method.iter().all(|own| own.eq_ignore_ascii_case(method))
        };
        let Some(position) = self.fetches.iter().position(fits) else {
            return Err(failed(self.miss(format!("{method} {}", request.uri()))));
        };
        let Fetch { status, mut headers, body, error, .. } = self.fetches.remove(position);
        self.fetched.extend(url);
        if let Some(error) = error {
            return Err(failed(error).with_details(serde_json::json!({ "reason": "network" })).retryable());
        }
        let body = match body {
            Value::Null => String::new(),
            Value::String(text) => text,
            json => {
                if !headers.keys().any(|name| name.eq_ignore_ascii_case("content-type")) {
                    headers.insert("content-type".into(), "application/json".into());
                }
                json.to_string()
            }
        };
        let head = headers.into_iter().fold(http::Response::builder(), |head, (name, value)| head.header(name, value));
        head.status(status.unwrap_or(200))
            .body(body.into())
            .map_err(|cause| failed(self.miss(format!("a reply with an {cause}"))))
    }

    fn operate(&mut self, id: &str, arguments: &Value) -> Result<Value, WorkspaceError> {
        let fits = |it: &WorkspaceReply| {
            it.operation == id && it.arguments.iter().all(|(name, value)| arguments[name] == *value)
        };
        let Some(position) = self.workspace.iter().position(fits) else {
            return Err(WorkspaceError::application(self.miss(format!("{id} with {arguments}"))));
        };
        match self.workspace.remove(position) {
            WorkspaceReply { error: None, result, .. } => Ok(result),
            WorkspaceReply { error: Some(Failure { code, message }), .. } => Err(match code {
                Code::InvalidInput => WorkspaceError::invalid_input(message),
                Code::NotFound => WorkspaceError::not_found(message),
                Code::ApplicationError => WorkspaceError::application(message),
            }),
        }
    }

    fn miss(&mut self, request: String) -> String {
        let problem = format!("the case has no reply for {request:.500}");
        self.unexpected.extend((self.unexpected.len() < 10).then(|| problem.clone()));
        problem
    }

    pub fn problems(&self) -> impl Iterator<Item = String> {
        let unused = self.fetches.iter().map(|it| &it.url).chain(self.workspace.iter().map(|it| &it.operation));
        self.unexpected.iter().cloned().chain(unused.map(|name| format!("the reply for {name} was never asked for")))
    }
}

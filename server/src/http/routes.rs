//! The API's routes. One table makes the router, the roles that it demands, and the OpenAPI document.

use std::sync::{Arc, LazyLock};

use axum::extract::{Request, State};
use axum::handler::Handler;
use axum::http::{Method, StatusCode, header};
use axum::middleware::{self, Next};
use axum::routing::{MethodRouter, any, get, on};
use axum::{Extension, Json, Router};
use serde_json::{Value, json};
use witcell::Role::{self, Admin, Developer, Operator, Viewer};

use super::reply::{Refusal, Reply};
use super::{
    BaseUrl, Member, ServerState, Shared, calls, frames, handlers, installations, mcp, operator, reports, sessions,
};

/// The document without its paths.
static COMPONENTS: LazyLock<Value> = LazyLock::new(|| include_str!("components.json").parse().expect("it is JSON"));

const ACCEPTING: [&str; 4] = ["component_id", "version", "signer", "allow_missing_imports"];

struct Route {
    /// Such as `GET /v1/plugins`.
    line: &'static str,
    handler: MethodRouter<Arc<ServerState>>,
    role: Role,
    /// The names that its query may have.
    parameters: Vec<&'static str>,
    operation: Value,
}

fn component(kind: &str, name: &str) -> Value {
    json!({ "$ref": format!("#/components/{kind}/{name}") })
}

fn route<H: Handler<T, Arc<ServerState>>, T: 'static>(
    line: &'static str,
    role: Role,
    summary: &str,
    handler: H,
) -> Route {
    let (method, path) = line.split_once(' ').expect("it has both");
    let filter = method.parse::<Method>().ok().and_then(|method| method.try_into().ok()).expect("it is a method");
    let parameters = path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
    let parameters =
        parameters.map(|name| json!({ "name": name, "in": "path", "required": true, "schema": { "type": "string" } }));
    let operation = json!({
        "summary": summary,
        "description": format!("Needs the role `{role}` or a higher one."),
        "parameters": parameters.collect::<Value>(),
        "responses": { "default": component("responses", "Failure") },
    });
    Route { line, handler: on(filter, handler), role, parameters: Vec::new(), operation }
}

async fn require(State(role): State<Role>, member: Member, request: Request, next: Next) -> Reply {
    member.require(role)?;
    Ok(next.run(request).await)
}

/// A parameter that is ignored, such as `tenant`, would have its caller believe that it had an effect.
async fn refuse_unknown(State(known): State<Arc<[&'static str]>>, request: Request, next: Next) -> Reply {
    let mut names =
        url::form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes()).map(|(name, _)| name);
    let Some(unknown) = names.find(|name| !known.contains(&&**name)).map(String::from) else {
        return Ok(next.run(request).await);
    };
    let advice = match &*known {
        _ if unknown == "tenant" => {
            "the token says the tenant, or for an operator's the header `Witcell-Tenant`".into()
        }
        [] => "this route has none".into(),
        known => format!("this route has `{}`", known.join("`, `")),
    };
    Err(Refusal::new(StatusCode::BAD_REQUEST, format!("unknown field `{unknown:.64}` in the query; {advice}")))
}

impl Route {
    fn query(mut self, names: &[&str]) -> Self {
        let parameters = self.operation["parameters"].as_array_mut().expect("it is a list");
        parameters.extend(names.iter().map(|name| component("parameters", name)));
        let name_of =
            |key: &&str| COMPONENTS["components"]["parameters"][key]["name"].as_str().expect("it is described");
        self.parameters.extend(names.iter().map(name_of));
        self
    }

    /// The handler checks that.
    fn for_operators(mut self) -> Self {
        self.operation["description"] = "Needs a token for any tenant, with the role `admin` or a higher one.".into();
        self
    }

    fn takes(mut self, body: &str) -> Self {
        self.operation["requestBody"] = component("requestBodies", body);
        self
    }

    fn gives(mut self, response: &str) -> Self {
        self.operation["responses"][if response == "Session" { "101" } else { "200" }] =
            component("responses", response);
        self
    }

    fn add(self, router: Router<Arc<ServerState>>) -> Router<Arc<ServerState>> {
        let handler = self.handler.route_layer(middleware::from_fn_with_state(self.parameters.into(), refuse_unknown));
        let handler = handler.route_layer(middleware::from_fn_with_state(self.role, require));
        router.route(self.line.split_once(' ').expect("it has both").1, handler)
    }
}

fn session() -> Route {
    route("GET /v1/plugins/{id}/session", Operator, "Open a session over a WebSocket", sessions::open)
        .query(&["workspace", "theme", "locale", "placement", "user_id", "device_id"])
        .gives("Session")
}

fn table() -> Vec<Route> {
    use installations::{check, describe, disable, enable, get, grant, install, list, remove, revoke, rollback};
    let metrics = async |State(server): Shared| {
        ([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], server.metrics.text())
    };
    vec![
        route("GET /v1/plugins", Viewer, "List the installations", list).gives("Installations"),
        route("POST /v1/plugins", Developer, "Install or upgrade a package", install)
            .query(&["grant", "config", "upgrade", "allow_breaking"])
            .query(&ACCEPTING)
            .takes("Package")
            .gives("Installation"),
        route("POST /v1/check", Developer, "Check a package, and list what it asks for", check)
            .query(&ACCEPTING)
            .takes("Package")
            .gives("Checked"),
        route("GET /v1/plugins/{id}", Viewer, "Read an installation", get).gives("Installation"),
        route("DELETE /v1/plugins/{id}", Developer, "Uninstall a plugin", remove).query(&["purge"]).gives("Done"),
        route("POST /v1/plugins/{id}/grant", Developer, "Add grants, config and secrets", grant)
            .takes("Giving")
            .gives("Installation"),
        route("POST /v1/plugins/{id}/revoke", Developer, "Take grants away", revoke)
            .takes("Taking")
            .gives("Installation"),
        route("POST /v1/plugins/{id}/enable", Developer, "Let a plugin run", enable).gives("Installation"),
        route("POST /v1/plugins/{id}/disable", Developer, "Keep a plugin from running", disable).gives("Installation"),
        route("POST /v1/plugins/{id}/rollback", Developer, "Go back to a kept version", rollback)
            .query(&["kept_version", "grant"])
            .gives("Installation"),
        route("GET /v1/plugins/{id}/operations", Viewer, "List its operations, with schemas", describe).gives("Plugin"),
        route("POST /v1/plugins/{id}/operations/{operation}", Operator, "Call an operation", calls::call)
            .query(&[
                "worker",
                "policy",
                "request_id",
                "timeout_ms",
                "fuel",
                "memory",
                "run",
                "run_operations",
                "follow",
            ])
            .takes("Input")
            .gives("Called"),
        route("GET /v1/calls/{request_id}", Viewer, "Read a call's state", calls::status).gives("State"),
        route("POST /v1/calls/{request_id}/cancel", Operator, "Cancel a call", calls::cancel).gives("State"),
        route("GET /v1/calls", Viewer, "Search the call log", reports::calls)
            .query(&["plugin", "logged_request_id", "failed", "since", "before", "limit"])
            .gives("LoggedCalls"),
        route("GET /v1/calls/{request_id}/recording", Admin, "Read a failed call's recording", reports::recording)
            .gives("Recording"),
        route("GET /v1/usage", Viewer, "Read the usage by day and plugin", reports::usage)
            .query(&["since", "all_tenants"])
            .gives("Usage"),
        route("GET /v1/tenant", Viewer, "Read the tenant's plan and budget", operator::own_tenant).gives("OwnTenant"),
        route("GET /v1/tenants", Admin, "List the tenants", operator::tenants).for_operators().gives("Tenants"),
        route("PATCH /v1/tenants/{id}", Admin, "Set a tenant's plan, or disable it", operator::set_tenant)
            .for_operators()
            .takes("TenantChanges")
            .gives("Tenant"),
        route("GET /v1/tokens", Admin, "List the stored tokens", operator::tokens).for_operators().gives("Tokens"),
        route("POST /v1/tokens", Admin, "Make a token", operator::create_token)
            .for_operators()
            .takes("NewToken")
            .gives("NewToken"),
        route("DELETE /v1/tokens/{id}", Admin, "Revoke a token", operator::revoke_token).for_operators().gives("Done"),
        session(),
        route("GET /metrics", Admin, "Read the whole server's metrics", metrics).gives("Metrics"),
    ]
}

pub fn session_only() -> Router<Arc<ServerState>> {
    session().add(Router::new())
}

pub fn api() -> Router<Arc<ServerState>> {
    let mut document = COMPONENTS.clone();
    let mut router = frames::routes();
    for mut route in table() {
        let (method, path) = route.line.split_once(' ').expect("it has both");
        document["paths"][path][method.to_lowercase()] = route.operation.take();
        router = route.add(router);
    }
    // MCP has a specification of its own, so the document leaves it out.
    router = route("POST /mcp", Operator, "Send an MCP message", mcp::post).query(&["plugins"]).add(router);
    router = route("GET /mcp", Operator, "Hear of changes to the tools", mcp::listen).query(&["plugins"]).add(router);
    // It leaves out plugins' handlers too, whose APIs are their own.
    for path in handlers::ROUTES {
        router = router.route(path, any(handlers::handle).layer(middleware::from_fn_with_state(Operator, require)));
    }
    let describe = async move |Extension(base): Extension<BaseUrl>| {
        let mut document = document.clone();
        if !base.prefix.is_empty() {
            document["servers"] = json!([{ "url": base.prefix }]);
        }
        Json(document)
    };
    let plain = middleware::from_fn_with_state(Arc::default(), refuse_unknown);
    router
        .route("/openapi.json", get(describe).route_layer(plain.clone()))
        .route("/healthz", get(health).route_layer(plain))
}

/// Without the cause, since anyone may ask.
async fn health(State(server): Shared) -> impl axum::response::IntoResponse {
    let is_ready = server.host.check_ready().await.is_ok();
    (if is_ready { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE }, Json(json!({ "ok": is_ready })))
}

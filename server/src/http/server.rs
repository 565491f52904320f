//! A server's settings, and its routers.

use std::collections::HashMap;
use std::sync::Arc;

use axum::{Router, middleware};
use tokio::sync::watch;
use witcell::{Host, HostBuilder, Plugin};

use super::calls::Calls;
use super::member::Members;
use super::metrics::Metrics;
use super::origins::Origins;
use super::{Authenticate, Origin, ServerState, Tls, frames, guard, routes};

/// The routes over one host. Clones are the same server.
#[derive(Clone)]
pub struct Server(pub(super) Arc<ServerState>);

/// Configures a [`Server`]. By default it answers to `localhost` and to addresses, and only its own pages may ask.
#[derive(Default)]
#[must_use]
pub struct ServerBuilder {
    origins: Origins,
    metrics: Arc<Metrics>,
    calls: Arc<Calls>,
    only: Option<watch::Receiver<Option<Plugin>>>,
    public: HashMap<String, String>,
    has_stored_tokens: bool,
    tls: Option<Tls>,
}

impl ServerBuilder {
    /// Also answers to the name in this origin, at which clients reach it.
    pub fn public_url(mut self, origin: Origin) -> Self {
        self.origins.public = Some(origin.0);
        self
    }

    /// Lets the pages of a web application mount workspaces and call the API.
    pub fn allow_origin(mut self, origin: Origin) -> Self {
        self.origins.allowed.push(origin.0);
        self
    }

    /// Lets callers without a token reach the HTTP handler of one tenant's plugin, as a webhook needs. The route has
    /// no tenant in it, so an id is public in one tenant at most: the last that is given.
    pub fn public_http(mut self, tenant: impl Into<String>, plugin_id: impl Into<String>) -> Self {
        self.public.insert(plugin_id.into(), tenant.into());
        self
    }

    /// Also accepts the [tokens in the host's store](Host::create_token), from a request that has no other identity.
    pub fn stored_tokens(self) -> Self {
        Self { has_stored_tokens: true, ..self }
    }

    /// Has [`Server::serve`] speak TLS.
    pub fn tls(mut self, tls: Tls) -> Self {
        (self.origins.has_tls, self.tls) = (true, Some(tls));
        self
    }

    /// Ends the refusals of an unknown name and of a foreign page with your words on how to allow them.
    pub fn hints(mut self, for_name: &'static str, for_origin: &'static str) -> Self {
        (self.origins.name_hint, self.origins.origin_hint) = (Some(for_name), Some(for_origin));
        self
    }

    /// Serves the plugin in this channel, and not the installed ones. Its sessions end whenever it is replaced.
    pub fn only(self, plugin: watch::Receiver<Option<Plugin>>) -> Self {
        Self { only: Some(plugin), ..self }
    }

    /// Has the host count its calls in `/metrics`, and tell other nodes of the calls that run here. This takes its
    /// `on_call` and `answer_nodes`.
    pub fn observe(&self, host: HostBuilder) -> HostBuilder {
        let (metrics, calls) = (self.metrics.clone(), self.calls.clone());
        host.on_call(move |call| metrics.count_call(call))
            .answer_nodes(move |tenant, question| calls.answer(tenant, question))
    }

    /// Each request acts in the tenant and with the role that `authenticate` gives it.
    pub fn build(self, host: Host, authenticate: impl Authenticate) -> Server {
        let Self { origins, metrics, calls, only, public, has_stored_tokens, tls } = self;
        let members = Members::new(authenticate, has_stored_tokens);
        let (frames, mcp, draining, stopping) = Default::default();
        Server(Arc::new(ServerState {
            host,
            members,
            origins,
            metrics,
            calls,
            only,
            public,
            tls,
            frames,
            mcp,
            draining,
            stopping,
        }))
    }
}

impl Server {
    /// Starts configuring one.
    pub fn builder() -> ServerBuilder {
        ServerBuilder::default()
    }

    /// All routes. Merge them into your router, or nest them under a path that has no parameters.
    pub fn router(&self) -> Router {
        self.guard(routes::api().with_state(self.0.clone()))
    }

    /// Only what a mounted workspace needs: its session, its files and `/host.js`.
    pub fn workspace_router(&self) -> Router {
        self.guard(frames::routes().merge(routes::session_only()).with_state(self.0.clone()))
    }

    /// Puts routes of your own behind the same checks and headers. They can extract a [`Member`](super::Member).
    pub fn guard(&self, routes: Router) -> Router {
        routes.route_layer(middleware::from_fn_with_state(self.0.clone(), guard::guard))
    }

    /// Has sessions answer what is pending and then end, and ends MCP's streams. Call it as your application stops.
    pub fn drain(&self) {
        self.0.draining.cancel();
    }

    /// Waits for [`drain`](Self::drain).
    pub async fn draining(&self) {
        self.0.draining.cancelled().await;
    }
}

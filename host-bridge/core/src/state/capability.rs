//! The trait through which everything that plugins can ask of a host is added to it.

use std::any::Any;
use std::sync::Arc;

use serde_json::Value;
use witcell_runtime::{Component, Ended, Error, Receipt, Result};

use crate::grant::{Ask, Grant};
use crate::manifest::{Manifest, Permissions};
use crate::member::Member;
use crate::package::Package;
use crate::state::host::{HostState, Tenant};
use crate::state::plugin::PluginState;
use crate::state::registry::Registry;
use crate::state::session::Context;
use crate::store::Space;

/// Told of each call of one plugin as it ends, with the worker's id. It runs on the call's task, and must not block.
pub type CallObserver = Box<dyn Fn(&str, &Ended<'_>) + Send + Sync>;

/// Something that plugins can ask of the host. Only [`register`](Self::register) must be implemented.
///
/// The value holds the capability's settings and stores, and [`HostState::capability`] finds it again. State that
/// belongs to something else is kept there: see [`Tenant::state`], [`PluginState::state`] and
/// [`SessionState::state`](crate::SessionState::state).
#[async_trait::async_trait]
pub trait Capability: Any + Send + Sync {
    /// Adds its permissions, WIT imports, frame methods and services.
    fn register(&self, registry: &mut Registry);

    /// Its grants besides permissions, if it has any.
    fn grant_rules(&self) -> Option<&dyn GrantRules> {
        None
    }

    /// What encrypts the secrets that the host stores, if it does that.
    fn cipher(&self) -> Option<&dyn Cipher> {
        None
    }

    /// Called once as the host is built. An error fails that.
    async fn start(&self, _host: &Arc<HostState>) -> Result<()> {
        Ok(())
    }

    /// Called when the last handle to the host is dropped. It must not block.
    fn stop(&self, _host: &Arc<HostState>) {}

    /// Called before a package is compiled. An error refuses it.
    fn check_package(&self, _package: &Package) -> Result<()> {
        Ok(())
    }

    /// Called before one of a tenant's plugins is loaded to run. An error refuses that.
    async fn before_load(&self, _tenant: &Tenant) -> Result<()> {
        Ok(())
    }

    /// Called before a plugin is first used. A bare component has no package. An error refuses the plugin.
    fn plugin_loaded(&self, _plugin: &Arc<PluginState>, _package: Option<&Package>) -> Result<()> {
        Ok(())
    }

    /// Called when a plugin expires, or another version takes its place. Calls may still be running. It may be called
    /// again, and must not block.
    fn plugin_expired(&self, _plugin: &PluginState) {}

    /// What is allowed in a plugin but unlikely to be meant, for [`Host::check`](crate::Host::check).
    fn warnings(&self, _plugin: &PluginState) -> Vec<String> {
        Vec::new()
    }

    /// An observer for the calls of a plugin that is being loaded.
    fn observer(&self, _tenant: &Tenant) -> Option<CallObserver> {
        None
    }

    /// Called when a plugin calls another's service and lends it something. The caller has chosen `items`.
    async fn lend(&self, _caller: &Context, _provider: &Context, _items: &[Value]) -> Result<()> {
        Ok(())
    }

    /// Called when a worker has logged or failed while it handled an event. Returns whether anybody was told.
    async fn event_handled(&self, _ctx: &Context, _event: &str, _error: Option<&Error>, _receipt: &Receipt) -> bool {
        false
    }

    /// Called once when a session is closed or expires. It must not block.
    fn session_closed(&self, _ctx: &Context) {}

    /// Fails if it has stored a secret for the tenant that [`Tenant::decrypt`] cannot read.
    async fn check_secrets(&self, _tenant: &Tenant) -> Result<()> {
        Ok(())
    }

    /// Stores such secrets anew, as [`Tenant::encrypt`] makes them now.
    async fn reencrypt_secrets(&self, _tenant: &Tenant) -> Result<()> {
        Ok(())
    }

    /// Called before an installation is purged. An error prevents that.
    async fn before_purge(&self, _tenant: &Tenant, _space: &Space) -> Result<()> {
        Ok(())
    }

    /// Called after an installation was purged, to delete what was kept for it.
    async fn after_purge(&self, _tenant: &Tenant, _space: &Space) -> Result<()> {
        Ok(())
    }
}

/// Encrypts secrets for the store. `place` says whose a secret is and what it is for, and must be the same to decrypt it.
#[async_trait::async_trait]
pub trait Cipher: Send + Sync {
    /// `None` if secrets are stored as they are.
    async fn encrypt(&self, place: &str, secret: &str) -> Result<Option<String>>;

    /// Fails with an error that says which key is missing.
    fn decrypt(&self, place: &str, encrypted: &str) -> Result<String>;
}

/// Grants that a manifest asks for by a key of its own, and not as permissions.
pub trait GrantRules {
    /// Those that a manifest asks for.
    fn asks(&self, manifest: &Manifest) -> Vec<Ask>;

    /// A grant that the manifest does not name but leaves to its installer, if `given` is one. It may be malformed.
    fn chosen(&self, _manifest: &Manifest, _given: &Grant) -> Option<Result<Ask, String>> {
        None
    }

    /// Fills in what a bare component counts as asking for.
    fn declare_for(&self, _component: &Component, _permissions: &mut Permissions) {}

    /// The plain names that its grants have, for suggesting one after a misspelling.
    fn names(&self) -> Vec<&str> {
        Vec::new()
    }

    /// Checks a plain name or a wildcard that a user has given. `None` means that its grants have no plain names.
    fn check_name(&self, _name: &str) -> Option<Result<(), String>> {
        None
    }

    /// Whether a wildcard stands for `grant`.
    fn covers(&self, _wildcard: &str, _grant: &Grant) -> bool {
        false
    }

    /// Whether a stored grant stays although it is not among the [`asks`](Self::asks), since another host may know it.
    fn keeps(&self, _manifest: &Manifest, _grant: &Grant) -> bool {
        false
    }

    /// Whether a grant that was given under the manifest `old` stays with an upgrade to `new`, which asks for it too.
    fn carries_over(&self, _old: &Manifest, _new: &Manifest, _grant: &Grant) -> bool {
        true
    }

    /// Whether a running call can use it. An upgrade that takes such a grant away ends the old version's calls.
    fn is_held_by_calls(&self, _grant: &Grant) -> bool {
        true
    }

    /// Fails if `member` may not give one of the grants that are being added. Permissions are not among them.
    fn check_member(&self, _member: &Member, _added: &[&Grant]) -> Result<()> {
        Ok(())
    }
}

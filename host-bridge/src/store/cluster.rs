//! What a store must also do when its hosts share no machine.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::Notify;

use crate::Result;

/// The files of one tenant's skills, by path.
pub(crate) type Files = BTreeMap<String, Vec<u8>>;

/// Given a tenant and another node's question.
pub(crate) type Answerer = dyn Fn(&str, &str) -> Option<String> + Send + Sync;

#[async_trait::async_trait]
pub(crate) trait Cluster: Send + Sync {
    /// Rings when an installation has changed, and whenever word of that may have been missed.
    fn bell(&self) -> Arc<Notify>;
    /// Rises whenever this node may have come to another server, whose revisions can be behind the last one's.
    fn reconnections(&self) -> u64;

    /// The answers of those other nodes that have one.
    async fn ask(&self, tenant: &str, question: &str) -> Result<Vec<String>>;

    async fn shelves(&self) -> Result<Vec<String>>;
    /// A shelf's stamp, which every change replaces, and its files unless the stamp is `known`. A new one's is empty.
    async fn shelf(&self, name: &str, known: Option<&str>) -> Result<(String, Option<Files>)>;
    /// Makes the shelf that was `before` at `stamp` hold `after`. Returns the new stamp, or none if it has changed.
    async fn change_shelf(&self, name: &str, stamp: &str, before: &Files, after: &Files) -> Result<Option<String>>;
}

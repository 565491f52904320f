//! Connecting to the database, and its side as a cluster.

use std::sync::Arc;

use rustls::pki_types::CertificateDer;
use tokio::sync::Notify;
use witcell_core::store::Cluster;
use witcell_core::{Result, Threads, blocking};

use super::schema;
use crate::address::Address;
use crate::db::Pool;
use crate::errors::{TIMEOUT, away};
use crate::group::GroupCommit;
use crate::node::{Answerer, Node};
use crate::objects::Objects;

/// A PostgreSQL database, which nodes on several machines share.
pub struct Postgres {
    pub(crate) pool: Arc<Pool>,
    pub(crate) group_commit: Arc<GroupCommit>,
    pub(crate) address: Address,
    pub(crate) threads: Arc<Threads>,
    pub(crate) searches: tokio::sync::Semaphore,
    pub(crate) node: Arc<Node>,
    /// Where the bytes of packages are.
    pub(crate) objects: Arc<Objects>,
}

impl Postgres {
    /// Connects, and creates or migrates the schema. `roots` are trusted besides the system's authorities, and the
    /// connections live on `threads`.
    pub async fn open(
        url: String,
        roots: Vec<CertificateDer<'static>>,
        objects: Arc<Objects>,
        answerer: Option<Arc<Answerer>>,
        threads: &Arc<Threads>,
    ) -> Result<Self> {
        let address = blocking(move || Address::parse(&url, roots)).await?;
        let (pool, node) = (Arc::new(Pool::new(&address, threads.clone())), Arc::new(Node::new(answerer)));
        pool.refuse_transaction_pooler().await?;
        schema::migrate(&pool).await?;
        threads.spawn(node.clone().stay_connected(address.clone(), pool.forgetter()));
        let joined = tokio::time::timeout(2 * TIMEOUT, node.joined.notified()).await;
        joined.map_err(|_| away("it takes no LISTEN; use PostgreSQL 14 or later"))?;
        let (group_commit, searches) = (GroupCommit::new(pool.clone()), tokio::sync::Semaphore::new(2));
        Ok(Self { pool, group_commit, address, threads: threads.clone(), searches, node, objects })
    }
}

#[async_trait::async_trait]
impl Cluster for Postgres {
    fn changed(&self) -> Arc<Notify> {
        self.node.changed.clone()
    }

    fn reconnections(&self) -> u64 {
        self.node.connections.load(std::sync::atomic::Ordering::Relaxed)
    }

    async fn ask(&self, tenant: &str, question: &str) -> Result<Vec<String>> {
        self.node.ask(&self.pool, tenant, question).await
    }
}

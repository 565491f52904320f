//! Opens the store and the vault that a host was told to use.

use std::path::Path;
use std::sync::Arc;

use super::Store;
use super::cluster::Answerer;
use super::sqlite::Sqlite;
use crate::blobs::{BlobFiles, Vault, elsewhere};
use crate::{Result, blocking};

/// URLs, or none for the home folder.
#[derive(Default)]
pub(crate) struct Place {
    pub store: Option<String>,
    pub blobs: Option<String>,
    pub answerer: Option<Arc<Answerer>>,
}

type Opened = (Box<dyn Store>, Arc<dyn Vault>);

impl Place {
    pub async fn open(self, home: &Path, roots: &[rustls::pki_types::CertificateDer<'static>]) -> Result<Opened> {
        if self.store.is_some() || self.blobs.is_some() {
            return self.open_shared(home, roots.to_vec()).await;
        }
        let store = sqlite(home).await?;
        match store.vault_mark().await? {
            None => Ok((store, Arc::new(BlobFiles(home.join("blobs"))))),
            Some(_) => Err(elsewhere()),
        }
    }

    #[cfg(not(feature = "postgres"))]
    async fn open_shared(self, _: &Path, _: Vec<rustls::pki_types::CertificateDer<'static>>) -> Result<Opened> {
        Err(crate::invalid_request("a shared store needs the feature `postgres` of the crate `witcell`"))
    }

    #[cfg(feature = "postgres")]
    async fn open_shared(self, home: &Path, roots: Vec<rustls::pki_types::CertificateDer<'static>>) -> Result<Opened> {
        use crate::blobs::Objects;

        let threads = Arc::new(witcell_runtime::Threads::start("witcell-store", std::num::NonZeroUsize::MIN)?);
        let (folder, trusted, runner) = (home.to_owned(), roots.clone(), threads.clone());
        let objects = Arc::new(blocking(move || Objects::open(self.blobs.as_deref(), &folder, trusted, runner)).await?);
        let store: Box<dyn Store> = match self.store {
            Some(url) => {
                Box::new(super::postgres::Postgres::open((url, roots), objects.clone(), self.answerer, &threads).await?)
            }
            None => sqlite(home).await?,
        };
        objects.pair(&*store).await.map(|()| (store, objects as _))
    }
}

async fn sqlite(home: &Path) -> Result<Box<dyn Store>> {
    let home = home.to_owned();
    Ok(Box::new(blocking(move || Sqlite::open(&home)).await?))
}

//! The files that a workspace's page is made of, and the addresses of its blobs.

use std::io::Cursor;

use sha2::{Digest, Sha256};

use super::Session;
use crate::{File, Result, hex, invalid_request, package, random_bytes};

/// Where a web server has a session's files.
pub(crate) struct Site {
    /// It ends with `/`.
    pub address: String,
    secret: [u8; 16],
}

impl Site {
    pub fn new(address: String) -> Self {
        Self { address, secret: random_bytes() }
    }

    /// Knowing a blob's id is not enough to read it: the session must have been given its ref.
    fn seal(&self, blob_id: &str) -> String {
        hex(&Sha256::digest([&self.secret, blob_id.as_bytes()].concat())[..16])
    }

    pub fn reference(&self, blob_id: &str) -> String {
        format!("{}blobs/{blob_id}/{}", self.address, self.seal(blob_id))
    }

    /// The id in the part of a ref that follows the address.
    pub fn blob_id<'a>(&self, path: &'a str) -> Option<&'a str> {
        let (id, seal) = path.strip_prefix("blobs/")?.split_once('/')?;
        (Sha256::digest(seal) == Sha256::digest(self.seal(id))).then_some(id)
    }
}

impl Session {
    /// What is at `path` below the address of a [`web_bridge`](crate::SessionBuilder::web_bridge): a file of the
    /// package at `files/payload/...`, or the blob of a ref. Its content and its media type are the plugin's choice.
    /// Also returns its size.
    pub async fn web_file(&self, path: &str) -> Result<(File, u64)> {
        self.ctx.check_open()?;
        let plugin = &self.ctx.plugin;
        if let Some(id) = self.ctx.site.as_ref().and_then(|site| site.blob_id(path)) {
            return self.ctx.blob_file(id).await;
        }
        let path = path.strip_prefix("files/").filter(|path| path.starts_with("payload/")).map(package::composed);
        let found = path.as_ref().zip(plugin.pages.as_ref()).and_then(|(path, package)| {
            let bytes = package.shared_file(path)?;
            let size = bytes.as_ref().len() as u64;
            Some((File::new(path.rsplit('/').next()?, Cursor::new(bytes)), size))
        });
        found.ok_or_else(|| invalid_request("the session has no such file"))
    }
}

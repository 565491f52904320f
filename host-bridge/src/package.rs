//! A plugin's files, as the core and the capabilities have checked them.

use std::path::Path;

use witcell_agent::Skill;
use witcell_core::{Manifest, Result, SigningKey};

/// A plugin's manifest and `payload/`, checked against each other. Clones share them.
#[derive(Clone)]
pub struct Package(pub(crate) witcell_core::Package);

impl Package {
    /// Reads a plugin folder or a `.witcell` archive, and verifies its signature if it has one.
    /// It blocks.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::checked(witcell_core::Package::read(path)?)
    }

    /// Like [`Package::read`], for an archive in memory.
    pub fn from_archive(bytes: &[u8]) -> Result<Self> {
        Self::checked(witcell_core::Package::from_archive(bytes)?)
    }

    /// What no host would take is refused here, so that packing needs no host.
    fn checked(package: witcell_core::Package) -> Result<Self> {
        witcell_net::check_manifest(package.manifest())?;
        Skill::read(&package)?;
        Ok(Self(package))
    }

    /// The manifest.
    pub fn manifest(&self) -> &Manifest {
        self.0.manifest()
    }

    /// `sha256:` and a hash of the files' paths and contents. It is the same for a
    /// folder and for any archive of it, signed or not.
    pub fn digest(&self) -> String {
        self.0.digest()
    }

    /// `ed25519:` and the public key that signed it.
    pub fn signer(&self) -> Option<&str> {
        self.0.signer()
    }

    /// The `.witcell` archive. The same files and key always give the same bytes.
    pub fn to_archive(&self, key: Option<&SigningKey>) -> Vec<u8> {
        self.0.to_archive(key)
    }
}

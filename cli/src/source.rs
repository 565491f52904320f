//! A plugin as files, for the commands that check, pack, push or install one.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use witcell::{Consent, Host, Package};

use crate::remote::{self, Digest, Download, MAX_SIZE, Transport};
use crate::target::compiling;
use crate::{guest, terminal};

#[derive(clap::Args)]
pub struct Source {
    /// A plugin folder, a .witcell package or a bare component, or one of the last two at oci://HOST/NAME:TAG or https://URL
    #[arg(value_name = "PLUGIN", default_value = ".")]
    pub path: PathBuf,
    /// Compile the plugin's workers first. This runs their build scripts outside the sandbox
    #[arg(long)]
    build: bool,
    /// Accept only this: sha256:HEX of the file, of its manifest in the registry, or as `witcell pack` prints it
    #[arg(long, value_name = "DIGEST")]
    digest: Option<Digest>,
    /// The id for a bare component [default: the name of its file or its repository]
    #[arg(long)]
    id: Option<String>,
    /// The version for a bare component [default: its tag if that is one, or 0.0.0]
    #[arg(long)]
    version: Option<String>,
    #[command(flatten)]
    pub transport: Transport,
}

pub enum Content {
    /// With its archive, unless it is a folder.
    Package(Package, Option<Vec<u8>>),
    Bare(Download),
}

impl Source {
    /// Builds what must be built, and reads it. What `is_kept` must not be a draft.
    pub async fn content(&self, is_kept: bool) -> anyhow::Result<Content> {
        let download = match self.path.to_str().filter(|place| remote::is_remote(place)) {
            Some(place) => {
                ensure!(!self.build, "only a plugin folder can be built");
                Some(remote::download(place, &self.transport).await?)
            }
            None => {
                if is_kept || self.build {
                    guest::build_fully(&self.path, self.build).await?;
                }
                self.path.is_file().then(|| read_file(&self.path)).transpose()?
            }
        };
        let is_known =
            |download: &Download| self.digest.as_ref().is_some_and(|digest| download.digests.contains(digest));
        let (is_known, found) =
            (download.as_ref().is_some_and(is_known), download.as_ref().map(|it| it.digests[0].clone()));
        let content = match download {
            None => Content::Package(Package::read(&self.path)?, None),
            Some(Download { bytes, .. }) if bytes.starts_with(b"PK") => {
                Content::Package(Package::from_archive(&bytes)?, Some(bytes))
            }
            Some(bare) => Content::Bare(bare),
        };
        if let Some(wanted) = self.digest.as_ref().filter(|_| !is_known) {
            let own = if let Content::Package(package, _) = &content { Some(package.digest()) } else { None };
            let found = found.map(|digest| digest.to_string()).or(own.clone()).unwrap_or_default();
            ensure!(own == Some(wanted.to_string()), "{} has the digest {found}, and not {wanted}", self.name());
        }
        Ok(content)
    }

    /// The same, with a package made of a bare component.
    pub async fn package(&self, host: &Host, is_kept: bool) -> anyhow::Result<Package> {
        match self.content(is_kept).await? {
            Content::Package(package, _) => {
                ensure!(!self.names_it(), "a package has its own id and version");
                Ok(package)
            }
            Content::Bare(Download { bytes, name, tag, .. }) => {
                let tag = tag
                    .map(|tag| tag.trim_start_matches('v').to_owned())
                    .filter(|tag| semver::Version::parse(tag).is_ok());
                let version = self.version.clone().or(tag).unwrap_or_else(|| "0.0.0".into());
                let id = self.id.clone().or_else(|| id_from(&name)).context("give the component an id with --id")?;
                Ok(terminal::step(&compiling(self.name().as_ref()), host.package_component(&id, &version, bytes))
                    .await?)
            }
        }
    }

    /// Checks what [`package`](Self::package) has read, and prints any warnings.
    pub async fn check(&self, host: &Host, package: &Package, consent: &Consent) -> anyhow::Result<()> {
        for warning in terminal::step(&compiling(self.name().as_ref()), host.check_with(package, consent)).await? {
            terminal::note(format_args!("warning: {warning}"));
        }
        Ok(())
    }

    /// Whether the user has given an id or a version.
    pub fn names_it(&self) -> bool {
        self.id.is_some() || self.version.is_some()
    }

    fn name(&self) -> String {
        remote::without_secrets(&self.path.to_string_lossy())
    }
}

fn read_file(path: &Path) -> anyhow::Result<Download> {
    let read = || {
        let (file, mut bytes) = (File::open(path)?, Vec::new());
        ensure!(file.metadata()?.len() <= MAX_SIZE, "it has more than {MAX_SIZE} bytes");
        file.take(MAX_SIZE).read_to_end(&mut bytes)?;
        Ok(Download::of(bytes, &path.file_name().unwrap_or_default().to_string_lossy()))
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// `Hello World.wasm` gives `hello-world`.
fn id_from(name: &str) -> Option<String> {
    let name = name.to_ascii_lowercase();
    let stem = [".wasm", ".wat"].iter().find_map(|extension| name.strip_suffix(extension)).unwrap_or(&name);
    let part = |part: &str| {
        let words = part.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty());
        Some(Vec::from_iter(words).join("-")).filter(|part| !part.is_empty())
    };
    Some(Vec::from_iter(stem.split('.').filter_map(part)).join(".")).filter(|id| !id.is_empty())
}

//! Pushes to an OCI registry, and pulls from one.
//!
//! `oci-client` signs in and uploads. It would read a manifest of any size, so pulling goes through `fetch.rs`.

use std::time::SystemTime;

use anyhow::{Context, bail, ensure};
use oci_client::client::{ClientConfig, ClientProtocol, Config, ImageLayer};
use oci_client::errors::OciDistributionError;
use oci_client::manifest::{
    IMAGE_MANIFEST_MEDIA_TYPE, OCI_IMAGE_INDEX_MEDIA_TYPE, OCI_IMAGE_MEDIA_TYPE, OciDescriptor, OciImageManifest,
    OciManifest,
};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference, RegistryOperation};
use reqwest::header::{ACCEPT, HeaderValue};
use reqwest::{RequestBuilder, StatusCode};
use serde_json::json;
use url::Url;
use witcell::Package;

use super::fetch::{self, PATIENCE, Refused, USER_AGENT};
use super::{Digest, Download, MAX_SIZE, Transport, credentials};
use crate::outline::Outline;
use crate::terminal;

const PACKAGE_CONFIG: &str = "application/vnd.witcell.config.v1+json";
const PACKAGE_LAYER: &str = "application/vnd.witcell.package.v1+zip";
/// These two are the CNCF's layout for Wasm artifacts.
const WASM_CONFIG: &str = "application/vnd.wasm.config.v0+json";
const WASM_LAYER: &str = "application/wasm";
const TITLE: &str = "org.opencontainers.image.title";
/// The distribution specification has registries take this much.
const MAX_MANIFEST: u64 = 4 << 20;

/// What is pushed: a config, and one layer.
pub struct Artifact(Config, ImageLayer);

impl Artifact {
    pub fn package(package: &Package, archive: Vec<u8>) -> Self {
        let (id, version) = (&package.manifest().id, &package.manifest().version);
        let config = json!({ "id": id, "version": version, "digest": package.digest() });
        Self::new((PACKAGE_CONFIG, &config), (PACKAGE_LAYER, archive), format!("{id}.witcell"))
    }

    pub fn component(Download { bytes, name, .. }: Download) -> anyhow::Result<Self> {
        let Outline { binary, is_module, imports, exports } =
            Outline::of(&bytes).context("it is no package and no valid component")?;
        let config = json!({
            "created": humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            "architecture": "wasm",
            "os": if is_module { "wasip1" } else { "wasip2" },
            "layerDigests": [Digest::of(&binary).to_string()],
            "component": (!is_module).then(|| json!({ "imports": imports, "exports": exports })),
        });
        let title = std::path::Path::new(&name).with_extension("wasm").to_string_lossy().into_owned();
        Ok(Self::new((WASM_CONFIG, &config), (WASM_LAYER, binary), title))
    }

    fn new(
        (config_type, config): (&str, &serde_json::Value),
        (layer_type, layer): (&str, Vec<u8>),
        title: String,
    ) -> Self {
        let layer = ImageLayer::new(layer, layer_type.into(), Some([(TITLE.into(), title)].into()));
        Self(Config::new(config.to_string(), config_type.into(), None), layer)
    }
}

/// One reference in a registry.
pub struct Registry {
    reference: Reference,
    /// Of its repository, with a `/` at the end.
    url: Url,
    credentials: RegistryAuth,
    client: Client,
    http: reqwest::Client,
}

impl Registry {
    pub fn new(place: &str, transport: &Transport) -> anyhow::Result<Self> {
        const FORM: &str = "a reference is oci://HOST/NAME:TAG or oci://HOST/NAME@sha256:HEX, with NAME in lower case";
        let name = place.split_once("://").filter(|(scheme, _)| scheme.eq_ignore_ascii_case("oci")).context(FORM)?.1;
        let reference: Reference = name.parse().ok().context(FORM)?;
        // The parser takes a name without a host for one on Docker Hub.
        ensure!(name.starts_with(reference.registry()) || name.starts_with("index.docker.io/"), FORM);
        let mut url = Url::parse(&format!("https://{}/v2/{}/", reference.resolve_registry(), reference.repository()))?;
        let is_plain = transport.is_plain(&url);
        if is_plain {
            url = url.as_str().replacen("https", "http", 1).parse()?;
        }
        let http = fetch::client(&url)?;
        let client = Client::try_from(ClientConfig {
            protocol: if is_plain { ClientProtocol::Http } else { ClientProtocol::Https },
            connect_timeout: Some(PATIENCE),
            // It counts from the start of an upload.
            read_timeout: Some(10 * PATIENCE),
            user_agent: USER_AGENT,
            ..ClientConfig::default()
        })?;
        Ok(Self { credentials: credentials::find(reference.resolve_registry())?, reference, url, client, http })
    }

    /// Returns the reference with the manifest's digest.
    pub async fn push(&self, Artifact(config, layer): Artifact) -> anyhow::Result<String> {
        ensure!(self.reference.digest().is_none(), "name a tag to push to, and no digest");
        let mut manifest = OciImageManifest::build(std::slice::from_ref(&layer), &config, None);
        manifest.media_type = Some(OCI_IMAGE_MEDIA_TYPE.into());
        let text = serde_json::to_vec(&manifest)?;
        let digest = Digest::of(&text);
        self.sign_in(RegistryOperation::Push).await?;
        let upload = async {
            self.client.push_blob(&self.reference, layer.data, &manifest.layers[0].digest).await?;
            self.client.push_blob(&self.reference, config.data, &manifest.config.digest).await?;
            self.client.push_manifest_raw(&self.reference, text, HeaderValue::from_static(OCI_IMAGE_MEDIA_TYPE)).await
        };
        terminal::step("Uploading", upload).await.map_err(|cause| self.explain(cause.into()))?;
        Ok(format!("oci://{}/{}@{digest}", self.reference.registry(), self.reference.repository()))
    }

    pub async fn pull(&self) -> anyhow::Result<Download> {
        let token = self.sign_in(RegistryOperation::Pull).await?;
        self.pull_with(token.as_deref()).await.map_err(|cause| self.explain(cause))
    }

    async fn pull_with(&self, token: Option<&str>) -> anyhow::Result<Download> {
        let (reference, mut digests) = (&self.reference, Vec::new());
        let mut wanted = reference.digest().map(str::parse::<Digest>).transpose()?;
        let layer = loop {
            let name = wanted.as_ref().map_or(reference.tag().unwrap_or("latest").into(), Digest::to_string);
            let accepted = [OCI_IMAGE_MEDIA_TYPE, OCI_IMAGE_INDEX_MEDIA_TYPE, IMAGE_MANIFEST_MEDIA_TYPE].join(", ");
            let request = self.get(&format!("manifests/{name}"), token)?.header(ACCEPT, accepted);
            let text = fetch::read(request, MAX_MANIFEST, None).await?;
            let digest = digests.push_mut(Digest::of(&text));
            ensure!(
                wanted.as_ref().is_none_or(|wanted| wanted == digest),
                "the registry sent another manifest than {name}"
            );
            match serde_json::from_slice(&text).context("its manifest is malformed")? {
                OciManifest::Image(manifest) => break only_layer(manifest.layers)?,
                OciManifest::ImageIndex(index) if digests.len() == 1 => {
                    let is_wasm =
                        |platform: &oci_client::manifest::Platform| platform.architecture.to_string() == "wasm";
                    let entry = index
                        .manifests
                        .iter()
                        .find(|it| index.manifests.len() == 1 || it.platform.as_ref().is_some_and(is_wasm));
                    wanted = Some(entry.context("its index has no manifest for `wasm`")?.digest.parse()?);
                }
                OciManifest::ImageIndex(_) => bail!("its index leads to another index"),
            }
        };
        let (digest, size) = (layer.digest.parse::<Digest>()?, layer.size as u64);
        ensure!(size <= MAX_SIZE, "it has {size} bytes, and the limit is {MAX_SIZE}");
        let name = reference.repository().rsplit('/').next().unwrap_or_default();
        let bytes = fetch::read(self.get(&format!("blobs/{digest}"), token)?, size, Some(name)).await?;
        let mut download = Download::of(bytes, name);
        ensure!(download.digests[0] == digest, "the registry sent other bytes than its manifest names");
        download.digests.extend(digests);
        Ok(Download { tag: reference.tag().map(String::from), ..download })
    }

    /// Returns a bearer token if the registry gives out those.
    async fn sign_in(&self, operation: RegistryOperation) -> anyhow::Result<Option<String>> {
        let signing_in =
            tokio::time::timeout(PATIENCE, self.client.auth(&self.reference, &self.credentials, operation));
        signing_in.await.context("the registry does not answer")?.map_err(|cause| self.explain(cause.into()))
    }

    fn get(&self, path: &str, token: Option<&str>) -> anyhow::Result<RequestBuilder> {
        let request = self.http.get(self.url.join(path)?);
        Ok(match (token, &self.credentials) {
            (Some(token), _) => request.bearer_auth(token),
            (None, RegistryAuth::Basic(user, password)) => request.basic_auth(user, Some(password)),
            _ => request,
        })
    }

    fn explain(&self, cause: anyhow::Error) -> anyhow::Error {
        let status = match cause.downcast_ref() {
            Some(OciDistributionError::UnauthorizedError { .. } | OciDistributionError::AuthenticationFailure(_)) => {
                Some(401)
            }
            Some(OciDistributionError::ServerError { code, .. }) => Some(*code),
            _ => cause.downcast_ref().map(|Refused(status)| status.as_u16()),
        };
        let registry = self.reference.registry();
        match status.and_then(|status| StatusCode::from_u16(status).ok()) {
            Some(StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => {
                let problem = if self.credentials == RegistryAuth::Anonymous {
                    "wants credentials"
                } else {
                    "refuses the stored credentials"
                };
                anyhow::anyhow!(
                    "{registry} {problem}, or has no such repository; sign in with `docker login {registry}`"
                )
            }
            Some(StatusCode::NOT_FOUND) => anyhow::anyhow!("{registry} has no such repository, tag or digest"),
            _ => cause,
        }
    }
}

/// Older tools have other media types, all with `wasm` in them. One layer alone counts whatever it is called.
fn only_layer(mut layers: Vec<OciDescriptor>) -> anyhow::Result<OciDescriptor> {
    let is_image = layers.iter().any(|layer| layer.media_type.contains("gzip") || layer.media_type.contains("zstd"));
    if layers.len() > 1 || is_image {
        layers.retain(|layer| layer.media_type == PACKAGE_LAYER || layer.media_type.contains("wasm"));
    }
    match layers.len() {
        0 => bail!("it has no layer with a package or a component; it may be a container image"),
        1 => Ok(layers.remove(0)),
        count => bail!("it has {count} packages or components, and one can be installed at a time"),
    }
}

//! What `docker login` has stored for a registry.

use std::path::PathBuf;
use std::{env, fs, io};

use anyhow::{Context, bail};
use docker_credential::{CredentialRetrievalError as Failure, DockerCredential, get_credential_from_reader};
use oci_client::secrets::RegistryAuth;

/// The user name with which registries that give out identity tokens take one as a password.
const TOKEN_USER: &str = "00000000-0000-0000-0000-000000000000";

pub fn find(registry: &str) -> anyhow::Result<RegistryAuth> {
    let folder = env::var_os("DOCKER_CONFIG").map(PathBuf::from).or_else(|| Some(dirs::home_dir()?.join(".docker")));
    let Some(path) = folder.map(|folder| folder.join("config.json")) else { return Ok(RegistryAuth::Anonymous) };
    let text = match fs::read_to_string(&path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(RegistryAuth::Anonymous),
        read => read.with_context(|| format!("cannot read {}", path.display()))?,
    };
    let server = if registry == "index.docker.io" { "https://index.docker.io/v1/" } else { registry };
    Ok(match get_credential_from_reader(text.trim_start_matches('\u{feff}').as_bytes(), server) {
        Ok(DockerCredential::UsernamePassword(user, password)) => RegistryAuth::Basic(user, password),
        Ok(DockerCredential::IdentityToken(token)) => RegistryAuth::Basic(TOKEN_USER.into(), token),
        // A helper fails for a registry that it has nothing for.
        Err(Failure::NoCredentialConfigured | Failure::HelperFailure { .. }) => RegistryAuth::Anonymous,
        Err(Failure::HelperCommunicationError) => {
            tracing::warn!("cannot run the credential helper that {} names, and going on without one", path.display());
            RegistryAuth::Anonymous
        }
        Err(cause) => bail!("cannot use the credentials for {registry} in {}: {cause}", path.display()),
    })
}

//! Whether a package would run here, and what in it is likely a mistake.

use serde_json::json;
use witcell_runtime::{Error, Result, listing};

use super::consent::Consent;
use crate::access::Access;
use crate::error::invalid_package;
use crate::host::Host;
use crate::package::{Package, parse_signer};
use crate::state::compiled::Compiled;
use crate::state::events::HANDLER;
use crate::state::plugin::PluginState;
use crate::state::worker::Worker;

impl Host {
    /// Compiles a package's workers and checks it against this host, without running
    /// or installing anything. Returns warnings about what is allowed but unlikely to be meant,
    /// and about the operations that an upgrade to it would remove or change.
    pub async fn check(&self, package: &Package) -> Result<Vec<String>> {
        self.check_with(package, &Consent::default()).await
    }

    /// The same, with what `consent` accepts of a package.
    pub async fn check_with(&self, package: &Package, consent: &Consent) -> Result<Vec<String>> {
        consent.check_signer(package)?;
        let compiled = Box::pin(Compiled::of(&self.tenant, package)).await?;
        let changes = Box::pin(self.breaking_changes(&compiled)).await?;
        Ok([self.check_compiled(compiled, consent)?, changes].concat())
    }

    /// Fails unless the package is signed as `consent` and this host's trusted signers demand. Installing does this first.
    pub fn check_signer(&self, package: &Package, consent: &Consent) -> Result<()> {
        consent.check_signer(package)?;
        match &self.tenant.plan().trusted_signers {
            Some(trusted) if !trusted.iter().any(|signer| package.is_signed_for(signer)) => Err(untrusted(format!(
                "this host installs only what its trusted signers have signed, and this package {}",
                package.signing()
            ))),
            _ => Ok(()),
        }
    }

    pub(super) fn check_compiled(&self, compiled: Compiled, consent: &Consent) -> Result<Vec<String>> {
        let plugin = PluginState::new(self.tenant.clone(), compiled, Access::default(), "", None)?;
        let manifest = &plugin.manifest;
        let capabilities = self.tenant.host.capabilities.iter();
        let mut warnings = Vec::from_iter(capabilities.flat_map(|capability| capability.warnings(&plugin)));
        let missing = Vec::from_iter(plugin.workers.iter().flat_map(Worker::missing_imports));
        if !missing.is_empty() {
            let problem = format!("this host does not provide the imports {}", listing(missing.into_iter()));
            if !consent.allows_missing_imports {
                let refusal = invalid_package(problem).with_details(json!({ "reason": "import_missing" }));
                return Err(refusal.advise("remove them from the worker's WIT world, or have the host provide them"));
            }
            warnings.push(format!("{problem}; a call that reaches one fails"));
        }
        for workspace in &manifest.workspaces {
            let id = &workspace.id;
            if let Some(worker) = &workspace.worker
                && !plugin.worker(Some(&worker.0), "")?.component.has_reserved(HANDLER)
            {
                warnings
                    .push(format!("the worker of the workspace `{id}` exports no event handler, so it gets no events"));
            }
        }
        Ok(warnings)
    }
}

impl Consent {
    fn check_signer(&self, package: &Package) -> Result<()> {
        match self.signer.as_deref().map(parse_signer).transpose()? {
            Some(signer) if !package.is_signed_for(&signer) => {
                Err(untrusted(format!("it must be signed by {signer}, and this package {}", package.signing())))
            }
            _ => Ok(()),
        }
    }
}

fn untrusted(message: String) -> Error {
    invalid_package(message).with_details(json!({ "reason": "signer" }))
}

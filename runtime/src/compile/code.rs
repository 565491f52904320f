//! A component's native code with the modules that it imports: from the cache, or compiled within bounds.

use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use sha2::{Digest as _, Sha256};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use wasmtime::Module;

use super::artifact::{Artifact, Plan, unloadable};
use super::cache::{Cache, Key};
use super::job::{Job, MAX_CODE, Output, too_large};
use super::loaded::Loaded;
use super::screen::Needs;
use super::{Compiler, Digest};
use crate::engine::Target;
use crate::tiers::Tier;
use crate::{Result, blocking};

pub(super) struct Code {
    pub component: wasmtime::component::Component,
    pub modules: Vec<Arc<Module>>,
    pub needs: Needs,
}

pub(super) struct CodeStore {
    pub cache: Option<Cache>,
    compiler: Option<Compiler>,
    modules: Loaded<(Digest, Target), Module>,
    /// One compilation at a time: each already uses every core.
    turn: Arc<Semaphore>,
}

/// The compilation of one component. Each thread that works for it holds this, as it goes on if the caller gives up.
pub(super) struct Turn {
    _permit: OwnedSemaphorePermit,
    began: Instant,
}

impl CodeStore {
    pub fn new(cache: Option<Cache>, compiler: Option<Compiler>) -> Self {
        Self { cache, compiler, modules: Loaded::default(), turn: Arc::new(Semaphore::new(1)) }
    }

    /// `None` unless all of it is there. It blocks.
    pub fn cached(&self, digest: &Digest, tier: &Tier) -> Option<Code> {
        let artifact = Artifact::cached(self.cache.as_ref()?, &Key::code(digest, tier))?;
        let modules =
            artifact.plan.modules.iter().map(|digest| self.known_module(digest, tier)).collect::<Option<_>>()?;
        Code::new(&artifact, modules, tier).ok()
    }

    fn known_module(&self, digest: &Digest, tier: &Tier) -> Option<Arc<Module>> {
        self.modules.get(&(*digest, tier.target)).or_else(|| {
            let artifact = Artifact::cached(self.cache.as_ref()?, &Key::code(digest, tier))?;
            self.load_module(&artifact, digest, tier).ok()
        })
    }

    fn load_module(&self, artifact: &Artifact, digest: &Digest, tier: &Tier) -> Result<Arc<Module>> {
        let module = artifact.module(tier.linker.engine())?;
        module.initialize_copy_on_write_image().map_err(unloadable)?;
        Ok(self.modules.insert((*digest, tier.target), Arc::new(module)))
    }

    pub async fn wait_for_turn(&self) -> Arc<Turn> {
        Arc::new(Turn {
            _permit: self.turn.clone().acquire_owned().await.expect("never closed"),
            began: Instant::now(),
        })
    }

    /// `digest` is that of `source`. `None` if it needs a tier with concurrency.
    pub async fn compile(
        self: &Arc<Self>,
        source: Bytes,
        digest: Digest,
        tier: &Arc<Tier>,
        turn: &Arc<Turn>,
    ) -> Result<Option<Code>> {
        let Output { code, needs, modules: sources, needs_concurrency } =
            self.run(Job::Component, source, tier, turn).await?;
        if needs_concurrency {
            return Ok(None);
        }
        let (mut plan, mut modules, mut size) = (Plan { needs, modules: Vec::new() }, Vec::new(), code.len());
        for source in sources {
            let (digest, module) = self.module(source.into_vec().into(), tier, turn).await?;
            size += module.image_range().end.addr() - module.image_range().start.addr();
            if size > MAX_CODE {
                return Err(too_large());
            }
            plan.modules.push(digest);
            modules.push(module);
        }
        let (this, tier) = (self.clone(), tier.clone());
        blocking(move || {
            Code::new(&Artifact::new(code, plan, this.cache.as_ref(), &Key::code(&digest, &tier)), modules, &tier)
                .map(Some)
        })
        .await
    }

    /// The digest is made here, and the code in a job that has seen these bytes alone. So no component has a say in the
    /// code that another one gets for them.
    async fn module(
        self: &Arc<Self>,
        source: Bytes,
        tier: &Arc<Tier>,
        turn: &Arc<Turn>,
    ) -> Result<(Digest, Arc<Module>)> {
        let (this, own_tier, hashed) = (self.clone(), tier.clone(), source.clone());
        let (digest, known) = blocking(move || {
            let digest = Sha256::digest(hashed).into();
            (digest, this.known_module(&digest, &own_tier))
        })
        .await;
        if let Some(module) = known {
            return Ok((digest, module));
        }
        let code = self.run(Job::Module, source, tier, turn).await?.code;
        let (this, tier) = (self.clone(), tier.clone());
        blocking(move || {
            let artifact = Artifact::new(code, Plan::default(), this.cache.as_ref(), &Key::code(&digest, &tier));
            Ok((digest, this.load_module(&artifact, &digest, &tier)?))
        })
        .await
    }

    async fn run(&self, job: Job, source: Bytes, tier: &Arc<Tier>, turn: &Arc<Turn>) -> Result<Output> {
        if let Some(compiler) = &self.compiler {
            return compiler.compile(job, tier.target, &source, turn.began).await;
        }
        let (tier, turn) = (tier.clone(), turn.clone());
        blocking(move || {
            let _turn = turn;
            job.run(tier.linker.engine(), tier.target, &source)
        })
        .await
    }
}

impl Code {
    fn new(artifact: &Artifact, modules: Vec<Arc<Module>>, tier: &Tier) -> Result<Self> {
        let component = artifact.component(tier.linker.engine())?;
        // Otherwise the first call would build the memory image on an async thread.
        component.initialize_copy_on_write_image().map_err(unloadable)?;
        Ok(Self { component, modules, needs: artifact.plan.needs })
    }
}

//! The engine, the pool and the compiler that all workers of a host share.

use std::any::Any;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use crate::compile::Loader;
use crate::executor::Scheduler;
use crate::shared::Shared;
use crate::tenancy::Pool;
use crate::tiers::Tiers;
use crate::{
    Bounds, Compiler, Component, Error, ErrorCode, Executor, Imports, Reservation, Result, Scope, Tenancy, blocking,
    engine,
};

/// Compiles components, and holds what their workers share.
#[derive(Clone)]
pub struct Runtime {
    shared: Arc<Shared>,
    loader: Arc<Loader>,
}

impl Runtime {
    /// Compiles and links a component given as binary or as text, off the async
    /// threads. Equal bytes share their code, in memory and through the cache.
    pub async fn load(&self, source: Vec<u8>) -> Result<Component> {
        self.load_with_stack(source, None).await
    }

    /// The same for a worker that asks for so many bytes of stack, which [`Bounds::stack`] must allow.
    pub async fn load_with_stack(&self, source: Vec<u8>, stack: Option<usize>) -> Result<Component> {
        self.load_within(source, stack, self.shared.bounds).await
    }

    /// The same under a tenant's own bounds.
    pub async fn load_within(&self, source: Vec<u8>, stack: Option<usize>, bounds: Bounds) -> Result<Component> {
        self.loader.load((self.shared.clone(), bounds), source.into(), stack).await
    }

    /// Notes in the cache, if there is one, how to load these components without reading or hashing their sources.
    /// `name` must stand for exactly those sources and for `note`, as their hash does.
    pub async fn remember(&self, name: String, components: Vec<Component>, note: Vec<u8>) {
        let loader = self.loader.clone();
        blocking(move || loader.remember(&name, &components, note)).await
    }

    /// The components and the note that were [remembered](Self::remember), if the cache still has all their parts.
    pub async fn recall(&self, name: String, bounds: Bounds) -> Option<(Vec<Component>, Vec<u8>)> {
        let this = self.clone();
        blocking(move || this.loader.recall(&this.shared, bounds, &name)).await
    }

    /// Counts `bytes` that the host is about to hold for a tenant against that tenant's memory.
    pub fn reserve(&self, tenancy: &Tenancy, bytes: usize) -> Result<Reservation> {
        self.shared.account(tenancy).reserve(bytes)
    }

    /// The limits that hold for every worker.
    pub fn bounds(&self) -> &Bounds {
        &self.shared.bounds
    }
}

impl Scope {
    /// A scope whose `data` host functions can read.
    pub fn new(runtime: &Runtime, data: impl Any + Send + Sync) -> Arc<Self> {
        Self::remembering(runtime.bounds().finished_calls, Box::new(data))
    }
}

/// The settings of a [`Runtime`].
#[derive(Default)]
#[non_exhaustive]
pub struct RuntimeBuilder {
    /// The limits that hold for every worker.
    pub bounds: Bounds,
    /// Where guest code runs.
    pub executor: Executor,
    /// A private folder for compiled code. Whoever can write to it can run native code.
    pub cache: Option<PathBuf>,
    /// A program to compile in, instead of this process.
    pub compiler: Option<Compiler>,
    /// What components may import besides WASI.
    pub imports: Imports,
    /// Exports whose full name begins with this are the host's to call, and no operations.
    pub reserved: Option<&'static str>,
    /// Records every instance, up to this many bytes.
    pub recording: Option<usize>,
    /// Samples every call.
    pub sampling: bool,
    /// Lets components import WASI 0.3.
    pub wasi_0_3: bool,
}

impl RuntimeBuilder {
    /// Reserves the pool and opens the cache.
    pub fn build(mut self) -> Result<Runtime> {
        let bounds = self.bounds;
        if !(1..=1 << 20).contains(&bounds.instances) {
            let message = format!("a host has 1 to 1048576 instance slots, not {}", bounds.instances);
            return Err(Error::new(ErrorCode::InvalidRequest, message));
        }
        let usual = engine::for_running(&bounds, self.sampling)?;
        let loader = Arc::new(Loader::new(self.cache, self.compiler)?);
        let scheduler = match self.executor {
            Executor::Inline => None,
            Executor::Dedicated(count) => Some(Scheduler::start(count)?),
        };
        let (http_sender, reserved) = (self.imports.http_sender.clone(), self.reserved);
        let by_name = self.imports.take_by_name().map(Arc::new);
        let tiers = Tiers::new(usual, self.imports, self.sampling)?;
        let pool = Arc::new(Pool::new(bounds.instances));
        let (recording, sampling) = (self.recording, self.sampling.then(|| u64::MAX.into()));
        let ready_calls = AtomicU64::new(0);
        let has_wasi_0_3 = self.wasi_0_3;
        let shared = Shared {
            has_wasi_0_3,
            tiers,
            by_name,
            bounds,
            pool,
            scheduler,
            ready_calls,
            http_sender,
            reserved,
            recording,
            sampling,
        };
        Ok(Runtime { shared: Arc::new(shared), loader })
    }
}

//! Wasmtime's configuration.

mod features;
mod prices;

use std::io;
use std::num::NonZeroUsize;

use wasmtime::{
    Collector, Config, Enabled, Engine, InstanceAllocationStrategy, PoolingAllocationConfig, Strategy,
    WasmBacktraceDetails, WasmFeatures,
};

use self::features::ENGINE_FEATURES;
pub(crate) use self::features::{CONCURRENCY, FEATURES, GARBAGE_COLLECTION, refused_features};
pub(crate) use self::prices::is_made_free;
use self::prices::operator_prices;
use crate::{Bounds, Error, ErrorCode, Result};

/// Toolchains emit one table for the program and one for calling its imports,
/// and a third when they adapt a WASI 0.1 module.
pub(crate) const TABLES_PER_SLOT: u32 = 3;
/// Every pooled table reserves room for this many elements.
pub(crate) const MAX_TABLE_ELEMENTS: usize = 1 << 20;
/// The most memories, and the most tables, that a valid module has.
const MAX_PER_MODULE: u32 = 100;
/// The engine's own bytes for one instance: its globals and function references.
const MAX_BOOKKEEPING: usize = 16 << 20;

/// Bytes of a guest's stack, unless it asks for more.
pub(crate) const USUAL_STACK: usize = 512 << 10;
/// Host functions run on the same stack, above the guest's frames.
pub(crate) const HOST_STACK: usize = 1536 << 10;

const SAMPLED_FRAMES: usize = 256;

/// What compiled code depends on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Target {
    pub layout: Layout,
    pub stack: usize,
    /// Whether its calls go through the engine's event loop, as async functions and streams need.
    pub is_concurrent: bool,
}

impl Target {
    pub fn usual(layout: Layout) -> Self {
        Self { layout, stack: USUAL_STACK, is_concurrent: false }
    }
}

/// How linear memories are laid out.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Layout {
    /// 4 GiB of address space each, which makes bounds checks unnecessary.
    Reserved,
    /// As large as they are, with bounds checks.
    Compact,
}

/// A pooling engine, or a compact on-demand one where address space is short.
pub(crate) fn for_running(bounds: &Bounds, is_sampled: bool) -> Result<(Engine, Layout)> {
    let mut pooling = config(Target::usual(Layout::Reserved), is_sampled);
    pooling.allocation_strategy(InstanceAllocationStrategy::Pooling(pool(bounds)));
    match Engine::new(&pooling) {
        Ok(engine) => Ok((engine, Layout::Reserved)),
        Err(cause) => {
            tracing::info!("allocating instances on demand, since the pool cannot be reserved: {cause:#}");
            Ok((on_demand(Target::usual(Layout::Compact), is_sampled)?, Layout::Compact))
        }
    }
}

pub(crate) fn on_demand(target: Target, is_sampled: bool) -> Result<Engine> {
    Engine::new(&config(target, is_sampled))
        .map_err(|cause| Error::new(ErrorCode::RequestFailed, format!("cannot start the engine: {cause:#}")))
}

fn config(Target { layout, stack, is_concurrent }: Target, is_sampled: bool) -> Config {
    let mut config = Config::new();
    // Rust's panic machinery alone is a dozen frames.
    config.consume_fuel(true).wasm_backtrace_max_frames(NonZeroUsize::new(if is_sampled {
        SAMPLED_FRAMES
    } else {
        32
    }));
    config.max_wasm_stack(stack).async_stack_size(stack.saturating_add(HOST_STACK));
    // Scattered data is padded to this size in the artifact, for each memory.
    config.memory_guaranteed_dense_image_size(4 << 20);
    config.operator_cost(operator_prices());
    // The defaults of these follow wasmtime's Cargo features, which any crate in the host's build can turn on.
    config.wasm_features(WasmFeatures::all(), false).wasm_features(ENGINE_FEATURES, true);
    config.wasm_features(CONCURRENCY, is_concurrent);
    // A collection would take time that no fuel pays for. Without any, exceptions stay until their instance ends.
    config.collector(Collector::Null);
    config.concurrency_support(is_concurrent).shared_memory(false).strategy(Strategy::Cranelift);
    config.wasm_backtrace_details(WasmBacktraceDetails::Disable);
    if layout == Layout::Compact {
        config.memory_reservation(0).memory_guard_size(64 << 10).memory_reservation_for_growth(16 << 20);
    }
    config
}

/// Only memories, tables and stacks are real reservations. `worker::Pool` counts
/// those, so the engine's other counters are set out of reach.
fn pool(bounds: &Bounds) -> PoolingAllocationConfig {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_memories(bounds.instances)
        .total_gc_heaps(bounds.instances)
        .total_stacks(bounds.instances)
        .total_tables(bounds.instances * TABLES_PER_SLOT)
        .max_memories_per_module(MAX_PER_MODULE)
        .max_tables_per_module(MAX_PER_MODULE)
        .max_core_instance_size(MAX_BOOKKEEPING)
        .max_component_instance_size(MAX_BOOKKEEPING)
        .table_elements(MAX_TABLE_ELEMENTS)
        .total_component_instances(u32::MAX)
        .total_core_instances(u32::MAX)
        // Clearing touched pages in place is cheaper than faulting them in again.
        .linear_memory_keep_resident(256 << 10)
        .table_keep_resident(64 << 10)
        .pagemap_scan(Enabled::Auto);
    pool
}

/// Whether the engine has failed because the system or the pool had no more memory for it.
pub(crate) fn is_shortage(cause: &wasmtime::Error) -> bool {
    cause.chain().any(|cause| {
        #[cfg(unix)]
        if cause.downcast_ref() == Some(&rustix::io::Errno::NOMEM) {
            return true;
        }
        cause.is::<wasmtime::OutOfMemory>()
            || cause.is::<wasmtime::PoolConcurrencyLimitError>()
            || cause.downcast_ref().is_some_and(|cause: &io::Error| cause.kind() == io::ErrorKind::OutOfMemory)
    })
}

/// `what` is what the memory was for.
pub(crate) fn shortage(what: &str) -> Error {
    let message = format!("the host has run out of memory or address space for {what}; this is not the worker's fault");
    Error::new(ErrorCode::RequestFailed, message).retryable()
}

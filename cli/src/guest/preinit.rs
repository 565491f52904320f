//! Runs a component's start-up code at build time, and makes the memory that results its initial memory.
//!
//! Start-up code that reaches no import does the same in every instance, so this changes nothing but its cost.

use std::fmt;

use anyhow::{anyhow, ensure};
use sha2::{Digest, Sha256};
use wasmparser::{Parser, Payload};
use wasmtime_wizer::{ComponentInstanceState, Wizer};
use witcell::wasmtime::component::types::ComponentItem;
use witcell::wasmtime::component::{Component, Instance, Lift, Linker, WasmList};
use witcell::wasmtime::{self, Config, Engine, OptLevel, Store, StoreLimits, StoreLimitsBuilder, Trap};
use witcell::{Bounds, Limits};

use crate::terminal;

/// The worker's own report of a panic.
#[derive(Debug)]
struct Panic(String);

impl fmt::Display for Panic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "its set-up panicked {}", self.0)
    }
}

impl std::error::Error for Panic {}

/// Returns the component as it is, with a note, if its start-up code must wait for a host. Fails if that code panics.
pub async fn preinitialize(component: Vec<u8>) -> anyhow::Result<Vec<u8>> {
    if !has_start(&component) {
        return Ok(component);
    }
    let runtime = tokio::runtime::Handle::current();
    let done = tokio::task::spawn_blocking(move || match runtime.block_on(snapshot(&component)) {
        Err(cause) if !cause.is::<Panic>() => {
            terminal::note(format_args!("note: the worker's set-up will run as each instance starts: {cause}"));
            Ok(component)
        }
        done => done,
    });
    terminal::step("Running the worker's set-up", done).await?
}

fn has_start(component: &[u8]) -> bool {
    Parser::new(0).parse_all(component).any(|payload| matches!(payload, Ok(Payload::StartSection { .. })))
}

async fn snapshot(component: &[u8]) -> anyhow::Result<Vec<u8>> {
    let wizer = Wizer::new();
    let (context, instrumented) = wizer.instrument_component(component).map_err(explain)?;
    let mut started = Started::new(&instrumented).await.map_err(explain)?;
    let snapshot = wizer.snapshot_component(&context, &mut started).await.map_err(explain)?;
    ensure!(snapshot.len() as u64 <= super::MAX_COMPONENT, "its memory is too large for a package");
    Ok(snapshot)
}

fn explain(cause: wasmtime::Error) -> anyhow::Error {
    match cause.downcast::<Panic>() {
        Ok(panic) => panic.into(),
        Err(cause) if cause.downcast_ref() == Some(&Trap::OutOfFuel) => {
            anyhow!("it needs more than {} fuel", Bounds::default().start_fuel)
        }
        Err(cause) => anyhow!("{}", cause.root_cause()),
    }
}

struct Started {
    store: Store<StoreLimits>,
    instance: Instance,
}

impl Started {
    async fn new(wasm: &[u8]) -> wasmtime::Result<Self> {
        let mut config = Config::new();
        // The code runs once, so compiling it takes longer than running it.
        config.cranelift_opt_level(OptLevel::None).consume_fuel(true).wasm_component_model_async(true);
        let component = Component::new(&Engine::new(&config)?, wasm)?;
        let memory = StoreLimitsBuilder::new().memory_size(Limits::default().memory as usize);
        let mut store = Store::new(component.engine(), memory.trap_on_grow_failure(true).build());
        store.limiter(|limits| limits);
        store.set_fuel(Bounds::default().start_fuel)?;
        // Handles are not part of the memory, and would be lost. The engine takes one for the thread that runs.
        store.set_max_component_handles(1);
        let instance = linker(&component, wasm)?.instantiate_async(&mut store, &component).await?;
        store.set_fuel(u64::MAX)?;
        store.set_hostcall_fuel(usize::MAX);
        Ok(Self { store, instance })
    }

    /// Calls one of the functions that the instrumentation has added.
    async fn read<T: Lift + 'static>(&mut self, interface: &str, function: &str) -> T {
        let interface = self.instance.get_export_index(&mut self.store, None, interface);
        let function = self.instance.get_export_index(&mut self.store, interface.as_ref(), function);
        let function = self.instance.get_typed_func::<(), (T,)>(&mut self.store, function.expect("it was added"));
        function.expect("it has this type").call_async(&mut self.store, ()).await.expect("it only reads").0
    }
}

/// Every import fails with its name, but for the seed of Rust's hash maps. That comes from the component's own bytes, so
/// the same source still gives the same component.
fn linker(component: &Component, wasm: &[u8]) -> wasmtime::Result<Linker<StoreLimits>> {
    let (engine, digest) = (component.engine(), Sha256::digest(wasm));
    let seed = [0, 8].map(|at| u64::from_le_bytes(digest[at..][..8].try_into().expect("it has 8 bytes")));
    let mut linker = Linker::new(engine);
    linker.allow_shadowing(true).define_unknown_imports_as_traps(component)?;
    for (name, import) in component.component_type().imports(engine) {
        let ComponentItem::ComponentInstance(interface) = import.ty else { continue };
        let mut functions = linker.instance(name)?;
        for (function, export) in interface.exports(engine) {
            match (name.split('@').next(), function, export.ty) {
                (Some("wasi:random/insecure-seed"), "insecure-seed", _) => {
                    functions.func_wrap(function, move |_, ()| Ok((<(u64, u64)>::from(seed),)))?
                }
                (Some("witcell:host/log"), "report-panic", _) => {
                    functions.func_wrap(function, |_, (place, message): (String, String)| {
                        wasmtime::Result::<()>::Err(Panic(format!("at {place}: {message}")).into())
                    })?
                }
                (.., ComponentItem::ComponentFunc(ty)) if !ty.async_() => {
                    let call = format!("it calls `{name}#{function}`");
                    functions.func_new(function, move |_, _, _, _| wasmtime::bail!("{call}"))?
                }
                _ => {}
            }
        }
    }
    Ok(linker)
}

impl ComponentInstanceState for Started {
    async fn call_func_ret_list_u8(&mut self, interface: &str, function: &str, read: impl FnOnce(&[u8]) + Send) {
        read(self.read::<WasmList<u8>>(interface, function).await.as_le_slice(&self.store));
    }

    async fn call_func_ret_s32(&mut self, interface: &str, function: &str) -> i32 {
        self.read(interface, function).await
    }

    async fn call_func_ret_s64(&mut self, interface: &str, function: &str) -> i64 {
        self.read(interface, function).await
    }

    async fn call_func_ret_f32(&mut self, interface: &str, function: &str) -> u32 {
        self.read::<f32>(interface, function).await.to_bits()
    }

    async fn call_func_ret_f64(&mut self, interface: &str, function: &str) -> u64 {
        self.read::<f64>(interface, function).await.to_bits()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn start_up_code_that_makes_a_resource_is_left_to_each_instance() {
        for (start, is_left) in
            [("(drop (call $new (i32.const 7)))", true), ("(i32.store (i32.const 0) (i32.const 7))", false)]
        {
            let component = wat::parse_str(format!(
                r#"(component
                  (type $thing (resource (rep i32)))
                  (core func $new (canon resource.new $thing))
                  (core module $guest
                    (import "" "new" (func $new (param i32) (result i32)))
                    (memory (export "memory") 1) (func $start {start}) (start $start))
                  (core instance (instantiate $guest (with "" (instance (export "new" (func $new)))))))"#
            ))
            .unwrap();
            assert_eq!(has_start(&preinitialize(component).await.unwrap()), is_left);
        }
    }
}

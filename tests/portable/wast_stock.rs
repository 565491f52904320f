//! Stock wasmtime with the features that Witcell has, for `wast.rs` to compare with.

use wasmtime::component::{Component, Instance, Linker, Val};
use wasmtime::{Collector, Config, Engine, Store, WasmFeatures as Features};
use wast::component::WastVal;
use wast::{WastArg, WastInvoke};

pub struct Stock {
    engine: Engine,
    current: Option<(Store<()>, Instance)>,
}

impl Stock {
    pub fn new() -> Self {
        let concurrency = Features::CM_ASYNC
            | Features::CM_ASYNC_STACKFUL
            | Features::CM_MORE_ASYNC_BUILTINS
            | Features::CM_THREADING;
        let features = Features::WASM3 | Features::COMPONENT_MODEL | Features::CM_MAP | Features::CM_FIXED_LENGTH_LISTS;
        let mut config = Config::new();
        config
            .wasm_features(Features::all(), false)
            .wasm_features(features | concurrency, true)
            .collector(Collector::Null);
        Self { engine: Engine::new(&config).unwrap(), current: None }
    }

    pub fn is_valid(&self, binary: &[u8]) -> bool {
        Component::new(&self.engine, binary).is_ok()
    }

    /// Returns whether it has started.
    pub async fn start(&mut self, binary: &[u8]) -> bool {
        let (mut store, linker) = (Store::new(&self.engine, ()), Linker::new(&self.engine));
        let started =
            async { linker.instantiate_async(&mut store, &Component::new(&self.engine, binary)?).await }.await;
        self.current = started.ok().map(|instance| (store, instance));
        self.current.is_some()
    }

    /// An error says whether the call has trapped, or there was nothing to call.
    pub async fn call(&mut self, call: &WastInvoke<'_>) -> Result<Option<Val>, bool> {
        let (store, instance) = self.current.as_mut().ok_or(false)?;
        let func = instance.get_func(&mut *store, call.name).ok_or(false)?;
        let arguments = call
            .args
            .iter()
            .map(|it| if let WastArg::Component(value) = it { val(value) } else { panic!("a core value") });
        let mut results = vec![Val::Bool(false); func.ty(&*store).results().len()];
        func.call_async(store, &Vec::from_iter(arguments), &mut results).await.map_err(|_| true)?;
        Ok(results.pop())
    }

    pub fn is(result: Option<Val>, expected: Option<&WastVal<'_>>) -> bool {
        result == expected.map(val)
    }
}

fn val(value: &WastVal<'_>) -> Val {
    let boxed = |value: &Option<Box<WastVal<'_>>>| value.as_ref().map(|value| Box::new(val(value)));
    match value {
        WastVal::Bool(it) => Val::Bool(*it),
        WastVal::U8(it) => Val::U8(*it),
        WastVal::S8(it) => Val::S8(*it),
        WastVal::U16(it) => Val::U16(*it),
        WastVal::S16(it) => Val::S16(*it),
        WastVal::U32(it) => Val::U32(*it),
        WastVal::S32(it) => Val::S32(*it),
        WastVal::U64(it) => Val::U64(*it),
        WastVal::S64(it) => Val::S64(*it),
        WastVal::F32(it) => Val::Float32(f32::from_bits(it.bits)),
        WastVal::F64(it) => Val::Float64(f64::from_bits(it.bits)),
        WastVal::Char(it) => Val::Char(*it),
        WastVal::String(it) => Val::String((*it).into()),
        WastVal::List(items) => Val::List(items.iter().map(val).collect()),
        WastVal::Tuple(items) => Val::Tuple(items.iter().map(val).collect()),
        WastVal::Record(fields) => Val::Record(fields.iter().map(|(name, it)| ((*name).into(), val(it))).collect()),
        WastVal::Enum(name) => Val::Enum((*name).into()),
        WastVal::Variant(name, payload) => Val::Variant((*name).into(), boxed(payload)),
        WastVal::Result(result) => Val::Result(result.as_ref().map(boxed).map_err(boxed)),
        WastVal::Option(value) => Val::Option(boxed(value)),
        WastVal::Flags(flags) => Val::Flags(flags.iter().map(|flag| (*flag).into()).collect()),
    }
}

//! Bare wasmtime at its fastest with fuel on: no queue, deadline, permission or receipt.

use std::path::Path;

use wasmtime::component::{
    Component, ComponentExportIndex, ComponentNamedList, InstancePre, Lift, Linker, Lower, TypedFunc,
};
use wasmtime::{Config, Enabled, Engine, InstanceAllocationStrategy, PoolingAllocationConfig, Store};

use crate::rig::{BADGE, BADGES};

pub const FUEL: u64 = 50_000_000_000;

pub struct Floor(InstancePre<()>);

impl Floor {
    pub fn new(component: &Path) -> Self {
        let mut pool = PoolingAllocationConfig::new();
        pool.linear_memory_keep_resident(2 << 20).table_keep_resident(64 << 10).pagemap_scan(Enabled::Auto);
        pool.total_core_instances(10_000).total_tables(3000);
        let mut config = Config::new();
        config
            .consume_fuel(true)
            .concurrency_support(false)
            .allocation_strategy(InstanceAllocationStrategy::Pooling(pool));
        let engine = Engine::new(&config).unwrap();
        let component = Component::from_file(&engine, component).unwrap();
        let mut linker = Linker::new(&engine);
        linker.allow_shadowing(true).define_unknown_imports_as_traps(&component).unwrap();
        linker.instance(BADGES).unwrap().func_wrap("badge", |_, ()| Ok((BADGE,))).unwrap();
        Self(linker.instantiate_pre(&component).unwrap())
    }

    pub fn export(&self, name: &str) -> ComponentExportIndex {
        self.0.component().get_export_index(None, name).unwrap()
    }

    /// A new instance, and one of its functions.
    pub async fn start<P, R>(&self, export: ComponentExportIndex) -> (Store<()>, TypedFunc<P, R>)
    where
        P: ComponentNamedList + Lower,
        R: ComponentNamedList + Lift,
    {
        let mut store = Store::new(self.0.engine(), ());
        store.set_fuel(FUEL).unwrap();
        store.fuel_async_yield_interval(Some(1_000_000)).unwrap();
        let instance = self.0.instantiate_async(&mut store).await.unwrap();
        let func = instance.get_typed_func(&mut store, export).unwrap();
        (store, func)
    }
}

//! An engine for each size of stack, with concurrency and without. Wasmtime sets both for all of an engine's instances.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;
use wasmtime::Engine;
use wasmtime::component::Linker;

use crate::engine::{self, Layout, Target, USUAL_STACK};
use crate::operation::unversioned;
use crate::sandbox::{Sandbox, WASI_0_3_VERSION, WASI_VERSION};
use crate::{Imports, Result};

/// An engine, with the host's imports.
pub(crate) struct Tier {
    pub linker: Linker<Sandbox>,
    pub target: Target,
    /// The full names of the linker's interfaces, but for WASI's.
    interfaces: BTreeSet<String>,
}

impl Tier {
    fn new(imports: &Imports, engine: &Engine, target: Target) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            linker: imports.linker(engine, target.is_concurrent)?,
            target,
            interfaces: imports.interfaces(),
        }))
    }

    /// The linker's interface that serves an import: the one of that name, or else its newest compatible version.
    pub fn interface_for<'a>(&self, import: &'a str) -> Cow<'a, str> {
        let Some(track) = track(import).filter(|_| !self.interfaces.contains(import)) else { return import.into() };
        let is_on_track = |version: &&str| Imports::is_wasi(import) && track.ends_with(&format!("@{}", &version[..3]));
        if let Some(version) = [WASI_VERSION, WASI_0_3_VERSION].into_iter().find(is_on_track) {
            return format!("{}@{version}", unversioned(import)).into();
        }
        let numbers = |name: &&String| Vec::from_iter(name.split(['@', '.', '+']).map(|part| part.parse::<u64>().ok()));
        let newest = self.interfaces.iter().filter(|name| self::track(name) == Some(track)).max_by_key(numbers);
        newest.map_or(import.into(), |name| name.clone().into())
    }
}

/// The start of a name that its compatible versions share, such as `wasi:io/poll@0.2`. A pre-release has none.
fn track(name: &str) -> Option<&str> {
    let (interface, version) = name.split_once('@')?;
    let length = match Vec::from_iter(version.split('+').next().filter(|it| !it.contains('-'))?.split('.'))[..] {
        ["0", "0", _] => return None,
        ["0", minor, _] => 2 + minor.len(),
        [major, _, _] => major.len(),
        _ => return None,
    };
    Some(&name[..interface.len() + 1 + length])
}

/// The usual engine has the pool. The others are made on first use, and allocate on demand.
pub(crate) struct Tiers {
    made: Mutex<BTreeMap<(usize, bool), Arc<Tier>>>,
    imports: Imports,
    layout: Layout,
    is_sampled: bool,
}

impl Tiers {
    pub fn new((engine, layout): (Engine, Layout), imports: Imports, is_sampled: bool) -> Result<Self> {
        let usual = Tier::new(&imports, &engine, Target::usual(layout))?;
        Ok(Self { made: Mutex::new([((USUAL_STACK, false), usual)].into()), imports, layout, is_sampled })
    }

    /// The one with at least `stack` bytes, if `ceiling` allows. Sizes are powers of two, so that there are few.
    pub fn get(&self, stack: usize, ceiling: usize, is_concurrent: bool) -> Result<Arc<Tier>> {
        let stack = stack.checked_next_power_of_two().unwrap_or(stack).min(ceiling).max(USUAL_STACK);
        let mut made = self.made.lock();
        if let Some(tier) = made.get(&(stack, is_concurrent)) {
            return Ok(tier.clone());
        }
        let target = Target { layout: self.layout, stack, is_concurrent };
        let tier = Tier::new(&self.imports, &engine::on_demand(target, self.is_sampled)?, target)?;
        Ok(made.entry((stack, is_concurrent)).or_insert(tier).clone())
    }
}

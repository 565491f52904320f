//! Puts functions of ours in place of stock WASI ones.

use wasmtime::component::{Linker, LinkerInstance};

use super::Sandbox;

/// The version under which wasmtime-wasi defines its interfaces.
pub(crate) const WASI_VERSION: &str = "0.2.12";
pub(crate) const WASI_0_3_VERSION: &str = "0.3.0";

/// Has `define` replace `function` of an interface such as `io/poll`, which is of WASI 0.2 unless it has a version. It gets the function's name.
///
/// Under another version, ours would stand beside the stock function and guests would reach that one, without our
/// limits. So it is an error if there is nothing to replace.
pub(super) fn replace(
    linker: &mut Linker<Sandbox>,
    interface: &str,
    function: &str,
    define: impl FnOnce(&mut LinkerInstance<'_, Sandbox>, &str) -> wasmtime::Result<()>,
) -> wasmtime::Result<()> {
    let (interface, version) = interface.split_once('@').unwrap_or((interface, WASI_VERSION));
    let interface = format!("wasi:{interface}@{version}");
    if linker.allow_shadowing(false).instance(&interface)?.func_wrap(function, |_, ()| Ok(())).is_ok() {
        wasmtime::bail!("this wasmtime-wasi has no `{function}` in `{interface}` to limit; update Witcell too");
    }
    let defined = define(&mut linker.allow_shadowing(true).instance(&interface)?, function);
    linker.allow_shadowing(false);
    defined
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::{Layout, Target, on_demand};
    use crate::sandbox::{link_http, link_wasi};

    #[test]
    fn every_override_shadows_a_function_that_is_linked() {
        let mut linker = Linker::new(&on_demand(Target::usual(Layout::Compact), false).unwrap());
        link_wasi(&mut linker).and_then(|()| link_http(&mut linker)).unwrap();
        for (interface, function) in [("io/poll", "pole"), ("io/pole", "poll")] {
            let refusal = replace(&mut linker, interface, function, |_, _| Ok(())).unwrap_err();
            assert!(refusal.to_string().contains(&format!("has no `{function}` in `wasi:{interface}@")), "{refusal}");
        }
    }
}

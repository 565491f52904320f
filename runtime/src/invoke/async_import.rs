//! Serves an `async func` by name. Its provider gets a stream as the list of all its items, and answers with one likewise.

use std::sync::Arc;

use wasmtime::AsContextMut;
use wasmtime::component::Accessor;

use super::abi::Found;
use super::abi::import::ServeAsync;
use super::abi::pipes::Giving;
use super::answer::own_bytes;
use super::gather::{Gathered, gather};
use super::import::{arguments, settle, wrong_arguments};
use crate::imports::Provider;
use crate::sandbox::{Meter, Sandbox, run_errand};
use crate::value::{Encoding, Memory};
use crate::{GuestValue, HostCall, HostValue, Import};

pub(super) fn serve(import: Arc<Import>, name: Arc<str>, provider: Provider) -> Arc<ServeAsync> {
    Arc::new(move |accessor, memory, found, ends| {
        let (import, name, provider) = (import.clone(), name.clone(), provider.clone());
        let Some(piped) = import.piped_params.clone() else {
            let given = accessor.with(|mut store| arguments(store.data_mut(), &import, memory, found));
            return Box::pin(async move { answer(accessor, (import, name, provider), given?).await });
        };
        let gathering = accessor.with(|mut store| {
            let sandbox = store.data_mut();
            let mut gathered = Gathered::new(sandbox.memory.account().clone(), sandbox.bounds.input);
            let copied =
                own_bytes(&piped.in_guest, memory, found).and_then(|own| gathered.copy(&piped.in_guest, &own, memory));
            copied.map_err(|fault| wrong_arguments(&import, fault))?;
            gather(store.as_context_mut(), gathered, (&piped, ends.into_iter().enumerate().collect()), None)
        });
        Box::pin(async move {
            let (memory, own, _counted) =
                gathering?.await.finish(Some(&piped)).map_err(|fault| wrong_arguments(&import, fault))?;
            let whole = Memory::new(&memory, Encoding::Utf8);
            let given = accessor.with(|mut store| arguments(store.data_mut(), &import, whole, Found::Stored(&own)))?;
            answer(accessor, (import, name, provider), given).await
        })
    })
}

async fn answer(
    accessor: &Accessor<Sandbox>,
    (import, name, provider): (Arc<Import>, Arc<str>, Provider),
    arguments: GuestValue,
) -> wasmtime::Result<(HostValue, Option<Giving>)> {
    let _held = accessor.with(|mut store| {
        Meter::enter_import(&mut store.as_context_mut(), &name, arguments.size())?;
        let sandbox = store.data_mut();
        sandbox.hold(arguments.weight())?;
        wasmtime::error::Ok((sandbox.add_pending()?, sandbox.held.take()))
    })?;
    let answer = run_errand(accessor, |sandbox| provider(HostCall(sandbox), &import, arguments)).await?;
    accessor.with(|mut store| {
        let sandbox = store.data_mut();
        let value = settle(sandbox, answer.and_then(|answer| import.check(answer)), 0)?;
        Ok(match import.piped_result.clone() {
            None => (value, None),
            Some(piped) => (HostValue::default(), Some(Giving::new(sandbox, piped, value.image)?)),
        })
    })
}

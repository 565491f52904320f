//! A call by name on a concurrent instance. Its result is copied out as it is returned, since the guest goes on.

use super::abi::pipes::Giving;
use super::abi::{Found, Lifter, call_concurrent};
use super::answer::{Copied, own_bytes};
use super::gather::{Gathered, gather};
use super::handles::CallHandles;
use crate::fault::Fault;
use crate::instance::Instance;
use crate::operation::Kind;
use crate::value::{Image, Memory, Pipe, number};
use crate::{Follow, Operation};

pub(super) async fn call(instance: &mut Instance, operation: &Operation, image: &Image<'_>) -> Result<Copied, Fault> {
    let func = instance.func(operation)?;
    let sandbox = instance.store.data_mut();
    let give = |piped| Giving::new(sandbox, piped, image.clone().into_owned()).map_err(Fault::Clean);
    let giving = operation.piped_params.clone().map(give).transpose()?;
    let mut handles =
        operation.kind.has_handles().then(|| CallHandles::resolve(instance, operation, image)).transpose()?;
    let given = handles.as_mut().map(|handles| std::mem::take(&mut handles.given)).unwrap_or_default();
    let piped = operation.piped_result.as_deref();
    let mut gathered = Gathered::new(instance.account.clone(), instance.store.data().bounds.output);
    let (mut names, mut ends, mut failure) = (None, Vec::new(), None);
    let mut copy = |memory: Memory<'_>, found: Found<'_>, lifter: &mut Lifter<'_, '_>| {
        let Some(ty) = piped.map(|piped| &piped.in_guest).or(operation.result.as_deref()) else { return Ok(()) };
        if let (Kind::ReturnsHandles, Some(handles)) = (operation.kind, &mut handles) {
            names = Some(handles.adopt(ty, (memory, found), lifter)?);
        }
        gathered.copy(ty, &own_bytes(ty, memory, found)?, memory)?;
        let mut take = |pipe: &Pipe, index: &[u8], _: &mut [u8]| {
            lifter.pipe(pipe, number(index) as u32).map(|end| ends.push((pipe.position, end)))
        };
        Ok(piped.map(|piped| piped.to_host(&gathered.own, &mut take)).transpose().map(drop)?)
    };
    let mut read = |memory: Memory<'_>, found: Found<'_>, lifter: Option<&mut Lifter<'_, '_>>| {
        failure = copy(memory, found, lifter.expect("it is a result")).err();
    };
    call_concurrent((&mut instance.store, func), operation, (image, &given, giving.as_ref()), &mut read).await?;
    drop(giving);
    if let Some(failure) = failure {
        // It may keep the ends of pipes that nobody will read.
        instance.has_exited |= piped.is_some() && matches!(failure, Fault::Clean(_));
        return Err(failure);
    }
    if let Some(piped) = piped {
        let feed = instance.store.data().watch().feed.clone();
        let feed = feed.filter(|feed| feed.wants(Follow::ITEMS) && piped.followed().is_some());
        let gathering =
            gather(wasmtime::AsContextMut::as_context_mut(&mut instance.store), gathered, (piped, ends), feed)?;
        gathered = instance.store.run_concurrent(async |_| gathering.await).await?;
    }
    let (memory, mut own, reservation) = gathered.finish(piped)?;
    if let Some((piped, result)) = piped.zip(operation.result.as_deref()) {
        own = piped.fold_ending(own, result);
    }
    Ok(Copied { memory, own, handles: names, _reservation: reservation })
}

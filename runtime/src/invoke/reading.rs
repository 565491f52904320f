//! Reads a small result where its call runs, and a large one on a blocking thread at its tenant's expense.

use std::cell::RefCell;
use std::pin::pin;
use std::sync::{Arc, Weak};

use super::abi::{self, Found};
use super::concurrent;
use super::exit::accept_exit;
use super::handler::handle;
use super::handles::drop_resource;
use crate::fault::Fault;
use crate::instance::Instance;
use crate::operation::Kind;
use crate::tenancy::{Account, out_of_memory};
use crate::value::{Allowance, Image, Memory, SMALL, Type, UNCOUNTED};
use crate::watch::cancelled;
use crate::{ErrorCode, Operation, Reservation, Result};

/// `read` gets the result's type, the result and a limit on its size. It is tried with a small limit first, and
/// `is_cut` says whether that was too little.
#[inline(always)]
pub(super) async fn call_and_read<T: Send + 'static>(
    instance: &mut Instance,
    operation: &Operation,
    image: &Image<'_>,
    read: impl Fn(Option<&Arc<Type>>, Memory<'_>, Found<'_>, usize, Allowance<'_>) -> T + Copy + Send + Sync + 'static,
    is_cut: fn(&T) -> bool,
) -> Result<T, Fault> {
    let limit = instance.store.data().bounds.output;
    let read_small = |memory: Memory<'_>, found: Found<'_>| {
        let output = read(operation.result.as_ref(), memory, found, limit.min(SMALL), UNCOUNTED);
        (limit <= SMALL || !is_cut(&output)).then_some((output, None))
    };
    // Made only for a large output. The thread stops when this future is gone.
    let mut caller = None;
    let mut read_large = |account: Account| {
        let (result, caller) = (operation.result.clone(), Arc::downgrade(caller.insert(Arc::new(()))));
        move |memory: Memory<'_>, found: Found<'_>| {
            let reservation = RefCell::new(Reservation::empty(account));
            let allowance = |more| {
                check_wanted(&caller)?;
                reservation.borrow_mut().grow(more).map_err(out_of_memory)
            };
            let output = read(result.as_ref(), memory, found, limit, &allowance);
            (output, Some(reservation.into_inner()))
        }
    };
    let nothing = || (read(None, Memory::EMPTY, Found::Flat(&[]), limit, UNCOUNTED), None);
    let ended = match operation.kind {
        Kind::Drop => Box::pin(drop_resource(instance, operation, image)).await.map(|()| nothing()),
        kind if kind == Kind::HttpHandler || instance.store.data().concurrency.is_some() => {
            let read = Box::pin(async {
                let response = match kind {
                    Kind::HttpHandler => handle(instance, operation, image).await?,
                    _ => concurrent::call(instance, operation, image).await?,
                };
                if let Some(output) = read_small(response.memory(), Found::Stored(&response.own)) {
                    return Ok(output);
                }
                let read = read_large(instance.account.clone());
                let work = move || read(response.memory(), Found::Stored(&response.own));
                Ok(instance.account.tenancy.offload(work).await)
            });
            read.await
        }
        _ => pin!(abi::call(instance, operation, image, read_small, read_large)).await,
    };
    let (output, reservation) = ended.or_else(|fault| accept_exit(instance, operation, fault).map(|()| nothing()))?;
    instance.store.data_mut().held = reservation;
    Ok(output)
}

pub(super) fn is_too_large<T>(output: &Result<T, Fault>) -> bool {
    matches!(output, Err(Fault::Clean(error)) if error.code() == ErrorCode::PayloadTooLarge)
}

/// Fails once the future that holds `caller` is gone.
pub(super) fn check_wanted(caller: &Weak<()>) -> Result<()> {
    if caller.strong_count() > 0 { Ok(()) } else { Err(cancelled()) }
}

//! Serves an import by name: it is counted, charged for and recorded like one with Rust types.

use std::cell::RefCell;
use std::future::ready;
use std::sync::Arc;

use serde_bytes::ByteBuf;
use wasmtime::component::LinkerInstance;
use wasmtime::{StoreContextMut, Trap};

use super::abi::Found;
use super::abi::import::{Answering, Serve, Server, define};
use super::answer::own_bytes;
use super::async_import;
use crate::fault::Fault;
use crate::imports::Provider;
use crate::sandbox::{Meter, Sandbox};
use crate::tenancy::out_of_memory;
use crate::trace::{Question, Tape};
use crate::value::{Members, Memory, Type};
use crate::{Error, ErrorCode, Format, GuestValue, HostCall, HostValue, Import, Reservation, Result};

/// An answer as a recording has it: JSON, or an error's code and message.
type Recorded = Result<ByteBuf, (String, String)>;

pub(crate) fn link_by_name(
    interface: &mut LinkerInstance<'_, Sandbox>,
    function: &str,
    import: Arc<Import>,
    provider: Provider,
) -> wasmtime::Result<()> {
    let (own, name) = (import.clone(), Arc::from(import.name()));
    if import.is_async {
        let params = import.piped_params.as_ref().map_or(&*import.params, |piped| &piped.in_guest);
        let result = import.piped_result.as_ref().map(|piped| &piped.in_guest).or(import.result.as_deref());
        return define(interface, function, (params, result), Server::Async(async_import::serve(own, name, provider)));
    }
    let serve: Arc<Serve> = Arc::new(move |store, memory, found| {
        begin(store, (&own, &name, &provider), memory, found).unwrap_or_else(|stop| Box::pin(async { Err(stop) }))
    });
    define(interface, function, (&import.params, import.result.as_deref()), Server::Plain(serve))
}

/// Defines a function of any type that stops its caller. It reads none of its arguments.
pub(crate) fn link_stub(
    interface: &mut LinkerInstance<'_, Sandbox>,
    function: &str,
    is_async: bool,
    error: Error,
) -> wasmtime::Result<()> {
    let serve = match is_async {
        false => Server::Plain(Arc::new(move |_, _, _| Box::pin(ready(Err(error.clone().into()))))),
        true => Server::Async(Arc::new(move |_, _, _, _| Box::pin(ready(Err(error.clone().into()))))),
    };
    define(interface, function, (&Type::Record(Members::fields([])), None), serve)
}

fn begin<'a>(
    mut store: StoreContextMut<'a, Sandbox>,
    (import, name, provider): (&Arc<Import>, &Arc<str>, &Provider),
    memory: Memory<'_>,
    found: Found<'_>,
) -> wasmtime::Result<Answering<'a>> {
    let arguments = arguments(store.data(), import, memory, found)?;
    Meter::enter_import(&mut store, name, arguments.size())?;
    let sandbox = store.data_mut();
    sandbox.hold(arguments.weight())?;
    let question = sandbox.tape.as_ref().map(|_| Box::new(Question::new(name, &(&arguments,))));
    if let Some((tape, question)) = sandbox.tape.as_mut().filter(|tape| tape.is_replay()).zip(question.as_ref()) {
        let (answer, fuel) = replay(tape, question, import)?;
        let answer = settle(sandbox, answer, fuel);
        return Ok(Box::pin(async { answer }));
    }
    let (answering, import) = (provider(HostCall(sandbox), import, arguments), import.clone());
    Ok(Box::pin(async move {
        let answer = answering.await.and_then(|answer| import.check(answer));
        let sandbox = store.data_mut();
        let fuel = sandbox.take_children_fuel();
        if let (Some(question), Some(tape)) = (question, &mut sandbox.tape) {
            let recorded: Recorded = match &answer {
                Ok(value) => Ok(value.to_json().into()),
                Err(error) => Err((error.code().as_str().into(), error.message().into())),
            };
            tape.write(*question, &recorded, fuel);
        }
        settle(sandbox, answer, fuel)
    }))
}

pub(super) fn arguments(
    sandbox: &Sandbox,
    import: &Import,
    memory: Memory<'_>,
    found: Found<'_>,
) -> Result<GuestValue> {
    let reservation = RefCell::new(None);
    let allowance = |more| {
        let mut reservation = reservation.borrow_mut();
        let reservation = reservation.get_or_insert_with(|| Reservation::empty(sandbox.memory.account().clone()));
        reservation.grow(more).map_err(out_of_memory)
    };
    let limit = sandbox.bounds.input;
    let copy = |own: std::borrow::Cow<'_, [u8]>| GuestValue::copy(&import.params, &own, memory, limit, &allowance);
    own_bytes(&import.params, memory, found).and_then(copy).map_err(|fault| wrong_arguments(import, fault))
}

pub(super) fn wrong_arguments(import: &Import, fault: Fault) -> Error {
    match fault {
        Fault::Clean(error) if error.code() != ErrorCode::PayloadTooLarge => error,
        Fault::Malformed(cause) => Error::new(
            ErrorCode::Crashed,
            format!("the worker called `{}` with malformed arguments: {cause}", import.name()),
        ),
        _ => Error::new(
            ErrorCode::PayloadTooLarge,
            format!("the arguments of `{}` are larger than the limit", import.name()),
        ),
    }
}

/// Also returns the fuel of the calls that the function has made.
fn replay(tape: &mut Tape, question: &Question, import: &Import) -> Result<(Result<HostValue>, u64)> {
    let (recorded, fuel): (Recorded, _) = tape.read(question)?;
    let failure = |(code, message): (String, String)| {
        let code = ErrorCode::ALL.iter().find(|known| known.as_str() == code);
        Error::new(*code.unwrap_or(&ErrorCode::RequestFailed), message)
    };
    Ok((recorded.map_err(failure).and_then(|json| import.decode_result(Format::Json, &json)), fuel))
}

pub(super) fn settle(sandbox: &mut Sandbox, answer: Result<HostValue>, fuel: u64) -> wasmtime::Result<HostValue> {
    sandbox.meter.owed = sandbox.meter.owed.saturating_add(fuel);
    // The function has failed because a call that it made ran out of this call's fuel.
    if answer.is_err() && fuel > 0 && fuel >= sandbox.meter.left {
        return Err(Trap::OutOfFuel.into());
    }
    let answer = answer?;
    sandbox.meter.charge(answer.image.guest_size());
    // The guest's allocator decides how long the host holds it.
    sandbox.hold(answer.image.size)?;
    Ok(answer)
}

//! The ways to pass a call's input in and its output out.

mod abi;

use std::borrow::Cow;
use std::marker::PhantomData;

use wasmtime::component::{ComponentNamedList, Lift, Lower};

use self::abi::Found;
use crate::error::clip;
use crate::fault::Fault;
use crate::instance::Instance;
use crate::sandbox::Sandbox;
use crate::value::{Image, Memory, NO_CASE, Type, encode};
use crate::{Error, ErrorCode, Format, JsonText, Limits, Operation, Payload};

/// Input that is ready for a guest.
pub(crate) trait Invoke: Send {
    type Output: Send + 'static;
    /// The same, fit to go to another thread.
    type Owned: Invoke<Output = Self::Output> + 'static;

    fn into_owned(self) -> Self::Owned;

    /// Host memory that the input holds while it waits.
    fn size(&self) -> usize;

    /// Puts the call on the instance's tape, if that has one.
    fn cue(&mut self, sandbox: &mut Sandbox, operation: &Operation, limits: &Limits) {
        if let Some(tape) = &mut sandbox.tape {
            tape.begin(operation, limits);
        }
    }

    fn run(
        self,
        instance: &mut Instance,
        operation: &Operation,
    ) -> impl Future<Output = Result<Self::Output, Fault>> + Send;
}

/// Rust values, copied straight to and from the guest.
pub(crate) struct Typed<P, R>(pub P, pub PhantomData<fn() -> R>);

impl<P, R> Invoke for Typed<P, R>
where
    P: ComponentNamedList + Lower + Payload + 'static,
    R: ComponentNamedList + Lift + 'static,
{
    type Output = R;
    type Owned = Self;

    fn into_owned(self) -> Self {
        self
    }

    fn size(&self) -> usize {
        self.0.size()
    }

    async fn run(self, instance: &mut Instance, operation: &Operation) -> Result<R, Fault> {
        if instance.store.data().tape.is_some() {
            // Boxed to keep the future of other calls small.
            return Box::pin(record_typed(instance, operation, self.0)).await;
        }
        Ok(instance.typed_func(operation)?.call_async(&mut instance.store, self.0).await?)
    }
}

/// Notes a typed call as the call in CBOR that does the same, by reading both ways from the guest.
async fn record_typed<P, R>(instance: &mut Instance, operation: &Operation, params: P) -> Result<R, Fault>
where
    P: ComponentNamedList + Lower + 'static,
    R: ComponentNamedList + Lift + 'static,
{
    let (bounds, notes) =
        (instance.store.data().bounds, instance.store.data().tape.as_ref().map(|tape| tape.notes.clone()));
    let (notes, mut has_input) = (notes.expect("the instance has a tape"), false);
    let mut read = |memory: Memory<'_>, found: Found<'_>| match std::mem::replace(&mut has_input, true) {
        false => {
            let input = own_bytes(&operation.params, memory, found)
                .and_then(|bytes| encode(Some((&operation.params, &bytes)), memory, Format::Cbor, bounds.input));
            notes.lock().input = input.ok().map(|input| (Format::Cbor, input));
        }
        true => notes.lock().note_ending(&answer(operation, memory, found, Format::Cbor, bounds.output)),
    };
    abi::call_observed(instance, operation, params, &mut read).await
}

/// Decoded JSON or CBOR, answered in the same format.
pub(crate) struct Encoded<'a> {
    pub image: Image<'a>,
    pub format: Format,
    /// The input as it came, if calls are recorded.
    pub raw: Option<Vec<u8>>,
}

impl Encoded<'_> {
    /// Returns the output in each of `formats`.
    pub async fn call<const N: usize>(
        &self,
        instance: &mut Instance,
        operation: &Operation,
        formats: [Format; N],
    ) -> Result<[Result<Vec<u8>, Fault>; N], Fault> {
        let (limit, mut outputs) = (instance.store.data().bounds.output, None);
        let mut read = |memory: Memory<'_>, found: Found<'_>| {
            outputs = Some(formats.map(|format| answer(operation, memory, found, format, limit)));
        };
        abi::call(instance, operation, &self.image, &mut read).await?;
        Ok(outputs.expect("a call that returns is read"))
    }
}

impl Invoke for Encoded<'_> {
    type Output = Vec<u8>;
    type Owned = Encoded<'static>;

    fn into_owned(self) -> Self::Owned {
        Encoded { image: self.image.into_owned(), format: self.format, raw: self.raw }
    }

    fn size(&self) -> usize {
        self.image.size
    }

    fn cue(&mut self, sandbox: &mut Sandbox, operation: &Operation, limits: &Limits) {
        if let Some(tape) = &mut sandbox.tape {
            tape.begin(operation, limits);
            tape.notes.lock().input = self.raw.take().map(|raw| (self.format, raw));
        }
    }

    async fn run(self, instance: &mut Instance, operation: &Operation) -> Result<Vec<u8>, Fault> {
        let [output] = self.call(instance, operation, [self.format]).await?;
        if let Some(tape) = &instance.store.data().tape {
            tape.notes.lock().note_ending(&output);
        }
        output
    }
}

fn own_bytes<'a>(ty: &Type, memory: Memory<'a>, found: Found<'a>) -> Result<Cow<'a, [u8]>, Fault> {
    let (layout, malformed) = (ty.layout(), |problem: &str| Fault::Malformed(problem.into()));
    let unflatten = |slots: &[u64]| {
        let mut bytes = vec![0; layout.size];
        ty.unflatten(slots, &mut bytes).map(|()| bytes.into()).ok_or_else(|| malformed(NO_CASE))
    };
    match found {
        Found::Stored(bytes) => Ok(bytes.into()),
        Found::Flat(slots) => unflatten(slots),
        Found::Returned(slot) if layout.slots == 1 => unflatten(&[slot]),
        Found::Returned(address) => {
            memory.slice(address as u32 as usize, layout.size, layout.align).map(Cow::from).map_err(malformed)
        }
    }
}

/// Encodes a result, or fails for its `err` case.
fn answer(
    operation: &Operation,
    memory: Memory<'_>,
    found: Found<'_>,
    format: Format,
    limit: usize,
) -> Result<Vec<u8>, Fault> {
    let Some(ty) = &operation.result else { return encode(None, memory, format, limit) };
    let bytes = own_bytes(ty, memory, found)?;
    match ty.tagged().filter(|_| matches!(ty, Type::Result(_))).map(|tagged| tagged.read(&bytes)) {
        None => encode(Some((ty, &bytes)), memory, format, limit),
        Some(None) => Err(Fault::Malformed(NO_CASE.into())),
        Some(Some((0, payload))) => encode(payload, memory, format, limit),
        Some(Some((_, payload))) => Err(Fault::Clean(failure(payload, memory, limit)?)),
    }
}

/// The error for an operation that returned its `err` case.
fn failure(payload: Option<(&Type, &[u8])>, memory: Memory<'_>, limit: usize) -> Result<Error, Fault> {
    let details: JsonText = serde_json::from_slice(&encode(payload, memory, Format::Json, limit)?)
        .map_err(|cause| Fault::Malformed(cause.to_string()))?;
    let message = match payload {
        None => "the operation failed".into(),
        Some((Type::String, _)) => {
            format!("the operation failed: {}", clip(&details.decode::<String>().unwrap_or_default(), 1000))
        }
        Some(_) => format!("the operation failed: {}", clip(details.as_str(), 1000)),
    };
    Ok(Error::new(ErrorCode::WorkerRequestFailed, message).with_details(details))
}

//! The ways to pass a call's input in and its output out.

mod plain;
mod val;

use std::marker::PhantomData;

pub(crate) use val::tree_budget;
use wasmtime::component::{ComponentNamedList, Lift, Lower};

use crate::error::clip;
use crate::fault::Fault;
use crate::instance::Instance;
use crate::sandbox::Sandbox;
use crate::value::{Decoded, Type, Value, encode};
use crate::{Bounds, Error, ErrorCode, Format, JsonText, Limits, Operation, Payload};

/// Input that is ready for a guest.
pub(crate) trait Invoke: Send + 'static {
    type Output: Send + 'static;

    /// Host memory that the input holds while it waits.
    fn size(&self) -> usize;

    /// Host memory that the engine may use for the result.
    fn result_budget(&self, _operation: &Operation, bounds: &Bounds) -> usize {
        bounds.output
    }

    /// Puts the call on the instance's tape, if that has one.
    fn cue(&mut self, sandbox: &mut Sandbox, _operation: &Operation, _limits: &Limits) {
        if let Some(tape) = &mut sandbox.tape {
            tape.give_up("its instance has had a typed call; call by name");
        }
    }

    /// The output as a recording has it.
    fn bytes(_output: &Self::Output) -> &[u8] {
        &[]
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

    fn size(&self) -> usize {
        self.0.size()
    }

    async fn run(self, instance: &mut Instance, operation: &Operation) -> Result<R, Fault> {
        call_typed(instance, operation, self.0).await
    }
}

async fn call_typed<P, R>(instance: &mut Instance, operation: &Operation, params: P) -> Result<R, Fault>
where
    P: ComponentNamedList + Lower + 'static,
    R: ComponentNamedList + Lift + 'static,
{
    Ok(instance.typed_func(operation)?.call_async(&mut instance.store, params).await?)
}

/// Decoded JSON or CBOR, answered in the same format.
pub(crate) struct Encoded {
    pub arguments: Decoded,
    pub format: Format,
    /// The input as it came, if calls are recorded.
    pub raw: Option<Vec<u8>>,
}

impl Encoded {
    pub async fn call(self, instance: &mut Instance, operation: &Operation) -> Result<Option<Value>, Fault> {
        match plain::Signature::of(operation) {
            Some(signature) => signature.call(instance, operation, self.arguments.arguments).await,
            None => val::call(instance, operation, self.arguments.arguments).await,
        }
    }
}

impl Invoke for Encoded {
    type Output = Vec<u8>;

    fn size(&self) -> usize {
        self.arguments.size
    }

    fn result_budget(&self, operation: &Operation, bounds: &Bounds) -> usize {
        if plain::Signature::of(operation).is_some() { bounds.output } else { operation.tree_budget }
    }

    fn cue(&mut self, sandbox: &mut Sandbox, operation: &Operation, limits: &Limits) {
        if let Some(tape) = &mut sandbox.tape {
            tape.begin(operation, limits, self.format, self.raw.take().unwrap_or_default());
        }
    }

    fn bytes(output: &Vec<u8>) -> &[u8] {
        output
    }

    async fn run(self, instance: &mut Instance, operation: &Operation) -> Result<Vec<u8>, Fault> {
        let (format, limit) = (self.format, instance.store.data().bounds.output);
        answer(operation, self.call(instance, operation).await?.as_ref(), format, limit)
    }
}

/// Encodes a result, or fails for its `err` case.
pub(crate) fn answer(
    operation: &Operation,
    result: Option<&Value>,
    format: Format,
    limit: usize,
) -> Result<Vec<u8>, Fault> {
    match operation.result.as_ref().zip(result) {
        Some((Type::Result(cases), Value::Case(case, payload))) => {
            let payload = cases[*case].ty.as_ref().zip(payload.as_deref());
            if *case == 0 { encode(payload, format, limit) } else { Err(Fault::Clean(failure(payload, limit)?)) }
        }
        output => encode(output, format, limit),
    }
}

/// The error for an operation that returned its `err` case.
fn failure(payload: Option<(&Type, &Value)>, limit: usize) -> Result<Error, Fault> {
    let details: JsonText = serde_json::from_slice(&encode(payload, Format::Json, limit)?)
        .map_err(|cause| Fault::Malformed(cause.to_string()))?;
    let message = match payload {
        None => "the operation failed".into(),
        Some((Type::String, Value::String(text))) => format!("the operation failed: {}", clip(text, 1000)),
        Some(_) => format!("the operation failed: {}", clip(details.as_str(), 1000)),
    };
    Ok(Error::new(ErrorCode::WorkerRequestFailed, message).with_details(details))
}

//! Calls whose input and output stay in the guest's layout, for a host that converts its own objects.

use std::pin::pin;
use std::sync::Arc;

use super::abi::Found;
use super::answer::{answer, own_bytes};
use super::reading::{call_and_read, is_too_large};
use crate::fault::Fault;
use crate::instance::{Instance, Invoke};
use crate::sandbox::Sandbox;
use crate::value::{Allowance, Memory, Type};
use crate::{Error, ErrorCode, Format, GuestValue, HostValue, Limits, Operation, Result};

pub(crate) struct Native(HostValue);

impl Native {
    pub fn new(operation: &Operation, input: HostValue) -> Result<Self> {
        if input.ty.as_ref().is_some_and(|ty| Arc::ptr_eq(ty, &operation.params)) {
            return Ok(Self(input));
        }
        Err(Error::new(ErrorCode::InputInvalid, format!("the input was not made for `{}`", operation.name())))
    }
}

impl Invoke for Native {
    type Output = GuestValue;
    type Owned = Self;

    fn into_owned(self) -> Self {
        self
    }

    fn size(&self) -> usize {
        self.0.image.size
    }

    fn cue(&mut self, sandbox: &mut Sandbox, operation: &Operation, limits: &Limits) {
        if let Some(tape) = &mut sandbox.tape {
            tape.begin(operation, limits);
            tape.notes.lock().input = Some((Format::Json, self.0.to_json()));
        }
    }

    async fn run(&mut self, instance: &mut Instance, operation: &Operation) -> Result<GuestValue, Fault> {
        let output = pin!(call_and_read(instance, operation, &self.0.image, read, is_too_large)).await?;
        if let (Some(tape), Ok(output)) = (&instance.store.data().tape, &output) {
            tape.notes.lock().note_ending(&Ok(serde_json::to_vec(output).expect("it was checked as it was copied")));
        }
        output
    }
}

fn read(
    ty: Option<&Arc<Type>>,
    memory: Memory<'_>,
    found: Found<'_>,
    limit: usize,
    allowance: Allowance<'_>,
) -> Result<GuestValue, Fault> {
    let Some(ty) = ty else { return Ok(GuestValue::default()) };
    let own = own_bytes(ty, memory, found)?;
    match (&**ty, own[0]) {
        (Type::Result(_), 0) => GuestValue::copy(ty, &own, memory, limit, allowance).map(GuestValue::unwrapped),
        (Type::Result(_), _) => {
            Err(answer(Some(ty), memory, found, Format::Json, limit, allowance).expect_err("it is no `ok`"))
        }
        _ => GuestValue::copy(ty, &own, memory, limit, allowance),
    }
}

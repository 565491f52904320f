//! Calls by name for signatures of plain bytes and strings, as typed calls.

use wasmtime::component::{ComponentNamedList, Lower};

use super::call_typed;
use crate::Operation;
use crate::fault::Fault;
use crate::instance::Instance;
use crate::value::{Type, Value};

/// A signature with at most one parameter, of bytes or a string, told by its result.
#[derive(Clone, Copy)]
pub(super) enum Signature {
    Nothing,
    Bytes,
    String,
    BytesOrError,
    StringOrError,
}

impl Signature {
    pub fn of(operation: &Operation) -> Option<Self> {
        let Type::Record(params) = &operation.params else { return None };
        if params.len() > 1 || !params.iter().all(|param| matches!(param.ty, Type::Bytes | Type::String)) {
            return None;
        }
        match &operation.result {
            None => Some(Self::Nothing),
            Some(Type::Bytes) => Some(Self::Bytes),
            Some(Type::String) => Some(Self::String),
            Some(Type::Result(cases)) => match (&cases[0].ty, &cases[1].ty) {
                (Some(Type::Bytes), Some(Type::String)) => Some(Self::BytesOrError),
                (Some(Type::String), Some(Type::String)) => Some(Self::StringOrError),
                _ => None,
            },
            Some(_) => None,
        }
    }

    pub async fn call(
        self,
        instance: &mut Instance,
        operation: &Operation,
        mut arguments: Vec<Value>,
    ) -> Result<Option<Value>, Fault> {
        match arguments.pop() {
            None => self.call_with(instance, operation, ()).await,
            Some(Value::Bytes(bytes)) => self.call_with(instance, operation, (bytes,)).await,
            Some(Value::String(text)) => self.call_with(instance, operation, (text,)).await,
            Some(_) => unreachable!("a value fits its type"),
        }
    }

    async fn call_with<P>(
        self,
        instance: &mut Instance,
        operation: &Operation,
        params: P,
    ) -> Result<Option<Value>, Fault>
    where
        P: ComponentNamedList + Lower + 'static,
    {
        Ok(Some(match self {
            Self::Nothing => return call_typed(instance, operation, params).await.map(|()| None),
            Self::Bytes => call_typed(instance, operation, params).await.map(|(bytes,)| Value::Bytes(bytes))?,
            Self::String => call_typed(instance, operation, params).await.map(|(text,)| Value::String(text))?,
            Self::BytesOrError => {
                call_typed(instance, operation, params).await.map(|(result,)| case(result, Value::Bytes))?
            }
            Self::StringOrError => {
                call_typed(instance, operation, params).await.map(|(result,)| case(result, Value::String))?
            }
        }))
    }
}

fn case<T>(result: Result<T, String>, ok: fn(T) -> Value) -> Value {
    match result {
        Ok(payload) => Value::Case(0, Some(Box::new(ok(payload)))),
        Err(message) => Value::Case(1, Some(Box::new(Value::String(message)))),
    }
}

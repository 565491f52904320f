//! Calls by name for every other signature. Only this module knows wasmtime's `Val`.
//!
//! A `Val` tree has a node for each byte of a `list<u8>` and a copy of each field's
//! name, so its size has a limit of its own.

use wasmtime::component::Val;

use crate::fault::Fault;
use crate::instance::Instance;
use crate::value::{Int, Members, Type, Value};
use crate::{Error, ErrorCode, Operation};

const MAX_VALUES: usize = 8 << 20;
/// Host memory for one tree. The margin is for whatever surrounds the largest list.
const BUDGET: usize = MAX_VALUES * size_of::<Val>() + (1 << 20);

/// The engine counts a set flag as the length of its name, but allocates a string for it.
/// So a result with flags gets less of the budget, by the worst such ratio.
pub(crate) fn tree_budget(result: Option<&Type>) -> usize {
    const FLAG: usize = 64;
    fn least<'a>(types: impl IntoIterator<Item = &'a Type>) -> usize {
        types.into_iter().map(|ty| tree_budget(Some(ty))).min().unwrap_or(BUDGET)
    }
    match result {
        Some(Type::Flags(flags)) => {
            let counted = size_of::<Val>() + flags.names().map(|name| name.len().min(FLAG)).sum::<usize>();
            BUDGET / (size_of::<Val>() + FLAG * flags.len()) * counted
        }
        Some(Type::List(inner) | Type::Option(inner)) => tree_budget(Some(inner)),
        Some(Type::Tuple(types)) => least(types),
        Some(Type::Record(fields)) => least(fields.iter().map(|field| &field.ty)),
        Some(Type::Variant(cases) | Type::Result(cases)) => least(cases.iter().filter_map(|case| case.ty.as_ref())),
        _ => BUDGET,
    }
}

pub(super) async fn call(
    instance: &mut Instance,
    operation: &Operation,
    arguments: Vec<Value>,
) -> Result<Option<Value>, Fault> {
    let Type::Record(params) = &operation.params else { unreachable!("parameters are a record") };
    let mut lowering = Lowering { budget: BUDGET };
    let params = lowering.each(params.iter().map(|param| &param.ty), arguments)?;
    let mut result = operation.result.as_ref().map(|_| Val::Bool(false));
    instance.func(operation)?.call_async(&mut instance.store, &params, result.as_mut_slice()).await?;
    drop(params);
    Ok(operation.result.as_ref().zip(result).map(|(ty, val)| lift(ty, val)))
}

struct Lowering {
    budget: usize,
}

impl Lowering {
    fn spend(&mut self, bytes: usize) -> Result<(), Fault> {
        self.budget = self.budget.checked_sub(bytes).ok_or_else(|| {
            let message = format!(
                "the input holds more than {MAX_VALUES} values, counting each byte of a `list<u8>`. Only an operation \
                 that takes and returns plain bytes or strings can be given more by name"
            );
            Fault::Clean(Error::new(ErrorCode::PayloadTooLarge, message))
        })?;
        Ok(())
    }

    fn name(&mut self, name: &str) -> Result<String, Fault> {
        self.spend(name.len()).map(|()| name.to_owned())
    }

    fn each<'a>(&mut self, types: impl Iterator<Item = &'a Type>, values: Vec<Value>) -> Result<Vec<Val>, Fault> {
        types.zip(values).map(|(ty, value)| self.lower(ty, value)).collect()
    }

    fn payload(&mut self, ty: Option<&Type>, value: Option<Box<Value>>) -> Result<Option<Box<Val>>, Fault> {
        ty.zip(value).map(|(ty, value)| self.lower(ty, *value).map(Box::new)).transpose()
    }

    fn lower(&mut self, ty: &Type, value: Value) -> Result<Val, Fault> {
        self.spend(size_of::<Val>())?;
        Ok(match (ty, value) {
            (_, Value::Bool(value)) => Val::Bool(value),
            (Type::Int(int), Value::Int(number)) => match int {
                Int::U8 => Val::U8(number as u8),
                Int::U16 => Val::U16(number as u16),
                Int::U32 => Val::U32(number as u32),
                Int::U64 => Val::U64(number as u64),
                Int::S8 => Val::S8(number as i8),
                Int::S16 => Val::S16(number as i16),
                Int::S32 => Val::S32(number as i32),
                Int::S64 => Val::S64(number as i64),
            },
            (_, Value::F32(number)) => Val::Float32(number),
            (_, Value::F64(number)) => Val::Float64(number),
            (_, Value::Char(c)) => Val::Char(c),
            (Type::Json, Value::String(text)) => Val::Record(vec![("json-text".into(), Val::String(text))]),
            (_, Value::String(text)) => Val::String(text),
            (_, Value::Bytes(bytes)) => {
                self.spend(bytes.len().saturating_mul(size_of::<Val>()))?;
                Val::List(bytes.into_iter().map(Val::U8).collect())
            }
            (Type::List(ty), Value::Items(items)) => Val::List(self.each(std::iter::repeat(&**ty), items)?),
            (Type::Tuple(types), Value::Items(items)) => Val::Tuple(self.each(types.iter(), items)?),
            (Type::Record(fields), Value::Items(values)) => {
                let fields = fields.iter().zip(values);
                let fields =
                    fields.map(|(field, value)| Ok((self.name(&field.wit_name)?, self.lower(&field.ty, value)?)));
                Val::Record(fields.collect::<Result<_, Fault>>()?)
            }
            (Type::Enum(cases), Value::Case(case, _)) => Val::Enum(self.name(&cases[case].wit_name)?),
            (Type::Variant(cases), Value::Case(case, payload)) => {
                Val::Variant(self.name(&cases[case].wit_name)?, self.payload(cases[case].ty.as_ref(), payload)?)
            }
            (Type::Result(cases), Value::Case(case, payload)) => {
                let payload = self.payload(cases[case].ty.as_ref(), payload)?;
                Val::Result(if case == 0 { Ok(payload) } else { Err(payload) })
            }
            (Type::Option(ty), Value::Option(value)) => Val::Option(self.payload(Some(ty), value)?),
            (Type::Flags(flags), Value::Flags(set)) => {
                Val::Flags(set.into_iter().map(|flag| self.name(&flags[flag].wit_name)).collect::<Result<_, _>>()?)
            }
            _ => unreachable!("a value fits its type"),
        })
    }
}

fn lift(ty: &Type, val: Val) -> Value {
    match (ty, val) {
        (_, Val::Bool(value)) => Value::Bool(value),
        (_, Val::U8(number)) => Value::Int(number.into()),
        (_, Val::U16(number)) => Value::Int(number.into()),
        (_, Val::U32(number)) => Value::Int(number.into()),
        (_, Val::U64(number)) => Value::Int(number.into()),
        (_, Val::S8(number)) => Value::Int(number.into()),
        (_, Val::S16(number)) => Value::Int(number.into()),
        (_, Val::S32(number)) => Value::Int(number.into()),
        (_, Val::S64(number)) => Value::Int(number.into()),
        (_, Val::Float32(number)) => Value::F32(number),
        (_, Val::Float64(number)) => Value::F64(number),
        (_, Val::Char(c)) => Value::Char(c),
        (_, Val::String(text)) => Value::String(text),
        (Type::Json, Val::Record(mut fields)) => lift(&Type::String, fields.swap_remove(0).1),
        (Type::Bytes, Val::List(bytes)) => Value::Bytes(
            bytes
                .iter()
                .map(|byte| if let Val::U8(byte) = byte { *byte } else { unreachable!("a `list<u8>` holds bytes") })
                .collect(),
        ),
        (Type::List(ty), Val::List(items)) => Value::Items(items.into_iter().map(|item| lift(ty, item)).collect()),
        (Type::Tuple(types), Val::Tuple(items)) => {
            Value::Items(types.iter().zip(items).map(|(ty, item)| lift(ty, item)).collect())
        }
        (Type::Record(fields), Val::Record(values)) => {
            Value::Items(fields.iter().zip(values).map(|(field, (_, value))| lift(&field.ty, value)).collect())
        }
        (Type::Enum(cases), Val::Enum(name)) => lift_case(cases, &name, None),
        (Type::Variant(cases), Val::Variant(name, payload)) => lift_case(cases, &name, payload),
        (Type::Result(cases), Val::Result(Ok(payload))) => lift_case(cases, "ok", payload),
        (Type::Result(cases), Val::Result(Err(payload))) => lift_case(cases, "err", payload),
        (Type::Option(ty), Val::Option(value)) => Value::Option(value.map(|value| Box::new(lift(ty, *value)))),
        (Type::Flags(flags), Val::Flags(set)) => {
            Value::Flags(set.iter().filter_map(|flag| flags.position(flag)).collect())
        }
        _ => unreachable!("the engine lifts a result by its type"),
    }
}

fn lift_case(cases: &Members<Option<Type>>, name: &str, payload: Option<Box<Val>>) -> Value {
    let case = cases.position(name).expect("the engine lifts a result by its type");
    Value::Case(case, cases[case].ty.as_ref().zip(payload).map(|(ty, payload)| Box::new(lift(ty, *payload))))
}

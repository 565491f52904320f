//! Writes an operation's output, and stops at the size limit.

use std::io;

use base64::display::Base64Display;
use serde::ser::Error as _;
use serde::{Serialize, Serializer};

use super::{Format, JsonText, MAX_SAFE_INTEGER, Type, Value};
use crate::fault::Fault;

/// Encodes a value, or `null` for none, in at most `limit` bytes.
pub(crate) fn encode(output: Option<(&Type, &Value)>, format: Format, limit: usize) -> Result<Vec<u8>, Fault> {
    let output = output.map(|(ty, value)| Typed(ty, value));
    let mut sink = Sink { bytes: Vec::new(), limit, full: false };
    let written = match format {
        Format::Json => serde_json::to_writer(&mut sink, &output).map_err(|cause| cause.to_string()),
        Format::Cbor => ciborium::into_writer(&output, &mut sink).map_err(|cause| cause.to_string()),
    };
    match written {
        Ok(()) => Ok(sink.bytes),
        Err(_) if sink.full => Err(Fault::output_too_large(limit)),
        Err(cause) => Err(Fault::Malformed(cause)),
    }
}

struct Sink {
    bytes: Vec<u8>,
    limit: usize,
    full: bool,
}

impl io::Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.full |= bytes.len() > self.limit - self.bytes.len();
        if self.full {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Typed<'a>(&'a Type, &'a Value);

impl Serialize for Typed<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let json = out.is_human_readable();
        match (self.0, self.1) {
            (_, Value::Bool(value)) => out.serialize_bool(*value),
            (_, Value::Int(number)) if json && number.unsigned_abs() > MAX_SAFE_INTEGER.into() => {
                out.collect_str(number)
            }
            (_, Value::Int(number @ ..0)) => out.serialize_i64(*number as i64),
            (_, Value::Int(number)) => out.serialize_u64(*number as u64),
            (_, Value::F32(number)) if json && !number.is_finite() => out.serialize_str(non_finite((*number).into())),
            (_, Value::F64(number)) if json && !number.is_finite() => out.serialize_str(non_finite(*number)),
            (_, Value::F32(number)) => out.serialize_f32(*number),
            (_, Value::F64(number)) => out.serialize_f64(*number),
            (_, Value::Char(c)) => out.serialize_char(*c),
            (Type::Json, Value::String(text)) => JsonText::parse(text)
                .map_err(|cause| S::Error::custom(format_args!("its `json-text` is not JSON: {cause}")))?
                .serialize(out),
            (_, Value::String(text)) => out.serialize_str(text),
            (_, Value::Bytes(bytes)) if json => {
                out.collect_str(&Base64Display::new(bytes, &base64::engine::general_purpose::STANDARD))
            }
            (_, Value::Bytes(bytes)) => out.serialize_bytes(bytes),
            (Type::List(ty), Value::Items(items)) => out.collect_seq(items.iter().map(|item| Typed(ty, item))),
            (Type::Tuple(types), Value::Items(items)) => {
                out.collect_seq(types.iter().zip(items).map(|(ty, item)| Typed(ty, item)))
            }
            (Type::Record(fields), Value::Items(values)) => {
                out.collect_map(fields.iter().zip(values).map(|(field, value)| (&field.name, Typed(&field.ty, value))))
            }
            (Type::Enum(cases) | Type::Variant(cases) | Type::Result(cases), Value::Case(position, payload)) => {
                let case = &cases[*position];
                let payload = case.ty.as_ref().zip(payload.as_deref()).map(|(ty, value)| Typed(ty, value));
                if payload.is_some() || matches!(self.0, Type::Result(_)) {
                    out.collect_map([(&case.name, payload)])
                } else {
                    out.serialize_str(&case.name)
                }
            }
            (_, Value::Option(None)) => out.serialize_none(),
            (Type::Option(ty), Value::Option(Some(value))) => match **ty {
                Type::Option(_) => out.collect_map([("some", Typed(ty, value))]),
                _ => Typed(ty, value).serialize(out),
            },
            (Type::Flags(flags), Value::Flags(set)) => out.collect_seq(set.iter().map(|flag| &flags[*flag].name)),
            _ => unreachable!("a value fits its type"),
        }
    }
}

fn non_finite(number: f64) -> &'static str {
    match number {
        f64::INFINITY => "Infinity",
        f64::NEG_INFINITY => "-Infinity",
        _ => "NaN",
    }
}

//! Reads an operation's input in one pass, led by its parameter types.

use std::cell::Cell;
use std::fmt;

use base64::Engine as _;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use cbor4ii::core::dec::Read as _;
use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::json;
use serde_json::value::RawValue;

use super::{Format, Int, JsonText, MAX_SAFE_INTEGER, Members, Type, Value};
use crate::error::{clip, listing};
use crate::{Error, ErrorCode, Result};

/// Values in one input. A value takes more memory here than its encoding does.
const MAX_VALUES: usize = 8 << 20;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

pub(crate) struct Decoded {
    /// One for each parameter.
    pub arguments: Vec<Value>,
    /// About how much memory they hold.
    pub size: usize,
}

/// `params` is the record of the operation's parameters. No input counts as `null`.
pub(crate) fn decode(params: &Type, format: Format, input: &[u8]) -> Result<Decoded> {
    let progress = Progress::default();
    let root = Node { ty: params, step: None, progress: &progress };
    let (name, read) = match format {
        Format::Json => ("JSON", read_json(root, input)),
        Format::Cbor => ("CBOR", read_cbor(root, input)),
    };
    match read {
        Ok(Value::Items(arguments)) => {
            Ok(Decoded { arguments, size: input.len() + progress.values.get() * size_of::<Value>() })
        }
        Ok(_) => unreachable!("parameters are a record"),
        Err(cause) => Err(progress.refusal.take().unwrap_or_else(|| {
            Error::new(ErrorCode::InputInvalid, format!("the input is not valid {name}: {}", clip(&cause, 200)))
        })),
    }
}

fn read_json(root: Node<'_>, input: &[u8]) -> Result<Value, String> {
    let text = str::from_utf8(input).map_err(|cause| format!("it must be UTF-8 text ({cause})"))?;
    let text = text.trim_start_matches('\u{feff}');
    let mut reader = serde_json::Deserializer::from_str(if text.trim_start().is_empty() { "null" } else { text });
    let read = root.deserialize(&mut reader).and_then(|value| reader.end().map(|()| value));
    read.map_err(|cause| cause.to_string())
}

fn read_cbor(root: Node<'_>, input: &[u8]) -> Result<Value, String> {
    const NULL: &[u8] = &[0xf6];
    let input = if input.is_empty() { NULL } else { input };
    let mut reader = cbor4ii::serde::Deserializer::new(cbor4ii::core::utils::SliceReader::new(input));
    let value = root.deserialize(&mut reader).map_err(|cause| cause.to_string())?;
    match reader.into_inner().fill(1) {
        Ok(rest) if rest.as_ref().is_empty() => Ok(value),
        _ => Err("more bytes follow the first item".into()),
    }
}

#[derive(Default)]
struct Progress {
    values: Cell<usize>,
    /// Our own reason for stopping; serde's errors carry only text.
    refusal: Cell<Option<Error>>,
}

/// One place in the input, and the type that belongs there.
#[derive(Clone, Copy)]
struct Node<'a> {
    ty: &'a Type,
    step: Option<(&'a Node<'a>, Step<'a>)>,
    progress: &'a Progress,
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

impl<'a> Node<'a> {
    fn child(&'a self, step: Step<'a>, ty: &'a Type) -> Self {
        Self { ty, step: Some((self, step)), progress: self.progress }
    }

    fn path(&self) -> String {
        match self.step {
            None => String::new(),
            Some((parent, Step::Index(index))) => format!("{}[{index}]", parent.path()),
            Some((Node { step: None, .. }, Step::Key(key))) => clip(key, 120).into(),
            Some((parent, Step::Key(key))) => format!("{}.{}", parent.path(), clip(key, 120)),
        }
    }

    fn stop<E: de::Error>(&self, error: Error) -> E {
        self.progress.refusal.set(Some(error));
        E::custom("refused")
    }

    fn refuse<E: de::Error>(&self, problem: impl fmt::Display) -> E {
        let path = self.path();
        let place = if path.is_empty() { "the input".into() } else { format!("`{path}`") };
        self.stop(
            Error::new(ErrorCode::InputInvalid, format!("{place}: {problem}")).with_details(json!({ "path": path })),
        )
    }

    fn mismatch<E: de::Error>(&self, found: impl fmt::Display) -> E {
        self.refuse(format_args!("expected {}, found {found}", self.ty.expectation()))
    }

    fn count<E: de::Error>(&self, values: usize) -> Result<(), E> {
        self.progress.values.update(|count| count + values);
        if self.progress.values.get() > MAX_VALUES {
            let message = format!("the input holds more than {MAX_VALUES} values");
            return Err(self.stop(Error::new(ErrorCode::PayloadTooLarge, message)));
        }
        Ok(())
    }

    fn integer<E: de::Error>(&self, number: i128) -> Result<Value, E> {
        match self.ty {
            Type::Int(int) if (int.range().0.into()..=int.range().1.into()).contains(&number) => Ok(Value::Int(number)),
            Type::F32 | Type::F64 => self.float(number as f64),
            _ => Err(self.mismatch(number)),
        }
    }

    fn float<E: de::Error>(&self, number: f64) -> Result<Value, E> {
        match self.ty {
            Type::F64 => Ok(Value::F64(number)),
            Type::F32 if (number as f32).is_finite() == number.is_finite() => Ok(Value::F32(number as f32)),
            // A larger double may already be a rounded one.
            Type::Int(_) if number.fract() == 0.0 && number.abs() <= MAX_SAFE_INTEGER as f64 => {
                self.integer(number as i128)
            }
            _ => Err(self.mismatch(format_args!("{number:?}"))),
        }
    }

    /// Reads JSON text where going through a double could round it.
    fn exact_number<E: de::Error>(&self, text: &str) -> Result<Value, E> {
        if !text.starts_with(|c: char| c == '-' || c.is_ascii_digit()) {
            return serde_json::Deserializer::from_str(text).deserialize_any(*self).map_err(E::custom);
        }
        match self.ty {
            Type::F32 => {
                text.parse().ok().filter(|number: &f32| number.is_finite()).map(|number| Ok(Value::F32(number)))
            }
            _ => whole_number(text).map(|number| self.integer(number)),
        }
        .unwrap_or_else(|| Err(self.mismatch(clip(text, 60))))
    }

    fn record<'de, A: MapAccess<'de>>(&self, fields: &Members<Type>, mut entries: A) -> Result<Value, A::Error> {
        self.count(fields.len())?;
        let mut values: Vec<_> = fields.iter().map(|_| None).collect();
        while let Some(key) = entries.next_key_seed(Key(fields))? {
            let position = key.map_err(|key| {
                let problem = format!("no such field; the fields are: {}", listing(fields.names()));
                self.child(Step::Key(&key), self.ty).refuse(problem)
            })?;
            let field = self.child(Step::Key(&fields[position].name), &fields[position].ty);
            if values[position].replace(entries.next_value_seed(field)?).is_some() {
                return Err(field.refuse("given twice"));
            }
        }
        let complete = values.into_iter().zip(fields.iter()).map(|(value, field)| match (value, &field.ty) {
            (Some(value), _) => Ok(value),
            (None, Type::Option(_)) => Ok(Value::Option(None)),
            (None, ty) => Err(self.child(Step::Key(&field.name), ty).mismatch("nothing")),
        });
        complete.collect::<Result<_, _>>().map(Value::Items)
    }

    fn case<'de, A: MapAccess<'de>>(&self, cases: &Members<Option<Type>>, entries: &mut A) -> Result<Value, A::Error> {
        let position = entries
            .next_key_seed(Key(cases))?
            .ok_or_else(|| self.mismatch("an empty object"))?
            .map_err(|key| self.mismatch(format_args!("the key {key:?}")))?;
        let case = &cases[position];
        let payload = match &case.ty {
            Some(ty) => Some(Box::new(entries.next_value_seed(self.child(Step::Key(&case.name), ty))?)),
            None if entries.next_value::<Option<IgnoredAny>>()?.is_none() => None,
            None => return Err(self.refuse(format_args!("the case `{}` has no payload", clip(&case.name, 120)))),
        };
        Ok(Value::Case(position, payload))
    }
}

impl<'de> DeserializeSeed<'de> for Node<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        match self.ty {
            Type::Json => JsonText::deserialize(deserializer).map(|json| Value::String(json.into())),
            Type::Option(inner) if !matches!(**inner, Type::Option(_)) => deserializer.deserialize_option(self),
            Type::Int(_) | Type::F32 if deserializer.is_human_readable() => {
                self.exact_number(<&RawValue>::deserialize(deserializer)?.get())
            }
            _ => deserializer.deserialize_any(self),
        }
    }
}

impl<'de> Visitor<'de> for Node<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.ty.expectation())
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Value, E> {
        match self.ty {
            Type::Bool => Ok(Value::Bool(value)),
            _ => Err(self.mismatch(value)),
        }
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Value, E> {
        self.integer(number.into())
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Value, E> {
        self.integer(number.into())
    }

    fn visit_i128<E: de::Error>(self, number: i128) -> Result<Value, E> {
        self.integer(number)
    }

    fn visit_u128<E: de::Error>(self, number: u128) -> Result<Value, E> {
        self.integer(number.try_into().map_err(|_| self.mismatch(number))?)
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Value, E> {
        self.float(number)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Value, E> {
        let mismatch = || self.mismatch(format_args!("the string {:?}", clip(text, 60)));
        match (self.ty, text) {
            (Type::String, _) => Ok(Value::String(text.into())),
            (Type::Char, _) => text.parse().map(Value::Char).map_err(|_| mismatch()),
            (Type::Int(_), _) => self.integer(text.parse().map_err(|_| mismatch())?),
            (Type::F32 | Type::F64, "NaN") => self.float(f64::NAN),
            (Type::F32 | Type::F64, "Infinity") => self.float(f64::INFINITY),
            (Type::F32 | Type::F64, "-Infinity") => self.float(f64::NEG_INFINITY),
            (Type::Bytes, _) => BASE64.decode(text).map(Value::Bytes).map_err(|_| mismatch()),
            (Type::Enum(cases) | Type::Variant(cases) | Type::Result(cases), _) => {
                let position = cases.position(text).ok_or_else(mismatch)?;
                match &cases[position].ty {
                    None => Ok(Value::Case(position, None)),
                    Some(ty) => Err(self.child(Step::Key(text), ty).mismatch("nothing")),
                }
            }
            _ => Err(mismatch()),
        }
    }

    fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<Value, E> {
        self.visit_byte_buf(bytes.into())
    }

    fn visit_byte_buf<E: de::Error>(self, bytes: Vec<u8>) -> Result<Value, E> {
        match self.ty {
            Type::Bytes => Ok(Value::Bytes(bytes)),
            _ => Err(self.mismatch("bytes")),
        }
    }

    fn visit_unit<E: de::Error>(self) -> Result<Value, E> {
        match (self.ty, self.step) {
            (Type::Option(_), _) => Ok(Value::Option(None)),
            (Type::Record(params), None) => {
                self.record(params, de::value::MapDeserializer::new(std::iter::empty::<((), ())>()))
            }
            _ => Err(self.mismatch("null")),
        }
    }

    fn visit_none<E: de::Error>(self) -> Result<Value, E> {
        self.visit_unit()
    }

    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        let Type::Option(ty) = self.ty else { unreachable!("only options are read as options") };
        self.count(1)?;
        Ok(Value::Option(Some(Box::new(Self { ty, ..self }.deserialize(deserializer)?))))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        match self.ty {
            Type::List(ty) => {
                let mut values = Vec::new();
                while let Some(value) = items.next_element_seed(self.child(Step::Index(values.len()), ty))? {
                    self.count(1)?;
                    values.push(value);
                }
                Ok(Value::Items(values))
            }
            Type::Bytes => {
                let (mut bytes, ty) = (Vec::new(), Type::Int(Int::U8));
                while let Some(Value::Int(byte)) = items.next_element_seed(self.child(Step::Index(bytes.len()), &ty))? {
                    bytes.push(byte as u8);
                }
                Ok(Value::Bytes(bytes))
            }
            Type::Tuple(types) => {
                self.count(types.len())?;
                let mut values = Vec::with_capacity(types.len());
                for (index, ty) in types.iter().enumerate() {
                    let value = items.next_element_seed(self.child(Step::Index(index), ty))?;
                    values.push(value.ok_or_else(|| self.mismatch(index))?);
                }
                match items.next_element::<IgnoredAny>()? {
                    None => Ok(Value::Items(values)),
                    Some(_) => Err(self.mismatch("more")),
                }
            }
            Type::Flags(flags) => {
                let mut set = Vec::new();
                while let Some(flag) =
                    items.next_element_seed(Key(flags)).map_err(|_| self.mismatch("another array"))?
                {
                    self.count(1)?;
                    set.push(flag.map_err(|flag| self.mismatch(format_args!("{flag:?} in it")))?);
                }
                Ok(Value::Flags(set))
            }
            _ => Err(self.mismatch("an array")),
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let value = match self.ty {
            Type::Record(fields) => return self.record(fields, entries),
            Type::Variant(cases) | Type::Result(cases) => self.case(cases, &mut entries)?,
            Type::Option(ty) if entries.next_key::<String>()?.as_deref() == Some("some") => {
                Value::Option(Some(Box::new(entries.next_value_seed(self.child(Step::Key("some"), ty))?)))
            }
            _ => return Err(self.mismatch("an object")),
        };
        self.count(1)?;
        match entries.next_key::<IgnoredAny>()? {
            None => Ok(value),
            Some(_) => Err(self.mismatch("an object with several keys")),
        }
    }
}

/// The value of a JSON number, such as `7`, `7.0` or `0.7e1`, if it is exactly an integer.
fn whole_number(text: &str) -> Option<i128> {
    text.parse().ok().or_else(|| {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let fraction = fraction.trim_end_matches('0');
        let digits: i128 = format!("{whole}{fraction}").parse().ok()?;
        let shift = exponent.parse::<i32>().ok()?.checked_sub(fraction.len().try_into().ok()?)?;
        let scale = 10_i128.checked_pow(shift.unsigned_abs())?;
        if shift >= 0 { digits.checked_mul(scale) } else { (digits % scale == 0).then(|| digits / scale) }
    })
}

/// Reads a member's name as its position, or hands back the unknown name.
struct Key<'a, T>(&'a Members<T>);

impl<'de, T> DeserializeSeed<'de> for Key<'_, T> {
    type Value = Result<usize, String>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl<T> Visitor<'_> for Key<'_, T> {
    type Value = Result<usize, String>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a name")
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<Self::Value, E> {
        Ok(self.0.position(name).ok_or_else(|| clip(name, 120).into()))
    }
}

//! Writes each kind of value that serde visits into its place in the image.

use std::borrow::Cow;
use std::fmt;

use base64::Engine as _;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use witcell_error::text::{clip, listing};

use super::node::{Node, Step};
use crate::JsonText;
use crate::value::layout::put_number;
use crate::value::ty::Member;
use crate::value::{HandleType, Int, MAX_SAFE_INTEGER, Members, Type};

/// What a string or a list takes besides its bytes.
const ENTRY: usize = size_of::<Cow<'_, str>>();

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// A node, with the bytes of the image that are its own. They begin as zeros, which is also an absent option.
pub(super) struct Target<'a, 'de>(pub Node<'a, 'de>, pub &'a mut [u8]);

impl<'de> Target<'_, 'de> {
    #[inline]
    fn put<E>(self, bits: u64) -> Result<(), E> {
        put_number(self.1, bits);
        Ok(())
    }

    #[inline]
    fn integer<E: de::Error>(self, number: i128) -> Result<(), E> {
        match self.0.ty {
            Type::Int(int) if (int.range().0.into()..=int.range().1.into()).contains(&number) => {
                self.put(number as u64)
            }
            Type::F32 | Type::F64 => self.float(number as f64),
            _ => Err(self.0.mismatch(number)),
        }
    }

    #[inline]
    fn float<E: de::Error>(self, number: f64) -> Result<(), E> {
        match self.0.ty {
            Type::F64 => self.put(number.to_bits()),
            Type::F32 if (number as f32).is_finite() == number.is_finite() => {
                self.put((number as f32).to_bits().into())
            }
            // A larger double may already be a rounded one.
            Type::Int(_) if number.fract() == 0.0 && number.abs() <= MAX_SAFE_INTEGER as f64 => {
                self.integer(number as i128)
            }
            _ => Err(self.0.mismatch(format_args!("{number:?}"))),
        }
    }

    /// Reads JSON text where going through a double could round it.
    fn exact_number<E: de::Error>(self, text: &'de str) -> Result<(), E> {
        if !text.starts_with(|c: char| c == '-' || c.is_ascii_digit()) {
            return serde_json::Deserializer::from_str(text).deserialize_any(self).map_err(E::custom);
        }
        let node = self.0;
        match node.ty {
            Type::F32 => text.parse().ok().filter(|it: &f32| it.is_finite()).map(|it| self.put(it.to_bits().into())),
            _ => whole_number(text).map(|number| self.integer(number)),
        }
        .unwrap_or_else(|| Err(node.mismatch(clip(text, 60))))
    }

    #[inline]
    fn text<E: de::Error>(self, text: Cow<'de, str>) -> Result<(), E> {
        self.0.count(ENTRY + if let Cow::Owned(text) = &text { text.len() } else { 0 })?;
        let texts = &mut self.0.progress.image.borrow_mut().texts;
        texts.push(text);
        self.put(texts.len() as u64 - 1)
    }

    /// Its items have been counted, or are no larger than the input.
    fn list<E: de::Error>(self, items: Cow<'de, [u8]>) -> Result<(), E> {
        self.0.count(ENTRY)?;
        let lists = &mut self.0.progress.image.borrow_mut().lists;
        lists.push(items);
        self.put(lists.len() as u64 - 1)
    }

    fn items<A: SeqAccess<'de>>(self, ty: &Type, mut items: A) -> Result<(), A::Error> {
        /// Makes room only once there is an item.
        struct Item<'a, 'de>(Node<'a, 'de>, &'a mut Vec<u8>);
        impl<'de> DeserializeSeed<'de> for Item<'_, 'de> {
            type Value = ();

            fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
                let (start, size) = (self.1.len(), self.0.ty.layout().size);
                self.0.count(size)?;
                self.1.resize(start + size, 0);
                Target(self.0, &mut self.1[start..]).deserialize(deserializer)
            }
        }
        let (mut bytes, mut index) = (Vec::new(), 0);
        while items.next_element_seed(Item(self.0.child(Step::Index(index), ty), &mut bytes))?.is_some() {
            index += 1;
        }
        self.list(bytes.into())
    }

    fn entries<A: MapAccess<'de>>(
        self,
        entry: &Type,
        [key, value]: [&Member<Type>; 2],
        mut entries: A,
    ) -> Result<(), A::Error> {
        let (node, size, mut all) = (self.0, entry.layout().size, Vec::new());
        while let Some(name) = entries.next_key::<String>()? {
            node.count(size)?;
            let start = all.len();
            all.resize(start + size, 0);
            let (own, bytes) = all[start..].split_at_mut(value.offset);
            let place = Target(node.child(Step::Key(&name), &value.ty), &mut bytes[..value.ty.layout().size]);
            entries.next_value_seed(place)?;
            Target(node, &mut own[..key.ty.layout().size]).text(name.into())?;
        }
        self.list(all.into())
    }

    fn record<A: MapAccess<'de>>(self, fields: &Members<Type>, mut entries: A) -> Result<(), A::Error> {
        let Self(node, bytes) = self;
        // While the fields come in their order, a count says which were given.
        let (mut in_order, mut others) = (0, Vec::new());
        let is_given = |position, in_order, others: &[bool]| position < in_order || others.get(position) == Some(&true);
        while let Some(key) = entries.next_key_seed(Key(fields, in_order))? {
            let position = key.map_err(|key| {
                let problem = format!("no such field; the fields are: {}", listing(fields.names()));
                node.child(Step::Key(&key), node.ty).refuse(problem)
            })?;
            let field = &fields[position];
            let child = node.child(Step::Key(&field.name), &field.ty);
            if is_given(position, in_order, &others) {
                return Err(child.refuse("given twice"));
            }
            entries.next_value_seed(Target(child, &mut bytes[field.offset..][..field.ty.layout().size]))?;
            if position == in_order {
                in_order += 1;
            } else {
                others.resize(fields.len(), false);
                others[position] = true;
            }
        }
        let absent = (in_order..fields.len()).filter(|position| !is_given(*position, in_order, &others));
        match absent.map(|position| &fields[position]).find(|field| !matches!(field.ty, Type::Option(..))) {
            Some(field) => Err(node.child(Step::Key(&field.name), &field.ty).mismatch("nothing")),
            None => Ok(()),
        }
    }

    /// Writes the tag, and returns the payload's type and bytes.
    fn choose(&mut self, case: usize) -> Option<(&Type, &mut [u8])> {
        let tagged = self.0.ty.tagged().expect("it has cases");
        put_number(&mut self.1[..tagged.tag_size], case as u64);
        tagged.payload(case).map(|ty| (ty, &mut self.1[tagged.payload_at..][..ty.layout().size]))
    }

    fn case<A: MapAccess<'de>>(mut self, cases: &Members<Option<Type>>, entries: &mut A) -> Result<(), A::Error> {
        let node = self.0;
        let position = entries
            .next_key_seed(Key(cases, 0))?
            .ok_or_else(|| node.mismatch("an empty object"))?
            .map_err(|key| node.mismatch(format_args!("the key {key:?}")))?;
        let name = &cases[position].name;
        match self.choose(position) {
            Some((ty, bytes)) => entries.next_value_seed(Target(node.child(Step::Key(name), ty), bytes)),
            None if entries.next_value::<Option<IgnoredAny>>()?.is_none() => Ok(()),
            None => Err(node.refuse(format_args!("the case `{}` has no payload", clip(name, 120)))),
        }
    }
}

impl<'de> DeserializeSeed<'de> for Target<'_, 'de> {
    type Value = ();

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        let node = self.0;
        let read = match node.ty {
            Type::Json => JsonText::deserialize(deserializer).and_then(|json| self.text(String::from(json).into())),
            Type::Option(inner, _) if !matches!(**inner, Type::Option(..)) => deserializer.deserialize_option(self),
            Type::Int(_) | Type::F32 if !node.progress.is_objects && deserializer.is_human_readable() => {
                self.exact_number(<&RawValue>::deserialize(deserializer)?.get())
            }
            _ => deserializer.deserialize_any(self),
        };
        read.map_err(|cause| node.locate(cause))
    }
}

impl<'de> Visitor<'de> for Target<'_, 'de> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.ty.expectation())
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<(), E> {
        match self.0.ty {
            Type::Bool => self.put(value.into()),
            _ => Err(self.0.mismatch(value)),
        }
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<(), E> {
        self.integer(number.into())
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<(), E> {
        self.integer(number.into())
    }

    fn visit_i128<E: de::Error>(self, number: i128) -> Result<(), E> {
        self.integer(number)
    }

    fn visit_u128<E: de::Error>(self, number: u128) -> Result<(), E> {
        let number = number.try_into().map_err(|_| self.0.mismatch(number))?;
        self.integer(number)
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<(), E> {
        self.float(number)
    }

    fn visit_borrowed_str<E: de::Error>(self, text: &'de str) -> Result<(), E> {
        if let Type::String = self.0.ty { self.text(text.into()) } else { self.visit_str(text) }
    }

    fn visit_str<E: de::Error>(mut self, text: &str) -> Result<(), E> {
        let node = self.0;
        let mismatch = || node.mismatch(format_args!("the string {:?}", clip(text, 60)));
        match (node.ty, text) {
            (Type::String, _) => self.text(text.to_owned().into()),
            (Type::Handle(ty), _) => {
                // A longer one is no handle either, and its error quotes only its beginning.
                let text = clip(text, 100);
                node.count(size_of::<(HandleType, Box<str>)>() + text.len())?;
                let handles = &mut node.progress.image.borrow_mut().handles;
                handles.push((ty.clone(), text.into()));
                self.put(handles.len() as u64 - 1)
            }
            (Type::Char, _) => self.put(text.parse::<char>().map_err(|_| mismatch())?.into()),
            (Type::Int(_), _) => self.integer(text.parse().map_err(|_| mismatch())?),
            (Type::F32 | Type::F64, "NaN") => self.float(f64::NAN),
            (Type::F32 | Type::F64, "Infinity") => self.float(f64::INFINITY),
            (Type::F32 | Type::F64, "-Infinity") => self.float(f64::NEG_INFINITY),
            (Type::Bytes, _) => self.visit_byte_buf(BASE64.decode(text).map_err(|_| mismatch())?),
            (Type::Enum(cases) | Type::Variant(cases) | Type::Result(cases), _) => {
                match self.choose(cases.position(text).ok_or_else(mismatch)?) {
                    None => Ok(()),
                    Some((ty, _)) => Err(node.child(Step::Key(text), ty).mismatch("nothing")),
                }
            }
            _ => Err(mismatch()),
        }
    }

    fn visit_borrowed_bytes<E: de::Error>(self, bytes: &'de [u8]) -> Result<(), E> {
        if let Type::Bytes = self.0.ty { self.list(bytes.into()) } else { Err(self.0.mismatch("bytes")) }
    }

    fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<(), E> {
        self.0.count(bytes.len())?;
        if let Type::Bytes = self.0.ty { self.list(bytes.to_vec().into()) } else { Err(self.0.mismatch("bytes")) }
    }

    fn visit_byte_buf<E: de::Error>(self, bytes: Vec<u8>) -> Result<(), E> {
        self.0.count(bytes.len())?;
        if let Type::Bytes = self.0.ty { self.list(bytes.into()) } else { Err(self.0.mismatch("bytes")) }
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        match (self.0.ty, self.0.step) {
            (Type::Option(..), _) => Ok(()),
            (Type::Record(params), None) => {
                self.record(params, de::value::MapDeserializer::new(std::iter::empty::<((), ())>()))
            }
            _ => Err(self.0.mismatch("null")),
        }
    }

    fn visit_none<E: de::Error>(self) -> Result<(), E> {
        self.visit_unit()
    }

    fn visit_some<D: Deserializer<'de>>(mut self, deserializer: D) -> Result<(), D::Error> {
        let node = self.0;
        let (ty, bytes) = self.choose(1).expect("only options are read as options");
        Target(Node { ty, ..node }, bytes).deserialize(deserializer)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let node = self.0;
        match node.ty {
            Type::List(ty) | Type::Map(ty) => self.items(ty, items),
            Type::Array(ty, ..) => {
                for (index, bytes) in self.1.chunks_exact_mut(ty.layout().size).enumerate() {
                    let place = Target(node.child(Step::Index(index), ty), bytes);
                    items.next_element_seed(place)?.ok_or_else(|| node.mismatch(index))?;
                }
                items.next_element::<IgnoredAny>()?.map_or(Ok(()), |_| Err(node.mismatch("more")))
            }
            Type::Bytes => self.items(&Type::Int(Int::U8), items),
            Type::Tuple(fields) => {
                for (index, field) in fields.iter().enumerate() {
                    let bytes = &mut self.1[field.offset..][..field.ty.layout().size];
                    let place = Target(node.child(Step::Index(index), &field.ty), bytes);
                    items.next_element_seed(place)?.ok_or_else(|| node.mismatch(index))?;
                }
                items.next_element::<IgnoredAny>()?.map_or(Ok(()), |_| Err(node.mismatch("more")))
            }
            Type::Flags(flags) => {
                let mut set = 0;
                while let Some(flag) =
                    items.next_element_seed(Key(flags, 0)).map_err(|_| node.mismatch("another array"))?
                {
                    set |= 1 << flag.map_err(|flag| node.mismatch(format_args!("{flag:?} in it")))?;
                }
                self.put(set)
            }
            _ => Err(node.mismatch("an array")),
        }
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<(), A::Error> {
        let node = self.0;
        match node.ty {
            Type::Record(fields) => return self.record(fields, entries),
            Type::Map(entry) if let Some(both) = node.ty.object_entry() => return self.entries(entry, both, entries),
            Type::Variant(cases) | Type::Result(cases) => self.case(cases, &mut entries)?,
            Type::Option(..) if entries.next_key::<String>()?.as_deref() == Some("some") => {
                let (ty, bytes) = self.choose(1).expect("an option has a payload");
                entries.next_value_seed(Target(node.child(Step::Key("some"), ty), bytes))?;
            }
            _ => return Err(node.mismatch("an object")),
        }
        entries.next_key::<IgnoredAny>()?.map_or(Ok(()), |_| Err(node.mismatch("an object with several keys")))
    }
}

/// The value of a JSON number, such as `7`, `7.0` or `0.7e1`, if it is exactly an integer.
fn whole_number(text: &str) -> Option<i128> {
    text.parse::<i64>().ok().map(i128::from).or_else(|| {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let fraction = fraction.trim_end_matches('0');
        let digits: i128 = format!("{whole}{fraction}").parse().ok()?;
        let shift = exponent.parse::<i32>().ok()?.checked_sub(fraction.len().try_into().ok()?)?;
        let scale = 10_i128.checked_pow(shift.unsigned_abs())?;
        if shift >= 0 { digits.checked_mul(scale) } else { (digits % scale == 0).then(|| digits / scale) }
    })
}

/// Reads a member's name as its position, or hands back the unknown name. The number is the likeliest position.
struct Key<'a, T>(&'a Members<T>, usize);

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
        let expected = self.0.get(self.1).filter(|member| member.name == name).map(|_| self.1);
        Ok(expected.or_else(|| self.0.position(name)).ok_or_else(|| clip(name, 120).into()))
    }
}

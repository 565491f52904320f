//! Objects in JSON or CBOR, read a field at a time and written from encoded parts.
//! A field that is only passed on, such as an operation's input, is never parsed here.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use cbor4ii::core::dec::{self, Decode, Read};
use cbor4ii::core::utils::SliceReader;
use serde::de::value::UnitDeserializer;
use serde::de::{self, DeserializeOwned, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;
use witcell_runtime::{Error, ErrorCode, Format, JsonText, Result};

use crate::error::invalid_request;

const MAX_FIELDS: usize = 32;
/// The size of a field that is not one of [`BULK`]. As a tree it may be many times that.
const MAX_FIELD: usize = 1 << 20;
const BULK: [&str; 8] = ["arguments", "data", "value", "params", "body", "body_text", "file", "files"];

/// The fields of an object that have not been taken yet.
pub struct Fields<'a> {
    format: Format,
    entries: Vec<(String, &'a [u8])>,
}

impl<'a> Fields<'a> {
    /// No bytes and `null` are an empty object.
    pub fn parse(format: Format, bytes: &'a [u8]) -> Result<Self, String> {
        let entries = match (format, bytes) {
            (_, [] | b"null") | (Format::Cbor, [0xf6 | 0xf7]) => Vec::new(),
            (Format::Cbor, _) => cbor_entries(bytes).ok_or("it is not one CBOR map with a few text keys")?,
            _ => {
                let mut reader =
                    serde_json::Deserializer::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes));
                let entries = reader.deserialize_map(JsonEntries).and_then(|entries| reader.end().map(|()| entries));
                entries.map_err(|cause| format!("{:.200}", cause.to_string()))?
            }
        };
        match entries.iter().enumerate().find(|(at, (key, _))| entries[..*at].iter().any(|(earlier, _)| earlier == key))
        {
            Some((_, (key, _))) => Err(format!("`{key:.60}` is given twice")),
            None => Ok(Self { format, entries }),
        }
    }

    /// Reads the parameters of a method, which are an object.
    pub fn params(format: Format, bytes: &'a [u8]) -> Result<Self> {
        Self::parse(format, bytes).map_err(|problem| invalid_request(format!("`params` must be an object: {problem}")))
    }

    /// A field as it was encoded, or no bytes.
    pub fn raw(&mut self, name: &str) -> &'a [u8] {
        self.entries.iter().position(|(key, _)| key == name).map_or(&[], |at| self.entries.swap_remove(at).1)
    }

    /// Whether a field has this text. It is not taken.
    pub(crate) fn is(&self, name: &str, text: &str) -> bool {
        let mut fields = self.entries.iter().filter(|(key, bytes)| key == name && bytes.len() <= MAX_FIELD);
        fields.any(|(_, bytes)| decode::<String>(self.format, bytes).is_ok_and(|given| given == text))
    }

    /// Decodes a field. Only an `Option` may be absent.
    pub fn take<T: DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        match self.raw(name) {
            [] => T::deserialize(UnitDeserializer::<de::value::Error>::new()).map_err(|_| "it is missing".into()),
            bytes if bytes.len() > MAX_FIELD && !BULK.contains(&name) => {
                Err(format!("it has more than {MAX_FIELD} bytes"))
            }
            bytes => decode(self.format, bytes),
        }
        .map_err(|problem| invalid_request(format!("`{name}`: {problem:.200}")))
    }

    /// Refuses any field that nobody took.
    pub fn finish(&self) -> Result<()> {
        self.entries
            .first()
            .map_or(Ok(()), |(key, _)| Err(invalid_request(format!("there is no field `{key:.60}` here"))))
    }
}

struct JsonEntries;

impl<'de> Visitor<'de> for JsonEntries {
    type Value = Vec<(String, &'de [u8])>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut entries = Vec::new();
        while let Some((key, value)) = map.next_entry::<String, &RawValue>()? {
            if entries.len() == MAX_FIELDS {
                return Err(de::Error::custom("it has too many fields"));
            }
            entries.push((key, value.get().as_bytes()));
        }
        Ok(entries)
    }
}

fn cbor_entries(bytes: &[u8]) -> Option<Vec<(String, &[u8])>> {
    let (mut reader, mut entries) = (SliceReader::new(bytes), Vec::new());
    let position = |reader: &mut SliceReader<'_>| Some(bytes.len() - reader.fill(usize::MAX).ok()?.as_ref().len());
    let length = cbor4ii::core::types::Map::len(&mut reader).ok()?;
    while entries.len() < MAX_FIELDS
        && length
            .map_or_else(|| dec::is_break(&mut reader).ok().map(|end| !end), |length| Some(entries.len() < length))?
    {
        let (key, start) = (String::decode(&mut reader).ok()?, position(&mut reader)?);
        dec::IgnoredAny::decode(&mut reader).ok()?;
        entries.push((key, &bytes[start..position(&mut reader)?]));
    }
    (position(&mut reader)? == bytes.len()).then_some(entries)
}

/// Decodes a whole value. The error is the problem, in words.
pub fn decode<T: DeserializeOwned>(format: Format, bytes: &[u8]) -> Result<T, String> {
    match format {
        Format::Cbor => cbor4ii::serde::from_slice(bytes).map_err(|cause| cause.to_string()),
        _ => serde_json::from_slice(bytes).map_err(|cause| cause.to_string()),
    }
}

/// Encodes a whole value.
pub fn encode(format: Format, value: &(impl Serialize + ?Sized)) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let written = match format {
        Format::Cbor => ciborium::into_writer(value, &mut bytes).map_err(|cause| cause.to_string()),
        _ => serde_json::to_writer(&mut bytes, value).map_err(|cause| cause.to_string()),
    };
    written
        .map(|()| bytes)
        .map_err(|cause| Error::new(ErrorCode::RequestFailed, format!("cannot encode the answer: {cause}")))
}

/// An object of 1 to 23 fields, each under a plain short name and already encoded. It is built around its largest
/// value, which may be huge, so that this is never held twice.
pub fn object(format: Format, mut fields: Vec<(&str, Vec<u8>)>) -> Vec<u8> {
    let json = format != Format::Cbor;
    let largest = (0..fields.len()).max_by_key(|position| fields[*position].1.len()).expect("it has a field");
    let mut object = std::mem::take(&mut fields[largest].1);
    let (mut rest, mut place) = (vec![if json { b'{' } else { 0xa0 + fields.len() as u8 }], 0);
    for (position, (name, value)) in fields.iter().enumerate() {
        if json {
            rest.extend(format!("{}\"{name}\":", if position > 0 { "," } else { "" }).bytes());
        } else {
            rest.extend([0x60 + name.len() as u8].into_iter().chain(name.bytes()));
        }
        if position == largest {
            place = rest.len();
        }
        rest.extend(value);
    }
    rest.extend(json.then_some(b'}'));
    object.reserve_exact(rest.len());
    object.extend_from_slice(&rest[place..]);
    object.splice(..0, rest[..place].iter().copied());
    object
}

/// Base64 or an array of numbers in JSON, and native in CBOR.
#[derive(Default)]
pub struct Bytes(pub Vec<u8>);

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.serialize_str(&BASE64.encode(&self.0))
        } else {
            serializer.serialize_bytes(&self.0)
        }
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for Bytes {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("bytes, which are base64 in JSON")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self, E> {
        BASE64.decode(text).map(Self).map_err(|cause| E::custom(format_args!("it is not base64: {cause}")))
    }

    fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<Self, E> {
        Ok(Self(bytes.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut numbers: A) -> Result<Self, A::Error> {
        std::iter::from_fn(|| numbers.next_element::<u8>().transpose()).collect::<Result<_, _>>().map(Self)
    }
}

/// Text this many times a quota is refused unread, whatever its white space.
pub const INDENTATION_ALLOWANCE: u64 = 16;

/// Checks JSON text that a worker has given.
pub fn parse_json(text: &str) -> Result<JsonText> {
    JsonText::parse(text).map_err(|cause| invalid_request(format!("the value is not JSON: {cause}")))
}

/// Fails if `text` has more than `limit` bytes. `what` names it in the message.
pub fn check_length(what: &str, text: &str, limit: usize) -> Result<()> {
    if text.len() > limit { Err(invalid_request(format!("{what} has at most {limit} bytes"))) } else { Ok(()) }
}

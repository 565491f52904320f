//! Writes JSON text as the same value in another format.
//!
//! An error passes between the reader and the writer at every level, and a writer may quote it anew each time, which
//! doubles it. So the first is set aside, and only empty ones travel.

use std::cell::{Cell, OnceCell};
use std::fmt::{self, Display};

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::ser::{self, SerializeMap, SerializeSeq};
use serde::{Deserializer, Serialize, Serializer};

pub(super) fn transcode<S: Serializer>(json: &str, out: S) -> Result<S::Ok, S::Error> {
    let first = First::default();
    let read = serde_json::Deserializer::from_str(json).deserialize_any(Writer(out, &first));
    read.map_err(|cause| ser::Error::custom(first.0.get_or_init(|| cause.to_string())))
}

#[derive(Default)]
struct First(OnceCell<String>);

impl First {
    fn keep(&self, cause: impl Display) -> &'static str {
        self.0.get_or_init(|| cause.to_string());
        ""
    }

    fn pass<T, E: de::Error>(&self, written: Result<T, impl Display>) -> Result<T, E> {
        written.map_err(|cause| E::custom(self.keep(cause)))
    }
}

/// A value that is read as it is written.
struct Unread<'a, D>(Cell<Option<D>>, &'a First);

impl<'de, D: Deserializer<'de>> Serialize for Unread<'_, D> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let read = self.0.take().expect("it is written once").deserialize_any(Writer(out, self.1));
        read.map_err(|cause| ser::Error::custom(self.1.keep(cause)))
    }
}

struct Writer<'a, S>(S, &'a First);

macro_rules! scalars {
    ($($visit:ident $write:ident $scalar:ty),*) => {$(
        fn $visit<E: de::Error>(self, scalar: $scalar) -> Result<S::Ok, E> {
            self.1.pass(self.0.$write(scalar))
        }
    )*};
}

impl<'de, S: Serializer> Visitor<'de> for Writer<'_, S> {
    type Value = S::Ok;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    scalars! {
        visit_bool serialize_bool bool,
        visit_u64 serialize_u64 u64,
        visit_i64 serialize_i64 i64,
        visit_f64 serialize_f64 f64,
        visit_str serialize_str &str
    }

    fn visit_unit<E: de::Error>(self) -> Result<S::Ok, E> {
        self.1.pass(self.0.serialize_unit())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<S::Ok, A::Error> {
        let mut list = self.1.pass(self.0.serialize_seq(None))?;
        while items.next_element_seed(Item(&mut list, self.1))?.is_some() {}
        self.1.pass(list.end())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<S::Ok, A::Error> {
        let mut map = self.1.pass(self.0.serialize_map(None))?;
        while let Some(key) = entries.next_key()? {
            entries.next_value_seed(Entry(&mut map, key, self.1))?;
        }
        self.1.pass(map.end())
    }
}

struct Item<'a, L>(&'a mut L, &'a First);

impl<'de, L: SerializeSeq> DeserializeSeed<'de> for Item<'_, L> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, item: D) -> Result<(), D::Error> {
        self.1.pass(self.0.serialize_element(&Unread(Cell::new(Some(item)), self.1)))
    }
}

struct Entry<'a, M>(&'a mut M, String, &'a First);

impl<'de, M: SerializeMap> DeserializeSeed<'de> for Entry<'_, M> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, value: D) -> Result<(), D::Error> {
        self.2.pass(self.0.serialize_entry(&self.1, &Unread(Cell::new(Some(value)), self.2)))
    }
}

//! Typed parameters and rows.
//!
//! PostgreSQL's text cannot hold U+0000, and a plugin's can. So U+0000 is stored as U+0001 U+0001, and U+0001 as
//! U+0001 U+0002, which keeps the order of keys. No text goes in or comes out but through the traits here.

use std::fmt::Debug;
use std::sync::Arc;

use bytes::BytesMut;
use serde_json::Value;
use tokio_postgres::Row;
use tokio_postgres::types::{IsNull, ToSql, Type, to_sql_checked};
use witcell_core::ids::{PluginId, TenantId};
use witcell_store::tables::Cells;

type Written = std::result::Result<IsNull, Box<dyn std::error::Error + Sync + Send>>;
type Read<T> = std::result::Result<T, tokio_postgres::Error>;

pub(crate) type Params<'a> = &'a [&'a (dyn ToSql + Sync)];

/// The [`Params`] of a statement, from values that are [`Param`]s.
macro_rules! params {
    ($($value:expr),* $(,)?) => {
        &[$(&$crate::values::Escaped(&$value) as &(dyn tokio_postgres::types::ToSql + Sync)),*]
    };
}
pub(crate) use params;

/// A value that a statement can take. Writing it fails if the statement wants another type.
pub(crate) trait Param: Debug {
    fn write(&self, ty: &Type, out: &mut BytesMut) -> Written;
}

#[derive(Debug)]
pub(crate) struct Escaped<T>(pub T);

impl<T: Param> ToSql for Escaped<T> {
    fn to_sql(&self, ty: &Type, out: &mut BytesMut) -> Written {
        self.0.write(ty, out)
    }

    /// [`Param::write`] checks the type.
    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

macro_rules! param {
    ($([$($generics:tt)*] $type:ty, |$value:ident, $ty:ident, $out:ident| $body:expr;)*) => {$(
        impl<$($generics)*> Param for $type {
            fn write(&self, $ty: &Type, $out: &mut BytesMut) -> Written {
                let $value = self;
                $body
            }
        }
    )*};
}

param! {
    [] str, |text, ty, out| text.replace('\u{1}', "\u{1}\u{2}").replace('\0', "\u{1}\u{1}").to_sql_checked(ty, out);
    [] String, |text, ty, out| str::write(text, ty, out);
    [] Arc<str>, |text, ty, out| str::write(text, ty, out);
    [] TenantId, |id, ty, out| str::write(id, ty, out);
    [] PluginId, |id, ty, out| str::write(id, ty, out);
    [] i64, |number, ty, out| number.to_sql_checked(ty, out);
    [] i32, |number, ty, out| i64::from(*number).write(ty, out);
    [] u32, |number, ty, out| i64::from(*number).write(ty, out);
    [] u64, |number, ty, out| i64::try_from(*number)?.write(ty, out);
    [] usize, |number, ty, out| i64::try_from(*number)?.write(ty, out);
    [T: Param + ?Sized] &T, |value, ty, out| T::write(value, ty, out);
    [T: Param] Option<T>, |value, ty, out| value.as_ref().map_or(Ok(IsNull::Yes), |value| value.write(ty, out));
    [T: Param] Vec<T>, |items, ty, out| Vec::from_iter(items.iter().map(Escaped)).to_sql_checked(ty, out);
}

/// A cell of a backup, which has only text, integers and nulls.
impl Param for Value {
    fn write(&self, ty: &Type, out: &mut BytesMut) -> Written {
        match self {
            Value::Null => Ok(IsNull::Yes),
            Value::String(text) => text.write(ty, out),
            other => other.as_i64().ok_or("it is not an integer")?.write(ty, out),
        }
    }
}

/// A value that a column can give.
pub(crate) trait Column: Sized {
    fn read(row: &Row, position: usize) -> Read<Self>;
}

macro_rules! column {
    ($($type:ty, |$value:ident: $stored:ty| $body:expr;)*) => {$(
        impl Column for $type {
            fn read(row: &Row, position: usize) -> Read<Self> {
                row.try_get(position).map(|$value: $stored| $body)
            }
        }
    )*};
}

column! {
    String, |text: &str| unescape(text);
    Option<String>, |text: Option<&str>| text.map(unescape);
    i32, |number: i32| number;
    i64, |number: i64| number;
    u64, |count: i64| count as u64;
    usize, |count: i64| count as usize;
    f64, |number: f64| number;
}

fn unescape(text: &str) -> String {
    text.replace("\u{1}\u{1}", "\0").replace("\u{1}\u{2}", "\u{1}")
}

/// A row whose columns are the fields in their order.
pub(crate) trait FromRow: Sized {
    fn from_row(row: &Row) -> Read<Self>;
}

/// Implements [`FromRow`] for a struct, or for a tuple of these type parameters.
macro_rules! from_row {
    ($name:ident { $($field:ident),* }) => {
        impl $crate::values::FromRow for $name {
            fn from_row(row: &tokio_postgres::Row) -> std::result::Result<Self, tokio_postgres::Error> {
                let mut positions = 0..;
                Ok(Self { $($field: $crate::values::Column::read(row, positions.next().expect("it has no end"))?),* })
            }
        }
    };
    ($($column:ident $position:literal),*) => {
        impl<$($column: Column),*> FromRow for ($($column,)*) {
            fn from_row(row: &Row) -> Read<Self> {
                Ok(($($column::read(row, $position)?,)*))
            }
        }
    };
}
pub(crate) use from_row;

from_row!(A 0);
from_row!(A 0, B 1);
from_row!(A 0, B 1, C 2);
from_row!(A 0, B 1, C 2, D 3);

/// A row of any table, as a backup has it.
pub(crate) fn cells(row: &Row) -> Read<Cells> {
    let cell = |position: usize| match *row.columns()[position].type_() {
        Type::INT8 => row.try_get::<_, Option<i64>>(position).map(Value::from),
        _ => Option::<String>::read(row, position).map(Value::from),
    };
    (0..row.len()).map(cell).collect()
}

impl FromRow for Cells {
    fn from_row(row: &Row) -> Read<Self> {
        cells(row)
    }
}

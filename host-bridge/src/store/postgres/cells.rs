//! Parameters and rows as JSON values, which is all that our columns hold: text, integers and nulls.
//!
//! PostgreSQL's text cannot hold U+0000, and a plugin's can. So U+0000 is stored as U+0001 U+0001, and U+0001 as
//! U+0001 U+0002, which keeps the order of keys.

use std::error::Error;

use bytes::BytesMut;
use serde_json::Value;
use tokio_postgres::Row;
use tokio_postgres::types::{IsNull, ToSql, Type, to_sql_checked};

use crate::store::tables::Cells;

#[derive(Debug)]
pub(super) struct Param<'a>(pub &'a Value);

impl ToSql for Param<'_> {
    fn to_sql(&self, ty: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn Error + Sync + Send>> {
        match self.0 {
            Value::Null => Ok(IsNull::Yes),
            Value::String(text) if text.contains(['\0', '\u{1}']) => {
                text.replace('\u{1}', "\u{1}\u{2}").replace('\0', "\u{1}\u{1}").to_sql_checked(ty, out)
            }
            Value::String(text) => text.to_sql_checked(ty, out),
            Value::Array(items) => Vec::from_iter(items.iter().map(Param)).to_sql_checked(ty, out),
            other => other.as_i64().ok_or("it is not an integer")?.to_sql_checked(ty, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

pub(super) fn cells(row: &Row) -> Result<Cells, tokio_postgres::Error> {
    let cell = |position: usize| match *row.columns()[position].type_() {
        Type::INT8 => row.try_get::<_, Option<i64>>(position).map(Value::from),
        Type::INT4 => row.try_get::<_, Option<i32>>(position).map(Value::from),
        Type::FLOAT8 => row.try_get::<_, Option<f64>>(position).map(Value::from),
        _ => row.try_get::<_, Option<&str>>(position).map(|text| text.map(unescape).into()),
    };
    (0..row.len()).map(cell).collect()
}

fn unescape(text: &str) -> String {
    text.replace("\u{1}\u{1}", "\0").replace("\u{1}\u{2}", "\u{1}")
}

/// One array for each column, as `unnest` takes them.
pub(super) fn columns(rows: impl IntoIterator<Item = Cells>, width: usize) -> Vec<Value> {
    let mut columns = vec![Vec::new(); width];
    for row in rows {
        columns.iter_mut().zip(row).for_each(|(column, cell)| column.push(cell));
    }
    columns.into_iter().map(Value::Array).collect()
}

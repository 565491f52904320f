//! Running the statements that are written once for both databases.

use rusqlite::types::{Value as Cell, ValueRef};
use rusqlite::{Connection, Params, params_from_iter};
use serde_json::Value;
use witcell_control::store::{Row, Sql, Statement};
use witcell_core::Result;

use crate::database::Sqlite;
use crate::query::Abort;
use crate::schema::has_table;

pub(crate) fn params(values: &[Value]) -> impl Params {
    params_from_iter(
        values.iter().map(|value| value.as_i64().map_or(value.as_str().map(String::from).into(), Cell::Integer)),
    )
}

pub(crate) fn cells(row: &rusqlite::Row<'_>) -> rusqlite::Result<Row> {
    let cell = |position| match row.get_ref(position)? {
        ValueRef::Integer(number) => Ok(Value::from(number)),
        _ => row.get::<_, Option<String>>(position).map(Value::from),
    };
    (0..row.as_ref().column_count()).map(cell).collect()
}

/// SQLite would number `$2` by where it first stands.
fn prepare<'a>(db: &'a Connection, text: &str) -> rusqlite::Result<rusqlite::CachedStatement<'a>> {
    db.prepare_cached(&text.replace('$', "?"))
}

#[async_trait::async_trait]
impl Sql for Sqlite {
    async fn select(&self, (text, values): Statement) -> Result<Vec<Row>> {
        let may_be_old = self.access.read_only.is_some();
        let select = move |db: &Connection| -> Result<_, Abort> {
            if may_be_old && !has_table(db, "accounts")? {
                return Ok(Vec::new());
            }
            Ok(prepare(db, &text)?.query_map(params(&values), cells)?.collect::<Result<_, _>>()?)
        };
        self.threads.read(select).await
    }

    async fn execute(&self, statements: Vec<Statement>, is_conditional: bool) -> Result<bool> {
        let frees_space = statements.iter().all(|(text, _)| text.starts_with("DELETE"));
        let execute = move |db: &Connection| {
            for (position, (text, values)) in statements.iter().enumerate() {
                if prepare(db, text)?.execute(params(values))? == 0 && is_conditional && position == 0 {
                    return Ok(false);
                }
            }
            Ok(true)
        };
        self.threads.write_or_free(frees_space, execute).await
    }
}

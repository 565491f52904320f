//! Running the statements that are written once for both databases.

use tokio_postgres::types::ToSql;
use witcell_control::store::{Row, Sql, Statement};
use witcell_core::Result;

use crate::database::Postgres;
use crate::values::Escaped;

fn params(values: &[Escaped<serde_json::Value>]) -> Vec<&(dyn ToSql + Sync)> {
    values.iter().map(|value| value as _).collect()
}

#[async_trait::async_trait]
impl Sql for Postgres {
    async fn select(&self, (text, values): Statement) -> Result<Vec<Row>> {
        self.pool.rows(&text, &params(&Vec::from_iter(values.into_iter().map(Escaped)))).await
    }

    async fn execute(&self, statements: Vec<Statement>, is_conditional: bool) -> Result<bool> {
        let mut db = self.pool.begin(statements.first().map_or("", |(text, _)| text)).await?;
        for (position, (text, values)) in statements.into_iter().enumerate() {
            let values = Vec::from_iter(values.into_iter().map(Escaped));
            if db.run(&text, &params(&values)).await? == 0 && is_conditional && position == 0 {
                return db.commit().await.map(|()| false);
            }
        }
        db.commit().await.map(|()| true)
    }
}

//! PostgreSQL.

mod address;
mod pool;
mod values;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use eddy_events::Value;
use eddy_spec::{Dialect, Statement};
use eddy_tables::{Builder, Column, Kind, Table};
use futures::{SinkExt, StreamExt};
use indexmap::IndexMap;
use tokio::sync::OwnedSemaphorePermit;
use tokio_postgres::error::{ErrorPosition, SqlState};
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Error};

use super::database::{Queries, Reply, Session, Target};
use super::{Patience, RUNTIME, explain, wait};
use crate::halt::Result;
pub use address::Address;
pub use pool::Pool;
use values::{Parameter, Raw};

const COPY_ROWS: usize = 8192;

pub struct Postgres {
    held: Option<(pool::Link, OwnedSemaphorePermit)>,
    pool: Arc<Pool>,
    /// By a cancel, which may arrive late, or by a prepared statement, which no reset removes.
    is_spoilt: AtomicBool,
}

struct Prepared<'a> {
    text: String,
    statement: tokio_postgres::Statement,
    values: Vec<&'a Value>,
}

fn describe(error: &Error, line: Option<usize>) -> String {
    let Some(error) = error.as_db_error() else { return format!("PostgreSQL: {}", explain(error)) };
    let place = line.map(|line| format!("line {line}: ")).unwrap_or_default();
    let is_in_copy = |context: &&str| context.starts_with("COPY");
    let details =
        error.detail().into_iter().chain(error.where_().filter(is_in_copy)).map(|detail| format!(" ({detail})"));
    let hint = match *error.code() {
        SqlState::INVALID_COLUMN_REFERENCE if error.message().contains("ON CONFLICT") => {
            Some("create a unique index on the key's columns")
        }
        SqlState::UNDEFINED_PARAMETER | SqlState::SYNTAX_ERROR if error.message().contains('$') => Some(
            "a value cannot stand here: write a name as `{{ x | identifier }}`, and an interval as `{{ x }}::interval`",
        ),
        SqlState::UNDEFINED_TABLE if error.message().contains("\"input\"") => {
            Some("`write` the step's input to the database first, or remove `connection`")
        }
        _ => error.hint(),
    };
    format!(
        "{place}{}{}{}",
        error.message(),
        String::from_iter(details),
        hint.map(|hint| format!("; {hint}")).unwrap_or_default()
    )
}

impl Postgres {
    fn link(&self) -> &pool::Link {
        &self.held.as_ref().expect("it is held until it is dropped").0
    }

    fn client(&self) -> &Client {
        &self.link().client
    }

    /// Where patience ends, so does the work on the server.
    fn call<T>(&self, patience: Patience, work: impl Future<Output = T>) -> Result<T> {
        wait(patience, work).inspect_err(|_| self.cancel())
    }

    fn cancel(&self) {
        self.is_spoilt.store(true, Ordering::Relaxed);
        let token = self.client().cancel_token();
        _ = RUNTIME.block_on(async {
            tokio::time::timeout(Duration::from_secs(5), token.cancel_query(self.pool.tls.clone())).await
        });
    }

    fn simple(&self, text: &str, patience: Patience) -> Result<()> {
        Ok(self.call(patience, self.client().batch_execute(text))?.map_err(|error| describe(&error, None))?)
    }

    /// Each use of a value is typed on its own, unless `GROUP BY` needs them to be one; text whose place asks for no type is text.
    async fn prepare<'a>(&self, statement: Statement<'a>) -> std::result::Result<Prepared<'a>, String> {
        let (mut is_shared, mut as_text) = (false, Vec::new());
        loop {
            let mut uses: IndexMap<(usize, bool), &Value> = IndexMap::new();
            let text = statement.render(|used| {
                if used.value.is_null() {
                    return "NULL".into();
                }
                let key = (if is_shared { used.position } else { uses.len() }, used.membership.is_some());
                let number = uses.insert_full(key, used.value).0 + 1;
                match used.membership {
                    Some(is_negated) => format!("{} (${number})", if is_negated { "<> ALL" } else { "= ANY" }),
                    None => format!("${number}"),
                }
            });
            let typed = |(number, value): (usize, &&Value)| {
                if as_text.contains(&number) { Type::TEXT } else { values::type_of(value) }
            };
            let types = Vec::from_iter((1..).zip(uses.values()).map(typed));
            let may_try_again = !types.is_empty() && self.client().batch_execute("SAVEPOINT eddy_types").await.is_ok();
            let error = match self.client().prepare_typed(&text, &types).await {
                Ok(prepared) => {
                    if may_try_again {
                        self.client()
                            .batch_execute("RELEASE eddy_types")
                            .await
                            .map_err(|error| describe(&error, None))?;
                    }
                    return Ok(Prepared { text, statement: prepared, values: uses.into_values().collect() });
                }
                Err(error) => error,
            };
            let digits =
                |message: &str| message.split('$').nth(1)?.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
            match error
                .as_db_error()
                .filter(|_| may_try_again)
                .map(|error| (error.code().clone(), digits(error.message())))
            {
                Some((SqlState::INDETERMINATE_DATATYPE | SqlState::AMBIGUOUS_PARAMETER, Some(number)))
                    if !as_text.contains(&number) =>
                {
                    as_text.push(number)
                }
                Some((SqlState::GROUPING_ERROR | SqlState::INVALID_COLUMN_REFERENCE, _)) if !is_shared => {
                    (is_shared, as_text) = (true, Vec::new())
                }
                _ => {
                    let before = match error.as_db_error().and_then(|error| error.position()) {
                        Some(ErrorPosition::Original(at)) => {
                            text.chars().take(*at as usize).filter(|c| *c == '\n').count()
                        }
                        _ => 0,
                    };
                    return Err(describe(&error, Some(statement.line + before).filter(|line| *line > 1)));
                }
            }
            self.client()
                .batch_execute("ROLLBACK TO eddy_types; RELEASE eddy_types")
                .await
                .map_err(|error| describe(&error, None))?;
        }
    }

    async fn query(&self, statement: Statement<'_>, patience: Patience<'_>) -> Result<Reply> {
        let failed = |error: Error| describe(&error, Some(statement.line).filter(|line| *line > 1));
        let Prepared { text, statement: written, values } = self.prepare(statement).await?;
        let mut prepared = written.clone();
        if written.columns().iter().any(|column| values::kind_of(column.type_()).is_err()) {
            let names = Vec::from_iter((0..written.columns().len()).map(|at| format!("c{at}")));
            let readable = written
                .columns()
                .iter()
                .zip(&names)
                .map(|(column, name)| values::kind_of(column.type_()).err().unwrap_or("{}").replace("{}", name));
            let text = format!(
                "WITH eddy_rows ({}) AS ({text}\n) SELECT {} FROM eddy_rows",
                names.join(", "),
                Vec::from_iter(readable).join(", ")
            );
            prepared = self.client().prepare_typed(&text, written.params()).await.map_err(failed)?;
        }
        let columns = Vec::from_iter(
            prepared
                .columns()
                .iter()
                .map(|column| (values::kind_of(column.type_()).unwrap_or(Kind::Text), column.type_())),
        );
        let mut table = Builder::new(
            written.columns().iter().map(|column| column.name()).zip(columns.iter().map(|column| column.0)),
        );
        let mut rows = std::pin::pin!(
            self.client().query_raw(&prepared, values.into_iter().map(Parameter)).await.map_err(failed)?
        );
        let (mut text, mut count) = (String::new(), 0_usize);
        while let Some(row) = rows.next().await {
            let row = row.map_err(failed)?;
            for (at, (kind, own)) in columns.iter().enumerate() {
                match row.try_get::<_, Option<Raw>>(at).map_err(failed)? {
                    Some(raw) => values::push(&mut table, *kind, own, raw.0, &mut text).map_err(|error| {
                        format!("column `{}`: {error}; cast it to text", written.columns()[at].name())
                    })?,
                    None => table.push_null(),
                }
            }
            count += 1;
            if count % COPY_ROWS == 0 {
                patience()?;
            }
        }
        let changed_rows = rows.rows_affected().filter(|_| columns.is_empty()).unwrap_or(0);
        Ok(Reply { table: (!columns.is_empty()).then(|| table.finish()), changed_rows })
    }
}

impl Queries for Postgres {
    fn dialect(&self) -> Dialect {
        Dialect::Postgres
    }

    fn run(&self, statement: Statement, patience: Patience) -> Result<Reply> {
        self.is_spoilt.fetch_or(statement.starts_with(&["prepare"]), Ordering::Relaxed);
        if statement.starts_with(&["copy"]) && statement.has(&["stdin", "stdout"]) {
            return Err("a script cannot copy to or from the client; use a `write` step, or a plain query"
                .to_owned()
                .into());
        }
        self.call(patience, self.query(statement, patience))?
            .inspect_err(|_| _ = patience().inspect_err(|_| self.cancel()))
    }
}

impl Session for Postgres {
    fn begin(&self, _: bool, patience: Patience) -> Result<()> {
        self.simple("BEGIN", patience)
    }

    fn commit(&self, _: Patience) -> Result<std::result::Result<(), String>> {
        // Cutting a commit short would only make its outcome unknown.
        match self.call(&|| Ok(()), self.client().batch_execute("SELECT 1; COMMIT"))? {
            Err(error) if error.as_db_error().is_some_and(|error| error.severity() == "ERROR") => {
                Err(describe(&error, None).into())
            }
            other => Ok(other.map_err(|error| describe(&error, None))),
        }
    }

    fn has_written(&self, patience: Patience) -> Result<bool> {
        let reply = self.command("SELECT 1 WHERE txid_current_if_assigned() IS NOT NULL", patience)?;
        Ok(reply.table.is_some_and(|table| table.height() > 0))
    }

    fn take_notices(&self) -> String {
        std::mem::take(&mut *self.link().notices.lock())
    }

    fn type_for(&self, column: &Column) -> String {
        match column.kind() {
            Kind::Bool => "boolean",
            Kind::Int => "bigint",
            Kind::Decimal(_) => "numeric",
            Kind::Float => "double precision",
            Kind::Date => "date",
            Kind::DateTime => "timestamp",
            Kind::Instant => "timestamptz",
            Kind::Binary => "bytea",
            Kind::Other => "jsonb",
            Kind::Null | Kind::Text | Kind::Unsettled => "text",
        }
        .into()
    }

    fn load(&self, target: &Target, rows: &Table, patience: Patience) -> Result<()> {
        let failed = |error: Error| describe(&error, None);
        let text = format!("COPY {} ({}) FROM STDIN (FORMAT csv)", target.name, target.column_list());
        let as_arrays = |rows: Table| {
            let column = |(column, (_, declared)): (&Column, &(String, String))| {
                let cell = |row| match column.value(row) {
                    list @ Value::List(_) => values::text_of(&list, true).into(),
                    other => other,
                };
                if declared.ends_with("[]") {
                    Column::of_values(column.name(), &Vec::from_iter((0..column.len()).map(cell)))
                } else {
                    column.clone()
                }
            };
            Table::new(rows.columns().iter().zip(&target.columns).map(column).collect())
        };
        self.call(patience, async {
            let mut sink = std::pin::pin!(self.client().copy_in(&text).await.map_err(failed)?);
            for start in (0..rows.height()).step_by(COPY_ROWS) {
                patience()?;
                sink.send(Bytes::from(as_arrays(rows.slice(start..start + COPY_ROWS)).to_copy()?))
                    .await
                    .map_err(failed)?;
            }
            Ok(sink.finish().await.map(drop).map_err(failed)?)
        })?
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        if let Some((link, permit)) = self.held.take() {
            self.pool.clone().give_back(link, permit, !*self.is_spoilt.get_mut());
        }
    }
}

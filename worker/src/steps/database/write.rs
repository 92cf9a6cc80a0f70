//! `write`.

use eddy_events::{BaseType, Type, suggest};
use eddy_spec::config::{WriteMode, WriteTable};
use eddy_tables::{Kind, Table};
use indexmap::IndexMap;

use super::{Work, atomically, outputs};
use crate::connections::Patience;
use crate::connections::database::{Reply, Session, Target, kind_of, quote};
use crate::context::{Context, Output};
use crate::halt::Result;

pub(super) const STAGING: &str = "eddy_staging";

/// The rows, once it is sure that they may be written.
pub fn rows_to_write(step: &WriteTable, context: &Context) -> Result<Table> {
    let rows = context.input()?;
    if rows.height() == 0 && step.mode == WriteMode::Replace && !step.allow_empty {
        return Err("there are no rows, so this would empty the table; add `allow_empty: true` if that is meant"
            .to_owned()
            .into());
    }
    for key in &step.key {
        let column = rows.column(key)?;
        if let Some(row) = (0..rows.height()).find(|row| column.value(*row).is_null()) {
            return Err(
                format!("row {} has no `{key}`, which is part of the key; filter such rows out", row + 1).into()
            );
        }
    }
    if !step.key.is_empty() {
        eddy_tables::upsert(&Table::default(), &rows, &step.key)?;
    }
    Ok(rows)
}

pub fn write(step: &WriteTable, context: &Context) -> Result<Output> {
    let (name, rows, patience) = (step.table.text(context)?, rows_to_write(step, context)?, &|| context.may_go_on());
    atomically(context, step.connection.as_deref().unwrap_or_default(), Work::Writes, |open| {
        let session = &*open.session;
        let mut target = session.find_table(&name, patience)?;
        let is_new = target.columns.is_empty();
        // A table made from no rows would take all that comes later as text.
        if is_new
            && rows.height() == 0
            && (rows.columns().is_empty() || rows.columns().iter().any(|column| column.kind() == Kind::Null))
        {
            return outputs::check(&step.outputs, session, context);
        }
        if is_new {
            target.columns =
                rows.columns().iter().map(|column| (column.name().into(), session.type_for(column))).collect();
            let mut parts =
                Vec::from_iter(target.columns.iter().map(|(name, declared)| format!("{} {declared}", quote(name))));
            if !step.key.is_empty() {
                parts
                    .push(format!("PRIMARY KEY ({})", target.only(step.key.iter().map(String::as_str))?.column_list()));
            }
            session.command(&format!("CREATE TABLE {} ({})", target.name, parts.join(", ")), patience)?;
        }
        let given = target.only(rows.names())?;
        let rows = fit(&rows, &given)?;
        if step.mode == WriteMode::Replace && !is_new {
            session.command(&format!("DELETE FROM {}", target.name), patience)?;
        }
        if rows.height() > 0 && step.mode == WriteMode::Upsert && !is_new {
            let staged = Target { name: STAGING.into(), ..given };
            session.command(
                &format!("CREATE TEMP TABLE {STAGING} AS SELECT {} FROM {} LIMIT 0", staged.column_list(), target.name),
                patience,
            )?;
            session.load(&staged, &rows, patience)?;
            merge(session, &staged, &target, step.mode, &step.key, patience)?;
        } else if rows.height() > 0 {
            session.load(&given, &rows, patience)?;
        }
        outputs::check(&step.outputs, session, context)
    })?;
    Ok(Output { rows: Some(rows.height()), note: Some(name), ..Output::default() })
}

/// Leaves the database nothing to guess at, and lets `2.0` be a whole number.
fn fit(rows: &Table, target: &Target) -> Result<Table> {
    let mut declared = IndexMap::new();
    for (column, (_, wanted)) in rows.columns().iter().zip(&target.columns) {
        match (column.kind(), kind_of(wanted)) {
            (Kind::Unsettled, Some(wanted)) if wanted.is_time() || wanted.is_number() => {
                let (name, remedy) =
                    (column.name(), if wanted.is_time() { "a `date_format`" } else { "the `decimal` mark" });
                return Err(format!(
                    "`{name}` can be read as a {} in more than one way; give `read` {remedy}",
                    wanted.name()
                )
                .into());
            }
            (Kind::Decimal(1..) | Kind::Float, Some(Kind::Int)) => {
                _ = declared.insert(column.name().into(), Type { base: BaseType::Int, nullable: true })
            }
            _ => {}
        }
    }
    Ok(rows.conform(&declared)?)
}

impl Target {
    /// With the columns of these names, in their order.
    fn only<'a>(&self, names: impl Iterator<Item = &'a str>) -> Result<Self> {
        let missing = |name| {
            format!(
                "the table {} has no column `{name}`; {}",
                self.name,
                suggest(name, self.columns.iter().map(|column| &column.0))
            )
        };
        let columns = names.map(|name| self.column(name).cloned().ok_or_else(|| missing(name)));
        Ok(Self { name: self.name.clone(), columns: columns.collect::<std::result::Result<_, _>>()? })
    }
}

/// Moves the staged rows into `target`.
pub(super) fn merge(
    session: &dyn Session,
    staged: &Target,
    target: &Target,
    mode: WriteMode,
    key: &[String],
    patience: Patience,
) -> Result<Reply> {
    let given = target.only(staged.columns.iter().map(|column| column.0.as_str()))?;
    // Without a WHERE, SQLite would take the ON that follows for a join's.
    let mut text = format!(
        "INSERT INTO {} ({}) SELECT {} FROM {STAGING} WHERE true",
        target.name,
        given.column_list(),
        staged.column_list()
    );
    if mode == WriteMode::Upsert {
        let key = target.only(key.iter().map(String::as_str))?;
        let others = given.columns.iter().filter(|column| !key.columns.contains(column));
        let updates = Vec::from_iter(others.map(|column| format!("{0} = excluded.{0}", quote(&column.0)))).join(", ");
        let action = if updates.is_empty() { "NOTHING".into() } else { format!("UPDATE SET {updates}") };
        text += &format!(" ON CONFLICT ({}) DO {action}", key.column_list());
    } else {
        session.command(&format!("DELETE FROM {}", target.name), patience)?;
    }
    let reply = session.command(&text, patience)?;
    session.command(&format!("DROP TABLE {STAGING}"), patience).map(|_| reply)
}

//! `sql` with a connection.

use eddy_spec::config::{Query, WriteMode};
use eddy_spec::{Dialect, MAIN, Statement};

use super::write::{STAGING, merge};
use super::{Work, atomically, outputs};
use crate::connections::Patience;
use crate::connections::database::{Address, Reply, Session};
use crate::context::{Context, Output};
use crate::halt::Result;
use crate::steps::tables::result;

pub fn query(step: &Query, name: &str, context: &Context) -> Result<Output> {
    let (project, patience) = (context.run.project(), &|| context.may_go_on());
    let bound = step.query.as_ref().map(|query| query.bind(context)).transpose()?.unwrap_or_default();
    let into = step.into_table.as_ref().map(|table| table.text(context)).transpose()?;
    let reply = match context.run.connections.bigquery(project, name, || context.identity(&context.setting.round))? {
        Some(jobs) => {
            // The job is found again after a crash, so it must be made from the same values.
            context.setting.transaction.suspend()?;
            context.run.host.sync()?;

            let wants_rows = step.into.is_some()
                || context.wanted.contains(&MAIN)
                || Statement::of(&bound, Dialect::BigQuery).only_reads();
            let patience = &|| {
                context
                    .may_go_on()
                    .map_err(|halt| if context.run.host.is_cancelled() { "cancelled".to_owned().into() } else { halt })
            };
            let reply = jobs.query(Statement::of(&bound, Dialect::BigQuery), into.as_deref(), wants_rows, patience)?;
            outputs::check(&step.outputs, &jobs, context).map(|()| reply)?
        }
        None => {
            let address = Address::of(project, name)?;
            let statements = bound.statements(if matches!(address, Address::Sqlite(_)) {
                Dialect::Standard
            } else {
                Dialect::Postgres
            })?;
            let work = match statements[..] {
                _ if into.is_some() => Work::Writes,
                _ if statements.iter().all(Statement::only_reads) => Work::Reads,
                [only] if step.outputs.is_empty() && needs_no_transaction(only) => Work::StandsAlone,
                _ => Work::Writes,
            };
            atomically(context, name, work, |open| {
                let reply = script(&*open.session, &statements, into.as_deref(), patience)?;
                // A result that `into` cannot take must not be committed either.
                result(step, reply.table.clone(), context)?;
                outputs::check(&step.outputs, &*open.session, context).map(|()| reply)
            })?
        }
    };
    let note = (reply.changed_rows > 0).then(|| format!("{} changed", reply.changed_rows));
    Ok(Output { note, ..result(step, reply.table, context)? })
}

fn needs_no_transaction(statement: Statement) -> bool {
    statement.starts_with(&["vacuum", "reindex", "cluster", "pragma"])
        || (statement.starts_with(&["create", "drop", "alter"])
            && statement.has(&["concurrently", "database", "tablespace", "system"]))
}

fn script(session: &dyn Session, statements: &[Statement], into: Option<&str>, patience: Patience) -> Result<Reply> {
    let mut whole = Reply::default();
    for (at, statement) in statements.iter().enumerate() {
        if let Some(name) = into.filter(|_| at + 1 == statements.len()) {
            return fill(session, *statement, name, patience);
        }
        let reply = session.run(*statement, patience)?;
        whole = Reply { table: reply.table.or(whole.table), changed_rows: whole.changed_rows + reply.changed_rows };
    }
    Ok(whole)
}

/// An existing table keeps its definition, and the query may read it.
fn fill(session: &dyn Session, query: Statement, name: &str, patience: Patience) -> Result<Reply> {
    let target = session.find_table(name, patience)?;
    let made =
        if target.columns.is_empty() { format!("TABLE {}", target.name) } else { format!("TEMP TABLE {STAGING}") };
    let reply = session.run(query.reworded(&format!("CREATE {made} AS {}", query.text)), patience)?;
    if target.columns.is_empty() {
        return Ok(reply);
    }
    let staged = session.find_table(STAGING, patience)?;
    merge(session, &staged, &target, WriteMode::Replace, &[], patience)
}

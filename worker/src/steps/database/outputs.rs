//! Checks the tables that a step declares, before its commit.

use eddy_spec::config::TableCheck;
use eddy_spec::{BoundSql, Dialect, Statement};

use crate::connections::database::{Queries, Target, kind_of};
use crate::context::Context;
use crate::halt::{Halt, Result};

const ROWS_SHOWN: usize = 10;

pub fn check(outputs: &[TableCheck], database: &dyn Queries, context: &Context) -> Result<()> {
    let outcome = match database.dialect() {
        Dialect::BigQuery => "failed its check, and BigQuery has no rollback, so the step's changes stay",
        _ => "failed its check, so the changes are rolled back",
    };
    outputs.iter().try_for_each(|output| {
        check_one(output, database, context).map_err(|halt| match halt {
            Halt::Failed { error, .. } => format!("output `{}` {outcome}: {error}", output.name).into(),
            halt => halt,
        })
    })
}

fn check_one(output: &TableCheck, database: &dyn Queries, context: &Context) -> Result<()> {
    let patience = &|| context.may_go_on();
    let table = database.find_table(&output.name, patience)?;
    if table.columns.is_empty() {
        return Err("there is no such table; check its name".to_owned().into());
    }
    if let Some(differences) = Some(differences(output, &table)).filter(|found| !found.is_empty()) {
        return Err(format!("{}; correct the table, or `columns`", differences.join(", ")).into());
    }
    for query in &output.queries {
        let bound = query.bind(context)?;
        let [statement] = bound.statements(database.dialect())?[..] else {
            return Err(format!(
                "{}: a validation query is one statement; list each on its own",
                context.run.place(query.span)
            )
            .into());
        };
        // Only the first rows are fetched, however many are wrong.
        let text = format!("SELECT * FROM ({}\n) AS offending LIMIT {}", statement.text, ROWS_SHOWN + 1);
        let limited = BoundSql { text, values: bound.values.clone() };
        let found = database.run(Statement::of(&limited, database.dialect()), patience)?.table.unwrap_or_default();
        let count = match found.height() {
            0 => continue,
            1 => "1 row".into(),
            count @ 2..=ROWS_SHOWN => format!("{count} rows"),
            _ => format!("more than {ROWS_SHOWN} rows"),
        };
        let query = Vec::from_iter(query.source().split_whitespace()).join(" ");
        return Err(format!("`{query}` gave {count}\n{}", found.excerpt(ROWS_SHOWN)).into());
    }
    Ok(())
}

fn differences(output: &TableCheck, table: &Target) -> Vec<String> {
    let Some(declared) = output.columns.as_ref().map(|columns| &columns.0) else { return Vec::new() };
    let family = |name: &str| {
        kind_of(name.trim_end_matches("| null").trim()).map_or(name.to_lowercase(), |kind| kind.name().into())
    };
    let wrong = declared.iter().filter_map(|(name, wanted)| match (table.column(name), wanted) {
        (None, _) => Some(format!("`{name}` is missing")),
        // SQLite gives a computed column no type.
        (Some((_, found)), Some(wanted)) if !found.is_empty() && family(found) != family(wanted) => {
            Some(format!("`{name}` is {found}, not {wanted}"))
        }
        _ => None,
    });
    let extra = table.columns.iter().filter(|column| declared.keys().all(|name| table.column(name) != Some(column)));
    wrong.chain(extra.map(|column| format!("`{}` is not declared", column.0))).collect()
}

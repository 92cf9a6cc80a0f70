//! Checks the steps that work on databases.

use super::Compiler;
use super::block::Context;
use super::connections::Purpose;
use super::task_header::with_inert_header;
use crate::config::{Query, TableCheck, Transaction, WriteMode, WriteTable};
use crate::{Access, BoundSql, Dialect, Name, Span, Sql, TableSource};

/// As `file`, in a step type's steps: the task's own file.
const TASK_FILE: &str = "$task";

impl Compiler<'_> {
    fn sql(&mut self, text: &Name, dialect: Dialect) -> Option<Sql> {
        Sql::new(text, text.span, dialect).map_err(|error| self.error(text.span, error.1)).ok()
    }

    fn sql_file(&mut self, path: &Name, dialect: Dialect) -> Option<Sql> {
        let (text, whole) = self.read_file(path)?;
        let text = with_inert_header(&text);
        Sql::new(&text, whole, dialect).map_err(|(at, error)| self.error(Span::new(whole.file, at..at), error)).ok()
    }

    pub(super) fn check_query(&mut self, query: &mut Query, span: Span, context: &Context, access: &mut Access) {
        let mut dialect = Dialect::Standard;
        if query.connection.is_some() {
            dialect = self.check_connection(&mut query.connection, Purpose::Queries, span, access);
        } else if query.into_table.is_some() || !query.outputs.is_empty() {
            self.error(span, "`into_table` and `outputs` are for a database; add `connection`");
        }
        let task = self.uses.last().map(|used| (used.task.clone(), used.is_trial));
        query.query = match (&query.written, &query.file, task) {
            (Some(text), None, _) => self.sql(text, dialect),
            (None, Some(path), Some((None, true))) if path.text == TASK_FILE => None,
            (None, Some(path), task) => {
                let own = task.and_then(|task| task.0).filter(|_| path.text == TASK_FILE);
                self.sql_file(own.as_ref().unwrap_or(path), dialect)
            }
            _ => {
                self.error(span, "`sql` takes one query; give `query` or `file`");
                None
            }
        };
        if let Some((sql, _)) = query.query.as_ref().zip(query.connection.as_ref()) {
            match sql
                .skeleton()
                .map(|text| BoundSql { text, values: Vec::new() }.statements(dialect).map(|all| all.len()))
            {
                Some(Err(error)) => self.error(sql.span, error),
                Some(Ok(0)) => self.error(sql.span, "there is no SQL here; write a statement"),
                _ => {}
            }
        }
        if query.into.is_some() && query.into_table.is_some() {
            self.error(span, "a result goes to one place; keep `into` or `into_table`");
        }
        self.check_outputs(&mut query.outputs, dialect);
        self.check_into(query.into.as_ref(), context, access);
    }

    pub(super) fn check_outputs(&mut self, outputs: &mut [TableCheck], dialect: Dialect) {
        for output in outputs {
            output.queries = output.written.iter().filter_map(|text| self.sql(text, dialect)).collect();
        }
    }

    pub(super) fn check_write(&mut self, write: &mut WriteTable, span: Span, context: &Context, access: &mut Access) {
        write.connection = write.connection.take().or(context.transaction.clone());
        let dialect = self.check_connection(&mut write.connection, Purpose::Transactions, span, access);
        self.check_outputs(&mut write.outputs, dialect);
        if write.mode == WriteMode::Upsert && write.key.is_empty() {
            self.error(span, "an upsert must know which rows are the same; add `key`");
        }
    }

    /// Gives the tables from outside that its steps use.
    pub(super) fn check_transaction(
        &mut self,
        step: &mut Transaction,
        span: Span,
        context: &Context,
        access: &mut Access,
    ) -> Vec<TableSource> {
        let dialect = self.check_connection(&mut step.connection, Purpose::Transactions, span, access);
        if context.transaction.is_some() && context.transaction != step.connection {
            self.error(span, "this is inside another `transaction`; remove one, or put them one after the other");
        }
        step.outputs.extend(self.uses.last_mut().map(|used| std::mem::take(&mut used.outputs)).unwrap_or_default());
        self.check_outputs(&mut step.outputs, dialect);
        let inner = Context { is_loop_body: false, transaction: step.connection.clone(), ..context.clone() };
        let (body, outside) = self.block(&step.steps, &inner);
        if body.access.acts_early {
            let what = "`commit: true`, `stop`, or a loop or handler that saves or fires";
            self.error(
                span,
                format!("a step in here would commit before the database does; move {what} out of the `transaction`"),
            );
        }
        let name = step.connection.as_deref().unwrap_or_default();
        if body.access.own_sessions.contains(name) {
            self.error(
                span,
                format!(
                    "a step in here opens `{name}` anew and would wait for this `transaction` for ever; move out any \
                     Python step, other `transaction` or failure handler that uses it, in called workflows too"
                ),
            );
        }
        access.own_sessions.insert(name.into());
        access.include(&body.access);
        access.sets_params |= body.access.sets_params;
        step.body = body;
        outside
    }
}

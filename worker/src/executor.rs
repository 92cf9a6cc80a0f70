//! What the server asks of a worker.

use eddy_spec::config::{Action, Batches, Format, Formulas, Snapshot};
use eddy_spec::protocol::{Blobs, Commit, Executor, Host, Job, Outcome, SaveMode, SnapshotView, Upload, Write};
use eddy_spec::records::{BlobId, ColumnTypes, TableRef};
use eddy_spec::{Problem, Project};
use eddy_tables::{ReadOptions, WriteOptions, sql};

use crate::cache::Cache;
use crate::connections::Connections;
use crate::mail::Mailer;
use crate::run::Run;
use crate::steps::snapshots::{fit, union, with_batch_columns};

#[derive(Default)]
pub struct Worker {
    pub(crate) cache: Cache,
    pub(crate) mailer: Mailer,
    pub(crate) connections: Connections,
}

impl Executor for Worker {
    fn execute(&self, job: Job, host: &dyn Host) -> Outcome {
        Run::new(&job, host, self).execute()
    }

    fn forget(&self, blobs: &[BlobId]) {
        self.cache.forget(blobs);
    }

    fn check(&self, project: &Project) -> Vec<Problem> {
        let steps = project.workflows.values().flat_map(|workflow| workflow.all_steps());
        let problems = steps.flat_map(|step| {
            let check = if matches!(step.action, Action::Sql(_)) { sql::check_query } else { sql::check_expression };
            step.action
                .sql()
                .into_iter()
                .filter_map(move |sql| Some(Problem::error(sql.span, check(&sql.skeleton()?).err()?)))
        });
        problems.collect()
    }

    fn review(&self, project: &Project) -> Vec<Problem> {
        [self.check(project), crate::review::columns(project), project.lints(jiff::Timestamp::now())].concat()
    }

    fn test_connection(&self, project: &Project, name: &str) -> Result<String, String> {
        crate::test_connection(project, name)
    }

    fn render(&self, view: SnapshotView, blobs: &dyn Blobs) -> Result<Vec<u8>, String> {
        let is_in_order = view.sort.is_none() && !view.batch_columns;
        let (mut tables, mut start, wanted) =
            (Vec::new(), 0, if is_in_order { view.rows.clone() } else { 0..usize::MAX });
        for batch in &view.batches {
            let rows = wanted.start.saturating_sub(start)..wanted.end.saturating_sub(start);
            start += batch.table.rows as usize;
            if rows.start <= batch.table.rows as usize && (rows.end > 0 || tables.is_empty()) {
                tables.push(self.cache.rows(batch.table, rows, blobs)?);
            }
        }
        let mut table = union(&tables, view.definition)?;
        if view.batch_columns {
            table = with_batch_columns(table, &view.batches);
        }
        if let Some((column, is_descending)) = &view.sort {
            table = sql::first_by(&table, column, *is_descending, view.rows.end)?;
        }
        let table = if is_in_order { table } else { table.slice(view.rows) };
        let mut bytes = Vec::new();
        let options = WriteOptions { formulas: Formulas::Escape, ..WriteOptions::default() };
        eddy_tables::write(&[("Sheet1", table)], view.format, options, &mut bytes)?;
        Ok(bytes)
    }

    fn import(&self, file: Upload, (name, snapshot): (&str, &Snapshot), known: &ColumnTypes) -> Result<Commit, String> {
        let options = ReadOptions { columns: snapshot.columns.clone(), ..ReadOptions::default() };
        let reading = eddy_tables::read(file.bytes, Format::of(&file.name)?, &options)
            .map_err(|error| format!("{}: {error}", file.name))?;
        let table = fit(&reading.table, (name, snapshot), known)?;
        let mode = match snapshot.batches {
            Batches::Single => SaveMode::Whole,
            Batches::Multi => SaveMode::Append { label: file.label.map(Into::into) },
        };
        let place = TableRef { blob: BlobId::now_v7(), offset: 0, rows: table.height() as u64 };
        let save = Write::Save { snapshot: name.into(), table: place, mode, columns: table.column_types() };
        Ok(Commit { writes: vec![save], blobs: vec![(place.blob, table.encode()?)], ..Commit::default() })
    }
}

//! The steps that work on a database, and the transaction around each.

pub mod outputs;
mod query;
mod write;

use std::time::{Duration, Instant};

use eddy_spec::MAIN;
use eddy_spec::config::Transaction;
use parking_lot::Mutex;

use crate::connections::database::{Address, Session};
use crate::context::{Context, Output};
use crate::frame::{Frame, Setting};
use crate::halt::{Halt, Result};
pub use query::query;
pub use write::{rows_to_write, write};

/// A connection with an open transaction.
pub struct Database {
    pub name: String,
    session: Box<dyn Session>,
    /// Locked for a whole step, as savepoints nest. SQLite answers some failures by rolling back everything.
    is_rolled_back: Mutex<bool>,
}

const ROLLED_BACK: &str = "the database ended the transaction when an earlier step failed; put `retry` or `on_error` \
                           on the transaction instead";

#[derive(Clone, Copy, PartialEq)]
enum Work {
    /// As far as its words tell.
    Reads,
    Writes,
    /// One statement that no transaction can hold, such as VACUUM.
    StandsAlone,
}

/// Does `work` whole or not at all: in the `transaction` around the step, or else in one of its own.
fn atomically<T>(context: &Context, name: &str, kind: Work, work: impl FnOnce(&Database) -> Result<T>) -> Result<T> {
    let patience = &|| context.may_go_on();
    if let Some(open) = context.setting.database.filter(|open| open.name == name) {
        let mut is_rolled_back = open.is_rolled_back.lock();
        if *is_rolled_back {
            return Err(ROLLED_BACK.to_owned().into());
        }
        open.session.command("SAVEPOINT eddy_step", patience)?;
        let result = work(open);
        if result.is_err() {
            let until = Instant::now() + Duration::from_secs(10);
            *is_rolled_back = open
                .session
                .command("ROLLBACK TO eddy_step", &|| if Instant::now() < until { Ok(()) } else { context.may_go_on() })
                .is_err();
        }
        let released = open.session.command("RELEASE eddy_step", patience);
        open.log_notices(context);
        return result.and_then(|result| released.map(|_| result));
    }
    context.refuse_repeat()?;
    context.run.host.sync()?;
    if context.run.job.rehearsal.is_some()
        && let Ok(Address::Sqlite(file)) = Address::of(context.run.project(), name)
        && !file.exists()
    {
        return Err(
            format!("{} is not there yet, and a dry run does not make it; run for real once", file.display()).into()
        );
    }
    let session = context.run.connections.open(context.run.project(), name, patience)?;
    if kind != Work::Reads {
        context.begin_effect()?;
    }
    if kind != Work::StandsAlone {
        session.begin(kind == Work::Writes, patience)?;
    }
    if context.run.job.rehearsal.is_some() && session.dialect() == eddy_spec::Dialect::Postgres {
        session.command("SET TRANSACTION READ ONLY", patience)?;
    }
    let open = Database { name: name.into(), session, is_rolled_back: Mutex::default() };
    let result = work(&open).and_then(|result| open.commit(kind, context).map(|()| result));
    open.log_notices(context);
    result
}

impl Database {
    fn commit(&self, kind: Work, context: &Context) -> Result<()> {
        let patience = &|| context.may_go_on();
        if *self.is_rolled_back.lock() {
            return Err(ROLLED_BACK.to_owned().into());
        }
        if kind == Work::StandsAlone {
            return Ok(());
        }
        if kind == Work::Reads && self.session.has_written(patience)? {
            context.begin_effect()?;
        }
        context.may_go_on()?;
        context.run.host.sync()?;
        self.session
            .commit(patience)?
            .map_err(|error| context.unknown_outcome(&format!("the commit got no answer ({error})")))
    }

    fn log_notices(&self, context: &Context) {
        let notices = self.session.take_notices();
        if !notices.is_empty() {
            let lines = context.run.project().mask(&notices).lines().map(String::from).collect();
            context.run.host.log(&context.step.id, lines);
        }
    }
}

pub fn transaction<'a>(step: &'a Transaction, context: &'a Context<'a>) -> Result<Output> {
    let (outer, params) = (&context.setting, context.setting.params.fork());
    let run = |path: String, database: Option<&Database>| {
        let setting = Setting { params: &params, path, database, ..outer.clone() };
        let input = context.frame.slot(context.step.input);
        Frame::new(&step.body, Some(context.frame), setting, input, context.wanted.contains(&MAIN)).run()
    };
    let table = match context.run.job.rehearsal {
        Some(_) => run(outer.path.clone(), None)?,
        None => atomically(context, step.connection.as_deref().unwrap_or_default(), Work::Writes, |open| {
            // What an earlier attempt did in here was rolled back, so none of it may be replayed.
            outer.transaction.roll_back(&outer.path);
            let table = run(format!("{}~{}/", outer.path, uuid::Uuid::new_v4().simple()), Some(open)).map_err(
                |halt| match halt {
                    Halt::Waiting(_) => "a loop or a call cannot be retried inside a `transaction`; put `retry` on \
                                         the transaction"
                        .to_owned()
                        .into(),
                    Halt::Failed { error, .. } => format!("rolled back, as {error}").into(),
                    halt => halt,
                },
            )?;
            outputs::check(&step.outputs, &*open.session, context).map(|()| table)
        })?,
    };
    Ok(Output { tables: vec![(MAIN, table)], sets: params.take_sets(), ..Output::default() })
}

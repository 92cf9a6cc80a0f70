//! Reads what has happened: single records, filtered lists, and reports.

mod activity;
mod lists;
mod report;
mod run;

use axum::http::StatusCode;
use eddy_events::{Event, Id, IdRef};
use eddy_snapshots::Ledger;
use eddy_spec::records::{Chain, Run};
pub(crate) use lists::{Filter, Window};
pub(crate) use run::Printed;
use serde::de::DeserializeOwned;

use crate::refusal::Result;
use crate::{Refusal, Space};

impl Space {
    fn record<T: DeserializeOwned>(&self, ledger: Ledger, kind: &str, id: IdRef, id_of: fn(&T) -> Id) -> Result<T> {
        let record = self.store.get(&ledger.record(id.number()))?.filter(|record| id.names(id_of(record)));
        record.ok_or_else(|| {
            Refusal::new(
                StatusCode::NOT_FOUND,
                format!("there is no {kind} {id}; `eddy {kind}s list` shows those that are kept"),
            )
        })
    }

    pub(crate) fn run(&self, id: IdRef) -> Result<Run> {
        self.record(Ledger::Runs, "run", id, |run: &Run| run.id)
    }

    pub(crate) fn chain(&self, id: IdRef) -> Result<Chain> {
        self.record(Ledger::Chains, "chain", id, |chain: &Chain| chain.id)
    }

    pub(crate) fn event(&self, id: IdRef) -> Result<Event> {
        self.record(Ledger::Events, "event", id, |event: &Event| event.id)
    }
}

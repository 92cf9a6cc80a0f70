//! Filtered, paged lists, newest first. The ledgers answer the filter; only the page's records are read.

use eddy_events::IdRef;
use eddy_snapshots::{Ledger, Prefix};
use eddy_spec::records::{Chain, Status};
use serde::de::DeserializeOwned;

use crate::refusal::Result;
use crate::views::{AuditEntry, Page};
use crate::{Refusal, Space};

const DEFAULT_LIMIT: usize = 50;
const MAX_LIMIT: usize = 10_000;

#[derive(Clone, Copy)]
pub(crate) struct Window {
    pub offset: usize,
    pub limit: usize,
}

impl Window {
    pub fn new(offset: Option<usize>, limit: Option<usize>) -> Result<Self> {
        if limit > Some(MAX_LIMIT) {
            return Err(Refusal::invalid(format!(
                "a page holds at most {MAX_LIMIT} items; use `offset` or `before` for more"
            ))
            .at("limit"));
        }
        Ok(Self { offset: offset.unwrap_or(0), limit: limit.unwrap_or(DEFAULT_LIMIT) })
    }

    pub fn of<T>(self, items: impl ExactSizeIterator<Item = T>) -> Page<T> {
        Page { total: items.len(), items: items.skip(self.offset).take(self.limit).collect() }
    }
}

#[derive(Default)]
pub(crate) struct Filter {
    pub name: Option<String>,
    /// Any of these.
    pub statuses: Vec<u8>,
    pub chain: Option<IdRef>,
    /// Only lower numbers: a cursor that new records do not shift.
    pub before: Option<u64>,
}

impl Space {
    pub(crate) fn list<T: DeserializeOwned>(&self, ledger: Ledger, filter: Filter, window: Window) -> Result<Page<T>> {
        let name =
            filter.name.map(|name| self.core.lock().names.get_index_of(&name).map_or(u32::MAX, |at| at as u32 + 1));
        let chain = filter.chain.map(|chain| self.chain(chain)).transpose()?;
        let first =
            chain.as_ref().and_then(|chain| chain.run).filter(|_| ledger == Ledger::Runs).map_or(0, |run| run.number());
        let (chain, before) = (chain.map(|chain| chain.number), filter.before.unwrap_or(u64::MAX));
        let all = Status::ALL.map(|status| status as u8);
        let statuses = if filter.statuses.is_empty() { &all[..] } else { &filter.statuses }
            .iter()
            .fold(0_u32, |set, status| set | 1 << status);

        let (mut total, mut numbers) = (0, Vec::new());
        self.store.slots(ledger, first, true, |number, slot| {
            if statuses >> slot.status & 1 == 1
                && number < before
                && name.is_none_or(|name| name == slot.name)
                && chain.is_none_or(|chain| chain == slot.chain)
            {
                if total >= window.offset && numbers.len() < window.limit {
                    numbers.push(number);
                }
                total += 1;
            }
            true
        })?;
        let items = numbers.into_iter().filter_map(|number| self.store.get(&ledger.record(number)).transpose());
        Ok(Page { total, items: items.collect::<eddy_snapshots::Result<_>>()? })
    }

    /// The numbers of a chain's first `most` runs that have this status.
    pub(crate) fn runs_in(&self, chain: &Chain, status: Status, most: usize) -> Result<Vec<u64>> {
        let (mut numbers, most) = (Vec::new(), most.min(*chain.runs.clone().of(status) as usize));
        if let Some(first) = chain.run.filter(|_| most > 0) {
            self.store.slots(Ledger::Runs, first.number(), false, |number, slot| {
                numbers.extend((slot.chain == chain.number && slot.status == status as u8).then_some(number));
                numbers.len() < most
            })?;
        }
        Ok(numbers)
    }

    pub(crate) fn audit(&self, window: Window) -> Result<Page<AuditEntry>> {
        let last = self.core.lock().audit_entries;
        let first = self.store.numbers(Prefix::Audit)?.map_or(last + 1, |numbers| *numbers.start());
        let page = window.of((first as usize..last as usize + 1).rev());
        let items = page
            .items
            .into_iter()
            .filter_map(|number| self.store.get(&Prefix::Audit.number(number as u64)).transpose());
        Ok(Page { total: page.total, items: items.collect::<eddy_snapshots::Result<_>>()? })
    }
}

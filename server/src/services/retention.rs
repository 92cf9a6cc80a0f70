//! Drops old history, a whole finished chain at a time.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use eddy_events::Event;
use eddy_snapshots::{Key, Ledger, Prefix, Slot};
use eddy_spec::records::{Chain, Run, Status};
use jiff::Timestamp;

use super::Trouble;
use crate::coordinator::{EventStatus, Receipt, StoredDefinitions};
use crate::refusal::Result;
use crate::views::AuditEntry;
use crate::{Space, api};

const LONGEST_INTERVAL: Duration = Duration::from_secs(60);
const RECEIPT_INTERVAL: Duration = Duration::from_secs(3600);
/// Records that go in one commit, so that the lock is never held for long.
const BATCH: usize = 500;
/// In the chains' ledger: its record has gone, and its runs and events are going.
const PURGING: u8 = 16;

pub async fn run(space: Arc<Space>) {
    let (mut trouble, mut receipts_checked) = (Trouble::default(), None::<tokio::time::Instant>);
    loop {
        let history = space.project().retention.history.0.unsigned_abs();
        tokio::time::sleep((history / 2).clamp(Duration::from_millis(500), LONGEST_INTERVAL)).await;
        let (own, checks_receipts) =
            (space.clone(), receipts_checked.is_none_or(|last| last.elapsed() > RECEIPT_INTERVAL));
        if checks_receipts {
            receipts_checked = Some(tokio::time::Instant::now());
        }
        let purged = api::blocking(move || {
            own.purge(Timestamp::now())
                .and_then(|()| if checks_receipts { own.purge_receipts(Timestamp::now()) } else { Ok(()) })
        });
        trouble.report(&space.name, "retention", purged.await);
    }
}

impl Space {
    pub(crate) fn purge(&self, now: Timestamp) -> Result<()> {
        let (project, counters) = (self.project(), self.core.lock().engine.counters());
        let (cutoff, most) = (project.retention.history.before(now), project.retention.runs);
        let surplus =
            [(Ledger::Runs, counters.runs), (Ledger::Events, counters.events), (Ledger::Chains, counters.chains)]
                .map(|(ledger, last)| (ledger, last.saturating_sub(most)));
        self.purge_chains(self.condemn(cutoff, surplus)?)?;
        self.purge_rejected(cutoff, counters.events.saturating_sub(most))?;
        self.purge_tasks(cutoff.min(now - Receipt::LIFETIME));
        self.purge_audit(cutoff, most)?;
        self.purge_definitions(counters.chains)?;
        self.update(|core, now| core.evict_batches(&self.store, &[], now));
        Ok(())
    }

    fn purge_chains(&self, chains: BTreeSet<u64>) -> Result<()> {
        if chains.is_empty() {
            return Ok(());
        }
        for numbers in self.numbers(Ledger::Runs, |slot| chains.contains(&slot.chain))?.chunks(BATCH) {
            let runs = numbers.iter().map(|number| {
                Ok((*number, self.store.get::<Run>(&Ledger::Runs.record(*number))?.map_or(0, |run| run.journal)))
            });
            let runs = runs.collect::<Result<Vec<_>>>()?;
            let journals = runs
                .iter()
                .flat_map(|(run, records)| (0..*records).map(|position| Prefix::Journal.number(*run).number(position)));
            self.delete(journals);
            for prefix in [Prefix::Delivery, Prefix::Log] {
                let keys = self.store.keys_within(prefix, numbers[0]..numbers[numbers.len() - 1] + 1);
                let keys = keys.collect::<std::result::Result<Vec<_>, _>>()?;
                self.delete(keys.into_iter().filter(|key| numbers.binary_search(&key.number_at(0)).is_ok()));
            }
            self.update(|core, _| numbers.iter().for_each(|run| core.catalog.release_run(*run, &mut core.changes)));
            self.drop_records(Ledger::Runs, numbers);
        }
        self.drop_records(Ledger::Events, &self.numbers(Ledger::Events, |slot| chains.contains(&slot.chain))?);
        self.drop_records(Ledger::Chains, &Vec::from_iter(chains));
        Ok(())
    }

    /// Rejected events have no chain to go with. Those up to number `surplus` go whatever their age.
    fn purge_rejected(&self, cutoff: Timestamp, surplus: u64) -> Result<()> {
        let is_old = |number: u64| {
            let key = Ledger::Events.record(number);
            number <= surplus || matches!(self.store.get::<Event>(&key), Ok(Some(event)) if event.time < cutoff)
        };
        let mut rejected = Vec::new();
        self.store.slots(Ledger::Events, 0, false, |number, slot| {
            let is_rejected = slot.status == EventStatus::Rejected as u8;
            // One event of each page tells whether to look further.
            if (is_rejected || number % 128 == 1) && !is_old(number) {
                return false;
            }
            rejected.extend(is_rejected.then_some(number));
            true
        })?;
        self.drop_records(Ledger::Events, &rejected);
        Ok(())
    }

    fn purge_tasks(&self, cutoff: Timestamp) {
        let tasks = self.store.scan::<Timestamp>(&Prefix::Task.key()).map_while(|task| task.ok());
        self.delete(tasks.take_while(|task| task.1 < cutoff).map(|task| task.0));
    }

    fn purge_audit(&self, cutoff: Timestamp, most: u64) -> Result<()> {
        let surplus = self.core.lock().audit_entries.saturating_sub(most);
        let is_old = |key: &Key| {
            key.number_at(0) <= surplus
                || matches!(self.store.get::<AuditEntry>(key), Ok(Some(entry)) if entry.time < cutoff)
        };
        let audit = self.store.numbers(Prefix::Audit)?.into_iter().flatten().map(|number| Prefix::Audit.number(number));
        self.delete(audit.take_while(is_old));
        Ok(())
    }

    /// Drops the versions that no stored chain can have. The ledger shows the chains up to `last_chain`.
    fn purge_definitions(&self, last_chain: u64) -> Result<()> {
        let mut oldest_chain = u64::MAX;
        self.store.slots(Ledger::Chains, 0, false, |number, _| {
            oldest_chain = number;
            false
        })?;
        for key in self.store.keys(&Prefix::Definitions.key()) {
            let key = key?;
            self.update(|core, _| {
                let is_unused = |stored: StoredDefinitions| {
                    stored.last_chain.is_some_and(|last| last < oldest_chain.min(last_chain + 1))
                };
                self.store.get(&key).map(|stored| stored.is_some_and(is_unused).then(|| core.changes.delete(key)))
            })?;
        }
        Ok(())
    }

    /// Marks the finished chains that are too old or have records in the surplus, and gives all that are marked.
    fn condemn(&self, cutoff: Timestamp, surplus: [(Ledger, u64); 3]) -> Result<BTreeSet<u64>> {
        let (mut candidates, mut condemned) = (BTreeSet::new(), BTreeSet::new());
        for (ledger, last) in surplus.into_iter().filter(|surplus| surplus.1 > 0) {
            self.store.slots(ledger, 0, false, |number, slot| {
                candidates.extend((number <= last).then_some(slot.chain));
                number < last
            })?;
        }
        self.store.slots(Ledger::Chains, 0, false, |number, slot| {
            if slot.status <= Status::Parked as u8 && number % 1024 != 0 {
                return true;
            }
            if slot.status == PURGING {
                condemned.insert(number);
            }
            let chain = self.store.get::<Chain>(&Ledger::Chains.record(number)).ok().flatten();
            candidates.extend(
                chain.as_ref().filter(|chain| chain.finished_at.is_some_and(|time| time < cutoff)).map(|_| number),
            );
            chain.is_none_or(|chain| chain.created_at < cutoff)
        })?;
        // An event that NATS has yet to take keeps its chain.
        if self.options.publishes && !candidates.is_empty() {
            self.store.slots(Ledger::Events, self.published_until()? + 1, false, |_, slot| {
                if slot.status == EventStatus::Outbound as u8 {
                    candidates.remove(&slot.chain);
                }
                true
            })?;
        }
        for numbers in Vec::from_iter(candidates).chunks(BATCH) {
            self.store.keep_pace();
            self.update(|core, _| {
                for &number in numbers.iter().filter(|number| **number != 0) {
                    let status = self.store.get::<Chain>(&Ledger::Chains.record(number))?.map(|chain| chain.status);
                    if !core.engine.is_open(number) && !status.is_some_and(Status::is_open) {
                        core.changes.delete(Ledger::Chains.record(number));
                        core.changes.set_slot(
                            Ledger::Chains,
                            number,
                            Some(Slot { status: PURGING, name: 0, chain: number }),
                        );
                        core.catalog.drop_chain(number, &mut core.changes);
                        condemned.insert(number);
                    }
                }
                Ok::<_, crate::Refusal>(())
            })?;
        }
        // The ledgers must show all of these chains' runs.
        self.store.wait(self.store.latest());
        Ok(condemned)
    }

    fn numbers(&self, ledger: Ledger, is_wanted: impl Fn(Slot) -> bool) -> Result<Vec<u64>> {
        let mut numbers = Vec::new();
        self.store.slots(ledger, 0, false, |number, slot| {
            numbers.extend(is_wanted(slot).then_some(number));
            true
        })?;
        Ok(numbers)
    }

    fn drop_records(&self, ledger: Ledger, numbers: &[u64]) {
        for numbers in numbers.chunks(BATCH) {
            self.store.keep_pace();
            self.update(|core, _| {
                for number in numbers {
                    core.changes.delete(ledger.record(*number));
                    core.changes.set_slot(ledger, *number, None);
                }
            });
        }
    }

    fn delete(&self, keys: impl Iterator<Item = Key>) {
        for keys in Vec::from_iter(keys).chunks(BATCH) {
            self.store.keep_pace();
            self.update(|core, _| keys.iter().for_each(|key| core.changes.delete(key.clone())));
        }
    }

    fn purge_receipts(&self, now: Timestamp) -> Result<()> {
        let is_stale = |receipt: &Receipt| now.duration_since(receipt.time) > Receipt::LIFETIME;
        for record in self
            .store
            .scan::<Receipt>(&Prefix::Idempotency.key())
            .filter(|record| record.as_ref().map_or(true, |record| is_stale(&record.1)))
        {
            let key = record?.0;
            self.store.keep_pace();
            // Looked at again under the lock, as the key may just have been used anew.
            self.update(|core, _| {
                self.store
                    .get(&key)
                    .map(|receipt| receipt.is_some_and(|receipt| is_stale(&receipt)).then(|| core.changes.delete(key)))
            })?;
        }
        Ok(())
    }
}

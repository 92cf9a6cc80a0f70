//! The one thread that writes. It makes many commits durable with one sync.

use std::fs::File;
use std::io::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::MutexGuard;

use crate::ledger::{SLOT_BYTES, SLOTS_A_PAGE};
use crate::store::{Group, Queue, Shared};
use crate::tree::Tree;
use crate::{Result, Slot, open};

/// How long a write that nobody waits for may gather company.
const MAX_LAG: Duration = Duration::from_millis(5);

pub(crate) fn run(store: &Shared) {
    loop {
        let mut queue = store.queue.lock();
        store.wake_writer.wait_while(&mut queue, |queue| queue.latest == queue.durable && !queue.is_closed);
        if queue.latest == queue.durable {
            return;
        }
        store.wake_writer.wait_while_until(&mut queue, |queue| queue.wanted <= queue.durable, Instant::now() + MAX_LAG);
        write_pending(store, queue);
    }
}

pub(crate) fn write_pending(store: &Shared, mut queue: MutexGuard<Queue>) {
    let (group, ticket) = (Arc::new(std::mem::take(&mut queue.pending)), queue.latest);
    (queue.in_flight, queue.begun) = (group.clone(), ticket);
    drop(queue);

    if let Err(error) = commit(store, &group) {
        // After a failed sync nobody knows what the disk holds; a restart reads what is there.
        tracing::error!("{error}. Stopping, with nothing lost that was acknowledged");
        std::process::exit(1);
    }
    let mut queue = store.queue.lock();
    (queue.durable, queue.in_flight) = (ticket, Arc::default());
    drop(queue);
    store.synced.notify_all();
    store.durable.send_replace(ticket);
}

fn commit(store: &Shared, group: &Group) -> Result<()> {
    let _committing = store.committing.lock();
    // A file is on disk before the record that names it, and goes only after that record has.
    for (id, parts) in &group.new_files {
        let mut file = File::create(store.file_of(*id))?;
        parts.iter().try_for_each(|part| file.write_all(part))?;
        if !store.tree.is_scratch() {
            file.sync_data()?;
        }
    }
    if !group.new_files.is_empty() {
        File::open(store.dir.join(open::TABLES_DIR))?.sync_all()?;
    }
    let mut batch = sled::Batch::default();
    store.tree.change(&mut batch, group.records.iter().map(|(key, (value, _))| (key, value.as_deref())))?;
    let slots = Vec::from_iter(&group.slots);
    for changed in slots.chunk_by(|(a, _), (b, _)| (a.0, a.1 / SLOTS_A_PAGE) == (b.0, b.1 / SLOTS_A_PAGE)) {
        let (ledger, number) = *changed[0].0;
        let key = ledger.page(number / SLOTS_A_PAGE);
        let mut page = store.tree.get(&key)?.unwrap_or_default();
        for ((_, number), slot) in changed {
            let start = (number % SLOTS_A_PAGE) as usize * SLOT_BYTES;
            page.resize(page.len().max(start + SLOT_BYTES), 0);
            page[start..start + SLOT_BYTES].copy_from_slice(&Slot::encode(**slot));
        }
        if page.iter().all(|byte| *byte == 0) { batch.remove(key.0) } else { Tree::put(&mut batch, &key, &page) }
    }
    store.tree.commit(batch)?;
    for id in &group.dropped_files {
        _ = std::fs::remove_file(store.file_of(*id));
    }
    Ok(())
}

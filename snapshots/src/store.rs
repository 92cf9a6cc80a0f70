//! The store's handle. Writes are taken at once and trail behind; reads see them all the same.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use eddy_spec::records::BlobId;
use foldhash::HashMap;
use parking_lot::{Condvar, Mutex};
use serde::de::DeserializeOwned;
use tokio::sync::watch;

use crate::changes::Change;
use crate::tree::Tree;
use crate::{Changes, Error, Key, Ledger, Prefix, Result, Slot, open, writer};

/// A table of more bytes is a file: sled takes three times their size on disk.
const MAX_BLOB_IN_TREE: usize = 64 << 10;
const END_BYTES: u64 = 2 << 20;
/// How far the writer may trail before `keep_pace` makes its caller wait.
const MAX_PENDING_RECORDS: usize = 20_000;
const MAX_PENDING_FILES: usize = 64;

/// Names a point in the order of writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(u64);

#[derive(Clone)]
pub struct Store(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub dir: PathBuf,
    pub tree: Arc<Tree>,
    pub queue: Mutex<Queue>,
    pub wake_writer: Condvar,
    pub synced: Condvar,
    pub durable: watch::Sender<Ticket>,
    /// Held by the writer for a whole commit, and by a backup to keep the disk as it is.
    pub committing: Mutex<()>,
    was_stopped_cleanly: bool,
    lock: Option<File>,
}

#[derive(Default)]
pub(crate) struct Queue {
    pub pending: Group,
    pub in_flight: Arc<Group>,
    pub latest: Ticket,
    /// The last of the group that is being written, or was last.
    pub begun: Ticket,
    /// The latest ticket that someone is waiting for.
    pub wanted: Ticket,
    pub durable: Ticket,
    pub is_closed: bool,
    pub files: HashSet<BlobId>,
}

/// What one sync makes durable. A later write to a key takes an earlier one's place.
#[derive(Default)]
pub(crate) struct Group {
    /// Each value, or its deletion, and whether the key is absent from the disk.
    pub records: HashMap<Key, (Option<Vec<u8>>, bool)>,
    pub slots: BTreeMap<(Ledger, u64), Option<Slot>>,
    pub new_files: HashMap<BlobId, Vec<Bytes>>,
    pub dropped_files: Vec<BlobId>,
}

pub(crate) fn blob_key(id: BlobId) -> Key {
    Prefix::Blob.key().bytes(id.as_bytes())
}

impl Queue {
    /// A large table whose file is not yet whole.
    fn unwritten(&self, id: BlobId) -> Option<&Vec<Bytes>> {
        self.pending.new_files.get(&id).or(self.in_flight.new_files.get(&id))
    }

    fn add(&mut self, change: Change) {
        match change {
            Change::Put { key, value, is_new } => {
                self.pending.records.entry(key).or_insert((None, is_new)).0 = Some(value)
            }
            Change::Delete(key) => {
                if !matches!(self.pending.records.remove(&key), Some((_, true))) {
                    self.pending.records.insert(key, (None, false));
                }
            }
            Change::Slot(ledger, number, slot) => drop(self.pending.slots.insert((ledger, number), slot)),
            Change::Blob(id, parts) if parts.iter().map(Bytes::len).sum::<usize>() <= MAX_BLOB_IN_TREE => {
                self.add(Change::Put { key: blob_key(id), value: parts.concat(), is_new: true });
            }
            Change::Blob(id, parts) => {
                self.files.insert(id);
                self.pending.new_files.insert(id, parts);
            }
            Change::DropBlob(id) if !self.files.remove(&id) => self.add(Change::Delete(blob_key(id))),
            Change::DropBlob(id) => {
                if self.pending.new_files.remove(&id).is_none() {
                    self.pending.dropped_files.push(id);
                }
            }
        }
    }
}

impl Store {
    pub fn open(dir: &Path) -> Result<Self> {
        let mut lock = open::lock(dir)?;
        let was_stopped_cleanly = lock.metadata()?.len() == 0;
        lock.write_all(b".")?;
        let store = Self::on(dir, open::open_tree(dir)?.into(), Some(lock), was_stopped_cleanly)?;
        let for_writer = store.clone();
        std::thread::Builder::new().name("store".into()).spawn(move || writer::run(&for_writer.0))?;
        Ok(store)
    }

    /// A store that keeps nothing, and has no writer: what is submitted is applied once somebody waits for it.
    pub fn scratch(dir: &Path) -> Result<Self> {
        Self::on(dir, Tree::scratch(&dir.join(open::STORE_DIR))?.into(), None, true)
    }

    /// A scratch store as a crash would leave it. This one takes nothing more.
    pub fn crash(&self) -> Result<Self> {
        let mut queue = self.0.queue.lock();
        (queue.pending, queue.latest, queue.is_closed) = (Group::default(), queue.durable, true);
        Self::on(&self.0.dir, self.0.tree.clone(), None, false)
    }

    fn on(dir: &Path, tree: Arc<Tree>, lock: Option<File>, was_stopped_cleanly: bool) -> Result<Self> {
        std::fs::create_dir_all(dir.join(open::TABLES_DIR))?;
        let names = std::fs::read_dir(dir.join(open::TABLES_DIR))?.flatten().map(|entry| entry.file_name());
        let queue = Queue { files: names.filter_map(|name| name.to_str()?.parse().ok()).collect(), ..Queue::default() };
        let (wake_writer, synced, committing) = Default::default();
        let durable = watch::Sender::new(Ticket::default());
        let shared = Shared {
            dir: dir.into(),
            tree,
            queue: queue.into(),
            wake_writer,
            synced,
            durable,
            committing,
            was_stopped_cleanly,
            lock,
        };
        Ok(Self(Arc::new(shared)))
    }

    /// Makes all that was submitted durable, and takes nothing more.
    pub fn close(&self) {
        let mut queue = self.0.queue.lock();
        queue.is_closed = true;
        drop(queue);
        self.wait(self.latest());
        self.0.wake_writer.notify_one();
        self.0.lock.iter().for_each(|lock| _ = lock.set_len(0));
    }

    pub fn dir(&self) -> &Path {
        &self.0.dir
    }

    pub(crate) fn tree(&self) -> &Tree {
        &self.0.tree
    }

    pub fn submit(&self, changes: Changes) -> Ticket {
        let mut queue = self.0.queue.lock();
        if !changes.is_empty() && !queue.is_closed {
            changes.0.into_iter().for_each(|change| queue.add(change));
            if queue.latest == queue.durable {
                self.0.wake_writer.notify_one();
            }
            queue.latest.0 += 1;
        }
        queue.latest
    }

    pub fn latest(&self) -> Ticket {
        self.0.queue.lock().latest
    }

    /// Scans may show what is being written. It is durable once this is.
    pub fn begun(&self) -> Ticket {
        self.0.queue.lock().begun
    }

    fn ask_for(&self, ticket: Ticket) {
        let mut queue = self.0.queue.lock();
        if ticket > queue.wanted.max(queue.durable) {
            queue.wanted = ticket;
            if self.0.tree.is_scratch() {
                writer::write_pending(&self.0, queue)
            } else {
                _ = self.0.wake_writer.notify_one()
            }
        }
    }

    /// Blocks until everything up to `ticket` is on disk.
    pub fn wait(&self, ticket: Ticket) {
        self.ask_for(ticket);
        self.0.synced.wait_while(&mut self.0.queue.lock(), |queue| queue.durable < ticket);
    }

    pub async fn durable(&self, ticket: Ticket) {
        self.ask_for(ticket);
        _ = self.0.durable.subscribe().wait_for(|durable| *durable >= ticket).await;
    }

    /// Changes after each sync.
    pub fn syncs(&self) -> watch::Receiver<Ticket> {
        self.0.durable.subscribe()
    }

    /// Blocks while the writer is too far behind, which bounds both memory and what a crash undoes.
    pub fn keep_pace(&self) {
        let is_behind = |queue: &mut Queue| {
            queue.pending.records.len() > MAX_PENDING_RECORDS || queue.pending.new_files.len() > MAX_PENDING_FILES
        };
        if self.0.tree.is_scratch() && is_behind(&mut self.0.queue.lock()) {
            self.ask_for(self.latest());
        }
        self.0.synced.wait_while(&mut self.0.queue.lock(), is_behind);
    }

    fn get_bytes(&self, key: &Key) -> Result<Option<Vec<u8>>> {
        let queue = self.0.queue.lock();
        if let Some((value, _)) = queue.pending.records.get(key).or(queue.in_flight.records.get(key)) {
            return Ok(value.clone());
        }
        drop(queue);
        self.0.tree.get(key)
    }

    /// Sees every write that was submitted, durable or not.
    pub fn get<T: DeserializeOwned>(&self, key: &Key) -> Result<Option<T>> {
        Ok(self.get_bytes(key)?.map(|bytes| rmp_serde::from_slice(&bytes)).transpose()?)
    }

    /// The durable keys that start with `start`, in order.
    pub fn keys(&self, start: &Key) -> impl DoubleEndedIterator<Item = Result<Key>> + use<> {
        self.0.tree.db.scan_prefix(&start.0).keys().map(|key| Ok(Key(key?.to_vec())))
    }

    /// The durable keys of this kind whose first number is in `numbers`, in order.
    pub fn keys_within(
        &self,
        prefix: Prefix,
        numbers: std::ops::Range<u64>,
    ) -> impl Iterator<Item = Result<Key>> + use<> {
        self.0
            .tree
            .db
            .range(prefix.number(numbers.start).0..prefix.number(numbers.end).0)
            .keys()
            .map(|key| Ok(Key(key?.to_vec())))
    }

    /// The durable records whose keys start with `start`, in order.
    pub fn scan<T: DeserializeOwned>(
        &self,
        start: &Key,
    ) -> impl DoubleEndedIterator<Item = Result<(Key, T)>> + use<'_, T> {
        self.keys(start)
            .filter_map(|key| key.and_then(|key| Ok(self.get(&key)?.map(|record| (key, record)))).transpose())
    }

    pub fn blob(&self, id: BlobId) -> Result<Bytes> {
        let queue = self.0.queue.lock();
        let (is_file, unwritten) = (queue.files.contains(&id), queue.unwritten(id).cloned());
        drop(queue);
        Ok(Bytes::from(match unwritten {
            Some(parts) => parts.concat(),
            None if is_file => std::fs::read(self.0.file_of(id))?,
            None => self.get_bytes(&blob_key(id))?.ok_or_else(|| Error::Damaged(format!("table {id} is missing")))?,
        }))
    }

    /// The first and the last bytes of a large table that is on disk.
    pub fn blob_ends(&self, id: BlobId) -> Option<[Vec<u8>; 2]> {
        let queue = self.0.queue.lock();
        if !queue.files.contains(&id) || queue.unwritten(id).is_some() {
            return None;
        }
        drop(queue);
        let file = File::open(self.0.file_of(id)).ok()?;
        let length = file.metadata().ok()?.len();
        let read = |offset| {
            let mut bytes = vec![0; END_BYTES as usize];
            file.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
        };
        (length > 2 * END_BYTES).then(|| Some([read(0)?, read(length - END_BYTES)?]))?
    }

    /// Every table that may belong to nothing: a crash can leave those that only a reader held.
    pub(crate) fn suspect_blobs(&self) -> Result<Vec<BlobId>> {
        let mut ids = Vec::from_iter(self.0.queue.lock().files.iter().copied());
        for key in self.keys(&Prefix::Blob.key()).take_while(|_| !self.0.was_stopped_cleanly) {
            ids.extend(BlobId::from_slice(&key?.0[1..]));
        }
        Ok(ids)
    }

    pub fn free_bytes(&self) -> u64 {
        rustix::fs::statvfs(&self.0.dir).map_or(u64::MAX, |disk| disk.f_bavail.saturating_mul(disk.f_frsize))
    }
}

impl Shared {
    pub fn file_of(&self, id: BlobId) -> PathBuf {
        self.dir.join(open::TABLES_DIR).join(id.to_string())
    }
}

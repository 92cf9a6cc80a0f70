//! Watched folders. They are polled, which also works on network shares and over downtime.

use std::collections::{HashMap, HashSet};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use eddy_engine::Arrival;
use eddy_events::{Origin, Record, Value};
use eddy_snapshots::Prefix;
use eddy_spec::config::Watch;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Trouble;
use crate::Space;
use crate::refusal::Result;

const INTERVAL: Duration = Duration::from_millis(200);
/// The share of its time that a watch on a huge folder may spend listing it.
const REST_FACTOR: u32 = 10;
/// What browsers and copy tools call a file that is not whole yet.
const UNFINISHED: [&str; 5] = ["part", "partial", "tmp", "crdownload", "filepart"];

/// Size, times and inode: cheap to read, and changed by any write.
type Stamp = [i64; 4];

/// The version of a file for which its event was fired.
#[derive(Serialize, Deserialize)]
struct Fired {
    stamp: Stamp,
    sha256: String,
}

/// By event and path.
#[derive(Default)]
struct Watcher {
    fired: Option<HashMap<(String, String), Fired>>,
    settling: HashMap<(String, String), (Stamp, Instant)>,
}

fn stamp(file: &Metadata) -> Stamp {
    [
        file.size() as i64,
        file.mtime() * 1_000_000_000 + file.mtime_nsec(),
        file.ctime() * 1_000_000_000 + file.ctime_nsec(),
        file.ino() as i64,
    ]
}

pub async fn run(space: Arc<Space>) {
    let (mut watcher, mut trouble) = (Watcher::default(), Trouble::default());
    loop {
        let (started, own) = (Instant::now(), space.clone());
        if space.project().events.values().any(|event| event.watch.is_some()) {
            let scan = tokio::task::spawn_blocking(move || (watcher.scan(&own), watcher)).await;
            let Ok((result, kept)) = scan else { return };
            watcher = kept;
            trouble.report(&space.name, "watching", result);
        }
        tokio::time::sleep((started.elapsed() * REST_FACTOR).clamp(INTERVAL, 50 * INTERVAL)).await;
    }
}

impl Watcher {
    fn scan(&mut self, space: &Space) -> Result<()> {
        if self.fired.is_none() {
            self.fired =
                Some(space.store.scan(&Prefix::File.key()).map(|record| Ok(record?.1)).collect::<Result<_>>()?);
        }
        for key in std::mem::take(&mut space.core.lock().moved) {
            self.fired.get_or_insert_default().remove(&key);
        }
        let (project, mut result) = (space.project(), Ok(()));
        for (event, watch) in project.events.iter().filter_map(|(name, event)| Some((name, event.watch.as_ref()?))) {
            let pattern = Path::new(&glob::Pattern::escape(&space.dir.to_string_lossy())).join(&watch.glob);
            let visible = glob::MatchOptions { require_literal_leading_dot: true, ..Default::default() };
            let mut present = HashSet::new();
            for file in glob::glob_with(&pattern.to_string_lossy(), visible).into_iter().flatten().flatten() {
                let path = if Path::new(&watch.glob).is_absolute() {
                    &file
                } else {
                    file.strip_prefix(&space.dir).unwrap_or(&file)
                }
                .to_string_lossy()
                .into_owned();
                let is_unfinished =
                    UNFINISHED.iter().any(|end| file.extension() == Some(end.as_ref()) && !watch.glob.ends_with(end));
                if !is_unfinished && !file.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b"~$") {
                    // One file that cannot be read does not hold up the others.
                    result = result.and(self.look_at(space, (event.clone(), path.clone()), watch, &file));
                    present.insert(path);
                }
            }
            self.settling.retain(|key, _| key.0 != *event || present.contains(&key.1));
            // A file that has gone may come again. A folder that has gone is a share that is not mounted.
            let has_gone = |path: &String| {
                !present.contains(path) && space.dir.join(path).parent().is_some_and(|folder| folder.read_dir().is_ok())
            };
            for (key, _) in self.fired.get_or_insert_default().extract_if(|key, _| key.0 == *event && has_gone(&key.1))
            {
                space.update(|core, _| core.changes.delete(Prefix::File.text(&key.0).text(&key.1)));
            }
        }
        result
    }

    fn look_at(&mut self, space: &Space, key: (String, String), watch: &Watch, file: &Path) -> Result<()> {
        let current = || file.metadata().ok().filter(Metadata::is_file).map(|found| stamp(&found));
        let fired = self.fired.get_or_insert_default();
        let Some(now) = current().filter(|now| fired.get(&key).is_none_or(|fired| fired.stamp != *now)) else {
            return Ok(());
        };
        let settling = self.settling.entry(key.clone()).or_insert((now, Instant::now()));
        if settling.0 != now {
            *settling = (now, Instant::now());
        }
        if settling.1.elapsed() < watch.settle.0.unsigned_abs() {
            return Ok(());
        }
        let mut hash = Sha256::new();
        let read = std::fs::File::open(file).and_then(|mut contents| std::io::copy(&mut contents, &mut hash));
        read.map_err(|error| crate::Refusal::invalid(format!("cannot read {}: {error}", key.1)))?;
        if current() != Some(now) {
            return Ok(());
        }
        let version = Fired { stamp: now, sha256: format!("{:x}", hash.finalize()) };
        let facts = [
            ("path", Value::Path(key.1.clone())),
            ("size", Value::Int(now[0])),
            ("sha256", version.sha256.as_str().into()),
        ];
        let parts = watch.parts(&key.1).unwrap_or_default().into_iter().map(|(name, text)| (name, text.into()));
        let payload: Record = parts.chain(facts).map(|(name, value)| (name.into(), value)).collect();
        space.update(|core, time| {
            // A file that was only touched or copied over itself is not news.
            if fired.get(&key).is_none_or(|fired| fired.sha256 != version.sha256) {
                let arrival = Arrival { name: key.0.clone(), payload, origin: Origin::Watch, time, idle_hops: 0 };
                core.accept_or_reject(space, arrival, None, &format!("{key:?} {now:?}"), time)?;
            }
            core.changes.put(Prefix::File.text(&key.0).text(&key.1), &(&key, &version));
            Ok::<_, crate::Refusal>(())
        })?;
        self.settling.remove(&key);
        fired.insert(key, version);
        Ok(())
    }
}

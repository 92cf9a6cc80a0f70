//! Exported files: written under temporary names, then synced together and renamed.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsStr;
use std::fs::File;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use eddy_events::Id;
use eddy_spec::protocol::{Entry, Host, Job};
use parking_lot::Mutex;

use crate::halt::Result;

/// From this many files on, one sync of the file system is faster than one of each.
const MANY_FILES: usize = 16;

pub struct Exports {
    run: Id,
    /// Each remote holder of the run has temporary names of its own, so that a late one spoils nothing.
    fence: u32,
    /// Each file's temporary and final path.
    unsettled: Mutex<Vec<(PathBuf, PathBuf)>>,
    /// Folders that have gained a folder.
    grown: Mutex<BTreeSet<PathBuf>>,
    /// The iteration that each file belongs to.
    owners: Mutex<HashMap<String, String>>,
}

impl Exports {
    pub fn new(job: &Job) -> Self {
        let files = job.journal.iter().flat_map(|(path, entry)| {
            let files = if let Entry::Iteration(iteration) = entry { &iteration.files[..] } else { &[] };
            files.iter().map(|file| (file.clone(), path.clone()))
        });
        Self {
            run: job.run.id,
            fence: job.run.lease.as_ref().map_or(0, |lease| lease.fence),
            unsettled: Mutex::default(),
            grown: Mutex::default(),
            owners: Mutex::new(files.collect()),
        }
    }

    /// Refuses a file that another value of the same loop has written.
    pub fn claim(&self, file: &str, iteration: &str) -> Result<()> {
        let mut owners = self.owners.lock();
        let key = if cfg!(target_os = "macos") { file.to_lowercase() } else { file.into() };
        let parting =
            owners.get(&key).and_then(|owner| owner.split('/').zip(iteration.split('/')).find(|(a, b)| a != b));
        if parting.is_some_and(|(a, b)| a.starts_with('#') && b.starts_with('#')) {
            return Err(format!(
                "another value of the loop has already written {file}; put `{{{{ item.NAME }}}}` into the path, whole"
            )
            .into());
        }
        owners.insert(key, iteration.into());
        Ok(())
    }

    pub fn write(
        &self,
        path: &Path,
        step: &str,
        fill: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>,
    ) -> Result<()> {
        let failed = |error: io::Error| {
            format!("cannot write {}: {error}; check the name, the permissions and the free space", path.display())
        };
        let folder = path.parent().unwrap_or(path);
        let existing = match path.metadata() {
            Ok(existing) if existing.is_file() => Some(existing),
            Ok(_) => return Err(format!("{} is a folder or a device; give a file's name", path.display()).into()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(failed(error).into()),
        };
        if existing.is_none() && !folder.exists() {
            let missing = folder.ancestors().take_while(|folder| !folder.exists());
            self.grown.lock().extend(missing.filter_map(Path::parent).map(PathBuf::from));
            std::fs::create_dir_all(folder).map_err(failed)?;
        }
        // The same name on every attempt, so that a resumed run takes over what a crash left.
        let named = |fence: u32| {
            folder.join(format!(
                ".eddy-{:016x}.tmp",
                BuildHasherDefault::<DefaultHasher>::new().hash_one((self.run, step, fence))
            ))
        };
        (self.fence.saturating_sub(8).max(1)..self.fence).for_each(|earlier| _ = std::fs::remove_file(named(earlier)));
        let temporary = named(self.fence);
        let written = (|| {
            let file = File::create(&temporary).map_err(failed)?;
            existing.map_or(Ok(()), |existing| file.set_permissions(existing.permissions())).map_err(failed)?;
            let mut out = BufWriter::with_capacity(64 << 10, EagerFile { file, written: 0, started: 0 });
            fill(&mut out)?;
            Ok(out.flush().map_err(failed)?)
        })();
        let mut unsettled = self.unsettled.lock();
        match written {
            Ok(()) => unsettled.push((temporary, path.into())),
            Err(_) => _ = std::fs::remove_file(temporary),
        }
        written
    }

    /// Makes every file written so far durable under its real name.
    pub fn settle(&self, host: &dyn Host) -> Result<()> {
        let mut unsettled = self.unsettled.lock();
        if unsettled.is_empty() {
            return Ok(());
        }
        let mut folders = std::mem::take(&mut *self.grown.lock());
        let parents: HashSet<&OsStr> = unsettled.iter().filter_map(|file| Some(file.1.parent()?.as_os_str())).collect();
        folders.extend(parents.into_iter().map(PathBuf::from));
        let files: Vec<&Path> = unsettled.iter().map(|file| file.0.as_path()).collect();
        let synced = sync(&files, &folders);
        // A holder that has lost the run must not replace what the next one wrote.
        host.sync()?;
        let settled = synced.and_then(|()| {
            // A step that was tried again has its one temporary file listed twice.
            let mut renamed = HashSet::new();
            unsettled
                .iter()
                .filter(|file| renamed.insert(file.0.as_os_str()))
                .try_for_each(|(from, to)| std::fs::rename(from, to))?;
            sync(&Vec::from_iter(folders.iter().map(PathBuf::as_path)), &folders)
        });
        settled.map_err(|error| {
            format!("cannot finish the exported files: {error}; check the permissions and the free space")
        })?;
        unsettled.clear();
        Ok(())
    }
}

/// Has the disk start on each stretch of a file while the next is made, which leaves little for the sync.
struct EagerFile {
    file: File,
    written: u64,
    /// The disk has been told of the bytes before this offset.
    started: u64,
}

impl Write for EagerFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        const STRETCH_BYTES: u64 = 2 << 20;
        let count = self.file.write(bytes)?;
        self.written += count as u64;
        if self.written - self.started >= STRETCH_BYTES {
            // Pages that are not on disk yet are sent there, and stay in memory.
            #[cfg(target_os = "linux")]
            let _ = rustix::fs::fadvise(&self.file, self.started, None, rustix::fs::Advice::DontNeed);
            self.started = self.written;
        }
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Syncs `paths`, all of which lie in or are `folders`.
fn sync(paths: &[&Path], folders: &BTreeSet<PathBuf>) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    if paths.len() >= MANY_FILES {
        use std::os::unix::fs::MetadataExt;
        let mut devices = BTreeSet::new();
        for folder in folders {
            if devices.insert(folder.metadata()?.dev()) {
                rustix::fs::syncfs(File::open(folder)?)?;
            }
        }
        return Ok(());
    }
    paths.iter().try_for_each(|path| File::open(path)?.sync_all())
}

impl Drop for Exports {
    fn drop(&mut self) {
        self.unsettled.get_mut().iter().for_each(|file| _ = std::fs::remove_file(&file.0));
    }
}

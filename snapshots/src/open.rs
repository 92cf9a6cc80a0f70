//! The state folder: its lock, its layout and its format version.

use std::fs::{DirBuilder, File, TryLockError};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use crate::changes::encode;
use crate::tree::Tree;
use crate::{Error, Prefix, Result};

/// Raised, with a migration and a new fixture, whenever stored data changes its meaning.
pub const FORMAT_VERSION: u32 = 1;

pub(crate) const STORE_DIR: &str = "store";
pub(crate) const TABLES_DIR: &str = "tables";

pub fn holds_state(dir: &Path) -> bool {
    dir.join(STORE_DIR).join("db").exists()
}

/// Holds the folder for this process. The file is empty only after a clean stop.
pub(crate) fn lock(dir: &Path) -> Result<File> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
    let file = File::options().create(true).append(true).open(dir.join("lock"))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(Error::Locked(dir.into())),
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}

/// Builds a store under another name first, so that a kill never leaves half of one.
pub(crate) fn create(dir: &Path, fill: impl FnOnce(&Tree) -> Result<()>) -> Result<()> {
    let unfinished = dir.join("store.new");
    if unfinished.exists() {
        std::fs::remove_dir_all(&unfinished)?;
    }
    std::fs::create_dir_all(dir.join(TABLES_DIR))?;
    std::fs::write(dir.join(".gitignore"), "*\n")?;
    fill(&Tree::open(&unfinished)?)?;
    for entry in std::fs::read_dir(&unfinished)? {
        File::open(entry?.path())?.sync_all()?;
    }
    File::open(&unfinished)?.sync_all()?;
    std::fs::rename(&unfinished, dir.join(STORE_DIR))?;
    for folder in dir.ancestors().take(2).filter(|folder| folder.is_dir()) {
        File::open(folder)?.sync_all()?;
    }
    Ok(())
}

pub(crate) fn open_tree(dir: &Path) -> Result<Tree> {
    let version_key = Prefix::Meta.text("format");
    if !dir.join(STORE_DIR).exists() {
        create(dir, |tree| {
            let mut batch = sled::Batch::default();
            Tree::put(&mut batch, &version_key, &encode(&FORMAT_VERSION));
            tree.commit(batch)
        })?;
    }
    // sled's own lock goes a moment after a closed store's last thread does.
    wait_for_sled(&dir.join(STORE_DIR).join("db"))?;
    let tree = Tree::open(&dir.join(STORE_DIR))?;
    let version = tree.get(&version_key)?.ok_or_else(|| Error::Damaged("it has no format version".into()))?;
    match rmp_serde::from_slice(&version)? {
        FORMAT_VERSION => Ok(tree),
        found => Err(Error::NewerFormat { found }),
    }
}

fn wait_for_sled(file: &Path) -> Result<()> {
    Ok(File::open(file)?.lock()?)
}

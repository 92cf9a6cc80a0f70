//! `eddy unpack`.

use std::path::{Component, Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use eddy_spec::PROJECT_FILE;

use crate::setup::Global;
use crate::{Exit, output};

const MAX_BYTES: u64 = 4 << 30;
const MAX_FILES: u64 = 100_000;

#[derive(clap::Args)]
pub struct Unpack {
    file: PathBuf,
    /// A new or empty folder [default: the archive's name]
    folder: Option<PathBuf>,
}

impl Unpack {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let name = self.file.file_name().unwrap_or_default().to_string_lossy();
        let target =
            std::path::absolute(self.folder.clone().unwrap_or(name.split('.').next().unwrap_or_default().into()))?;
        if target.symlink_metadata().is_ok() && !target.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
            bail!("{} is not empty; name a new folder", target.display());
        }
        let failed = |error: std::io::Error| anyhow!("cannot write to {}: {error}; check the folder", target.display());
        // Apart at first, so that a refusal leaves nothing.
        let parent = target.ancestors().find(|folder| folder.is_dir()).unwrap_or(&target);
        let staging = tempfile::Builder::new().prefix(".eddy-").tempdir_in(parent).map_err(failed)?;
        let count = self.extract(staging.path())?;
        std::fs::create_dir_all(&target).map_err(failed)?;
        for entry in staging.path().read_dir()?.flatten() {
            std::fs::rename(entry.path(), target.join(entry.file_name())).map_err(failed)?;
        }
        if global.json {
            output::json(&serde_json::json!({ "status": "ok", "folder": target }));
        } else {
            output::line(&format!("unpacked {} into {}", output::count(count, "file"), target.display()));
        }
        Ok(Exit::Done)
    }

    fn extract(&self, into: &Path) -> Result<u64> {
        let name = self.file.display();
        let file =
            std::fs::File::open(&self.file).map_err(|error| anyhow!("cannot read {name}: {error}; check the path"))?;
        let damaged =
            |error: std::io::Error| anyhow!("{name} is not a whole archive: {error}; make it again with `eddy pack`");
        let (mut archive, mut bytes, mut files) = (tar::Archive::new(flate2::read::GzDecoder::new(file)), 0_u64, 0);
        for entry in archive.entries().map_err(damaged)? {
            let mut entry = entry.map_err(damaged)?;
            let (path, kind) = (entry.path().map_err(damaged)?.into_owned(), entry.header().entry_type());
            (bytes, files) = (bytes.saturating_add(entry.size()), files + 1);
            if !(kind.is_file() || kind.is_dir()) {
                bail!("{} in the archive is a link or a device; make it again with `eddy pack`", path.display());
            } else if path
                .components()
                .any(|part| !matches!(part, Component::Normal(_) | Component::CurDir) || part.as_os_str() == ".eddy")
            {
                bail!(
                    "{} in the archive would land outside the folder or in the state; make it again with `eddy pack`",
                    path.display()
                );
            } else if bytes > MAX_BYTES || files > MAX_FILES {
                bail!("the archive holds over 4 GiB or {MAX_FILES} files; copy large data apart from it");
            }
            entry.set_preserve_mtime(false);
            entry.unpack_in(into).map_err(damaged)?;
        }
        // Its checksum is at its very end.
        std::io::copy(&mut std::io::Read::take(archive.into_inner(), 1 << 20), &mut std::io::sink())
            .map_err(damaged)?;
        if !into.join(PROJECT_FILE).is_file() {
            bail!("{name} holds no {PROJECT_FILE}; make it with `eddy pack`");
        }
        Ok(files)
    }
}

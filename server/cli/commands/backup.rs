//! `eddy backup` and `eddy restore`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use http_body_util::BodyExt;
use hyper::Method;

use crate::Exit;
use crate::client::{Gone, path};
use crate::output;
use crate::session::{Need, Session};
use crate::setup::{self, Global};

#[derive(clap::Args)]
pub struct File {
    file: PathBuf,
}

impl File {
    pub async fn back_up(self, global: &Global) -> Result<Exit> {
        let session = Session::open(global, Need::Records).await?;
        let result = self.download(&session).await;
        session.close().await;
        Ok(self.done(global, &format!("wrote {} to", indicatif::HumanBytes(result?))))
    }

    /// The whole file or none, so that a failure leaves an earlier backup as it was.
    async fn download(&self, session: &Session) -> Result<u64> {
        let failed = |error: std::io::Error| {
            anyhow!("cannot write {}: {error}; check the folder and its free space", self.file.display())
        };
        let target = std::path::absolute(&self.file).map_err(failed)?;
        let folder = target.parent().unwrap_or(&target);
        let mut file = tempfile::NamedTempFile::new_in(folder).map_err(failed)?;
        let mut body = session.client.stream(Method::GET, &path(&["backup"], &[]), Vec::new()).await?;
        while let Some(frame) = body.frame().await {
            file.write_all(&frame.map_err(|_| Gone)?.into_data().unwrap_or_default()).map_err(failed)?;
        }
        file.as_file().sync_all().map_err(failed)?;
        let bytes = file.persist(&target).map_err(|error| failed(error.error))?.metadata()?.len();
        std::fs::File::open(folder).and_then(|folder| folder.sync_all()).map_err(failed)?;
        Ok(bytes)
    }

    pub fn restore(self, global: &Global) -> Result<Exit> {
        let file = std::fs::File::open(&self.file)
            .map_err(|error| anyhow!("cannot read {}: {error}; check the path", self.file.display()))?;
        eddy_snapshots::restore(file, &global.state_of(&setup::project_dir(&global.dir)?, None)?).map_err(|error| {
            match error {
                eddy_snapshots::Error::Locked(_) => {
                    anyhow!("{error}; stop it and move that state away, or restore to another --state")
                }
                other => other.into(),
            }
        })?;
        output::note("`eddy resume` or `eddy serve` carries on with whatever was unfinished");
        Ok(self.done(global, "restored"))
    }

    fn done(&self, global: &Global, what: &str) -> Exit {
        if global.json {
            output::json(&serde_json::json!({ "status": "ok", "file": self.file }))
        } else {
            output::line(&format!("{what} {}", self.file.display()))
        }
        Exit::Done
    }
}

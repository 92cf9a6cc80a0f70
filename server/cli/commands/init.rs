//! `eddy init`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use eddy_spec::PROJECT_FILE;

use crate::setup::Global;
use crate::{Exit, output};

#[derive(rust_embed::Embed)]
#[folder = "server/cli/starters"]
struct Starters;

#[derive(clap::Args)]
pub struct Init {
    /// Where to make the project [default: the one of -C]
    folder: Option<PathBuf>,
    /// What to start from
    #[arg(long, default_value = "loop")]
    starter: String,
    /// List the starters
    #[arg(long)]
    list: bool,
}

fn comments(starter: &str) -> Vec<String> {
    let text = Starters::get(&format!("{starter}/{PROJECT_FILE}"))
        .map(|file| String::from_utf8_lossy(&file.data).into_owned());
    text.unwrap_or_default().lines().filter_map(|line| line.strip_prefix("# ")).map(String::from).collect()
}

impl Init {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let names =
            Starters::iter().filter_map(|path| Some(path.strip_suffix(&format!("/{PROJECT_FILE}"))?.to_owned()));
        let summaries = BTreeMap::from_iter(
            names.map(|name| (name.clone(), comments(&name).into_iter().nth(1).unwrap_or_default())),
        );
        if self.list {
            if global.json {
                output::json(&summaries)
            } else {
                output::table(&[], summaries.into_iter().map(|(name, summary)| vec![name, summary]))
            }
            return Ok(Exit::Done);
        } else if !summaries.contains_key(&self.starter) {
            bail!("there is no starter `{}`; {}", self.starter, eddy_events::suggest(&self.starter, summaries.keys()));
        }
        let own = Starters::iter().filter_map(|path| {
            Some((
                path.strip_prefix(&format!("{}/", self.starter))?.to_owned(),
                Starters::get(&path)?.data.into_owned(),
            ))
        });
        let mut files = BTreeMap::from_iter(own);
        files.insert("eddy.schema.json".into(), format!("{:#}\n", eddy_spec::schema()).into_bytes());
        let dir = self.folder.as_ref().map_or(global.dir.clone(), |folder| global.dir.join(folder));
        let is_there = |name: &str| dir.join(name).symlink_metadata().is_ok();
        if let Some(name) =
            [PROJECT_FILE].into_iter().chain(files.keys().map(String::as_str)).find(|name| is_there(name))
        {
            bail!("{} is there already; name a new folder, as in `eddy init my-project`", dir.join(name).display());
        }
        if !is_there(".gitignore") {
            files.entry(".gitignore".into()).or_insert(b".eddy/\n.secrets/\nout/\n__pycache__/\n".into());
        }
        for (name, bytes) in &files {
            let path = dir.join(name);
            let written =
                std::fs::create_dir_all(path.parent().unwrap_or(&dir)).and_then(|()| std::fs::write(&path, bytes));
            written.map_err(|error| anyhow!("cannot write {}: {error}; check the folder", path.display()))?;
        }
        let command = comments(&self.starter)
            .into_iter()
            .find_map(|line| line.strip_prefix("Try: ").map(String::from))
            .unwrap_or_default();
        if global.json {
            output::json(
                &serde_json::json!({ "status": "ok", "folder": dir, "files": Vec::from_iter(files.keys()), "try": command }),
            );
        } else {
            let go = if dir.as_os_str() == "." {
                String::new()
            } else {
                format!("  cd {}\n", dir.strip_prefix(".").unwrap_or(&dir).display())
            };
            output::line(&format!(
                "made {}. Now try:\n\n{go}  {command}\n  eddy test",
                Vec::from_iter(files.into_keys()).join(", ")
            ));
        }
        Ok(Exit::Done)
    }
}

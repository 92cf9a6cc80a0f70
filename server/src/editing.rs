//! Edits to the definitions. The files stay the truth: an edit names the version that it began from.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path};

use eddy_spec::{Project, Review, Sources};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::refusal::{Refusal, Result};
use crate::{Space, tokens};

const SECRETS: &str = ".secrets";

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Edit {
    pub path: String,
    pub text: String,
    /// The `digest` of the file that it began from. Null for a new file.
    pub base: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct DefinitionFile {
    path: String,
    /// A credential that is written in it reads `__SECRET_N__`, and is put back on publishing.
    text: String,
    digest: String,
}

fn digest(text: &str) -> String {
    tokens::hash(text)[..12].iter().map(|byte| format!("{byte:02x}")).collect()
}

fn placeholder(name: &str) -> String {
    format!("__SECRET_{}__", tokens::hash(name)[..4].iter().fold(0_u32, |number, byte| number << 8 | u32::from(*byte)))
}

pub(crate) fn temporary_in(folder: &Path, mode: u32) -> std::io::Result<NamedTempFile> {
    tempfile::Builder::new().prefix(".eddy-").permissions(std::fs::Permissions::from_mode(mode)).tempfile_in(folder)
}

/// The whole text under another name, to be put in place with `persist`.
fn prepare(path: &Path, text: &str, mode: u32) -> std::io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)?;
    let mut file = temporary_in(folder, mode)?;
    path.metadata().map_or(Ok(()), |known| file.as_file().set_permissions(known.permissions()))?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all().map(|()| file)
}

fn put_in_place(file: NamedTempFile, path: &Path) -> std::io::Result<()> {
    file.persist(path)?;
    std::fs::File::open(path.parent().unwrap_or(path))?.sync_all()
}

/// The files as they are on disk, and each written credential's placeholder and text.
struct OnDisk {
    review: Review,
    secrets: Vec<(String, String)>,
}

impl OnDisk {
    fn sources(&self) -> &Sources {
        self.review.sources()
    }
}

/// Wherever `value` follows a key's colon.
fn with_value_replaced(text: &str, value: &str, mark: &str) -> String {
    let mut replaced = text.to_owned();
    for (at, _) in text.rmatch_indices(value).filter(|(at, _)| text[..*at].trim_end().ends_with(':')) {
        replaced.replace_range(at..at + value.len(), mark);
    }
    replaced
}

impl Space {
    fn read_files(&self) -> OnDisk {
        let (review, running) = (Project::review(&self.dir, &[], &|_| Vec::new()), self.project());
        // In a broken file they cannot be found, but are likely what they were.
        let projects = review.project.as_ref().ok().into_iter().chain([&*running]);
        let secrets = projects.flat_map(|project| {
            project
                .secrets
                .written
                .iter()
                .map(|(span, name)| (placeholder(name), project.sources.text(*span).to_owned()))
        });
        OnDisk { secrets: secrets.collect(), review }
    }

    pub(crate) fn definition_files(&self) -> Vec<DefinitionFile> {
        let disk = self.read_files();
        let file = |(at, path): (u32, &str)| {
            let whole = disk.sources().file(at).1;
            let mut text = whole.to_owned();
            match &disk.review.project {
                Ok(project) if disk.review.problems.0.is_empty() => {
                    let spans = std::collections::BTreeMap::from_iter(
                        project.secrets.written.iter().filter(|secret| secret.0.file == at).cloned(),
                    );
                    spans
                        .iter()
                        .rev()
                        .for_each(|(span, name)| text.replace_range(span.start..span.end, &placeholder(name)));
                }
                _ => disk.secrets.iter().for_each(|(mark, secret)| text = with_value_replaced(&text, secret, mark)),
            }
            DefinitionFile { path: path.into(), text, digest: digest(whole) }
        };
        (0..).zip(disk.sources().paths()).map(file).collect()
    }

    /// Each path with its text, credentials and all.
    fn restored(&self, edits: &[Edit]) -> Result<Vec<(String, String)>> {
        let disk = self.read_files();
        let restore = |edit: &Edit| {
            let is_inside = Path::new(&edit.path)
                .components()
                .all(|part| matches!(part, Component::Normal(name) if !name.as_encoded_bytes().starts_with(b".")));
            if !is_inside && disk.sources().paths().all(|known| known != edit.path) {
                return Err(Refusal::invalid(format!(
                    "{} is not in the project; give a path from its folder",
                    edit.path
                ))
                .at("path"));
            }
            let forms = |mark: &str| [format!("\"{mark}\""), format!("'{mark}'"), mark.into()];
            let replacements = disk.secrets.iter().flat_map(|(mark, secret)| forms(mark).map(|form| (form, secret)));
            Ok((
                edit.path.clone(),
                replacements.fold(edit.text.clone(), |text, (form, secret)| text.replace(&form, secret)),
            ))
        };
        edits.iter().map(restore).collect()
    }

    /// With every warning, and columns followed.
    pub(crate) fn review(&self, edits: &[Edit]) -> Result<Review> {
        Ok(Project::review(&self.dir, &self.restored(edits)?, &|project| self.executor.review(project)))
    }

    /// Refuses only what would keep it from running.
    pub(crate) fn compile(&self, edits: &[Edit]) -> Result<Project> {
        Ok(Project::review(&self.dir, &self.restored(edits)?, &|project| self.problems_of(project)).accept(false)?)
    }

    pub(crate) fn publish(&self, edits: &[Edit], by: &str) -> Result<()> {
        let _turn = self.publishing.lock();
        let (project, texts) = (self.compile(edits)?, self.restored(edits)?);
        if let Some(edit) = edits.iter().find(|edit| project.sources.paths().all(|known| known != edit.path)) {
            return Err(Refusal::invalid(format!(
                "nothing uses {}; list it under `include`, or name it in a step",
                edit.path
            ))
            .at("path"));
        }
        let mut prepared = Vec::new();
        for (path, text) in &texts {
            let path = self.dir.join(path);
            let real = path.canonicalize().unwrap_or(path);
            prepared.push((
                prepare(&real, text, 0o666).map_err(|error| {
                    Refusal::conflict(format!(
                        "cannot write {}: {error}; check the folder's permissions",
                        real.display()
                    ))
                })?,
                real,
            ));
        }
        // As late as can be, so that an edit on disk has no time to slip in.
        for edit in edits {
            let now = std::fs::read(self.dir.join(&edit.path))
                .ok()
                .map(|bytes| digest(&Sources::decode(&bytes).unwrap_or_default()));
            if now != edit.base {
                return Err(Refusal::conflict(format!(
                    "{} has changed on disk since this edit began; take up that change, or discard the draft",
                    edit.path
                ))
                .at("base"));
            }
        }
        prepared.into_iter().try_for_each(|(file, path)| put_in_place(file, &path))?;
        self.reload(by)
    }

    /// Gives the file's path in the project.
    pub(crate) fn put_secret(&self, name: &str, value: &str, by: &str) -> Result<String> {
        tokens::check_name(name, "a secret")?;
        let (file, folder) = (format!("{SECRETS}/{}", name.trim_start_matches('.')), self.dir.join(SECRETS));
        std::os::unix::fs::DirBuilderExt::mode(std::fs::DirBuilder::new().recursive(true), 0o700).create(&folder)?;
        std::fs::write(folder.join(".gitignore"), "*\n")?;
        put_in_place(prepare(&self.dir.join(&file), value, 0o600)?, &self.dir.join(&file))?;
        self.update(|core, now| core.audit(by, "set secret", name, now));
        // Compiled anew, so that the new value is masked.
        if let Ok(project) = Project::from_sources(&self.dir, self.project().sources.clone()) {
            self.update(|core, now| {
                (core.engine.project().digest == project.digest).then(|| core.engine.set_project(project.into(), now))
            });
        }
        Ok(file)
    }
}

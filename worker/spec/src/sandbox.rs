//! Which files steps may touch.

use std::path::{Component, Path, PathBuf};

use crate::Project;

pub struct Sandbox {
    dir: PathBuf,
    roots: Vec<PathBuf>,
    state: PathBuf,
    definitions: Vec<PathBuf>,
    secrets: Vec<PathBuf>,
    includes: Vec<glob::Pattern>,
    /// In a rehearsal: takes all that is written, and is read first.
    overlay: Option<PathBuf>,
}

/// With every link followed, as far as the path exists.
fn real(path: &Path) -> Option<PathBuf> {
    let (existing, base) = path.ancestors().find_map(|part| Some((part, part.canonicalize().ok()?)))?;
    let rest = path.strip_prefix(existing).ok()?;
    let is_plain = rest.components().all(|part| matches!(part, Component::Normal(_)));
    is_plain.then(|| base.components().chain(rest.components()).collect())
}

impl Sandbox {
    pub fn new(project: &Project, state: &Path) -> Self {
        let within = |path: &str| real(&project.dir.join(path));
        let dir = within("").unwrap_or_else(|| project.dir.clone());
        Self {
            roots: project.folders.iter().filter_map(|folder| within(folder)).chain([dir.clone()]).collect(),
            state: real(state).unwrap_or_else(|| state.into()),
            definitions: project.sources.paths().filter_map(within).collect(),
            secrets: project.secrets.files.iter().filter_map(|file| within(file)).collect(),
            includes: project.sources.patterns().filter_map(|pattern| glob::Pattern::new(pattern).ok()).collect(),
            dir,
            overlay: None,
        }
    }

    pub fn under(self, overlay: Option<PathBuf>) -> Self {
        Self { overlay, ..self }
    }

    pub fn to_write(&self, path: &str) -> Result<PathBuf, String> {
        let real = self.resolve(path)?;
        let Some(overlay) = &self.overlay else { return Ok(real) };
        Ok(overlay.join(real.strip_prefix(&self.dir).or(real.strip_prefix("/")).unwrap_or(&real)))
    }

    /// Makes a project's file seem to be missing, by a link to nothing in its place.
    pub fn hide(&self, path: &str) -> Result<(), String> {
        let Some(place) = Some(self.to_write(path)?).filter(|_| self.overlay.is_some()) else { return Ok(()) };
        let linked = std::fs::create_dir_all(place.parent().unwrap_or(&place))
            .and_then(|()| std::os::unix::fs::symlink(".eddy-missing", &place));
        linked.map_err(|error| format!("cannot hide {path}: {error}"))
    }

    pub fn to_read(&self, path: &str) -> Result<PathBuf, String> {
        let written = self.to_write(path)?;
        if self.overlay.is_none() || written.symlink_metadata().is_ok() { Ok(written) } else { self.resolve(path) }
    }

    fn holds_state_or_secret(&self, real: &Path) -> bool {
        let is_own_folder = real.components().any(|part| part.as_os_str() == ".eddy" || part.as_os_str() == ".secrets");
        is_own_folder || real.starts_with(&self.state) || self.secrets.iter().any(|secret| secret == real)
    }

    /// Whether the file may not leave this machine with the project.
    pub fn is_private(&self, path: &str) -> bool {
        real(&self.dir.join(path)).is_none_or(|real| self.holds_state_or_secret(&real))
    }

    pub fn resolve(&self, path: &str) -> Result<PathBuf, String> {
        let outside =
            || format!("{path} is outside the project; move it in, or list its folder under `folders` in eddy.yaml");
        let real = real(&self.dir.join(path))
            .filter(|real| self.roots.iter().any(|root| real.starts_with(root)))
            .ok_or_else(outside)?;
        let whole_segments = glob::MatchOptions { require_literal_separator: true, ..Default::default() };
        let is_included = real
            .strip_prefix(&self.dir)
            .is_ok_and(|own| self.includes.iter().any(|include| include.matches_path_with(own, whole_segments)));
        if self.holds_state_or_secret(&real) || self.definitions.contains(&real) || is_included {
            return Err(format!(
                "{path} is eddy's state, a definition or a secret, which steps cannot touch; use another path"
            ));
        }
        Ok(real)
    }

    /// The files that `path` names: itself, or else those that its `*` and `?` match, by name.
    pub fn expand(&self, path: &str) -> Result<Vec<String>, String> {
        if !path.contains(['*', '?']) || self.dir.join(path).exists() {
            return Ok(vec![path.into()]);
        }
        self.resolve(path.split(['*', '?']).next().unwrap_or_default().rsplit_once('/').map_or("", |parts| parts.0))?;
        let literal_brackets: String =
            path.chars().map(|c| if "[]".contains(c) { format!("[{c}]") } else { c.into() }).collect();
        let visible = glob::MatchOptions { require_literal_leading_dot: true, ..Default::default() };
        let mut files = std::collections::BTreeSet::new();
        for root in [&self.dir].into_iter().chain(&self.overlay) {
            let pattern = Path::new(&glob::Pattern::escape(&root.to_string_lossy())).join(&literal_brackets);
            let found = glob::glob_with(&pattern.to_string_lossy(), visible)
                .map_err(|error| format!("{path} is not a glob: {}; write it like `in/*.csv`", error.msg))?;
            for file in found {
                let file =
                    file.map_err(|error| format!("cannot list {path}: {error}; check the folder's permissions"))?;
                // Office keeps a `~$` lock file beside a workbook that is open.
                if file.is_file() && !file.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b"~$") {
                    files.insert(file.strip_prefix(root).unwrap_or(&file).to_owned());
                }
            }
        }
        files.retain(|file| self.overlay.as_ref().is_none_or(|overlay| !overlay.join(file).is_symlink()));
        if files.is_empty() {
            Err(format!("{path} matches no file; check the pattern, which starts at the project's folder"))
        } else {
            Ok(files.iter().map(|file| file.to_string_lossy().into()).collect())
        }
    }
}

//! `eddy pack`: a project as one archive, without its secrets and its state.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use eddy_spec::config::Action;
use eddy_spec::{Project, Sandbox, Span};
use flate2::write::GzEncoder;

use crate::setup::{self, Global};
use crate::{Exit, output};

/// Holds what the project takes from outside its folder.
const INCLUDED: &str = "included";

#[derive(clap::Args)]
pub struct Pack {
    /// [default: NAME.tar.gz]
    file: Option<PathBuf>,
    /// Also take the files that this matches, such as data
    #[arg(long = "with", value_name = "GLOB")]
    globs: Vec<String>,
}

/// Where a file or a pattern goes in the archive.
fn inside(path: &str) -> String {
    let parts = Path::new(path).components().filter(|part| *part != Component::CurDir);
    let is_outside = parts.clone().any(|part| !matches!(part, Component::Normal(_)));
    let names = parts
        .filter(|part| *part != Component::RootDir)
        .map(|part| part.as_os_str().to_string_lossy().replace("..", "_up"));
    let inside = Vec::from_iter(is_outside.then(|| INCLUDED.to_owned()).into_iter().chain(names)).join("/");
    if is_outside { inside } else { path.trim_start_matches("./").into() }
}

/// The definitions, with outside paths and written credentials replaced.
fn definitions(project: &Project) -> BTreeMap<String, Vec<u8>> {
    let mut edits: BTreeMap<Span, String> = BTreeMap::new();
    for path in project.named_paths.iter().filter(|path| inside(path) != path.trim_start_matches("./")) {
        edits.insert(path.span, serde_json::json!(inside(path)).to_string());
    }
    for (span, name) in &project.secrets.written {
        let is_default =
            project.sources.text(Span { start: 0, end: span.start, ..*span }).trim_end().ends_with("default:");
        let remedy = if is_default { "give it".into() } else { format!("set {name}") };
        output::note(&format!(
            "the credential at {} is left out; {remedy} where the project is unpacked",
            project.sources.place(*span)
        ));
        edits.insert(*span, if is_default { "\"\"".into() } else { format!("{{ env: {name} }}") });
    }
    let file = |(at, path): (u32, &str)| {
        let mut text = project.sources.file(at).1.to_owned();
        edits
            .iter()
            .rev()
            .filter(|edit| edit.0.file == at)
            .for_each(|(span, new)| text.replace_range(span.start..span.end, new));
        (inside(path), text.into_bytes())
    };
    (0..).zip(project.sources.paths()).map(file).collect()
}

impl Pack {
    /// What the definitions do not hold themselves: Python's neighbours and tests' fixtures.
    fn others(&self, project: &Project, sandbox: &Sandbox) -> Result<Vec<String>> {
        let steps = project.workflows.values().flat_map(|workflow| workflow.all_steps());
        let modules = steps.filter_map(|step| {
            if let Action::Python(python) = &step.action { Path::new(&*python.file).parent() } else { None }
        });
        let patterns =
            modules.flat_map(|folder| ["*.py", "*/__init__.py", "requirements.txt"].map(|name| folder.join(name)));
        let list = |pattern: &Path| {
            let rooted = Path::new(&glob::Pattern::escape(&project.dir.to_string_lossy())).join(pattern);
            let visible = glob::MatchOptions { require_literal_leading_dot: true, ..Default::default() };
            let found = glob::glob_with(&rooted.to_string_lossy(), visible)
                .into_iter()
                .flatten()
                .flatten()
                .filter(|path| path.is_file());
            Vec::from_iter(
                found.map(|path| path.strip_prefix(&project.dir).unwrap_or(&path).to_string_lossy().into_owned()),
            )
        };
        let mut paths = Vec::from_iter(patterns.flat_map(|pattern| list(&pattern)));
        let packages = Vec::from_iter(
            paths
                .iter()
                .filter_map(|path| path.strip_suffix("/__init__.py"))
                .flat_map(|package| list(&Path::new(package).join("**/*.py"))),
        );
        paths.extend(packages.into_iter().chain(list(Path::new("eddy.schema.json"))));
        let files = project.tests.values().flat_map(|test| test.given.files.values());
        paths.extend(files.filter_map(|file| Some(file.field("from")?.to_string())));
        for pattern in &self.globs {
            let pattern = if project.dir.join(pattern).is_dir() {
                format!("{pattern}/**/*")
            } else {
                pattern.replace("/**", "/**/*").replace("/**/*/", "/**/")
            };
            let found = list(Path::new(&pattern));
            if found.is_empty() || inside(&pattern).starts_with(&format!("{INCLUDED}/_up")) {
                bail!("`{pattern}` matches no file in the project; patterns start at its folder");
            }
            paths.extend(found);
        }
        paths.retain(|path| !sandbox.is_private(path));
        Ok(paths)
    }

    pub fn run(self, global: &Global) -> Result<Exit> {
        let project = setup::compile(&global.dir)?;
        let target = std::path::absolute(self.file.clone().unwrap_or(format!("{}.tar.gz", project.name).into()))?;
        let failed = |error: std::io::Error| {
            anyhow!("cannot write {}: {error}; check the folder and its free space", target.display())
        };
        let (definitions, sandbox) =
            (definitions(&project), Sandbox::new(&project, &global.state_of(&project.dir, Some(&project))?));
        let others = BTreeMap::from_iter(
            self.others(&project, &sandbox)?.into_iter().map(|path| (inside(&path), project.dir.join(path))),
        );
        let mut archive = tar::Builder::new(GzEncoder::new(
            tempfile::NamedTempFile::new_in(target.parent().unwrap_or(&target)).map_err(failed)?,
            Default::default(),
        ));
        archive.mode(tar::HeaderMode::Deterministic);
        for (name, bytes) in &definitions {
            let mut header = tar::Header::new_gnu();
            header.set_size(bytes.len() as u64);
            header.set_mode(0o644);
            header.set_mtime(jiff::Timestamp::now().as_second().unsigned_abs());
            archive.append_data(&mut header, name, &bytes[..]).map_err(failed)?;
        }
        let mut names = Vec::from_iter(definitions.keys());
        for (name, path) in others.iter().filter(|file| !definitions.contains_key(file.0) && *file.1 != target) {
            archive
                .append_path_with_name(path, name)
                .map_err(|error| anyhow!("cannot pack {name}: {error}; check the file"))?;
            names.push(name);
        }
        archive
            .into_inner()
            .and_then(GzEncoder::finish)
            .map_err(failed)?
            .persist(&target)
            .map_err(|error| failed(error.error))?;
        let steps = project.workflows.values().flat_map(|workflow| workflow.all_steps());
        let read = steps.filter_map(|step| {
            if let Action::Read(read) = &step.action { Some(read.path.constant()?.to_string()) } else { None }
        });
        for path in std::collections::BTreeSet::from_iter(
            read.filter(|path| project.dir.join(path).is_file() && !names.contains(&&inside(path))),
        ) {
            output::note(&format!("{path} is read but not packed; to take it along, add `--with {path}`"));
        }
        if global.json {
            output::json(&serde_json::json!({ "status": "ok", "file": target, "files": names }));
        } else {
            output::line(&format!("packed {} into {}", output::count(names.len() as u64, "file"), target.display()));
        }
        Ok(Exit::Done)
    }
}

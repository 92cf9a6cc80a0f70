//! The columns of the files that are there now.

use std::collections::HashMap;
use std::io::Read as _;
use std::sync::Arc;

use eddy_spec::config::{Action, Format, Read};
use eddy_spec::{Bound, Problem, Project, Reference, Sandbox, Scope, Workflow};
use eddy_tables::ReadOptions;

use super::{Shape, lacks};

/// Of delimited text, this much tells the header.
const HEAD_BYTES: u64 = 128 << 10;
/// Other formats are read whole, up to this size.
const WHOLE_BYTES: u64 = 16 << 20;

pub struct Files<'a> {
    project: &'a Project,
    sandbox: Sandbox,
    /// How the paths that steps write to start and end.
    written: Vec<(String, Option<String>)>,
    known: HashMap<String, Shape>,
}

/// `vars`, and the parameters that have their defaults.
struct Defaults<'a>(&'a Project, &'a Workflow);

impl Scope for Defaults<'_> {
    fn lookup(&self, reference: &Reference) -> Result<Option<Bound>, String> {
        let defaults =
            || self.1.params.iter().filter_map(|(name, field)| Some((name.clone(), field.default.clone()?))).collect();
        match reference.root.as_str() {
            "vars" => self.0.vars.bind(reference).map(Some),
            "params" if !self.1.body.access.sets_params => Ok(Some(Bound::record(Arc::new(defaults())))),
            _ => Err(String::new()),
        }
    }
}

impl<'a> Files<'a> {
    pub fn new(project: &'a Project) -> Self {
        let paths = project.workflows.values().flat_map(Workflow::all_steps).filter_map(|step| match &step.action {
            Action::Export(export) => Some(&export.path),
            Action::Move(step) => Some(&step.to),
            _ => None,
        });
        let ends = paths.map(|path| match path.constant().map(ToString::to_string) {
            Some(folder) if folder.ends_with('/') => (folder, Some(String::new())),
            Some(whole) => (whole, None),
            None => {
                let text = project.sources.text(path.span).trim_matches(['"', '\'']);
                (text.split('{').next().unwrap_or_default().into(), text.rsplit('}').next().map(String::from))
            }
        });
        let mut written = Vec::from_iter(ends);
        written.sort();
        written.dedup();
        Self { project, sandbox: Sandbox::new(project, &project.dir.join(".eddy")), written, known: HashMap::new() }
    }

    /// What a step or a program writes may look otherwise by the time that it is read.
    fn may_change(&self, path: &str, workflow: &Workflow) -> bool {
        let is_program = |action: &Action| matches!(action, Action::Shell(_) | Action::Python(_) | Action::Custom(_));
        let fits = |(start, end): &(String, Option<String>)| {
            end.as_ref().map_or(path == start, |end| path.starts_with(start) && path.ends_with(end))
        };
        self.written.iter().any(fits)
            || workflow.body.steps.iter().take_while(|step| !self.reads(step, path, workflow)).any(|step| {
                step.action
                    .body()
                    .into_iter()
                    .flat_map(|body| body.all_steps())
                    .chain([step])
                    .any(|step| is_program(&step.action))
            })
    }

    fn reads(&self, step: &eddy_spec::Step, path: &str, workflow: &Workflow) -> bool {
        matches!(&step.action, Action::Read(read) if read.path.path(&Defaults(self.project, workflow)).is_ok_and(|own| own == path))
    }

    pub fn shape(&mut self, step: &Read, workflow: &Workflow, problems: &mut impl Extend<Problem>) -> Shape {
        let scope = Defaults(self.project, workflow);
        let given = step
            .path
            .path(&scope)
            .and_then(|path| Ok((path, step.sheet.as_ref().map(|sheet| sheet.text(&scope)).transpose()?)));
        let found =
            given.ok().filter(|given| !self.may_change(&given.0, workflow)).map_or(Shape::Unknown, |(path, sheet)| {
                let key =
                    format!("{path} {sheet:?} {:?}", (step.format, step.delimiter, &step.encoding, step.skip_rows));
                let options = ReadOptions { sheet, columns: Default::default(), totals: None, ..step.into() };
                self.known
                    .entry(key)
                    .or_insert_with(|| header(&self.sandbox, &path, step.format, &options).unwrap_or_default())
                    .clone()
            });
        if let Shape::Exactly(names) = &found {
            for name in step.columns.keys().filter(|name| lacks(names, name)) {
                let text = format!("the file has no column `{name}`; {}", eddy_events::suggest(name, names));
                problems.extend([Problem::error(self.project.sources.find_after(step.path.span, name), text)]);
            }
        }
        if found.names().is_some() {
            found.with(step.columns.keys())
        } else {
            Shape::AtLeast(step.columns.keys().cloned().collect())
        }
    }
}

fn header(sandbox: &Sandbox, pattern: &str, format: Option<Format>, options: &ReadOptions) -> Option<Shape> {
    let name = sandbox.expand(pattern).ok()?.into_iter().next()?;
    let (format, path) = (format.or(Format::of(&name).ok())?, sandbox.resolve(&name).ok()?);
    let size = path.metadata().ok().filter(std::fs::Metadata::is_file)?.len();
    let is_cut = matches!(format, Format::Csv | Format::Tsv) && !Format::is_packed(&name) && size > HEAD_BYTES;
    let mut bytes = Vec::new();
    let most = if is_cut { HEAD_BYTES } else { Some(size).filter(|size| *size <= WHOLE_BYTES)? };
    std::fs::File::open(path).ok()?.take(most).read_to_end(&mut bytes).ok()?;
    if is_cut {
        // At a line's end that is not inside quotes.
        let mut is_quoted = false;
        let ends = bytes.iter().enumerate().filter(|(_, byte)| {
            is_quoted ^= **byte == b'"';
            **byte == b'\n' && !is_quoted
        });
        bytes.truncate(ends.last()?.0 + 1);
    }
    let shape = Shape::of(&eddy_tables::read(bytes, format, options).ok()?.table);
    Some(if name == pattern { shape } else { shape.opened() })
}

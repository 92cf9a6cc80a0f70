//! Follows columns from files through steps and snapshots, by running table steps on tables with no rows.

mod files;
mod steps;
mod templates;

use std::collections::{BTreeSet, HashMap};

use eddy_spec::{Block, MAIN, Problem, Project, Span, Step, TableSource, Workflow};
use eddy_tables::{Column, Table};

/// A snapshot's columns may come from another's, and those from a third's.
const MAX_ROUNDS: usize = 6;

/// What is known of a table's columns.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
enum Shape {
    #[default]
    Unknown,
    /// It comes from a snapshot whose columns are not worked out yet.
    Pending,
    /// It may have others too, so that only a near miss is a slip.
    AtLeast(Vec<String>),
    Exactly(Vec<String>),
}

impl Shape {
    fn of(table: &Table) -> Self {
        Self::Exactly(table.names().map(String::from).collect())
    }

    fn names(&self) -> Option<&[String]> {
        if let Self::AtLeast(names) | Self::Exactly(names) = self {
            Some(names).filter(|names| !names.is_empty()).map(Vec::as_slice)
        } else {
            None
        }
    }

    fn table(&self) -> Option<Table> {
        Some(Table::new(self.names()?.iter().map(|name| Column::of_values(name, &[])).collect()))
    }

    fn opened(self) -> Self {
        if let Self::Exactly(names) = self { Self::AtLeast(names) } else { self }
    }

    /// Every column that either may have.
    fn or(&self, other: &Self) -> Self {
        let all = || {
            let own = self.names().unwrap_or_default();
            let lacking = |name: &&String| lacks(own, name);
            own.iter().chain(other.names().unwrap_or_default().iter().filter(lacking)).cloned().collect()
        };
        match (self, other) {
            (Self::Pending, shape) | (shape, Self::Pending) => shape.clone(),
            (Self::Unknown, _) | (_, Self::Unknown) => Self::Unknown,
            (Self::Exactly(_), Self::Exactly(_)) => Self::Exactly(all()),
            _ => Self::AtLeast(all()),
        }
    }

    fn with(&self, names: impl IntoIterator<Item = impl ToString>) -> Self {
        if self.names().is_none() {
            self.clone()
        } else {
            self.or(&Self::Exactly(names.into_iter().map(|name| name.to_string()).collect()))
        }
    }
}

/// Whether `wanted` means none of these columns.
fn lacks(names: &[String], wanted: &str) -> bool {
    eddy_spec::find_column(names.iter().map(String::as_str), wanted).is_none()
}

type Outputs = Vec<(&'static str, Shape)>;

/// One list of steps, as far as it has been followed.
struct Level<'a> {
    block: &'a Block,
    workflow: &'a Workflow,
    input: Shape,
    /// In a loop over rows.
    row: Shape,
    outputs: Vec<Option<Outputs>>,
    outer: Option<&'a Level<'a>>,
}

impl Level<'_> {
    fn shape(&self, source: Option<TableSource>) -> Shape {
        match (source, self.outer) {
            (None, _) => self.input.clone(),
            (Some(source), Some(outer)) if source.up > 0 => {
                outer.shape(Some(TableSource { up: source.up - 1, ..source }))
            }
            (Some(source), _) => {
                let outputs = self.outputs.get(source.step).into_iter().flatten().flatten();
                outputs
                    .into_iter()
                    .find(|output| output.0 == source.output)
                    .map(|output| output.1.clone())
                    .unwrap_or_default()
            }
        }
    }

    fn ids(&self) -> Vec<&str> {
        let own =
            self.block.steps.iter().zip(&self.outputs).filter(|step| step.1.is_some()).map(|step| step.0.id.as_str());
        own.chain(self.outer.into_iter().flat_map(Level::ids)).filter(|id| !id.contains('#')).collect()
    }

    /// By `ID` or `ID.OUTPUT`. Nothing where there is no such step.
    fn named(&self, name: &str) -> Option<Shape> {
        let (id, wanted) = name.split_once('.').unwrap_or((name, MAIN));
        let Some(at) = eddy_spec::find_column(self.block.steps.iter().map(|step| step.id.as_str()), id) else {
            return self.outer?.named(name);
        };
        if wanted != MAIN
            && !self.block.steps[at].action.outputs().iter().any(|output| output.eq_ignore_ascii_case(wanted))
        {
            return None;
        }
        let found = self.outputs[at].iter().flatten().find(|output| output.0.eq_ignore_ascii_case(wanted));
        Some(found.map(|output| output.1.clone()).unwrap_or_default())
    }
}

struct Review<'a> {
    project: &'a Project,
    files: files::Files<'a>,
    /// As the last round found them, and as this one has so far.
    snapshots: HashMap<&'a str, Shape>,
    saved: HashMap<&'a str, Shape>,
    problems: BTreeSet<Problem>,
    /// What each workflow has given for each input in this round, as calls within calls multiply.
    results: HashMap<(*const Workflow, Shape), Shape>,
}

pub fn columns(project: &Project) -> Vec<Problem> {
    let (snapshots, saved, problems, results) = Default::default();
    let mut review = Review { project, files: files::Files::new(project), snapshots, saved, problems, results };
    let writers = Vec::from_iter(project.workflows.values().filter(|workflow| !workflow.body.access.saves.is_empty()));
    review.snapshots.extend(
        writers.iter().flat_map(|workflow| &workflow.body.access.saves).map(|name| (name.as_str(), Shape::Pending)),
    );
    let mut is_settled = false;
    for _ in (0..MAX_ROUNDS).take_while(|_| !writers.is_empty()) {
        writers.iter().for_each(|workflow| drop(review.workflow(workflow, Shape::Unknown)));
        review.results.clear();
        let saved = std::mem::take(&mut review.saved);
        is_settled = std::mem::replace(&mut review.snapshots, saved) == review.snapshots;
        if is_settled {
            break;
        }
    }
    review.snapshots.retain(|_, shape| is_settled && *shape != Shape::Pending);
    review.problems.clear();
    project.workflows.values().for_each(|workflow| drop(review.workflow(workflow, Shape::Unknown)));
    review.problems.into_iter().collect()
}

impl<'a> Review<'a> {
    fn workflow(&mut self, workflow: &'a Workflow, input: Shape) -> Shape {
        let key = (std::ptr::from_ref(workflow), input.clone());
        if let Some(known) = self.results.get(&key) {
            return known.clone();
        }
        let result = self.block(&workflow.body, workflow, input, Shape::Unknown, None);
        self.note_saves_in(workflow.handlers.all_steps());
        self.results.insert(key, result.clone());
        result
    }

    /// Handlers are not followed, so nothing is known of what they save.
    fn note_saves_in(&mut self, steps: Vec<&'a Step>) {
        for step in steps {
            if let eddy_spec::config::Action::Save(save) = &step.action {
                self.saved.insert(&save.snapshot, Shape::Unknown);
            }
        }
    }

    fn block(
        &mut self,
        block: &'a Block,
        workflow: &'a Workflow,
        input: Shape,
        row: Shape,
        outer: Option<&Level>,
    ) -> Shape {
        // A list with errors has lost steps.
        if block.liveness(false).is_empty() {
            self.note_saves_in(block.all_steps());
            return Shape::Unknown;
        }
        let mut level = Level { block, workflow, input, row, outputs: vec![None; block.steps.len()], outer };
        let is_ready = |level: &Level, at: usize| {
            level.outputs[at].is_none() && block.steps[at].needs.iter().all(|need| level.outputs[*need].is_some())
        };
        let mut first = 0;
        while let Some(at) = (first..block.steps.len()).find(|at| is_ready(&level, *at)) {
            let (step, input) = (&block.steps[at], level.shape(block.steps[at].input));
            self.check_templates(step, &input, &level);
            let mut outputs = self.step(step, workflow, &input, &level);
            match outputs.iter_mut().find(|output| output.0 == MAIN) {
                Some(main) if step.condition.is_some() => main.1 = main.1.or(&input),
                Some(_) => {}
                None => outputs.push((MAIN, input)),
            }
            self.note_saves_in(step.handlers.all_steps());
            (level.outputs[at], first) = (Some(outputs), first + usize::from(at == first));
        }
        level.shape(Some(TableSource { up: 0, step: block.steps.len() - 1, output: MAIN }))
    }

    /// Reports `name` unless `shape` may have it. It is looked for from `span` on.
    fn need(&mut self, shape: &Shape, name: &str, span: Span, what: &str) {
        let Some(names) = shape.names().filter(|names| lacks(names, name)) else {
            return;
        };
        if matches!(shape, Shape::Exactly(_)) || eddy_events::closest(name, names).is_some() {
            let text =
                format!("{what} `{name}`, but the table has no such column; {}", eddy_events::suggest(name, names));
            self.problems.insert(Problem::error(self.project.sources.find_after(span, name), text));
        }
    }
}

//! The mail that a handler sends where it gives no content of its own.

use std::sync::{Arc, LazyLock};

use eddy_events::{Record, Value};
use eddy_spec::{Bound, Occasion, Reference, Scope, Span, Template};

use crate::handlers::Handled;
use crate::mail::letter::Letter;
use crate::run::Run;

const LAST_STEPS: usize = 10;

static PAGE: LazyLock<Template> =
    LazyLock::new(|| Template::of_text(include_str!("notice.html"), Span::default()).expect("the notice is valid"));

struct Fields(Arc<Record>);

impl Scope for Fields {
    fn lookup(&self, _: &Reference) -> Result<Option<Bound>, String> {
        Ok(Some(Bound::record(self.0.clone())))
    }
}

pub fn notice(handled: &Handled, run: &Run) -> Letter {
    let (project, record) = (run.project(), &run.job.run);
    let (outcome, colour) = match (handled.occasion, &handled.error) {
        (Occasion::Retry, _) => ("will be retried", "#d97706"),
        (_, Some(_)) => ("failed", "#dc2626"),
        (_, None) => ("succeeded", "#16a34a"),
    };
    let title = match handled.step.as_ref().filter(|_| !handled.is_workflow) {
        Some(step) => format!("{}: step {step} {outcome}", record.workflow),
        None => format!("{} {outcome}", record.workflow),
    };
    let started = record.started_at.map(|time| time.to_zoned_datetime(project.timezone.clone()));
    let facts = [
        ("Project", Some(project.name.clone())),
        ("Workflow", Some(record.workflow.clone())),
        ("Run", Some(record.number.to_string())),
        ("Step", handled.step.clone()),
        ("Attempt", handled.step.as_ref().map(|_| handled.attempt.to_string())),
        ("Started", started.map(|time| time.strftime("%Y-%m-%d %H:%M:%S %Z").to_string())),
        ("Owner", project.workflows[&record.workflow].owner.clone()),
    ];
    let facts: Record = facts.into_iter().filter_map(|(name, value)| Some((name.into(), value?.into()))).collect();
    let steps = run.reported_steps();
    let log = steps[steps.len().saturating_sub(LAST_STEPS)..]
        .iter()
        .map(|step| format!("{:<10} {}  {}", step.status, step.id, step.summary()).trim_end().to_owned());
    let log = log.collect::<Vec<_>>().join("\n");
    let link = (std::env::var("EDDY_URL").ok())
        .map(|url| format!("{}/{}/runs/{}", url.trim_end_matches('/'), project.name, record.number));
    let command = format!("eddy runs show {}", record.number);

    let listed = facts.iter().map(|(name, value)| format!("{name}: {value}")).collect::<Vec<_>>().join("\n");
    let last = format!("For the whole run: {command}\n");
    let text = [Some(title.clone()), Some(listed), handled.error.clone(), Some(log.clone()), link.clone(), Some(last)];
    let fields: [(&str, Value); 7] = [
        ("title", title.clone().into()),
        ("colour", colour.into()),
        ("facts", facts.into()),
        ("error", handled.error.clone().into()),
        ("log", log.into()),
        ("link", link.into()),
        ("command", command.into()),
    ];
    Letter {
        subject: format!("[{}] {title}", project.name),
        text: Some(text.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")),
        html: PAGE.html(&Fields(Arc::new(fields.into_iter().map(|(name, value)| (name.into(), value)).collect()))).ok(),
        ..Letter::default()
    }
}

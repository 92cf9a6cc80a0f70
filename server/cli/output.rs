//! Results go to standard output; errors and notes go to standard error.

use std::io::Write;

use comfy_table::{ContentArrangement, Table};
use eddy_spec::records::StepRecord;
use jiff::Timestamp;
use jiff::tz::TimeZone;

/// A reader that has gone, as `head` does, is no error.
pub fn bytes(bytes: &[u8]) {
    let mut out = std::io::stdout().lock();
    if let Err(failure) = out.write_all(bytes).and_then(|()| out.flush())
        && failure.kind() != std::io::ErrorKind::BrokenPipe
    {
        error(&format!("cannot write the result: {failure}; check where the output goes"));
        std::process::exit(1);
    }
}

pub fn line(text: &str) {
    bytes(format!("{text}\n").as_bytes());
}

pub fn json(value: &impl serde::Serialize) {
    line(&serde_json::to_string(value).unwrap_or_default());
}

/// Users' text stays text in a terminal too.
pub fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.into() }).collect()
}

pub fn printable_lines(text: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join("\n")
}

/// Takes `what is wrong; the remedy`. Further lines, such as a command's output, are indented.
pub fn error(text: &str) {
    let text = printable_lines(text).replace('\n', "\n  ");
    match text.rsplit_once("; ").filter(|_| !text.contains('\n')) {
        Some((problem, remedy)) => eprintln!("error: {problem}\nhelp: {remedy}"),
        None => eprintln!("error: {text}"),
    }
}

pub fn note(text: &str) {
    eprintln!("note: {text}");
}

pub fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) {
    let mut table = Table::new();
    table.load_style(comfy_table::presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic);
    if !header.is_empty() {
        table.set_header(header.iter().map(|name| printable(name)));
    }
    table.add_rows(rows.into_iter().map(|row| row.iter().map(|cell| printable(cell)).collect::<Vec<_>>()));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    line(&table.trim_fmt());
}

/// A page of a list, and how much of it there is.
pub fn page(noun: &str, total: usize, header: &[&str], rows: impl ExactSizeIterator<Item = Vec<String>>) {
    let shown = rows.len();
    if shown == 0 {
        return line(&format!("no {noun}s"));
    }
    table(header, rows);
    if shown < total {
        note(&format!("{shown} of {}; --limit and --offset show more", count(total as u64, noun)));
    }
}

/// Names and values, without those that are empty.
pub fn facts<const N: usize>(facts: [(&str, String); N]) {
    table(&[], facts.into_iter().filter(|fact| !fact.1.is_empty()).map(|(name, value)| vec![name.into(), value]));
}

pub fn steps(steps: &[StepRecord]) {
    if !steps.is_empty() {
        let row = |step: &StepRecord| {
            vec![step.id.clone(), step.status.to_string(), duration(step.micros as f64 / 1e6), step.summary()]
        };
        table(&["STEP", "STATUS", "TIME", "RESULT"], steps.iter().map(row));
    }
}

/// For steps that ran on a virtual clock.
pub fn untimed_steps(steps: &[StepRecord]) {
    if !steps.is_empty() {
        let row = |step: &StepRecord| vec![step.id.clone(), step.status.to_string(), step.summary()];
        table(&["STEP", "STATUS", "RESULT"], steps.iter().map(row));
    }
}

pub fn number(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

pub fn count(number: u64, noun: &str) -> String {
    format!(
        "{} {noun}{}",
        self::number(number),
        if number == 1 {
            ""
        } else if noun.ends_with("ch") {
            "es"
        } else {
            "s"
        }
    )
}

pub fn duration(seconds: f64) -> String {
    match seconds {
        ..0.01 => format!("{:.1} ms", seconds * 1000.0),
        ..1.0 => format!("{:.0} ms", seconds * 1000.0),
        ..60.0 => format!("{seconds:.1} s"),
        _ => format!("{:#}", jiff::SignedDuration::from_secs(seconds as i64)),
    }
}

pub fn span(start: Option<Timestamp>, end: Option<Timestamp>) -> String {
    start.zip(end).map(|(start, end)| duration(end.duration_since(start).as_secs_f64())).unwrap_or_default()
}

/// On the reader's own clock.
pub fn time(time: Timestamp) -> String {
    time.to_zoned_datetime(TimeZone::system()).strftime("%F %T").to_string()
}

pub fn or_blank(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

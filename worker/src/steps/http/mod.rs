//! `http`.

mod paging;
mod request;

use eddy_events::{Value, parse_json};
use eddy_spec::config::{Format, Http};
use eddy_tables::{ReadOptions, Table};

use crate::connections::http::Response;
use crate::context::{Context, Output};
use crate::halt::Result;
use paging::{Pages, find};
use request::Request;

const DEFAULT_MAX_BYTES: usize = 256 << 20;
const MAX_VALUE_BYTES: usize = 1 << 20;

pub fn http(step: &Http, context: &Context) -> Result<Output> {
    let account = context.run.connections.api(context.run.project(), step.connection.as_deref())?;
    let request = Request::new(step, &account, context)?;
    if step.only_reads() {
        context.run.host.sync()?
    } else {
        context.begin_effect()?
    }

    let (mut pages, mut url) = (Pages::new(step), request.url.clone());
    let (mut allowance, mut rows) = (step.max_bytes.unwrap_or(DEFAULT_MAX_BYTES), None::<String>);
    let reply = loop {
        let (reply, from) = request.send(&url, allowance)?;
        // A body may have grown by being turned into UTF-8.
        allowance = allowance.saturating_sub(reply.body.len());
        if let Some(format) =
            other_format(&reply).filter(|_| step.only_reads() && step.next.is_none() && step.rows_at.is_none())
        {
            let table = eddy_tables::read(reply.body, format, &ReadOptions::default())
                .map_err(|error| format!("the reply: {error}"))?
                .table;
            return Ok(Output::table(table));
        }
        let found = rows_in(step, &reply)?;
        // As one JSON Lines text, so that a column has one type on all pages.
        found.iter().for_each(|found| rows.get_or_insert_default().extend(found.iter().flat_map(|row| [*row, "\n"])));
        match pages.after(&from, &reply, found.is_none_or(|found| found.is_empty()))? {
            Some(next) => url = next,
            None => break reply,
        }
    };

    let mut output = match rows {
        Some(rows) if rows.is_empty() => Output::table(Table::default()),
        Some(rows) => {
            Output::table(eddy_tables::read(rows.into_bytes(), Format::Jsonl, &ReadOptions::default())?.table)
        }
        None => Output::default(),
    };
    if step.next.is_none() && reply.body.len() <= MAX_VALUE_BYTES {
        let text = context.run.project().mask_result(&account.mask(&String::from_utf8_lossy(&reply.body)));
        output.value = parse_json(text.as_bytes()).unwrap_or(Value::Text(text));
    }
    let count = if pages.count > 1 { format!(", {} pages", pages.count) } else { String::new() };
    Ok(Output { note: Some(format!("{} {}{count}", step.method(), reply.status.as_u16())), ..output })
}

/// Each row's JSON. Nothing where the reply is no table.
fn rows_in<'a>(step: &Http, reply: &'a Response) -> Result<Option<Vec<&'a str>>> {
    let (body, must_have_rows) = (&reply.body, step.rows_at.is_some() || step.next.is_some());
    if reply.status == reqwest::StatusCode::NO_CONTENT {
        return Ok((must_have_rows || step.method() == "GET").then(Vec::new));
    }
    if !must_have_rows && !step.only_reads() {
        return Ok(None);
    }
    let path = step.rows_at.as_deref().unwrap_or_default();
    let found = match find(body, path) {
        Ok(found) => found.get(),
        Err(error) if !must_have_rows && !body.is_empty() && reply.media_type().contains("json") => {
            return Err(error.into());
        }
        Err(error) => return if must_have_rows { Err(format!("`rows_at`: {error}").into()) } else { Ok(None) },
    };
    let rows: Vec<&serde_json::value::RawValue> = serde_json::from_str(found).unwrap_or_default();
    match found.as_bytes()[0] {
        b'[' if rows.iter().all(|row| row.get().starts_with('{')) => {
            Ok(Some(rows.into_iter().map(|row| row.get()).collect()))
        }
        b'{' if step.next.is_none() => Ok(Some(vec![found])),
        b'n' if must_have_rows => Ok(Some(Vec::new())),
        _ if must_have_rows => {
            Err(format!("the reply has no list of objects at `{path}`; say where the rows are with `rows_at`").into())
        }
        _ => Ok(None),
    }
}

fn other_format(reply: &Response) -> Option<Format> {
    let known = [
        ("text/csv", Format::Csv),
        ("tab-separated-values", Format::Tsv),
        ("ndjson", Format::Jsonl),
        ("jsonl", Format::Jsonl),
    ];
    known.into_iter().find(|known| reply.media_type().contains(known.0)).map(|known| known.1)
}

//! Rows as a table for mail. Its styles are inline, since mail clients drop style sheets.

use eddy_events::Value;
use minijinja::value::Kwargs;
use minijinja::{Error, Value as Jinja};

use super::bridge::{defined, from_jinja, invalid};
use super::escape::in_html;
use super::filters::grouped;

const DEFAULT_LIMIT: usize = 100;
const FONT: &str = "font-family:-apple-system,'Segoe UI',Helvetica,Arial,sans-serif;font-size:14px";
const HEAD: &str = "padding:8px 12px;background:#f3f4f6;border-bottom:2px solid #d1d5db";
const CELL: &str = "padding:6px 12px;border-bottom:1px solid #e5e7eb";
/// A column whose name ends in one of these holds labels, which take no thousands separator.
const LABELS: [&str; 8] = ["id", "year", "zip", "code", "number", "no", "key", "phone"];

pub(super) fn html_table(rows: &Jinja, limit: Option<usize>, options: Kwargs) -> Result<Jinja, Error> {
    let limit = options.get::<Option<usize>>("limit")?.or(limit).unwrap_or(DEFAULT_LIMIT);
    options.assert_all_used()?;
    let records = defined(rows)?.try_iter()?.take(limit).map(|row| match from_jinja(&row)? {
        Value::Map(record) => Ok(record),
        other => Err(invalid(format!("`html_table` takes rows, and found {}", other.describe()))),
    });
    let records = records.collect::<Result<Vec<_>, Error>>()?;
    let note = |text: String| format!("<p style=\"{FONT};color:#6b7280\">{text}</p>\n");
    let Some(first) = records.first() else { return Ok(Jinja::from_safe_string(note("No rows.".into()))) };
    let columns: Vec<(&str, &str)> = (first.keys())
        .map(|name| {
            let is_number = records.iter().filter_map(|record| record.get(name)).any(|cell| cell.as_float().is_some());
            (name.as_str(), if is_number { "right" } else { "left" })
        })
        .collect();

    let mut html = format!("<table cellspacing=\"0\" style=\"border-collapse:collapse;{FONT};color:#111827\">\n<tr>");
    html.extend(
        columns.iter().map(|(name, side)| format!("<th align=\"{side}\" style=\"{HEAD}\">{}</th>", in_html(name))),
    );
    for record in &records {
        html.push_str("</tr>\n<tr>");
        html.extend(columns.iter().map(|(name, side)| {
            let text = record.get(*name).map(|value| shown(name, value)).unwrap_or_default();
            let is_date = matches!(record.get(*name), Some(Value::Date(_)));
            format!(
                "<td align=\"{side}\" style=\"{CELL}{}\">{}</td>",
                if is_date { ";white-space:nowrap" } else { "" },
                in_html(&text)
            )
        }));
    }
    html.push_str("</tr>\n</table>\n");
    if let Some(all) = rows.len().filter(|all| *all > limit) {
        let [shown, all] = [limit, all].map(|count| grouped(&count.to_string(), ",", "."));
        html.push_str(&note(format!("Showing the first {shown} of {all} rows.")));
    }
    Ok(Jinja::from_safe_string(html))
}

fn shown(column: &str, value: &Value) -> String {
    let last_word = column.rsplit(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
    let is_label = column.ends_with("ID")
        || column.ends_with("Id")
        || LABELS.iter().any(|label| last_word.eq_ignore_ascii_case(label));
    match value {
        Value::Float(number) if number.is_finite() && number.abs() >= 1.0 => grouped(&format!("{number:.2}"), ",", "."),
        Value::Float(number) if (0.001..1.0).contains(&number.abs()) => format!("{number:.4}"),
        Value::Int(_) | Value::Decimal(_) if !is_label => grouped(&value.to_string(), ",", "."),
        other => other.to_string(),
    }
}

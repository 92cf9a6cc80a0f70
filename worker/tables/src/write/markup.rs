//! XML and HTML.

use std::io::Write;

use quick_xml::escape::escape;

use super::in_order;
use crate::error::bail;
use crate::{Column, Result, Table};

const PAGE_START: &str = r#"<!doctype html>
<html>
<head>
<meta charset="utf-8">
<title>Table</title>
<style>
body { font: 14px/1.4 system-ui, sans-serif; color: #1f2933; margin: 24px }
table { border-collapse: collapse }
th, td { padding: 6px 12px; border-bottom: 1px solid #d9dee5; text-align: left; white-space: pre-wrap }
th { background: #f1f4f8; position: sticky; top: 0 }
.n { text-align: right; font-variant-numeric: tabular-nums }
</style>
</head>
<body>
<table>
"#;

/// `<rows><row><name>…</name></row></rows>`. A null cell has no element.
pub fn write_xml(table: &Table, out: &mut dyn Write) -> Result<()> {
    let tags = table.names().map(|name| {
        let mut tag: String = name
            .chars()
            .map(|c| {
                if c.is_ascii_alphanumeric()
                    || ('À'..='Ö').contains(&c)
                    || ('ø'..='ž').contains(&c)
                    || "_-.".contains(c)
                {
                    c
                } else {
                    '_'
                }
            })
            .collect();
        if !tag.starts_with(|c: char| c.is_alphabetic() || c == '_') {
            tag.insert(0, '_');
        }
        // A name that XML does not allow is kept in an attribute.
        let attribute = if tag == name {
            String::new()
        } else {
            format!(" name=\"{}\"", xml_text(name)?.replace('\n', "&#10;").replace('\t', "&#9;"))
        };
        Ok((format!("<{tag}{attribute}>"), format!("</{tag}>")))
    });
    let tags = tags.collect::<Result<Vec<_>>>()?;
    out.write_all(b"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<rows>\n")?;
    rows(table, ("  <row>", "</row>\n"), out, |at, text| {
        text.map_or(Ok(String::new()), |text| Ok(format!("{}{}{}", tags[at].0, xml_text(text)?, tags[at].1)))
    })?;
    Ok(out.write_all(b"</rows>\n")?)
}

fn xml_text(text: &str) -> Result<String> {
    if let Some(control) =
        text.chars().find(|c| (*c < ' ' && !"\t\n\r".contains(*c)) || matches!(c, '\u{fffe}' | '\u{ffff}'))
    {
        bail!("XML cannot hold the character {control:?}; remove it with REGEXP_REPLACE, or use another format");
    }
    // A parser would turn a bare carriage return into a line feed.
    Ok(escape(text).replace('\r', "&#13;"))
}

pub fn write_html(table: &Table, out: &mut dyn Write) -> Result<()> {
    let cell = |tag: &str, at: usize, text: &str| {
        let class = if table.columns()[at].kind().is_number() { " class=\"n\"" } else { "" };
        format!("<{tag}{class}>{}</{tag}>", escape(text))
    };
    let header: String = table.names().enumerate().map(|(at, name)| cell("th", at, name)).collect();
    write!(out, "{PAGE_START}<thead><tr>{header}</tr></thead>\n<tbody>\n")?;
    rows(table, ("<tr>", "</tr>\n"), out, |at, text| Ok(cell("td", at, text.unwrap_or_default())))?;
    Ok(out.write_all(b"</tbody>\n</table>\n</body>\n</html>\n")?)
}

fn rows(
    table: &Table,
    (open, close): (&str, &str),
    out: &mut dyn Write,
    cell: impl Fn(usize, Option<&str>) -> Result<String> + Sync,
) -> Result<()> {
    let format = |chunk: &Table, first_row: usize| {
        let texts = chunk.columns().iter().map(Column::texts).collect::<Result<Vec<_>>>()?;
        let mut markup = String::new();
        for row in 0..chunk.height() {
            markup += open;
            for (at, texts) in texts.iter().enumerate() {
                let place =
                    |error| format!("row {}, column `{}`: {error}", first_row + row + 1, chunk.columns()[at].name());
                markup += &cell(at, texts.get(row).as_deref()).map_err(place)?;
            }
            markup += close;
        }
        Ok(markup)
    };
    in_order(table, format, &mut |text| Ok(out.write_all(text.as_bytes())?))
}

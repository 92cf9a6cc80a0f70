//! JSON and JSON Lines: one object a row.

use std::io::Write;

use super::in_order;
use crate::kind::Kind;
use crate::{Column, Result, Table};

pub fn write(table: &Table, as_lines: bool, out: &mut dyn Write) -> Result<()> {
    let key = |(at, name)| Ok(format!("{}{}:", if at > 0 { "," } else { "" }, serde_json::to_string(name)?));
    let keys = table.names().enumerate().map(key).collect::<serde_json::Result<Vec<_>>>()?;
    let format = |chunk: &Table, first_row: usize| {
        let texts = chunk.columns().iter().map(Column::texts).collect::<Result<Vec<_>>>()?;
        let mut json = Vec::with_capacity(chunk.height() * keys.iter().map(|key| key.len() + 16).sum::<usize>());
        for row in 0..chunk.height() {
            json.extend(
                if as_lines {
                    "{"
                } else if first_row + row == 0 {
                    "\n{"
                } else {
                    ",\n{"
                }
                .bytes(),
            );
            for (at, column) in chunk.columns().iter().enumerate() {
                json.extend_from_slice(keys[at].as_bytes());
                match (texts[at].get(row), column.kind()) {
                    (None, _) => json.extend(b"null"),
                    (Some(digits), Kind::Int | Kind::Decimal(_)) => json.extend_from_slice(digits.as_bytes()),
                    (Some(text), Kind::Text | Kind::Unsettled | Kind::Date) => serde_json::to_writer(&mut json, &text)?,
                    _ => serde_json::to_writer(&mut json, &column.value(row))?,
                }
            }
            json.extend(if as_lines { "}\n" } else { "}" }.bytes());
        }
        Ok(crate::grid::from_utf8(json).map_err(|error| error.to_string())?)
    };
    out.write_all(if as_lines { b"" } else { b"[" })?;
    in_order(table, format, &mut |text| Ok(out.write_all(text.as_bytes())?))?;
    Ok(out.write_all(if as_lines { b"" } else { b"\n]\n" })?)
}

//! Tables to and from programs that know their own types: databases and Python.

use std::borrow::Cow;
use std::sync::Arc;

use eddy_events::Value;

use crate::column::Source;
use crate::convert::{kind_of, parse_date};
use crate::grid::GridBuilder;
use crate::kind::{Kind, MAX_DIGITS};
use crate::parallel::CHUNK_ROWS;
use crate::{Column, Result, Table, read, write};

/// Makes a table cell by cell, row after row. A column whose cells are of unlike types becomes text.
pub struct Builder {
    grid: GridBuilder,
    columns: Vec<Found>,
    next: usize,
}

struct Found {
    name: String,
    /// For as long as it holds only nulls.
    declared: Kind,
    kind: Kind,
    whole_digits: usize,
}

impl Builder {
    pub fn new<'a>(columns: impl IntoIterator<Item = (&'a str, Kind)>) -> Self {
        let (names, kinds): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        let found = |(name, declared)| Found { name, declared, kind: Kind::Null, whole_digits: 0 };
        let columns = Vec::from_iter(read::distinct_names(names.into_iter()).into_iter().zip(kinds).map(found));
        Self { grid: GridBuilder::new(columns.len().max(1)), columns, next: 0 }
    }

    pub fn push_null(&mut self) {
        self.grid.push(None);
        self.advance();
    }

    /// `text` is as Eddy writes that kind. A decimal or a time that it cannot hold, such as infinity, is text.
    #[inline]
    pub fn push(&mut self, kind: Kind, text: &str) {
        let column = &mut self.columns[self.next];
        let kind = match kind {
            Kind::Decimal(_) => {
                let unsigned = text.strip_prefix('-').unwrap_or(text);
                let (whole, places) = unsigned.split_once('.').unwrap_or((unsigned, ""));
                column.whole_digits = column.whole_digits.max(whole.len());
                let is_number =
                    !whole.is_empty() && whole.bytes().chain(places.bytes()).all(|byte| byte.is_ascii_digit());
                if is_number && places.len() <= MAX_DIGITS { Kind::Decimal(places.len() as u8) } else { Kind::Text }
            }
            _ if kind.is_time() && text.as_bytes().get(..10).and_then(parse_date).is_none() => Kind::Text,
            _ => kind,
        };
        if column.kind != kind {
            column.kind = column.kind.widen(kind).unwrap_or(Kind::Text);
        }
        self.grid.push(Some(text));
        self.advance();
    }

    pub fn push_value(&mut self, value: &Value) {
        match value {
            Value::Null => self.push_null(),
            Value::List(_) | Value::Map(_) => self.push(Kind::Other, &value.to_string()),
            _ => self.push(kind_of(value), &value.to_string()),
        }
    }

    #[inline]
    fn advance(&mut self) {
        self.next = if self.next + 1 == self.columns.len() { 0 } else { self.next + 1 };
    }

    pub fn finish(self) -> Table {
        let grid = Arc::new(self.grid.finish());
        let column = |(field, found): (usize, Found)| {
            let kind = match found.kind {
                Kind::Null => found.declared,
                Kind::Decimal(places) if found.whole_digits + usize::from(places) > MAX_DIGITS => Kind::Text,
                kind => kind,
            };
            Column::new(&found.name, kind, Source::Written(grid.clone(), field))
        };
        Table::new(self.columns.into_iter().enumerate().map(column).collect())
    }
}

impl Table {
    /// Columns of these kinds may have been written in more ways than other programs read.
    fn respelt(&self, kinds: &[Kind]) -> Result<Self> {
        let respelt =
            |column: &Column| if kinds.contains(&column.kind()) { column.clone().parsed() } else { Ok(column.clone()) };
        Ok(Self::new(self.columns().iter().map(respelt).collect::<Result<_>>()?))
    }

    /// Gives each row's cells as text, with binary data in base64.
    pub fn each_row<E: From<crate::Error>>(
        &self,
        mut visit: impl FnMut(&[Option<Cow<str>>]) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        for start in (0..self.height()).step_by(CHUNK_ROWS) {
            let chunk = self.slice(start..start + CHUNK_ROWS).respelt(&[Kind::Bool, Kind::DateTime, Kind::Instant])?;
            let (texts, mut cells) =
                (chunk.columns().iter().map(Column::texts).collect::<Result<Vec<_>>>()?, Vec::new());
            for row in 0..chunk.height() {
                cells.clear();
                cells.extend(texts.iter().map(|texts| texts.get(row)));
                visit(&cells)?;
            }
        }
        Ok(())
    }

    /// The rows as PostgreSQL's `COPY` reads CSV.
    pub fn to_copy(&self) -> Result<String> {
        let in_hex = |column: &Column| {
            let cell = |row| match column.value(row) {
                Value::Binary(bytes) => {
                    bytes.iter().fold("\\x".to_owned(), |text, byte| text + &format!("{byte:02x}")).into()
                }
                other => other,
            };
            Column::of_values(column.name(), &Vec::from_iter((0..column.len()).map(cell)))
        };
        let table = self.respelt(&[Kind::Instant])?;
        let columns = table
            .columns()
            .iter()
            .map(|column| if column.kind() == Kind::Binary { in_hex(column) } else { column.clone() });
        let (table, mut text) = (Self::new(columns.collect()), String::new());
        if let [_] = table.columns() {
            // Alone on its line and unquoted, `\.` would end the data.
            let quoted = |cell: &str| format!("\"{}\"", cell.replace('"', "\"\""));
            table.each_row(|cells| {
                text.extend([cells[0].as_deref().map(quoted).unwrap_or_default(), "\n".into()]);
                Result::Ok(())
            })?;
        } else {
            write::csv_rows(&table, b',', false, &mut |rows| {
                if text.is_empty() {
                    text = rows
                } else {
                    text += &rows
                }
                Ok(())
            })?;
        }
        Ok(text)
    }

    /// The first rows as lines of text, for a message.
    pub fn excerpt(&self, most: usize) -> String {
        let row = |row| Vec::from_iter(self.columns().iter().map(|column| column.value(row).brief())).join(" | ");
        let lines = [Vec::from_iter(self.names()).join(" | ")].into_iter().chain((0..self.height().min(most)).map(row));
        Vec::from_iter(lines).join("\n")
    }
}

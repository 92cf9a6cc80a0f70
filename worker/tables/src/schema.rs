//! Holds a table to declared columns, and to the types that a snapshot already has.

use eddy_events::{BaseType, Type, suggest};
use eddy_spec::records::ColumnTypes;
use indexmap::IndexMap;

use crate::column::Source;
use crate::error::bail;
use crate::kind::Kind;
use crate::read::plain_kind;
use crate::{Column, Result, Table, convert};

impl Table {
    pub fn empty(declared: &IndexMap<String, Type>) -> Self {
        let column = |(name, declared): (&String, &Type)| {
            Column::computed(convert::nulls(Kind::declared(declared.base), 0)).named(name)
        };
        Self::new(declared.iter().map(column).collect())
    }

    /// Gives the declared columns their types. Other columns stay as they are.
    pub fn conform(&self, declared: &IndexMap<String, Type>) -> Result<Self> {
        declared.iter().try_fold(self.clone(), |table, (name, declared)| {
            let column = match table.position(name) {
                Some(at) => table.columns()[at].clone(),
                None if table.height() == 0 => Column::of_values(name, &[]),
                None => bail!("the declared column `{name}` is missing; {}", suggest(name, table.names())),
            };
            let is_there = table.position(name).is_some();
            Ok(match column.declared_as(declared.base)? {
                None if is_there => table,
                changed => table.with_column(changed.unwrap_or(column)),
            })
        })
    }

    pub fn column_types(&self) -> ColumnTypes {
        let typed =
            |column: &Column| (column.kind() != Kind::Null && self.height() > 0).then(|| column.kind().name().into());
        self.columns().iter().map(|column| (column.name().into(), typed(column))).collect()
    }

    /// Refuses a batch whose columns would not load as one table with the batches before it.
    pub fn check_fits(&self, known: &ColumnTypes) -> Result<()> {
        for column in self.columns().iter().filter(|_| self.height() > 0) {
            let before = eddy_spec::find_column(known.keys().map(String::as_str), column.name())
                .and_then(|at| known[at].as_ref());
            let Some(before) = before.and_then(|name| name.parse::<Type>().ok()) else { continue };
            let (name, kind) = (column.name(), column.kind());
            // Digits among codes are codes too, and lose nothing as text.
            let stays_text = before.base == BaseType::String && matches!(column.source(), Source::Written(..));
            if kind != Kind::Other && !stays_text && Kind::declared(before.base).widen(kind).is_none() {
                let texts = column.texts()?;
                let misfits = |row| {
                    texts.get(row).is_some_and(|text| Kind::declared(before.base).widen(plain_kind(&text)).is_none())
                };
                let example = Some(column.examples(misfits)?)
                    .filter(|found| !found.is_empty())
                    .map_or_else(|| column.examples(|_| true), Ok)?;
                let remedy = format!("correct or cast it, or declare `columns: {{ {name}: string }}` on the snapshot");
                bail!("`{name}` is {} here ({example}), but {before} in what is stored; {remedy}", kind.name());
            }
        }
        Ok(())
    }
}

impl Column {
    /// `None` where it has that type already.
    fn declared_as(&self, base: BaseType) -> Result<Option<Self>> {
        let (mut wanted, kind) = (Kind::declared(base), self.kind());
        if kind.name() == wanted.name() && kind != Kind::Unsettled || (kind, base) == (Kind::Other, BaseType::Json) {
            return Ok(None);
        }
        if let (Source::Written(grid, field), true) =
            (self.source(), wanted == Kind::Text || kind.widen(wanted) == Some(wanted))
        {
            return Ok(Some(
                Self::new(self.name(), wanted, Source::Written(grid.clone(), *field)).with_rows(self.rows.clone()),
            ));
        }
        if kind == Kind::Unsettled && wanted.is_number() {
            bail!(
                "`{}` holds {}, which can be read in more than one way; give `read` the `decimal` mark",
                self.name(),
                self.examples(|_| true)?
            );
        }
        let texts = Self::computed(self.as_kind(Kind::Text)?);
        let cells = texts.texts()?;
        if base == BaseType::Decimal {
            wanted = Kind::Decimal(self.places()?);
        }
        let converted = Self::computed(texts.as_kind(wanted)?).named(self.name());
        let is_midnight = |row| {
            base != BaseType::Date
                || texts.value(row).as_utc().is_none_or(|time| time.time() == jiff::civil::Time::midnight())
        };
        let lost = |row: usize| {
            cells.get(row).is_some_and(|text| !text.is_empty()) && (converted.value(row).is_null() || !is_midnight(row))
        };
        if let Some(row) = (0..self.len()).find(|row| lost(*row)) {
            let place = match self.source() {
                Source::Written(grid, _) if grid.body > 0 => {
                    format!("line {}", grid.line(self.rows.get(row).unwrap_or(0)))
                }
                _ => format!("row {}", row + 1),
            };
            let (name, examples) = (self.name(), self.examples(lost)?);
            bail!("{place}: `{name}` must be {}, but holds {examples}; {}", base.expected(), remedy_for(wanted));
        }
        Ok(Some(converted))
    }

    /// A few different values from the rows that `is_chosen`, for an error message.
    pub(crate) fn examples(&self, is_chosen: impl Fn(usize) -> bool) -> Result<String> {
        let texts = self.texts()?;
        let mut found = indexmap::IndexSet::new();
        for text in (0..self.len()).filter(|row| is_chosen(*row)).filter_map(|row| texts.get(row)) {
            found.insert(format!("{:?}", text.chars().take(40).collect::<String>()));
            if found.len() == 3 {
                break;
            }
        }
        Ok(Vec::from_iter(found).join(", "))
    }
}

/// How to make text readable as `kind`.
pub(crate) fn remedy_for(kind: Kind) -> &'static str {
    match kind {
        _ if kind.is_time() => "correct them, or give `read` a `date_format` such as \"%d/%m/%Y\" or a list of `nulls`",
        _ => "correct them, or give `read` a list of `nulls` or the `decimal` mark",
    }
}

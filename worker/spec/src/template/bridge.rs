//! Carries values into and out of templates with their types intact.

use std::cmp::Ordering;
use std::collections::hash_map::{Entry, HashMap};
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use eddy_events::{Decimal, MAX_NESTING, Record, Value};
use minijinja::value::{DynObject, Enumerator, Object, ObjectRepr, ValueKind};
use minijinja::{Error, ErrorKind, Value as Jinja};

/// A table, read cell by cell and only as far as a template asks.
pub trait Rows: Send + Sync + 'static {
    fn height(&self) -> usize;
    fn names(&self) -> Vec<&str>;
    fn cell(&self, row: usize, column: &str) -> Option<Value>;
}

/// The position of a column: its exact name, or the only one that differs in letter case alone.
pub fn find_column<'a>(names: impl Iterator<Item = &'a str> + Clone, wanted: &str) -> Option<usize> {
    names.clone().position(|name| name == wanted).or_else(|| {
        let wanted = wanted.trim().to_lowercase();
        let mut alike = names.enumerate().filter(|(_, name)| name.to_lowercase() == wanted);
        alike.next().filter(|_| alike.next().is_none()).map(|(at, _)| at)
    })
}

/// What a name in a template stands for.
#[derive(Clone)]
pub struct Bound(pub(super) Jinja);

impl Bound {
    pub fn value(value: &Value) -> Self {
        Self(to_jinja(value))
    }

    pub fn record(record: Arc<Record>) -> Self {
        Self(Jinja::from_object(Fields { record, any_case: false }))
    }

    /// A record whose names are column names, and so match in any letter case.
    pub fn columns(record: Arc<Record>) -> Self {
        Self(Jinja::from_object(Fields { record, any_case: true }))
    }

    pub fn rows(table: Arc<dyn Rows>) -> Self {
        Self(Jinja::from_object(RowList(table, Mutex::default())))
    }

    pub fn row(table: Arc<dyn Rows>, row: usize) -> Self {
        Self(Jinja::from_object(Row { table, row }))
    }

    pub fn map<'a>(entries: impl IntoIterator<Item = (&'a str, Bound)>) -> Self {
        Self(Jinja::from_pairs(entries.into_iter().map(|(name, bound)| (name, bound.0))))
    }
}

pub(super) fn to_jinja(value: &Value) -> Jinja {
    match value {
        Value::Null => Jinja::from(()),
        Value::Bool(value) => Jinja::from(*value),
        Value::Int(value) => Jinja::from(*value),
        Value::Float(value) => Jinja::from(*value),
        Value::Text(value) => Jinja::from(value.as_str()),
        Value::Binary(value) => Jinja::from_bytes(value.clone()),
        Value::List(items) => items.iter().map(to_jinja).collect(),
        Value::Map(fields) => Jinja::from_pairs(fields.iter().map(|(key, value)| (key.as_str(), to_jinja(value)))),
        other => Jinja::from_object(Typed(other.clone())),
    }
}

pub(super) fn defined(value: &Jinja) -> Result<&Jinja, Error> {
    if value.is_undefined() { Err(ErrorKind::UndefinedError.into()) } else { Ok(value) }
}

pub(super) fn invalid(detail: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidOperation, detail.into())
}

pub(super) fn from_jinja(value: &Jinja) -> Result<Value, Error> {
    convert(value, 0)
}

fn convert(value: &Jinja, depth: usize) -> Result<Value, Error> {
    if let Some(typed) = as_typed(value) {
        return Ok(typed.clone());
    }
    if depth > MAX_NESTING {
        return Err(invalid(format!("the value nests more than {MAX_NESTING} levels deep")));
    }
    Ok(match defined(value)?.kind() {
        ValueKind::None => Value::Null,
        ValueKind::Bool => Value::Bool(value.is_true()),
        ValueKind::Number if !value.is_integer() => Value::Float(value.clone().try_into()?),
        ValueKind::Number => value.as_i64().map(Value::Int).unwrap_or_else(|| {
            let digits = value.to_string();
            Decimal::from_str_exact(&digits).map_or(Value::Text(digits), Value::Decimal)
        }),
        ValueKind::Bytes => Value::Binary(value.as_bytes().unwrap_or_default().into()),
        ValueKind::Seq | ValueKind::Iterable => {
            Value::List(value.try_iter()?.map(|item| convert(&item, depth + 1)).collect::<Result<_, _>>()?)
        }
        ValueKind::Map => {
            let field = |key: Jinja| Ok((key.to_string(), convert(&value.get_item(&key)?, depth + 1)?));
            value.try_iter()?.map(field).collect::<Result<Record, Error>>()?.into()
        }
        _ => value.to_string().into(),
    })
}

pub(super) fn as_typed(value: &Jinja) -> Option<&Value> {
    value.downcast_object_ref::<Typed>().map(|typed| &typed.0)
}

/// A value of a type that Jinja lacks: a decimal, a date, a time or a path.
#[derive(Debug)]
struct Typed(Value);

impl Object for Typed {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Jinja) -> Option<Jinja> {
        if let Value::Path(path) = &self.0 {
            let path = std::path::Path::new(path);
            let part = match key.as_str()? {
                "name" => path.file_name(),
                "stem" => path.file_stem(),
                "extension" => path.extension(),
                _ => return None,
            };
            return Some(part.unwrap_or_default().to_string_lossy().into());
        }
        let time = self.0.as_utc()?;
        Some(Jinja::from(match key.as_str()? {
            "year" => time.year(),
            "month" => time.month().into(),
            "day" => time.day().into(),
            "weekday" => time.weekday().to_monday_one_offset().into(),
            "hour" => time.hour().into(),
            "minute" => time.minute().into(),
            _ => return None,
        }))
    }

    fn is_true(self: &Arc<Self>) -> bool {
        self.0.as_decimal().is_none_or(|number| !number.is_zero()) && self.0.as_str() != Some("")
    }

    fn custom_cmp(self: &Arc<Self>, other: &DynObject) -> Option<Ordering> {
        self.0.compare(&other.downcast_ref::<Self>()?.0)
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

#[derive(Debug)]
struct Fields {
    record: Arc<Record>,
    any_case: bool,
}

impl Object for Fields {
    fn get_value(self: &Arc<Self>, key: &Jinja) -> Option<Jinja> {
        let name = key.as_str()?;
        let at = match self.any_case {
            true => find_column(self.record.keys().map(String::as_str), name),
            false => self.record.get_index_of(name),
        };
        Some(to_jinja(&self.record[at?]))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.record.keys().map(|name| name.as_str().into()).collect())
    }
}

/// With its totals so far, by filter and column.
struct RowList(Arc<dyn Rows>, Mutex<HashMap<(&'static str, String), Jinja>>);

/// Works out a table's total once, however many of its rows' mails ask for it.
pub(super) fn remembered(
    list: &Jinja,
    key: (&'static str, String),
    total: impl FnOnce() -> Result<Jinja, Error>,
) -> Result<Jinja, Error> {
    let Some(rows) = list.downcast_object_ref::<RowList>() else { return total() };
    Ok(match rows.1.lock().unwrap_or_else(PoisonError::into_inner).entry(key) {
        Entry::Occupied(known) => known.get().clone(),
        Entry::Vacant(new) => new.insert(total()?).clone(),
    })
}

impl Object for RowList {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Seq
    }

    fn get_value(self: &Arc<Self>, key: &Jinja) -> Option<Jinja> {
        let row = key.as_usize().filter(|row| *row < self.0.height())?;
        Some(Bound::row(self.0.clone(), row).0)
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Seq(self.0.height())
    }
}

struct Row {
    table: Arc<dyn Rows>,
    row: usize,
}

impl Object for Row {
    fn get_value(self: &Arc<Self>, key: &Jinja) -> Option<Jinja> {
        self.table.cell(self.row, key.as_str()?).map(|value| to_jinja(&value))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.table.names().into_iter().map(Jinja::from).collect())
    }
}

impl fmt::Debug for RowList {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} rows", self.0.height())
    }
}

impl fmt::Debug for Row {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "row {}", self.row + 1)
    }
}

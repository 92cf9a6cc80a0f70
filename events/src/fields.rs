//! Declared parameters and event fields, and checking a record against them.

use std::cmp::Ordering;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Coercion, Record, Type, Value, closest, suggest};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Field {
    #[serde(rename = "type")]
    #[schemars(with = "String")]
    pub declared: Type,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<Value>,
    pub description: Option<String>,
    pub one_of: Vec<Value>,
    /// Holds the last value that a successful run set.
    pub keep: bool,
}

pub type Fields = IndexMap<String, Field>;

#[derive(Debug, thiserror::Error)]
#[error("`{field}` {problem}")]
pub struct FieldError {
    pub field: String,
    pub problem: String,
}

/// What becomes of values that no field declares.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extras {
    Keep,
    Refuse,
}

impl Field {
    pub fn of(declared: Type) -> Self {
        Self { declared, default: None, description: None, one_of: Vec::new(), keep: false }
    }

    pub fn check(&self, name: &str, value: &Value, coercion: Coercion) -> Result<Value, FieldError> {
        let refuse = |problem| FieldError { field: name.into(), problem };
        let value = self.declared.coerce(value, coercion).map_err(refuse)?;
        let same = |choice: &Value| *choice == value || choice.compare(&value) == Some(Ordering::Equal);
        if self.one_of.is_empty() || value.is_null() || self.one_of.iter().any(same) {
            return Ok(value);
        }
        let hint = suggest(&value.to_string(), self.one_of.iter().map(Value::to_string));
        Err(refuse(format!("cannot be {}; {hint}", value.describe())))
    }
}

/// Types `given` and fills in defaults. A kept parameter that is not given stays absent, because
/// its value is read when the run starts.
pub fn check_record(
    fields: &Fields,
    mut given: Record,
    coercion: Coercion,
    extras: Extras,
) -> Result<Record, FieldError> {
    if extras == Extras::Refuse
        && let Some(name) = given.keys().find(|name| !fields.contains_key(*name))
    {
        let problem = format!("is not declared; {}", suggest(name, fields.keys()));
        return Err(FieldError { field: name.clone(), problem });
    }
    for (name, field) in fields {
        match (given.get_mut(name), &field.default) {
            (Some(value), _) => *value = field.check(name, value, coercion)?,
            (None, Some(_)) if field.keep => {}
            (None, Some(default)) => drop(given.insert(name.clone(), default.clone())),
            (None, None) => {
                let undeclared = given.keys().filter(|key| !fields.contains_key(*key));
                let problem = match closest(name, undeclared) {
                    Some(near) => format!("is required; is `{near}` a misspelling of it?"),
                    None => format!("is required; give {}", field.declared.base.expected()),
                };
                return Err(FieldError { field: name.clone(), problem });
            }
        }
    }
    Ok(given)
}

//! Compiles parameters, events and their fields.

use eddy_events::{BaseType, Coercion, Field, Fields, Type, Value, suggest};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Compiler;
use crate::config::{Duration, EventType, Watch, Webhook};
use crate::secrets::Secrecy;
use crate::yaml::{Name, Node};
use crate::{Span, Template};

/// A parameter, or an event's field.
#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Field")]
pub(crate) struct WrittenField {
    /// string, int, float, decimal, bool, date, datetime, binary, path or json; `T | null` allows null.
    #[serde(rename = "type")]
    declared: Type,
    /// Without one, a value is required.
    default: Option<Node>,
    /// What it means.
    description: Option<String>,
    /// The values that it may have.
    #[serde(default)]
    one_of: Vec<Node>,
    /// Holds the last value that a successful run set.
    #[serde(default)]
    keep: bool,
}

/// Something that happens, with its payload.
#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Event")]
#[schemars(extend("x-long" = true))]
pub(crate) struct WrittenEvent {
    /// A payload is checked against these. Extra fields are kept.
    #[serde(default)]
    #[schemars(with = "crate::schema::Fields")]
    fields: IndexMap<Name, Node>,
    /// What it means.
    description: Option<String>,
    /// Fires when a file such as `inbox/{day}.csv` arrives.
    watch: Option<Name>,
    /// How long a watched file must stay unchanged. By default, 2s.
    settle: Option<Duration>,
    /// Fires on a signed request.
    webhook: Option<Webhook>,
}

impl Compiler<'_> {
    pub(super) fn event(&mut self, name: &Name, node: &Node) -> Option<EventType> {
        let written: WrittenEvent = self.read(node)?;
        let mut fields = self.fields(&written.fields);
        if fields.values().any(|field| field.keep) {
            self.error(name.span, "only a workflow's parameters can be kept; remove `keep`");
        }
        if written.watch.is_some() && written.webhook.is_some() {
            self.error(name.span, "an event has one source; keep `watch` or `webhook`");
        }
        written
            .webhook
            .iter()
            .for_each(|webhook| self.note_secret((name, "secret"), &webhook.secret, Secrecy::Certain));
        let mut watch = None;
        if let Some(pattern) = &written.watch {
            let settle = written.settle.unwrap_or(Duration::seconds(2));
            let compiled = Watch::new(pattern, settle).map_err(|error| self.error(pattern.span, error)).ok()?;
            let parts = compiled.names().map(|part| (part, BaseType::String));
            for (field, base) in [("path", BaseType::Path), ("size", BaseType::Int), ("sha256", BaseType::String)]
                .into_iter()
                .chain(parts)
            {
                fields.entry(field.into()).or_insert(Field::of(Type { base, nullable: false }));
            }
            watch = Some(compiled);
        }
        Some(EventType { span: name.span, description: written.description, fields, watch, webhook: written.webhook })
    }

    pub(super) fn fields(&mut self, written: &IndexMap<Name, Node>) -> Fields {
        let anything =
            || Field { default: Some(Value::Null), ..Field::of(Type { base: BaseType::Json, nullable: true }) };
        written
            .iter()
            .map(|(name, node)| (name.text.clone(), self.field(name, node).unwrap_or_else(anything)))
            .collect()
    }

    fn field(&mut self, name: &Name, node: &Node) -> Option<Field> {
        let written: WrittenField = self.read(node)?;
        let mut field = Field { description: written.description, keep: written.keep, ..Field::of(written.declared) };
        let choices = written.one_of.iter().map(|choice| self.constant(&field, name, &choice.to_value(), choice.span));
        field.one_of = choices.collect::<Option<_>>()?;
        // `default: null` is a default too, which serde reads as none.
        if let Some(default) = written.default.as_ref().or(node.get("default")) {
            field.default = Some(self.constant(&field, name, &default.to_value(), default.span)?);
        } else if field.keep && field.declared.nullable {
            field.default = Some(Value::Null);
        } else if field.keep {
            self.error(name.span, format!("`{name}` is kept, so it needs a first value; add `default`"));
        }
        Some(field)
    }

    fn constant(&mut self, field: &Field, name: &str, value: &Value, span: Span) -> Option<Value> {
        field.check(name, value, Coercion::Lenient).map_err(|error| self.error(span, error.to_string())).ok()
    }

    /// Checks values given for `fields`: their names, and the types of those that are constant.
    pub(super) fn check_given(&mut self, owner: &str, fields: &Fields, given: &IndexMap<Name, Template>) {
        for (name, template) in given {
            match (fields.get(&name.text), template.constant()) {
                (None, _) => {
                    self.error(name.span, format!("{owner} has no `{name}`; {}", suggest(name, fields.keys())))
                }
                (Some(field), Some(value)) => drop(self.constant(field, name, value, template.span)),
                _ => {}
            }
        }
    }

    pub(super) fn check_required(&mut self, owner: &str, fields: &Fields, at: Span, is_given: impl Fn(&str) -> bool) {
        for (name, field) in fields {
            if field.default.is_none() && !is_given(name) {
                self.error(at, format!("{owner} needs `{name}`; give it under `with`"));
            }
        }
    }
}

//! The JSON Schema of `eddy.yaml`. It follows from the config structs, and gives editors, the reference and the forms.

use std::borrow::Cow;

use indexmap::IndexMap;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Map, Value, json};

use crate::compile::{
    Common, Defaults, WrittenAutomation, WrittenEvent, WrittenField, WrittenPattern, WrittenRuleset, WrittenWorkflow,
};
use crate::config::{
    Action, ColumnTest, Connection, Cron, Data, Delimiter, Duration, Limits, Pattern, Retention, Setting, Snapshot,
    StepType, Test, Variable, Zone,
};
use crate::yaml::Node;
use crate::{Expression, Name, Sql, Template};

/// An Eddy project.
#[derive(JsonSchema)]
#[schemars(title = "eddy.yaml")]
#[expect(dead_code, reason = "the sections are read one by one, so that each file may add to them")]
struct Root {
    /// The space's name. By default, the folder's.
    name: Option<Name>,
    /// For schedules and `run.date`. By default, UTC.
    timezone: Option<Zone>,
    /// Globs of more files with these sections.
    include: Option<Vec<String>>,
    /// Folders outside the project that steps may read and write.
    folders: Option<Vec<String>>,
    /// Global parameters.
    vars: Option<IndexMap<String, Setting>>,
    /// Named accounts.
    connections: Option<IndexMap<String, Connection>>,
    /// What workflows and outside clients can fire.
    events: Option<IndexMap<String, WrittenEvent>>,
    /// Which events start which workflows.
    automations: Option<IndexMap<String, WrittenAutomation>>,
    /// Tables that outlast a run.
    snapshots: Option<IndexMap<String, Snapshot>>,
    /// Lists of steps.
    workflows: Option<IndexMap<String, WrittenWorkflow>>,
    /// Validation rules that steps share.
    rulesets: Option<IndexMap<String, WrittenRuleset>>,
    /// Actions of your own.
    step_types: Option<IndexMap<String, StepType>>,
    /// Cases for `eddy test`.
    tests: Option<IndexMap<String, Test>>,
    /// Keys that every workflow or step gets unless it has its own.
    defaults: Option<Defaults>,
    /// What the project takes on at most.
    limits: Option<Limits>,
    /// How much history a server keeps.
    retention: Option<Retention>,
}

pub(crate) struct Step;
pub(crate) struct Rule;
pub(crate) struct Trigger;
pub(crate) type Steps = Vec<Step>;
pub(crate) type Fields = IndexMap<String, WrittenField>;
pub(crate) type Rules = IndexMap<String, Rule>;

macro_rules! described {
    ($($type:ident($generator:pat) => $schema:expr,)*) => {$(
        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema($generator: &mut SchemaGenerator) -> Schema {
                $schema
            }
        }
    )*};
}

fn text(description: &str, format: &str) -> Schema {
    json_schema!({ "description": description, "type": ["string", "number", "boolean"], "format": format })
}

fn either(first: Schema, second: Schema) -> Schema {
    json_schema!({ "anyOf": [first, second] })
}

described! {
    Name(_) => text("Plain text.", "name"),
    Node(_) => json_schema!({ "description": "Any value." }),
    Data(_) => json_schema!({ "description": "Any value." }),
    Template(_) => json_schema!({ "description": "A value, in which `{{ }}` is a template.", "format": "template" }),
    Sql(_) => text("SQL, in which `{{ }}` is a bound value.", "sql"),
    Expression(_) => text("A bare expression, such as `params.n > 1`.", "expression"),
    Duration(_) => text("As 500ms, 30s, 10m, 2h or 1d.", "eddy-duration"),
    Delimiter(_) => text("One character, or `tab`.", "name"),
    Cron(_) => text("Minute, hour, day, month and weekday, or a preset such as `@daily`.", "cron"),
    Zone(_) => text("A time zone, such as Europe/Paris.", "timezone"),
    Pattern(_) => text("A regular expression.", "name"),
    Setting(_) => json_schema!({
        "description": "A value, or `{ env: NAME }` or `{ file: PATH }` with an optional `default`, `type` and `secret`.",
        "format": "setting",
    }),
    Variable(generator) => either(generator.subschema_for::<Template>(), generator.subschema_for::<Setting>()),
    Rule(generator) => either(generator.subschema_for::<Sql>(), generator.subschema_for::<ColumnTest>()),
    Trigger(generator) => either(generator.subschema_for::<Name>(), generator.subschema_for::<WrittenPattern>()),
    Step(generator) => step(generator),
}

/// `x-actions` tells the actions from the keys that any step takes. Other keys may be step types.
fn step(generator: &mut SchemaGenerator) -> Schema {
    let mut properties = Map::new();
    for (key, mut schema, help) in Action::schemas(generator) {
        if !help.is_empty() {
            schema.insert("description".into(), help.trim().into());
        }
        properties.insert(key.into(), schema.to_value());
    }
    properties.extend(Common::json_schema(generator).to_value()["properties"].as_object().cloned().unwrap_or_default());
    json_schema!({
        "description": "One action, and any of the other keys.",
        "type": "object",
        "properties": properties,
        "additionalProperties": true,
        "x-actions": Action::NAMES,
    })
}

/// Adds what the YAML reader allows beyond serde's own: a scalar for a list of one, or for a struct's first field.
fn loosen(schema: &mut Schema) {
    let is = |schema: &Schema, wanted: &str| match schema.get("type") {
        Some(Value::Array(types)) => types.contains(&json!(wanted)),
        other => other == Some(&json!(wanted)),
    };
    let is_long = schema.remove("x-long").is_some();
    let scalar = json!({ "type": ["string", "number", "boolean"] });
    let short = if is(schema, "array") {
        let is_step =
            schema.get("items").and_then(|item| item["$ref"].as_str()).is_some_and(|name| name.ends_with("/Step"));
        (!is_step).then_some(scalar)
    } else if let Some(properties) =
        schema.get("properties").and_then(Value::as_object).filter(|_| schema.get("additionalProperties").is_none())
    {
        let first = properties.keys().next().filter(|first| *first != "steps").cloned();
        let required = schema.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
        schema.insert("additionalProperties".into(), false.into());
        if required.is_empty() {
            schema.insert("type".into(), json!(["object", "null"]));
        }
        first.filter(|first| required.iter().all(|name| name == first) && !is_long).map(|_| scalar)
    } else {
        None
    };
    if let Some(short) = short {
        let description = schema.remove("description");
        *schema = json_schema!({ "anyOf": [short, std::mem::take(schema)] });
        description.map(|description| schema.insert("description".into(), description));
    }
}

fn loosen_all(schema: &mut Schema) {
    schemars::transform::transform_subschemas(&mut loosen_all, schema);
    loosen(schema);
}

pub fn schema() -> Value {
    let mut root = SchemaSettings::draft2020_12().into_generator().into_root_schema_for::<Root>();
    schemars::transform::transform_subschemas(&mut loosen_all, &mut root);
    root.insert("additionalProperties".into(), false.into());
    root.to_value()
}

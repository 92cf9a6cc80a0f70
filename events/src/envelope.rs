//! An event as Eddy records it, and as a CloudEvent on the wire.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Id, Record, Value, parse_json};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    pub id: Id,
    pub number: u64,
    pub name: String,
    #[schemars(with = "String")]
    pub time: Timestamp,
    pub origin: Origin,
    /// Absent for a rejected event.
    pub chain: Option<Id>,
    /// The run that fired it.
    pub run: Option<Id>,
    /// Runs behind it that shrank no snapshot. It travels with the event, so that a cycle through
    /// another space is parked too.
    pub idle_hops: u64,
    pub payload: Record,
    /// What each automation on this event made of it.
    pub matches: Vec<Match>,
    /// Why it was not accepted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rejected: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Run,
    Api,
    Nats,
    Webhook,
    Watch,
    Space,
    Replay,
    BuiltIn,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Match {
    pub automation: String,
    pub outcome: MatchOutcome,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<Id>,
    /// Why no run started.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum MatchOutcome {
    Started,
    /// A pattern took it in.
    Held,
    Ignored,
    Failed,
}

#[derive(Serialize)]
struct CloudEvent<'a> {
    specversion: &'static str,
    id: Id,
    source: String,
    #[serde(rename = "type")]
    name: &'a str,
    time: Timestamp,
    datacontenttype: &'static str,
    eddychain: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    eddyrun: Option<Id>,
    eddyhops: u64,
    data: &'a Record,
}

impl Event {
    /// The event in CloudEvents 1.0's JSON format.
    pub fn to_cloud_event(&self, space: &str) -> Vec<u8> {
        let envelope = CloudEvent {
            specversion: "1.0",
            id: self.id,
            source: format!("/eddy/{space}"),
            name: &self.name,
            time: self.time,
            datacontenttype: "application/json",
            eddychain: self.chain,
            eddyrun: self.run,
            eddyhops: self.idle_hops,
            data: &self.payload,
        };
        let mut json = Vec::with_capacity(512);
        serde_json::to_writer(&mut json, &envelope).expect("every value has a JSON form");
        json
    }
}

/// What an outside client sent: a bare JSON payload, or a CloudEvent around one.
#[derive(Debug)]
pub struct Incoming {
    pub payload: Record,
    /// A CloudEvent's source and id, which together tell a repeat.
    pub identity: Option<String>,
    pub idle_hops: u64,
}

impl Incoming {
    /// `header` gives the transport's headers, where a CloudEvent in binary mode has its attributes.
    pub fn parse<'a>(body: &[u8], header: impl Fn(&str) -> Option<&'a str>) -> Result<Self, String> {
        let mut fields = Self::parse_payload(body)?;
        let in_headers = header("ce-source").zip(header("ce-id"));
        if in_headers.is_some() || !fields.contains_key("specversion") {
            return Ok(Self {
                payload: fields,
                identity: in_headers.map(|(source, id)| format!("{source}\n{id}")),
                idle_hops: 0,
            });
        }
        let attribute = |name: &str| match fields.get(name).and_then(Value::as_str) {
            Some(text) if !text.is_empty() => Ok(text.to_owned()),
            _ => Err(format!("the CloudEvent has no `{name}`; give it as text")),
        };
        let identity = Some(format!("{}\n{}", attribute("source")?, attribute("id")?));
        let idle_hops = match fields.get("eddyhops") {
            Some(Value::Int(hops)) => hops.unsigned_abs(),
            _ => 0,
        };
        let payload = match (fields.swap_remove("data"), fields.get("data_base64")) {
            (_, Some(Value::Text(encoded))) => {
                let bytes = BASE64.decode(encoded).map_err(|e| format!("`data_base64`: {e}"))?;
                Self::parse_payload(&bytes)?
            }
            (data, _) => as_record(data.unwrap_or_default())?,
        };
        Ok(Self { payload, identity, idle_hops })
    }

    /// A JSON object. No body at all is an empty one.
    pub fn parse_payload(body: &[u8]) -> Result<Record, String> {
        if body.trim_ascii().is_empty() {
            return Ok(Record::new());
        }
        as_record(parse_json(body).map_err(|error| format!("the body is not usable JSON: {error}"))?)
    }
}

fn as_record(value: Value) -> Result<Record, String> {
    match value {
        Value::Map(record) => Ok(*record),
        Value::Null => Ok(Record::new()),
        other => Err(format!("the payload must be a JSON object, not {}", other.describe())),
    }
}

//! What each target does with its input, and what must hold. The test suite runs them on seeded changes of their samples.

use std::path::Path;
use std::sync::Arc;

use eddy_events::{Event, Incoming, Record, Value};
use eddy_spec::protocol::Entry;
use eddy_spec::records::{Batch, Chain, Run};
use eddy_spec::remote::Call;
use eddy_spec::{Bound, Dialect, Project, Reference, Scope, Sources, Span, Sql, Template};

/// A name, the target, and a valid input to start from.
pub type Target = (&'static str, fn(&[u8]), fn() -> Vec<u8>);

pub const ALL: [Target; 5] = [
    ("task_headers", task_headers, || {
        "/* type: sql\n   description: é\n   inputs: [\"other:a.sql\"]\n   outputs: [{ name: t, columns: { a: int }, \
         validation_queries: [SELECT 1] }]\n*/\nBEGIN; SELECT $a$;$a$, E'\\'';"
            .into()
    }),
    ("sql_binding", sql_binding, || {
        "SELECT '{{ params.x }}', $q$'$q$ /* ' */ FROM t -- '\nWHERE a NOT IN ({{ params.list }}) AND b = {{ params.x \
         }}; END"
            .into()
    }),
    ("path_templates", path_templates, || "out/{{ params.x }}-{{ params.x | upper }}.csv\0../a%2F\\é".into()),
    ("envelopes", envelopes, || {
        r#"{"specversion":"1.0","id":"1","source":"/a","eddyhops":2,"data":{"n":10.10,"l":[1e3,null,{"a":"é"}]}}"#
            .into()
    }),
    ("stored_records", stored_records, || {
        let values = [
            Value::plain_number("10.10"),
            Value::parse_time("2027-01-01T00:00:00Z"),
            Some(Value::List(vec![Value::Binary(vec![1])])),
        ];
        let record = ["a", "b", "c"].into_iter().map(String::from).zip(values.into_iter().flatten()).collect();
        rmp_serde::to_vec_named(&vec![("params", Entry::Params(record))]).unwrap()
    }),
];

struct Params(Record);

impl Scope for Params {
    fn lookup(&self, _: &Reference) -> Result<Option<Bound>, String> {
        Ok(Some(Bound::record(Arc::new(self.0.clone()))))
    }
}

fn with(value: &str) -> Params {
    Params(Record::from([("x".into(), value.into()), ("list".into(), Value::List(vec![value.into(), Value::Null]))]))
}

/// A header keeps its place in its file, and any task file compiles or gives problems.
fn task_headers(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    for (name, is_python) in [("a.sql", false), ("a.py", true)] {
        if let Some(header) = eddy_spec::task_header(&text, is_python) {
            let kept =
                header.bytes().zip(text.bytes()).all(|(ours, theirs)| ours == theirs || ours.is_ascii_whitespace());
            assert!(kept && header.len() <= text.len(), "{header:?} of {text:?}");
        }
        let path = format!("tasks/{name}");
        let files = serde_json::json!({ "eddy.yaml": "workflows: { w: { tasks: tasks } }", &path: text });
        let sources: Sources =
            serde_json::from_value(serde_json::json!({ "files": files, "globs": { "tasks/*.sql": [path] } })).unwrap();
        if let Err(problems) = Project::from_sources(Path::new("/nowhere"), sources) {
            assert!(!problems.to_string().is_empty());
        }
    }
}

/// Whatever the query, a value never gets into its text.
fn sql_binding(bytes: &[u8]) {
    const VALUE: &str = "\u{e000}'; DROP TABLE t; --";
    let text = String::from_utf8_lossy(bytes);
    for dialect in [Dialect::Standard, Dialect::Postgres, Dialect::BigQuery] {
        let Ok(bound) =
            Sql::new(&text, Span::default(), dialect).map_err(|error| error.1).and_then(|sql| sql.bind(&with(VALUE)))
        else {
            continue;
        };
        let rendered =
            bound.statements(dialect).into_iter().flatten().map(|statement| statement.render(|_| "?".into()));
        let may_hold_it = text.contains('\u{e000}') || text.contains("identifier");
        assert!(may_hold_it || !rendered.chain([bound.text.clone()]).any(|text| text.contains('\u{e000}')), "{text:?}");
    }
}

/// A value stays inside one segment of a path.
fn path_templates(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let (template, value) = text.split_once('\0').unwrap_or(("", &text));
    _ = Template::of_text(template, Span::default()).and_then(|template| template.path(&with(value)));
    let path =
        Template::of_text("out/{{ params.x }}/a{{ params.x }}", Span::default()).unwrap().path(&with(value)).unwrap();
    assert!(
        matches!(Vec::from_iter(path.split(['/', '\\']))[..], ["out", middle, _] if !middle.is_empty() && !middle.starts_with('.')),
        "{path:?}"
    );
    assert!(!path.contains(char::is_control), "{path:?}");
}

/// What is accepted can be sent on, and reads back the same.
fn envelopes(bytes: &[u8]) {
    if let Ok(incoming) = Incoming::parse(bytes, |_| None) {
        let sent = serde_json::to_string(&incoming.payload).unwrap();
        let again = Incoming::parse_payload(sent.as_bytes()).unwrap();
        assert!(again.keys().eq(incoming.payload.keys()), "{sent}");
    }
}

/// A damaged record is refused, or else can be stored again and shown.
fn stored_records(bytes: &[u8]) {
    fn round_trip<T: serde::Serialize + serde::de::DeserializeOwned>(bytes: &[u8]) {
        if let Ok(record) = rmp_serde::from_slice::<T>(bytes) {
            assert!(rmp_serde::from_slice::<T>(&rmp_serde::to_vec_named(&record).unwrap()).is_ok());
            _ = serde_json::to_vec(&record);
        }
    }
    let readers = [
        round_trip::<Vec<(String, Entry)>>,
        round_trip::<Run>,
        round_trip::<Chain>,
        round_trip::<Event>,
        round_trip::<Batch>,
        round_trip::<Call>,
    ];
    readers.iter().for_each(|read| read(bytes));
}

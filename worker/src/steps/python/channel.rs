//! Lines of JSON to and from Python. A cell is text whose first letter tells its type.

use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::os::unix::net::UnixStream;

use eddy_events::Value;
use eddy_spec::{Dialect, Statement};
use eddy_tables::{Builder, Kind, Table};
use parking_lot::Mutex;
use serde_json::{Value as Json, json};

use crate::connections::Patience;
use crate::connections::database::{Queries, Reply};
use crate::halt::{Halt, Result};
use crate::process::{Process, TICK};

const BATCH_ROWS: usize = 2048;
const TAGS: [(char, Kind); 10] = [
    ('s', Kind::Text),
    ('i', Kind::Int),
    ('d', Kind::Decimal(0)),
    ('f', Kind::Float),
    ('b', Kind::Bool),
    ('D', Kind::Date),
    ('T', Kind::DateTime),
    ('Z', Kind::Instant),
    ('x', Kind::Binary),
    ('j', Kind::Other),
];

fn tag(kind: Kind) -> char {
    let kind = if let Kind::Decimal(_) = kind { Kind::Decimal(0) } else { kind };
    TAGS.iter().find(|known| known.1 == kind).map_or('s', |known| known.0)
}

pub fn tagged(value: &Value) -> Option<String> {
    let kind = if matches!(value, Value::List(_) | Value::Map(_)) { Kind::Other } else { eddy_tables::kind_of(value) };
    (!value.is_null()).then(|| format!("{}{value}", tag(kind)))
}

pub struct Channel<'a> {
    ends: Mutex<(BufReader<UnixStream>, Process<'a>)>,
    pub dialect: Dialect,
}

impl<'a> Channel<'a> {
    pub fn new(stream: UnixStream, process: Process<'a>, dialect: Dialect) -> Self {
        _ = stream.set_read_timeout(Some(TICK)).and(stream.set_write_timeout(Some(TICK)));
        Self { ends: Mutex::new((BufReader::with_capacity(1 << 16, stream), process)), dialect }
    }

    pub fn send(&self, message: &impl serde::Serialize) -> Result<()> {
        let mut line = serde_json::to_vec(message).map_err(|error| error.to_string())?;
        line.push(b'\n');
        let ((stream, process), mut rest) = (&mut *self.ends.lock(), &line[..]);
        while !rest.is_empty() {
            match stream.get_mut().write(rest) {
                Ok(written) => rest = &rest[written..],
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                    process.tend()?
                }
                // Whatever is read next says why it has gone.
                Err(_) => break,
            }
        }
        Ok(())
    }

    fn line(&self) -> Result<Vec<u8>> {
        let ((stream, process), mut line) = (&mut *self.ends.lock(), Vec::new());
        loop {
            match stream.read_until(b'\n', &mut line) {
                Ok(_) if line.ends_with(b"\n") => return Ok(line),
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                    process.tend()?
                }
                _ => {
                    process.wait("Python")?;
                    return Err("Python ended before `run` returned; return in place of exiting".to_owned().into());
                }
            }
        }
    }

    pub fn receive(&self) -> Result<Json> {
        parse(&self.line()?)
    }

    /// Lets Python end by itself, so that it closes its files.
    pub fn finish(&self) -> Result<()> {
        self.ends.lock().1.wait("Python")
    }

    pub fn send_table(&self, table: &Table) -> Result<()> {
        let tags = String::from_iter(table.columns().iter().map(|column| tag(column.kind())));
        self.send(&json!({ "columns": Vec::from_iter(table.names()), "tags": tags }))?;
        let mut batch: Vec<Vec<Option<String>>> = Vec::new();
        table.each_row(|cells| {
            batch.push(cells.iter().map(|cell| cell.as_deref().map(String::from)).collect());
            if batch.len() == BATCH_ROWS { self.send(&std::mem::take(&mut batch)) } else { Ok(()) }
        })?;
        self.send(&batch)?;
        self.send(&Json::Null)
    }

    /// `header` names the columns. Batches of cells follow, until an empty one.
    pub fn receive_table(&self, header: &Json) -> Result<Table> {
        let names = header["columns"].as_array().into_iter().flatten().filter_map(Json::as_str);
        let mut table = Builder::new(names.map(|name| (name, Kind::Null)));
        loop {
            let line = self.line()?;
            let cells: Vec<Option<String>> = serde_json::from_slice(&line)
                .map_err(|error| parse(&line).err().unwrap_or(Halt::from(error.to_string())))?;
            if cells.is_empty() {
                return Ok(table.finish());
            }
            for cell in &cells {
                match cell
                    .as_ref()
                    .and_then(|cell| TAGS.iter().find_map(|(tag, kind)| Some((*kind, cell.strip_prefix(*tag)?))))
                {
                    Some((kind, text)) => table.push(kind, text),
                    None => table.push_null(),
                }
            }
            self.ends.lock().1.tend()?;
        }
    }
}

fn parse(line: &[u8]) -> Result<Json> {
    let message: Json =
        serde_json::from_slice(line).map_err(|error| format!("Python's answer is unusable: {error}"))?;
    match message["error"].as_str() {
        Some(error) => Err(error.to_owned().into()),
        None => Ok(message),
    }
}

/// On Python's connection, and so inside its transaction.
impl Queries for Channel<'_> {
    fn dialect(&self) -> Dialect {
        self.dialect
    }

    fn run(&self, statement: Statement, _: Patience) -> Result<Reply> {
        let mut values = Vec::new();
        let mut bind = |value: &Value| {
            values.push(tagged(value));
            "\0"
        };
        let text = statement.render(|used| match (used.membership, used.value) {
            (Some(is_negated), Value::List(items)) => {
                match (Vec::from_iter(items.iter().map(&mut bind)).join(", "), is_negated) {
                    (marks, _) if marks.is_empty() && self.dialect == Dialect::Postgres => {
                        format!("{} ('{{}}')", if is_negated { "<> ALL" } else { "= ANY" })
                    }
                    (marks, _) => format!("{} ({marks})", if is_negated { "NOT IN" } else { "IN" }),
                }
            }
            _ => bind(used.value).into(),
        });
        self.send(&json!({ "query": text, "values": values }))?;
        Ok(Reply { table: Some(self.receive_table(&self.receive()?)?), changed_rows: 0 })
    }
}

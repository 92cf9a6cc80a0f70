//! SQLite. It has five types of its own, so the others go by a column's declared type.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use eddy_events::Value;
use eddy_spec::{Dialect, Statement};
use eddy_tables::{Builder, Column, Kind, Table};
use jiff::Timestamp;
use parking_lot::Mutex;
use rusqlite::config::DbConfig;
use rusqlite::types::{Value as Stored, ValueRef};
use rusqlite::{Connection, OpenFlags};

use super::database::{Queries, Reply, Session, Target, kind_of};
use super::{NAP, Patience};
use crate::halt::{Halt, Result};

/// As many significant digits come back from a float as they went in.
const EXACT_DIGITS: usize = 15;

pub struct Sqlite {
    connection: Mutex<Connection>,
    must_stop: Arc<AtomicBool>,
}

fn describe(error: rusqlite::Error) -> String {
    let text = if let rusqlite::Error::SqlInputError { msg, .. } = error { msg } else { error.to_string() };
    if text.contains("ON CONFLICT clause") {
        format!("{text}; create a unique index on the key's columns")
    } else {
        text
    }
}

fn failed(error: rusqlite::Error) -> Halt {
    describe(error).into()
}

/// With every digit, so that the order of the texts is that of the times.
fn instant(time: Timestamp) -> String {
    format!("{time:.6}")
}

fn fits_a_float(decimal: &str) -> bool {
    decimal.trim_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit).count() <= EXACT_DIGITS
}

fn stored(value: &Value) -> Stored {
    match value {
        Value::Null => Stored::Null,
        Value::Bool(truth) => Stored::Integer((*truth).into()),
        Value::Int(int) => Stored::Integer(*int),
        Value::Instant(time) => Stored::Text(instant(*time)),
        Value::Binary(bytes) => Stored::Blob(bytes.clone()),
        _ if let Some(float) =
            value.as_float().filter(|_| value.as_decimal().is_none() || fits_a_float(&value.to_string())) =>
        {
            Stored::Real(float)
        }
        other => Stored::Text(other.to_string()),
    }
}

fn push(table: &mut Builder, declared: Option<Kind>, cell: ValueRef) {
    let padded = |digits: String, places: u8| {
        let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
        format!("{whole}.{fraction:0<0$}", usize::from(places)).trim_end_matches('.').to_owned()
    };
    match (cell, declared) {
        (ValueRef::Null, _) => table.push_null(),
        (ValueRef::Integer(truth @ (0 | 1)), Some(Kind::Bool)) => {
            table.push(Kind::Bool, ["false", "true"][truth as usize])
        }
        (ValueRef::Integer(int), Some(kind @ Kind::Decimal(places))) => {
            table.push(kind, &padded(int.to_string(), places))
        }
        (ValueRef::Real(float), Some(kind @ Kind::Decimal(places))) => {
            table.push(kind, &padded(float.to_string(), places))
        }
        (ValueRef::Integer(int), _) => table.push(Kind::Int, itoa::Buffer::new().format(int)),
        (ValueRef::Real(float), _) => table.push_value(&Value::Float(float)),
        (ValueRef::Blob(bytes), _) => table.push(Kind::Binary, &BASE64.encode(bytes)),
        (ValueRef::Text(bytes), _) => {
            let text = String::from_utf8_lossy(bytes);
            let kind = match declared {
                Some(Kind::Date) if text.len() == 10 => Kind::Date,
                Some(kind) if kind.is_time() => match Value::parse_time(&text) {
                    Some(Value::Instant(_)) => Kind::Instant,
                    time => time.map_or(Kind::Text, |_| Kind::DateTime),
                },
                Some(kind @ (Kind::Decimal(_) | Kind::Other)) => kind,
                _ => Kind::Text,
            };
            table.push(kind, &text);
        }
    }
}

impl Sqlite {
    pub fn open(path: &Path) -> std::result::Result<Self, String> {
        let must_stop = Arc::new(AtomicBool::new(false));
        let (while_running, while_locked) = (must_stop.clone(), must_stop.clone());
        _ = path.parent().map(std::fs::create_dir_all);
        let opened = (|| {
            let mut connection = Connection::open_with_flags(path, OpenFlags::default() - OpenFlags::SQLITE_OPEN_URI)?;
            // Or else a misspelt name in quotes would be taken for text.
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
            connection.progress_handler(10_000, Some(move || while_running.load(Ordering::Relaxed)))?;
            connection.busy_handler(Some(move |tries: i32| {
                std::thread::sleep(NAP.min(Duration::from_millis(tries.unsigned_abs().into())));
                !while_locked.load(Ordering::Relaxed)
            }))?;
            Ok::<_, rusqlite::Error>(connection)
        })();
        let connection = opened.map_err(|error| format!("cannot open {}: {error}; check the path", path.display()))?;
        Ok(Self { connection: connection.into(), must_stop })
    }

    /// Stops `work` once patience ends.
    fn watched<T>(&self, patience: Patience, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let (connection, (done, ended)) = (self.connection.lock(), mpsc::channel::<()>());
        let result = std::thread::scope(|threads| {
            threads.spawn(move || {
                while ended.recv_timeout(NAP) == Err(mpsc::RecvTimeoutError::Timeout) {
                    self.must_stop.store(patience().is_err(), Ordering::Relaxed);
                }
            });
            let _done = done;
            work(&connection)
        });
        self.must_stop.store(false, Ordering::Relaxed);
        result.or_else(|error| patience().and(Err(error)))
    }
}

impl Queries for Sqlite {
    fn dialect(&self) -> Dialect {
        Dialect::Standard
    }

    fn run(&self, statement: Statement, patience: Patience) -> Result<Reply> {
        if statement.starts_with(&["attach"]) || (statement.starts_with(&["vacuum"]) && statement.has(&["into"])) {
            return Err("a script cannot open other files; declare a connection for each database".to_owned().into());
        }
        let mut values = Vec::new();
        let text = statement.render(|used| match (used.membership, used.value) {
            (Some(is_negated), Value::List(items)) => {
                let item =
                    |item: &Value| if let Value::Instant(time) = item { instant(*time).into() } else { item.clone() };
                values.push(stored(&Value::List(items.iter().map(item).collect())));
                format!("{} (SELECT +value FROM json_each(?))", if is_negated { "NOT IN" } else { "IN" })
            }
            _ => {
                values.push(stored(used.value));
                "?".into()
            }
        });
        let query = |connection: &Connection| {
            let (mut prepared, before) = (connection.prepare(&text)?, connection.total_changes());
            let declared = Vec::from_iter(prepared.columns().map(|column| column.decl_type().and_then(kind_of)));
            let names = Vec::from_iter(prepared.columns().map(|column| column.name().to_owned()));
            let mut table = Builder::new(
                names.iter().zip(&declared).map(|(name, kind)| (name.as_str(), kind.unwrap_or(Kind::Null))),
            );
            let mut rows = prepared.query(rusqlite::params_from_iter(&values))?;
            while let Some(row) = rows.next()? {
                for (at, declared) in declared.iter().enumerate() {
                    push(&mut table, *declared, row.get_ref(at)?);
                }
            }
            Ok(Reply {
                table: (!names.is_empty()).then(|| table.finish()),
                changed_rows: connection.total_changes() - before,
            })
        };
        self.watched(patience, |connection| {
            query(connection).map_err(|error: rusqlite::Error| match statement.line {
                1 => failed(error),
                line => format!("line {line}: {}", describe(error)).into(),
            })
        })
    }
}

impl Session for Sqlite {
    fn begin(&self, will_write: bool, patience: Patience) -> Result<()> {
        self.command(if will_write { "BEGIN IMMEDIATE" } else { "BEGIN" }, patience).map(drop)
    }

    fn commit(&self, patience: Patience) -> Result<std::result::Result<(), String>> {
        self.command("COMMIT", patience).map(|_| Ok(()))
    }

    fn has_written(&self, _: Patience) -> Result<bool> {
        Ok(self.connection.lock().total_changes() > 0)
    }

    fn type_for(&self, column: &Column) -> String {
        match column.kind() {
            Kind::Bool => "BOOLEAN",
            Kind::Int => "INT",
            Kind::Decimal(places) if (0..column.len()).all(|row| fits_a_float(&column.value(row).to_string())) => {
                return format!("DECIMAL(38, {places})");
            }
            Kind::Decimal(_) => "DECIMAL TEXT",
            Kind::Float => "REAL",
            Kind::Date => "DATE",
            Kind::DateTime => "TIMESTAMP",
            Kind::Instant => "TIMESTAMPTZ",
            Kind::Binary => "BLOB",
            Kind::Other => "JSON TEXT",
            Kind::Null => "",
            Kind::Text | Kind::Unsettled => "TEXT",
        }
        .into()
    }

    fn load(&self, target: &Target, rows: &Table, patience: Patience) -> Result<()> {
        let marks = vec!["?"; target.columns.len()].join(", ");
        let text = format!("INSERT INTO {} ({}) VALUES ({marks})", target.name, target.column_list());
        let is_text =
            |declared: &str| ["TEXT", "CHAR", "CLOB"].iter().any(|word| declared.to_uppercase().contains(word));
        let columns = rows.columns().iter().zip(&target.columns).map(|(column, (name, declared))| {
            (column.kind(), name, is_text(declared), kind_of(declared).is_some_and(Kind::is_number))
        });
        let (columns, mut number) = (Vec::from_iter(columns), 0);
        self.watched(patience, |connection| {
            let mut insert = connection.prepare(&text).map_err(failed)?;
            rows.each_row(|cells| {
                number += 1;
                for (at, (cell, (kind, name, is_text, is_number))) in cells.iter().zip(&columns).enumerate() {
                    let (bytes, time);
                    let value = match (cell.as_deref(), kind) {
                        (None, _) => ValueRef::Null,
                        (Some(text), Kind::Binary) => {
                            bytes = BASE64.decode(text).unwrap_or_default();
                            ValueRef::Blob(&bytes)
                        }
                        (Some(text), Kind::Instant) if let Ok(parsed) = text.parse() => {
                            time = instant(parsed);
                            ValueRef::Text(time.as_bytes())
                        }
                        (Some(text), _) if *is_number && kind.is_text() && text.trim().parse::<f64>().is_err() => {
                            return Err(format!(
                                "row {number}: `{name}` holds numbers, and {text:?} is none; correct it, or filter \
                                 such rows out"
                            )
                            .into());
                        }
                        (Some(text), _) if *is_text => ValueRef::Text(text.as_bytes()),
                        (Some(text), Kind::Bool) => ValueRef::Integer((text == "true").into()),
                        (Some(text), _)
                            if kind.is_number()
                                && let Ok(int) = text.trim().parse() =>
                        {
                            ValueRef::Integer(int)
                        }
                        (Some(text), Kind::Decimal(_)) if !fits_a_float(text) => {
                            return Err(format!(
                                "row {number}: `{name}` would lose digits of {text}; declare it as `DECIMAL TEXT`, or \
                                 round it"
                            )
                            .into());
                        }
                        (Some(text), _)
                            if kind.is_number()
                                && let Ok(float) = text.trim().parse() =>
                        {
                            ValueRef::Real(float)
                        }
                        (Some(text), _) => ValueRef::Text(text.as_bytes()),
                    };
                    insert.raw_bind_parameter(at + 1, value).map_err(failed)?;
                }
                if number % 8192 == 0 {
                    patience()?;
                }
                insert.raw_execute().map(drop).map_err(|error| format!("row {number}: {error}").into())
            })
        })
    }
}

//! What steps need of a database. A further engine implements `Session`, and joins `Address` and `open`.

use std::path::PathBuf;

use eddy_events::Value;
use eddy_spec::config::{Connection, DATABASE_URL, Postgres, Setting};
use eddy_spec::{BoundSql, Dialect, Project, Statement, find_column};
use eddy_tables::{Column, Kind, Table};

use super::{Connections, Patience, Settings, postgres, sqlite};
use crate::halt::Result;

#[derive(Default)]
pub struct Reply {
    pub table: Option<Table>,
    pub changed_rows: u64,
}

/// Enough to check outputs, which Python's own connection can do too.
pub trait Queries: Sync {
    fn dialect(&self) -> Dialect;
    fn run(&self, statement: Statement, patience: Patience) -> Result<Reply>;

    fn command(&self, text: &str, patience: Patience) -> Result<Reply> {
        self.run(Statement::plain(text), patience)
    }

    /// The table that a user means by `name`, with no columns if there is none yet.
    fn find_table(&self, name: &str, patience: Patience) -> Result<Target> {
        // As in SQL, a plain name is the same in any letter case. One that exists as written comes first.
        let is_plain = name.chars().all(|c| c.is_alphanumeric() || "_.".contains(c));
        let exact = describe(self, name, patience)?;
        match exact.columns.is_empty() && is_plain && name != name.to_lowercase() && self.dialect() == Dialect::Postgres
        {
            true => describe(self, &name.to_lowercase(), patience),
            false => Ok(exact),
        }
    }
}

/// One connection. Dropping it rolls back whatever is not committed.
pub trait Session: Queries + Send {
    fn begin(&self, will_write: bool, patience: Patience) -> Result<()>;
    /// An inner error means that it is unknown whether the commit happened.
    fn commit(&self, patience: Patience) -> Result<std::result::Result<(), String>>;
    fn has_written(&self, patience: Patience) -> Result<bool>;
    fn type_for(&self, column: &Column) -> String;
    /// `target` lists the columns of `rows`, in their order.
    fn load(&self, target: &Target, rows: &Table, patience: Patience) -> Result<()>;

    /// The lines that the database has sent since the last call, as `RAISE NOTICE` does.
    fn take_notices(&self) -> String {
        String::new()
    }
}

#[derive(Clone)]
pub struct Target {
    /// Quoted.
    pub name: String,
    /// Each one's name, and the database's name for its type.
    pub columns: Vec<(String, String)>,
}

pub fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

impl Target {
    pub fn column(&self, name: &str) -> Option<&(String, String)> {
        find_column(self.columns.iter().map(|column| column.0.as_str()), name).map(|at| &self.columns[at])
    }

    pub fn column_list(&self) -> String {
        Vec::from_iter(self.columns.iter().map(|column| quote(&column.0))).join(", ")
    }
}

fn describe(database: &(impl Queries + ?Sized), name: &str, patience: Patience) -> Result<Target> {
    if name.split('.').any(str::is_empty) || name.contains('\0') {
        return Err(format!("{name:?} cannot be the name of a table; write it like `orders` or `sales.orders`").into());
    }
    let quoted = Vec::from_iter(name.split('.').map(quote)).join(".");
    let (schema, table) = name.rsplit_once('.').map_or((None, name), |(schema, table)| (Some(schema), table));
    let (text, values): (_, Vec<Value>) = match database.dialect() {
        Dialect::Postgres => (
            "SELECT attname::text, format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = \
             to_regclass(($1)) AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
            vec![quoted.as_str().into()],
        ),
        _ => (
            "SELECT name, type FROM pragma_table_xinfo(($1), ($2)) WHERE hidden <> 1",
            vec![table.into(), schema.into()],
        ),
    };
    let found = database.run(Statement::of(&BoundSql { text: text.into(), values }, database.dialect()), patience)?;
    let found = found.table.unwrap_or_default();
    let cell = |column: usize, row| found.columns()[column].value(row).to_string();
    Ok(Target { name: quoted, columns: (0..found.height()).map(|row| (cell(0, row), cell(1, row))).collect() })
}

/// The kind that a database's name for a type stands for, if any.
pub fn kind_of(declared: &str) -> Option<Kind> {
    let declared = declared.to_ascii_lowercase();
    let first = declared.split(['(', ' ', '<']).next().unwrap_or_default();
    Some(match first {
        _ if declared.ends_with("[]") => Kind::Other,
        "int" | "integer" | "bigint" | "smallint" | "tinyint" | "int2" | "int4" | "int8" | "int64" | "serial"
        | "bigserial" => Kind::Int,
        "decimal" | "numeric" | "bignumeric" | "money" => {
            let places = declared.split_once(',').and_then(|(_, rest)| rest.trim_matches([' ', ')']).parse().ok());
            Kind::Decimal(places.unwrap_or(0))
        }
        "float" | "real" | "double" | "float4" | "float8" | "float64" => Kind::Float,
        "bool" | "boolean" => Kind::Bool,
        "date" => Kind::Date,
        "timestamptz" => Kind::Instant,
        "timestamp" if declared.contains("with time zone") => Kind::Instant,
        "timestamp" | "datetime" => Kind::DateTime,
        "json" | "jsonb" | "array" | "struct" | "record" => Kind::Other,
        "binary" | "bytea" | "blob" | "bytes" => Kind::Binary,
        "string" | "text" | "varchar" | "char" | "character" | "nvarchar" | "uuid" | "citext" | "clob" => Kind::Text,
        _ => return None,
    })
}

pub enum Address {
    Postgres(Box<postgres::Address>),
    Sqlite(PathBuf),
}

impl Address {
    pub fn of(project: &Project, name: &str) -> Result<Self> {
        Ok(Self::resolve(project, name).map_err(|error| format!("connection `{name}`: {error}"))?)
    }

    fn resolve(project: &Project, name: &str) -> std::result::Result<Self, String> {
        let settings = Settings(project);
        let postgres = |config: &Postgres| Ok(Self::Postgres(Box::new(postgres::Address::new(config, &settings)?)));
        match &project.connections[name] {
            Connection::Postgres(config) => postgres(config),
            Connection::Sqlite(config) => Ok(Self::Sqlite(project.dir.join(settings.required("path", &config.path)?))),
            _ => {
                let url = Setting::of_variable(DATABASE_URL);
                let text = settings.required("url", &url)?;
                match text.split_once("://") {
                    Some(("sqlite", path)) if !path.is_empty() => Ok(Self::Sqlite(project.dir.join(path))),
                    Some(("postgres" | "postgresql", _)) => postgres(&Postgres { url, ..Postgres::default() }),
                    _ => Err(format!(
                        "{DATABASE_URL} names no database; start it with postgres://, or with sqlite:// and a path"
                    )),
                }
            }
        }
    }
}

impl Connections {
    pub fn open(&self, project: &Project, name: &str, patience: Patience) -> Result<Box<dyn Session>> {
        let session = match Address::of(project, name)? {
            Address::Postgres(address) => {
                // Each session holds its pool, which is therefore not replaced while any is open.
                let pool = self.shared(project, name, |settings| postgres::Pool::new(*address, settings))?;
                pool.take(patience)?.map(|session| Box::new(session) as Box<dyn Session>)
            }
            Address::Sqlite(path) => sqlite::Sqlite::open(&path).map(|session| Box::new(session) as Box<dyn Session>),
        };
        session.map_err(|error| {
            self.forget(project, name);
            format!("connection `{name}`: {error}").into()
        })
    }
}

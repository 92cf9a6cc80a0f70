//! The steps that work on databases.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use crate::yaml::{Node, Shape, refuse};
use crate::{Block, Name, Sql, Template};

/// Runs a query: on a database with `connection`, and else over `input` and earlier steps by id.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Query {
    /// With a connection, also a script, which is one transaction.
    #[serde(rename = "query")]
    #[schemars(with = "Option<Sql>")]
    pub(crate) written: Option<Name>,
    /// A file that holds the query.
    pub file: Option<Name>,
    /// A PostgreSQL, SQLite or BigQuery connection.
    pub connection: Option<Name>,
    /// Sets this parameter from the result's one cell.
    pub into: Option<Name>,
    /// Replaces the rows of this database table with the result.
    pub into_table: Option<Template>,
    /// Tables to check before the commit.
    #[serde(default)]
    pub outputs: Vec<TableCheck>,
    #[serde(skip)]
    pub query: Option<Sql>,
}

/// Loads the input table into a database table, which is made if it is missing.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct WriteTable {
    /// Its name, with a schema if need be.
    pub table: Template,
    /// May be left out where there is one database, and inside `transaction`.
    pub connection: Option<Name>,
    /// What becomes of the rows that are there.
    #[serde(default)]
    pub mode: WriteMode,
    /// The columns that tell a row, for `upsert`, and a new table's primary key.
    #[serde(default)]
    pub key: Vec<String>,
    /// Lets `replace` empty the table.
    #[serde(default)]
    pub allow_empty: bool,
    /// Tables to check before the commit.
    #[serde(default)]
    pub outputs: Vec<TableCheck>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WriteMode {
    #[default]
    Append,
    Replace,
    Upsert,
}

/// Runs steps in one database transaction, which any failure among them rolls back.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Transaction {
    /// May be left out where there is one database.
    pub connection: Option<Name>,
    /// The `sql` and `write` steps among them that use the connection share the transaction.
    #[schemars(with = "crate::schema::Steps")]
    pub(crate) steps: Node,
    /// Tables to check before the commit.
    #[serde(default)]
    pub outputs: Vec<TableCheck>,
    #[serde(skip)]
    pub body: Block,
}

/// A table that a step leaves behind, and what must hold of it.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct TableCheck {
    /// The table, which must exist.
    pub name: Name,
    /// For the reader: both kinds are checked alike.
    #[serde(rename = "type")]
    _kind: Option<OutputKind>,
    /// What it holds.
    #[serde(rename = "description")]
    _description: Option<String>,
    /// All of its columns: a list of names, or each with its type.
    #[schemars(with = "Option<Node>")]
    pub columns: Option<Columns>,
    /// Each must return no rows.
    #[serde(default, rename = "validation_queries")]
    #[schemars(with = "Vec<Sql>")]
    pub(crate) written: Vec<Name>,
    #[serde(skip)]
    pub queries: Vec<Sql>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum OutputKind {
    Table,
    View,
}

/// Each column's name, and its type where one is given.
#[derive(Clone, Debug)]
pub struct Columns(pub IndexMap<String, Option<String>>);

impl<'de> Deserialize<'de> for Columns {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let node = Node::deserialize(deserializer)?;
        let text = |node: &Node| node.text().map(String::from);
        let pair = |(name, declared): &(Name, Node)| (name.text.clone(), text(declared));
        let item = |item: &Node| match (text(item), item.get("name").and_then(text), item.entries()) {
            (Some(name), ..) => Some((name, None)),
            (_, Some(name), Some([_, _, ..])) => Some((name, item.get("type").and_then(text))),
            (_, Some(name), _) => Some((name, None)),
            (.., Some([only])) => Some(pair(only)),
            _ => None,
        };
        let columns = match &*node.shape {
            Shape::Map(entries) => Some(entries.iter().map(pair).collect()),
            Shape::List(items) => items.iter().map(item).collect(),
            Shape::Scalar { .. } => None,
        };
        columns
            .map(Self)
            .ok_or_else(|| refuse("these are not columns; write `{ id: int, name: string }` or `[id, name]`"))
    }
}

//! The steps that work on files.

use eddy_events::Type;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Name, Template};

/// Reads a file, or every file that a glob matches, into a table.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Read {
    /// From the project's folder. `*` and `?` match several files.
    pub path: Template,
    /// By default, the extension's.
    pub format: Option<Format>,
    /// A workbook's sheet. By default, the first.
    pub sheet: Option<Template>,
    /// Columns that the file must have, and their types. Other columns are read too.
    #[serde(default)]
    pub columns: IndexMap<String, Type>,
    /// By default, it is found out.
    pub delimiter: Option<Delimiter>,
    /// Such as `windows-1252`. By default, it is found out.
    pub encoding: Option<String>,
    /// A strftime pattern, such as `%d/%m/%Y`.
    pub date_format: Option<String>,
    /// The decimal mark: `.` or `,`.
    pub decimal: Option<Delimiter>,
    /// Texts that stand for null, besides an empty cell.
    #[serde(default)]
    pub nulls: Vec<String>,
    /// Lines above the header.
    pub skip_rows: Option<usize>,
    /// What becomes of a last row that begins with a word such as `Total`.
    #[serde(default)]
    pub totals: Totals,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Totals {
    /// An error, if it holds a column's sum.
    #[default]
    Refuse,
    Drop,
    Keep,
}

/// Writes the input table to a file: the whole of it, or nothing.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Export {
    /// From the project's folder.
    pub path: Template,
    /// By default, the extension's.
    pub format: Option<Format>,
    /// For a workbook: each sheet's name and table.
    #[serde(default)]
    pub sheets: IndexMap<String, Name>,
    /// For CSV. By default, a comma.
    pub delimiter: Option<Delimiter>,
    /// Starts a CSV file with a byte-order mark, by which Excel knows it as UTF-8.
    #[serde(default)]
    pub bom: bool,
    /// What becomes of text that a spreadsheet would run.
    #[serde(default)]
    pub formulas: Formulas,
    /// Allows a table from outside the loop, with every group's rows.
    #[serde(default)]
    pub all_rows: bool,
}

/// Moves a file once the run has committed.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Move {
    /// The file to move.
    pub path: Template,
    /// The new path, or a folder if it ends in `/`.
    pub to: Template,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    Csv,
    Tsv,
    Xlsx,
    Parquet,
    Json,
    Jsonl,
    Xml,
    Html,
}

impl Format {
    pub fn is_packed(path: &str) -> bool {
        path.to_ascii_lowercase().ends_with(".gz")
    }

    /// By extension, looking past a final `.gz`.
    pub fn of(path: &str) -> Result<Self, String> {
        let name = path.to_ascii_lowercase();
        Ok(match name.trim_end_matches(".gz").rsplit_once('.').unwrap_or_default().1 {
            "csv" | "txt" => Self::Csv,
            "tsv" | "tab" => Self::Tsv,
            "xlsx" | "xlsm" => Self::Xlsx,
            "parquet" => Self::Parquet,
            "json" => Self::Json,
            "jsonl" | "ndjson" => Self::Jsonl,
            "xml" => Self::Xml,
            "html" | "htm" => Self::Html,
            _ => {
                return Err(format!(
                    "the format of {path} is not clear from its extension; add `format: csv` or another"
                ));
            }
        })
    }
}

/// What a CSV export does with text that a spreadsheet would run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Formulas {
    /// Puts `'` before it.
    #[default]
    Escape,
    Keep,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Delimiter(pub u8);

impl TryFrom<String> for Delimiter {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.as_bytes() {
            b"tab" | b"\\t" => Ok(Self(b'\t')),
            [byte] if !b"\"\r\n".contains(byte) && !byte.is_ascii_alphanumeric() => Ok(Self(*byte)),
            _ => Err(format!("{text:?} cannot be a separator; give one character such as \",\", or `tab`")),
        }
    }
}

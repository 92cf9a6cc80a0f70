//! The `http` step.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::action::Traits;
use crate::{Name, Template};

/// Calls an HTTP API. A JSON reply becomes a table.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Http {
    /// With a connection, relative to its `url`. Values in it are percent-encoded.
    pub url: Option<Template>,
    /// By default GET, or POST where there is a body.
    #[serde(rename = "method")]
    pub(crate) written_method: Option<Name>,
    /// An `http` connection.
    pub connection: Option<Name>,
    /// Request headers.
    #[serde(default)]
    pub headers: IndexMap<Name, Template>,
    /// Added to the address. A null is left out, and a list repeats its name.
    #[serde(default)]
    pub query: IndexMap<Name, Template>,
    /// A body that is sent as JSON.
    pub json: Option<Template>,
    /// A body that is sent as a form.
    #[serde(default)]
    pub form: IndexMap<Name, Template>,
    /// A body that is sent as it is.
    pub body: Option<Template>,
    /// Where the rows are in the reply, as in `data.items`.
    pub rows_at: Option<String>,
    /// How to find the next page.
    pub next: Option<NextPage>,
    /// Further tries after a failure that may pass. By default, 3.
    pub retries: Option<u32>,
    /// Of all pages together. By default, 256 MiB.
    pub max_bytes: Option<usize>,
    /// By default, 10,000.
    pub max_pages: Option<usize>,
    /// By default, one for this step in this run.
    pub idempotency_key: Option<Template>,
}

/// How to find the next page.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct NextPage {
    /// Where the reply has the next address, or with `param` a cursor.
    pub at: Option<String>,
    /// The query parameter for the cursor. Alone, a page number that counts up until a page is empty.
    pub param: Option<String>,
    /// The reply's header with the next address, such as `link`, or with `param` a cursor.
    pub header: Option<String>,
}

impl Http {
    pub(crate) const METHODS: [&str; 6] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"];

    pub(crate) fn bodies(&self) -> usize {
        usize::from(self.json.is_some()) + usize::from(!self.form.is_empty()) + usize::from(self.body.is_some())
    }

    pub fn method(&self) -> String {
        let usual = if self.bodies() > 0 { "POST" } else { "GET" };
        self.written_method.as_deref().unwrap_or(usual).to_ascii_uppercase()
    }

    pub fn only_reads(&self) -> bool {
        matches!(self.method().as_str(), "GET" | "HEAD")
    }

    pub(crate) fn traits(&self) -> Traits<'_> {
        let single = [&self.url, &self.json, &self.body, &self.idempotency_key].into_iter().flatten();
        let named = [&self.headers, &self.query, &self.form].into_iter().flat_map(IndexMap::values);
        Traits { makes_table: self.rows_at.is_some(), templates: single.chain(named).collect(), ..Traits::default() }
    }
}

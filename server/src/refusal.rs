//! Why a request was not carried out, as RFC 9457 problem details.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use eddy_events::FieldError;
use eddy_spec::{Diagnostic, Diagnostics};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{detail}")]
pub struct Refusal {
    pub status: u16,
    pub title: String,
    /// What is wrong, and the remedy.
    pub detail: String,
    /// The field, parameter or header at fault.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// What is wrong with the project's definitions.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Diagnostic>,
}

pub(crate) type Result<T> = std::result::Result<T, Refusal>;

impl Refusal {
    pub(crate) fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        let title = status.canonical_reason().unwrap_or_default().into();
        Self { status: status.as_u16(), title, detail: detail.into(), field: None, problems: Vec::new() }
    }

    pub(crate) fn invalid(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail)
    }

    pub(crate) fn conflict(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::CONFLICT, detail)
    }

    pub(crate) fn unknown<S: AsRef<str>>(kind: &str, name: &str, known: impl IntoIterator<Item = S>) -> Self {
        Self::new(StatusCode::NOT_FOUND, format!("there is no {kind} `{name}`; {}", eddy_events::suggest(name, known)))
    }

    /// Whether the server is at fault or busy, so that the same request may succeed later.
    pub fn is_temporary(&self) -> bool {
        self.status >= 500 || self.status == StatusCode::TOO_MANY_REQUESTS
    }

    pub(crate) fn at(self, field: &str) -> Self {
        Self { field: Some(field.into()), ..self }
    }
}

/// The definition of this name, or a refusal that suggests another.
pub(crate) fn look_up<'a, T>(kind: &str, name: &str, known: &'a IndexMap<String, T>) -> Result<&'a T> {
    known.get(name).ok_or_else(|| Refusal::unknown(kind, name, known.keys()))
}

impl From<FieldError> for Refusal {
    fn from(error: FieldError) -> Self {
        Self::invalid(error.to_string()).at(&error.field)
    }
}

impl From<Diagnostics> for Refusal {
    fn from(problems: Diagnostics) -> Self {
        let detail = "the project's files have problems; correct them, and the last good definitions run meanwhile";
        Self { problems: problems.0, ..Self::new(StatusCode::UNPROCESSABLE_ENTITY, detail) }
    }
}

impl From<eddy_snapshots::Error> for Refusal {
    fn from(error: eddy_snapshots::Error) -> Self {
        let status = if matches!(error, eddy_snapshots::Error::Locked(_)) {
            StatusCode::LOCKED
        } else {
            StatusCode::INTERNAL_SERVER_ERROR
        };
        Self::new(status, error.to_string())
    }
}

impl From<std::io::Error> for Refusal {
    fn from(error: std::io::Error) -> Self {
        eddy_snapshots::Error::Io(error).into()
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let extra = match status {
            StatusCode::UNAUTHORIZED => Some([(header::WWW_AUTHENTICATE, "Bearer")]),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => Some([(header::RETRY_AFTER, "1")]),
            _ => None,
        };
        (status, extra, [(header::CONTENT_TYPE, "application/problem+json")], axum::Json(self)).into_response()
    }
}

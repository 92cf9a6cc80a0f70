//! Why steps end before their list does.

use eddy_spec::protocol::Interrupted;
use jiff::Timestamp;

/// In order of weight: where branches end differently, the later kind is the run's end.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Halt {
    Waiting(std::cmp::Reverse<Timestamp>),
    Stopped(String),
    Failed {
        /// Absent until the step that failed has put its name to it.
        step: Option<String>,
        error: String,
    },
    Interrupted,
}

pub type Result<T> = std::result::Result<T, Halt>;

impl Halt {
    pub fn waiting(until: Timestamp) -> Self {
        Self::Waiting(std::cmp::Reverse(until))
    }
}

impl From<String> for Halt {
    fn from(error: String) -> Self {
        Self::Failed { step: None, error }
    }
}

impl From<eddy_tables::Error> for Halt {
    fn from(error: eddy_tables::Error) -> Self {
        error.0.into()
    }
}

impl From<eddy_events::FieldError> for Halt {
    fn from(error: eddy_events::FieldError) -> Self {
        error.to_string().into()
    }
}

impl From<Interrupted> for Halt {
    fn from(_: Interrupted) -> Self {
        Self::Interrupted
    }
}

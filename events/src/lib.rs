//! Values, their types, ids and the event envelope. Nothing here needs a runtime.

mod envelope;
mod fields;
mod id;
mod json;
mod suggest;
mod types;
mod value;

pub use envelope::{Event, Incoming, Match, MatchOutcome, Origin};
pub use fields::{Extras, Field, FieldError, Fields, check_record};
pub use id::{Id, IdRef};
pub use json::{MAX_NESTING, parse_json};
pub use rust_decimal::{Decimal, RoundingStrategy};
pub use suggest::{closest, suggest};
pub use types::{BaseType, Coercion, Type};
pub use value::{Record, Value};

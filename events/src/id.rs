//! Ids of runs, chains and events.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

const NUMBER_BITS: u32 = 48;

/// A version 7 UUID that ends in the record's number, so that finding a record needs no index.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Id(#[schemars(with = "String")] Uuid);

impl Id {
    /// `salt` keeps ids apart where numbers repeat: in another space, or after a restore.
    pub fn new(number: u64, now: Timestamp, salt: u32) -> Self {
        let mut tail = [0; 10];
        tail[..4].copy_from_slice(&salt.to_be_bytes());
        tail[4..].copy_from_slice(&number.to_be_bytes()[2..]);
        let millis = now.as_millisecond().unsigned_abs();
        Self(uuid::Builder::from_unix_timestamp_millis(millis, &tail).into_uuid())
    }

    /// Counts from 1 within a space, separately for runs, chains and events.
    pub fn number(self) -> u64 {
        self.0.as_u64_pair().1 & ((1 << NUMBER_BITS) - 1)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "#{}", self.number())
    }
}

/// How a user names a record: by its whole id, or by its number.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub enum IdRef {
    Whole(Id),
    Number(u64),
}

impl IdRef {
    pub fn number(self) -> u64 {
        match self {
            Self::Whole(id) => id.number(),
            Self::Number(number) => number,
        }
    }

    pub fn names(self, id: Id) -> bool {
        match self {
            Self::Whole(whole) => whole == id,
            Self::Number(number) => number == id.number(),
        }
    }
}

impl FromStr for IdRef {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        (text.trim_start_matches('#').parse().map(Self::Number))
            .or_else(|_| text.parse().map(|uuid| Self::Whole(Id(uuid))))
            .map_err(|_| format!("`{text}` is not an id; give a number such as 12, or a UUID"))
    }
}

impl TryFrom<String> for IdRef {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for IdRef {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Whole(id) => id.fmt(f),
            Self::Number(number) => number.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_a_uuid_that_keeps_its_number() {
        let id = Id::new(281_474_976_710_655, Timestamp::UNIX_EPOCH, u32::MAX);
        assert_eq!(id.0.get_version_num(), 7);
        assert_eq!(id.number(), 281_474_976_710_655);
        assert!(id.to_string().parse::<IdRef>().unwrap().names(id));
        assert!(!IdRef::Whole(Id::new(id.number(), Timestamp::UNIX_EPOCH, 0)).names(id));
    }
}

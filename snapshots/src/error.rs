//! What can go wrong in the store.

use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("another eddy process is using the state in {}", .0.display())]
    Locked(PathBuf),
    #[error("the state has format {found}, which is newer than this eddy's {}; upgrade eddy", crate::FORMAT_VERSION)]
    NewerFormat { found: u32 },
    #[error("the state is damaged: {0}; restore a backup")]
    Damaged(String),
    #[error("{0}")]
    Refused(String),
    #[error("cannot use the state: {0}; check the folder's permissions and free space")]
    Io(#[from] std::io::Error),
}

pub type Result<T> = std::result::Result<T, Error>;

impl From<sled::Error> for Error {
    fn from(error: sled::Error) -> Self {
        match error {
            sled::Error::Io(error) => Self::Io(error),
            other => Self::Damaged(other.to_string()),
        }
    }
}

impl From<rmp_serde::decode::Error> for Error {
    fn from(error: rmp_serde::decode::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}

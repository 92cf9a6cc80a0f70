//! The crate's one error: `what is wrong; the remedy`, ready to show.

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);

pub type Result<T> = std::result::Result<T, Error>;

macro_rules! bail {
    ($($message:tt)*) => { return Err($crate::Error(format!($($message)*))) };
}
pub(crate) use bail;

macro_rules! shown_as_it_is {
    ($($source:ty),*) => {$(
        impl From<$source> for Error {
            fn from(error: $source) -> Self {
                Self(error.to_string())
            }
        }
    )*};
}
shown_as_it_is!(String, std::io::Error, polars::error::PolarsError, serde_json::Error, jiff::Error);
shown_as_it_is!(calamine::XlsxError, rust_xlsxwriter::XlsxError, zip::result::ZipError);

impl From<Error> for String {
    fn from(error: Error) -> Self {
        error.0
    }
}

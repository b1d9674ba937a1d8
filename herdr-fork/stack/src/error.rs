use std::io;
use std::path::{Path, PathBuf};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{cause}\n  fix: {fix}")]
    Refused { cause: String, fix: String },
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error("git: {}", .0.message())]
    Git(git2::Error),
}

impl From<git2::Error> for Error {
    fn from(error: git2::Error) -> Self {
        Self::Git(error)
    }
}

pub(crate) fn refused(cause: impl Into<String>, fix: impl Into<String>) -> Error {
    Error::Refused {
        cause: cause.into(),
        fix: fix.into(),
    }
}

/// Names the file in an I/O error.
pub(crate) trait At<T> {
    fn at(self, path: impl AsRef<Path>) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|cause| Error::Io {
            path: path.as_ref().to_owned(),
            cause,
        })
    }
}

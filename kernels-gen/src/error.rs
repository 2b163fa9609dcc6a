//! Why a run failed, and where in a file the cause is.

use std::fmt::Display;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::{fs, io};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);

/// Says what couldn't be done to which path.
pub fn cannot<'a>(verb: &'a str, path: &'a Path) -> impl Fn(io::Error) -> Error + 'a {
    move |cause| Error(format!("can't {verb} {}: {cause}", path.display()))
}

/// The end of a message that offers the valid name that is most like `name`, if there is any.
pub fn suggest<S: AsRef<str>>(name: &str, valid: impl IntoIterator<Item = S>) -> String {
    let name = name.to_lowercase();
    let distance = |other: &S| {
        1.0 - strsim::normalized_damerau_levenshtein(&name, &other.as_ref().to_lowercase())
    };
    let nearest = valid
        .into_iter()
        .min_by(|a, b| distance(a).total_cmp(&distance(b)));
    nearest.map_or_else(String::new, |nearest| {
        format!("; the nearest is `{}`", nearest.as_ref())
    })
}

/// A file that the user wrote.
pub struct Text {
    pub path: PathBuf,
    pub content: String,
}

impl Text {
    pub fn read(path: &Path, most_bytes: u64) -> Result<Self> {
        let file = fs::File::open(path).map_err(cannot("read", path))?;
        let mut bytes = Vec::new();
        let read = file.take(most_bytes + 1).read_to_end(&mut bytes);
        if read.map_err(cannot("read", path))? as u64 > most_bytes {
            let (path, limit) = (path.display(), most_bytes >> 20);
            return Err(Error(format!(
                "{path} is too large: the limit is {limit} MiB"
            )));
        }
        let content = io::read_to_string(&bytes[..]).map_err(cannot("read", path))?;
        Ok(Self {
            path: path.into(),
            content: content.trim_start_matches('\u{feff}').into(),
        })
    }

    /// `file:line:column`, for the byte at `offset`.
    pub fn place(&self, offset: usize) -> String {
        let before = self.content.get(..offset).unwrap_or(&self.content);
        let line = before.rsplit('\n').next().unwrap_or_default();
        let (line, column) = (before.matches('\n').count() + 1, line.chars().count() + 1);
        format!("{}:{line}:{column}", self.path.display())
    }

    pub fn error(&self, offset: usize, message: impl Display) -> Error {
        Error(format!("{}: {message}", self.place(offset)))
    }
}

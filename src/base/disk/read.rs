//! Text and TOML, with errors that name the line and the fix.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use serde::de::DeserializeOwned;

use super::cause;
use crate::base::error::{Error, Result};
use crate::base::source::{decode, line_at};
use crate::base::vocabulary::nearest;

/// What this process has read, which none of its outputs may replace.
static INPUTS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

pub(super) fn was_read(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|real| INPUTS.lock().unwrap_or_else(PoisonError::into_inner).contains(&real))
}

/// A file's text with `\n` line ends. It must be UTF-8, or UTF-16 with a byte-order mark.
pub fn read_text(path: &Path) -> Result<String> {
    let shown = path.display().to_string();
    let bytes = std::fs::read(path).map_err(|error| Error::in_file(&shown, None, cause(&error)))?;
    INPUTS.lock().unwrap_or_else(PoisonError::into_inner).extend(path.canonicalize());
    decode(&shown, &bytes)
}

/// Reads TOML into a type. An unknown key or word is answered with the nearest valid one.
pub fn parse_toml<T: DeserializeOwned>(path: &str, text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let line = error.span().map(|span| line_at(text, span.start));
        Error::in_file(path, line, with_nearest_word(error.message()))
    })
}

/// serde lists the unknown word and then the valid ones, each in backticks.
fn with_nearest_word(message: &str) -> String {
    let mut words = message.split('`').skip(1).step_by(2);
    let what = if message.starts_with("unknown field") { "key" } else { "value" };
    let unknown = words.next().filter(|_| message.starts_with("unknown "));
    match unknown.and_then(|word| Some((word, nearest(word, words)?))) {
        Some((word, meant)) => format!("unknown {what} `{word}`; did you mean `{meant}`?"),
        None => message
            .trim()
            .replace("unknown field", "unknown key")
            .replace("unknown variant", "unknown value")
            .replace('\n', "; "),
    }
}

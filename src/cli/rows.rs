//! What `stoa agents` and `stoa findings` share: the formats, and words as people type them.

use super::{say, say_to_stderr, terminal_width};
use crate::base::disk;
use crate::base::error::Result;
use crate::base::wording::correction;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Format {
    Table,
    Csv,
    Json,
}

/// A list's text in each format.
pub struct Texts<'a> {
    pub table: &'a dyn Fn(Option<usize>) -> String,
    pub csv: &'a dyn Fn() -> String,
    pub json: &'a dyn Fn() -> String,
    /// What the rows leave unsaid, for which CSV has no place.
    pub totals: &'a dyn Fn() -> String,
}

impl Format {
    pub fn print(self, texts: &Texts) -> Result<()> {
        match self {
            Self::Table => say(&(texts.table)(terminal_width())),
            Self::Csv => disk::print((texts.csv)()).map(|()| say_to_stderr(&(texts.totals)())),
            Self::Json => disk::print((texts.json)()),
        }
    }
}

/// A word of a vocabulary in any case and with any separator, or as many of its first words as tell it from the others.
pub fn word<T: std::str::FromStr + strum::VariantNames>(typed: &str) -> std::result::Result<T, String> {
    let word = typed.trim().to_lowercase().replace(['-', ' '], "_");
    let begins = |known: &&&str| known.strip_prefix(&word).is_some_and(|rest| rest.is_empty() || rest.starts_with('_'));
    match &T::VARIANTS.iter().filter(begins).copied().collect::<Vec<_>>()[..] {
        [] => Err(correction(&word, T::VARIANTS)),
        [only] => only.parse().map_err(|_| correction(&word, T::VARIANTS)),
        several => Err(format!("say which: {}", several.join(" or "))),
    }
}

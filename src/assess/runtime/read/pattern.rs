//! The patterns of the readers' data.

use serde::Deserialize;

/// Text in which `*` stands for any characters.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "String")]
pub struct Pattern(Vec<String>);

impl From<String> for Pattern {
    fn from(pattern: String) -> Self {
        Self(pattern.split('*').map(str::to_owned).collect())
    }
}

impl Pattern {
    /// If the whole text fits: what the last `*` stands for, or all of it.
    pub fn capture<'t>(&self, text: &'t str) -> Option<&'t str> {
        let [first, middle @ .., last] = &self.0[..] else { return (text == self.0[0]).then_some(text) };
        let inner = text.strip_prefix(first)?.strip_suffix(last)?;
        middle.iter().try_fold(inner, |rest, part| Some(rest.split_once(part)?.1))
    }
}

pub fn fits_any(patterns: &[Pattern], text: &str) -> bool {
    patterns.iter().any(|pattern| pattern.capture(text).is_some())
}

//! Finds credentials in text. Every search starts from a literal, so the work is linear.

mod named;
mod placed;
mod tokens;
mod values;

use std::ops::Range;

use sha2::{Digest, Sha256};

pub use placed::keys_in_strings;

use super::FileKind;
use crate::base::vocabulary::Confidence;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SecretKind {
    /// In the format of this issuer.
    Token(&'static str),
    /// A random value under a name such as `api_key`, which may name its issuer too.
    NamedKey(Option<&'static str>),
    PrivateKey,
    Password,
    /// It stands where a credential would. That is enough to mask it, and too little to report it.
    Placed,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Secret {
    pub kind: SecretKind,
    /// The text that must never be shown.
    pub value: Range<usize>,
    /// Where to report it: the value, or the header of a private key.
    pub at: usize,
    pub confidence: Confidence,
}

impl Secret {
    fn new(kind: SecretKind, value: Range<usize>, confidence: Confidence) -> Self {
        Self { kind, at: value.start, value, confidence }
    }

    /// Whether the value is likely to be this secret wherever else it stands.
    pub fn is_distinctive(&self, text: &str) -> bool {
        let value = &text[self.value.clone()];
        match self.kind {
            SecretKind::Password => !values::is_ordinary(value),
            SecretKind::Placed => {
                values::has_random_run(value)
                    || (values::password_confidence(value) > Some(Confidence::Low)
                        && value.contains(|letter: char| letter.is_ascii_digit())
                        && !values::is_ordinary(value))
            }
            _ => true,
        }
    }

    /// What stands for the secret in every output. A password could be guessed from a digest.
    pub fn mask(&self, text: &str) -> String {
        if matches!(self.kind, SecretKind::Password | SecretKind::Placed) {
            return "[REDACTED]".into();
        }
        let value = &text[self.value.clone()];
        let digest = super::hex(&Sha256::digest(value)[..6]);
        format!("{}…[REDACTED:{digest}]", value.chars().take(6).collect::<String>())
    }
}

/// How a file writes a literal value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// In quotes; a bare word is a variable.
    Quoted,
    /// With or without quotes, as in YAML and `.env`.
    Bare,
    /// As a command line does. [`BETWEEN_WORDS`] parts the words of one that is already split.
    Command,
}

pub const BETWEEN_WORDS: char = '\0';

impl Syntax {
    pub fn of(path: &str, kind: FileKind) -> Self {
        let quotes = [".json", ".jsonc", ".json5", ".toml", ".py", ".md", ".tftpl", ".tpl", "METADATA"];
        if kind == FileKind::Data && !quotes.iter().any(|ending| path.ends_with(ending)) {
            Self::Bare
        } else {
            Self::Quoted
        }
    }
}

/// The secrets in a text, in order and without overlaps.
pub fn find(text: &str, syntax: Syntax) -> Vec<Secret> {
    let mut found = tokens::find(text);
    let (formatted, mut placed) = (found.len(), Vec::new());
    for secret in named::find(text, syntax, &mut placed) {
        // An issuer's format says more than a name does.
        let next = found[..formatted].partition_point(|token| token.value.end <= secret.value.start);
        if found[..formatted].get(next).is_none_or(|token| token.at >= secret.value.end) {
            found.push(secret);
        }
    }
    found.sort_by_key(|secret| secret.value.start);
    found.dedup_by(|later, earlier| later.value.start < earlier.value.end);
    placed.extend(placed::by_convention(text, syntax));
    placed.extend(repeats_of_words(text, &found));
    with_placed(found, placed)
}

/// Adds the parts of each range that no secret covers yet.
pub fn with_placed(mut found: Vec<Secret>, mut placed: Vec<Range<usize>>) -> Vec<Secret> {
    /// What is left of a range beside a recognised secret is mostly its label.
    const SHORTEST_REST: usize = 16;
    placed.sort_by_key(|range| (range.start, std::cmp::Reverse(range.end)));
    let (known, mut covered) = (found.len(), 0);
    for range in placed {
        let first = found[..known].partition_point(|secret| secret.value.end <= range.start);
        let inside = found[first..known].iter().map(|secret| secret.value.clone());
        let mut inside: Vec<Range<usize>> = inside.take_while(|value| value.start < range.end).collect();
        let shortest = if inside.is_empty() { 1 } else { SHORTEST_REST };
        inside.push(range.end..range.end);
        covered = covered.max(range.start);
        for value in inside {
            if value.start >= covered + shortest {
                found.push(Secret::new(SecretKind::Placed, covered..value.start, Confidence::Low));
            }
            covered = covered.max(value.end);
        }
    }
    found.sort_by_key(|secret| secret.value.start);
    found
}

/// A password that is an ordinary word is masked only in its own text, and there only as a whole string.
fn repeats_of_words(text: &str, found: &[Secret]) -> Vec<Range<usize>> {
    const MAX_WORDS: usize = 16;
    let words = found.iter().map(|secret| &text[secret.value.clone()]).filter(|value| values::is_ordinary(value));
    let repeats = words.take(MAX_WORDS).flat_map(|word| text.match_indices(word)).map(|(at, word)| at..at + word.len());
    repeats.filter(|at| text[..at.start].ends_with(['"', '\'']) && text[at.end..].starts_with(['"', '\''])).collect()
}

/// The length of the run of bytes at the start of `text` that pass a test.
fn run(text: &[u8], belongs: impl Fn(u8) -> bool) -> usize {
    text.iter().position(|byte| !belongs(*byte)).unwrap_or(text.len())
}

fn run_back(text: &[u8], belongs: impl Fn(u8) -> bool) -> usize {
    text.iter().rev().position(|byte| !belongs(*byte)).unwrap_or(text.len())
}

/// Up to `reach` bytes of the line before an offset.
fn line_before(text: &str, at: usize, reach: usize) -> &str {
    let before = &text[text.ceil_char_boundary(at.saturating_sub(reach))..at];
    before.rsplit('\n').next().unwrap_or(before)
}

#[cfg(test)]
mod tests;

//! Finds credentials in text. Every search starts from a literal, so the work is linear.

mod named;
mod tokens;
mod values;

use std::ops::Range;

use sha2::{Digest, Sha256};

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

    /// What stands for the secret in every output. A password could be guessed from a digest.
    pub fn mask(&self, text: &str) -> String {
        if self.kind == SecretKind::Password {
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
}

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
    let formatted = found.len();
    for secret in named::find(text, syntax) {
        // An issuer's format says more than a name does.
        let next = found[..formatted].partition_point(|token| token.value.end <= secret.value.start);
        if found[..formatted].get(next).is_none_or(|token| token.at >= secret.value.end) {
            found.push(secret);
        }
    }
    found.sort_by_key(|secret| secret.value.start);
    found.dedup_by(|later, earlier| later.value.start < earlier.value.end);
    found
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

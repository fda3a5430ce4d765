//! The one way for scanned text to reach an output.
//!
//! A password can be recognised only where it is named, and may reappear anywhere: in a guard, a
//! tool's name, a message. So a scan first reads every file and [`remember`]s its secrets, for the
//! whole process, and no caller of [`Redacted::new`] has a list to forget.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{OnceLock, PoisonError, RwLock};

use aho_corasick::{AhoCorasick, MatchKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::secrets::{self, BETWEEN_WORDS, Secret, SecretKind, Syntax};

/// Shorter values would match by chance.
const SHORTEST_REMEMBERED: usize = 6;

/// Text from which secrets have been removed.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Redacted(String);

impl Redacted {
    pub fn new(text: &str) -> Self {
        Self::excerpt(text, 0..text.len(), &secrets::find(text, Syntax::Quoted))
    }

    /// A command line, in which a bare word is a value.
    pub fn command(line: &str) -> Self {
        Self::excerpt(line, 0..line.len(), &secrets::find(line, Syntax::Command))
    }

    /// The words of a command. What they give away is masked everywhere, since findings quote the line that holds them.
    pub fn words(words: &[String]) -> Vec<Self> {
        let line: String =
            words.iter().map(|word| format!("{}{BETWEEN_WORDS}", word.replace(BETWEEN_WORDS, " "))).collect();
        let found = secrets::find(&line, Syntax::Command);
        remember(found.iter().map(|secret| (&*line, secret)));
        let mut start = 0;
        let word = |word: &String| {
            let part = start..start + word.len();
            start = part.end + 1;
            Self::excerpt(&line, part, &found)
        };
        words.iter().map(word).collect()
    }

    /// Lines of a file. A long random word in one of their strings is masked too.
    pub fn code(text: &str, part: Range<usize>, secrets: &[Secret]) -> Self {
        let from_here = &secrets[secrets.partition_point(|secret| secret.value.end <= part.start)..];
        let inside = from_here.iter().take_while(|secret| secret.value.start < part.end).cloned().collect();
        let mut keys = secrets::keys_in_strings(text, part.clone());
        let known = KNOWN.read().unwrap_or_else(PoisonError::into_inner);
        keys.retain(|key| !known.masks.contains_key(&text[key.clone()]));
        drop(known);
        Self::excerpt(text, part, &secrets::with_placed(inside, keys))
    }

    /// A part of a text whose secrets, in order, are known. One that the part cuts is masked too.
    fn excerpt(text: &str, part: Range<usize>, secrets: &[Secret]) -> Self {
        let known = KNOWN.read().unwrap_or_else(PoisonError::into_inner);
        let (mut shown, mut copied) = (String::with_capacity(part.len()), part.start);
        let from_here = &secrets[secrets.partition_point(|secret| secret.value.end <= part.start)..];
        for secret in from_here.iter().take_while(|secret| secret.value.start < part.end) {
            known.copy(&text[copied..secret.value.start.max(copied)], &mut shown);
            shown.push_str(&secret.mask(text));
            copied = secret.value.end.min(part.end);
        }
        known.copy(&text[copied..part.end], &mut shown);
        Self(shown)
    }
}

impl std::ops::Deref for Redacted {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl std::fmt::Display for Redacted {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.pad(&self.0)
    }
}

struct Known {
    masks: BTreeMap<String, String>,
    /// Built when it is first needed, since secrets may be remembered one by one.
    searcher: OnceLock<AhoCorasick>,
}

static KNOWN: RwLock<Known> = RwLock::new(Known { masks: BTreeMap::new(), searcher: OnceLock::new() });

/// Masks these secrets, each with the text that holds it, wherever they appear from now on. An ordinary word
/// is left, since it means something else nearly everywhere.
pub fn remember<'a>(secrets: impl Iterator<Item = (&'a str, &'a Secret)>) {
    let mut known = KNOWN.write().unwrap_or_else(PoisonError::into_inner);
    let before = known.masks.len();
    for (text, secret) in secrets.filter(|(text, secret)| secret.is_distinctive(text)) {
        let value = &text[secret.value.clone()];
        // A private key is quoted and joined in many ways, so each of its lines is known alone.
        let lines = value.split(['\n', '\\', '"', '\'', ' ']).filter(|line| line.len() >= 16);
        let parts = if secret.kind == SecretKind::PrivateKey { lines.collect() } else { vec![value] };
        let mask = secret.mask(text);
        for part in parts.into_iter().filter(|part| part.len() >= SHORTEST_REMEMBERED) {
            // A mask that names the key says more than a bare one, whichever file comes first.
            let known = known.masks.entry(part.to_owned()).or_default();
            if known.len() < mask.len() {
                known.clone_from(&mask);
            }
        }
    }
    if known.masks.len() > before {
        known.searcher.take();
    }
}

impl Known {
    fn copy(&self, text: &str, shown: &mut String) {
        if self.masks.is_empty() {
            return shown.push_str(text);
        }
        let searcher = self.searcher.get_or_init(|| {
            let searcher = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(self.masks.keys());
            searcher.expect("the secrets fit in memory, and so does their automaton")
        });
        searcher.replace_all_with(text, shown, |_, value, shown| {
            shown.push_str(&self.masks[value]);
            true
        });
    }
}

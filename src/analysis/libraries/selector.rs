//! Selectors, which pick a call's arguments, and conditions on what they pick.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Many;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pick {
    Position(usize),
    From(usize),
    Last,
    All,
    Receiver,
    Keyword(String),
}

/// Alternatives, of which the first that is given counts. Each is an argument, then members of it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Selector(pub Vec<(Pick, Vec<String>)>);

pub type Selectors = Many<Selector>;

impl TryFrom<String> for Selector {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let alternative = |text: &str| {
            if let Some(from) = text.strip_suffix("..").and_then(|from| from.parse().ok()) {
                return Some((Pick::From(from), Vec::new()));
            }
            let mut names = text.split('.');
            let pick = match names.next()? {
                "*" => Pick::All,
                "last" => Pick::Last,
                "self" => Pick::Receiver,
                name => name.parse().map_or_else(|_| Pick::Keyword(name.to_owned()), Pick::Position),
            };
            let is_name = |name: &str| !name.is_empty() && !name.contains([' ', ',', '(']);
            text.split('.').all(is_name).then(|| (pick, names.map(str::to_owned).collect()))
        };
        let alternatives: Option<_> = text.split('|').map(|text| alternative(text.trim())).collect();
        alternatives
            .map(Self)
            .ok_or_else(|| format!("`{text}` is not a selector; write one like `0|url` or `options.tools`"))
    }
}

impl Selector {
    /// Whether one of the alternatives is this keyword, or a member of it.
    pub fn starts_at(&self, keyword: &str) -> bool {
        self.0.iter().any(|(pick, _)| matches!(pick, Pick::Keyword(name) if name == keyword))
    }

    /// Whether one of the alternatives is this keyword.
    pub fn names(&self, keyword: &str) -> bool {
        self.0
            .iter()
            .any(|(pick, members)| members.is_empty() && matches!(pick, Pick::Keyword(name) if name == keyword))
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "true, false, a pattern, or a list of patterns")]
pub enum Expected {
    Truth(bool),
    Patterns(Many<String>),
}

pub type Condition = BTreeMap<Selector, Expected>;

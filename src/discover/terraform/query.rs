//! Reading an evaluated resource. A block, a list of one block and an object read alike, because
//! providers, the JSON syntax and plans each spell the same setting differently.

use std::rc::Rc;

use super::value::{Origin, Position, Value};
use crate::base::document;

/// Stands on both sides of an unknown's number while the text around it is parsed.
const HOLE: char = '\u{E000}';

impl Value {
    /// Follows keys that are joined by dots; `|` separates other spellings of one key.
    pub fn at(&self, path: &str) -> Self {
        path.split('.').fold(self.clone(), |value, keys| {
            keys.split('|').map(|key| value.member(key)).find(|member| !member.is_null()).unwrap_or_default()
        })
    }

    fn member(&self, key: &str) -> Self {
        match self {
            Self::Map(fields) => fields.entries.get(key).map(|(value, _)| value.clone()).unwrap_or_default(),
            Self::List(items) | Self::Set(items) => match items.values.as_slice() {
                [only] => only.member(key),
                several => {
                    let found: Vec<Self> =
                        several.iter().map(|item| item.member(key)).filter(|value| !value.is_null()).collect();
                    if found.is_empty() { Self::Null } else { found.into_iter().collect() }
                }
            },
            Self::Unknown(unknown) if matches!(unknown.origin, Origin::OneOf | Origin::Holding) => {
                let absent = (unknown.origin == Origin::Holding).then_some(Self::Null);
                Self::one_of(self, unknown.parts.iter().map(|part| part.member(key)).chain(absent).collect())
            }
            Self::Unknown(_) => self.clone(),
            _ => Self::Null,
        }
    }

    /// Everything that the value may be or may list, without nulls. An unknown that says nothing
    /// of what it may be is one item.
    pub fn items(&self) -> Vec<Self> {
        match self {
            Self::Null => Vec::new(),
            Self::List(items) | Self::Set(items) => items.values.iter().flat_map(Self::items).collect(),
            Self::Unknown(unknown) if matches!(unknown.origin, Origin::OneOf | Origin::Holding) => {
                unknown.parts.iter().flat_map(Self::items).collect()
            }
            _ => vec![self.clone()],
        }
    }

    /// Whether a setting is given; `None` where an unknown decides.
    pub fn is_given(&self) -> Option<bool> {
        match self {
            Self::List(items) | Self::Set(items) => {
                let each: Vec<_> = items.values.iter().map(Self::is_given).collect();
                if each.contains(&Some(true)) { Some(true) } else { each.iter().all(Option::is_some).then_some(false) }
            }
            Self::Unknown(unknown) => match unknown.origin {
                Origin::OneOf => {
                    let first = unknown.parts.first()?.is_given();
                    first.filter(|_| unknown.parts.iter().all(|part| part.is_given() == first))
                }
                Origin::Holding => None,
                Origin::Named | Origin::Derived => (!self.references().is_empty()).then_some(true),
            },
            Self::Null | Self::Bool(false) => Some(false),
            _ => Some(self.text() != Some("")),
        }
    }

    pub fn entries(&self) -> Vec<(Rc<str>, Self)> {
        match self {
            Self::Map(fields) => fields.entries.iter().map(|(key, (value, _))| (key.clone(), value.clone())).collect(),
            _ => Vec::new(),
        }
    }

    /// Where a block or an object starts.
    pub fn position(&self) -> Option<&Position> {
        match self {
            Self::Map(fields) => fields.position.as_ref(),
            _ => None,
        }
    }

    /// Where one of the keys, separated by `|`, is set.
    pub fn position_of(&self, keys: &str) -> Option<&Position> {
        let Self::Map(fields) = self else { return None };
        keys.split('|').filter_map(|key| fields.entries.get(key)).find(|(value, _)| !value.is_null())?.1.as_ref()
    }

    /// The strings and instances that the value is made from, at any depth.
    pub fn leaves(&self) -> Vec<&Self> {
        let own = matches!(self, Self::Text(_) | Self::Template(_) | Self::Instance(_)).then_some(self);
        let inner = self.children().into_iter().filter(|child| own.is_none() || child.text().is_none());
        own.into_iter().chain(inner.flat_map(Self::leaves)).collect()
    }

    /// The addresses of the instances that the value is made from.
    pub fn references(&self) -> Vec<&str> {
        let addresses = self.leaves().into_iter().filter_map(|leaf| match leaf {
            Self::Instance(address) => Some(&**address),
            _ => None,
        });
        addresses.collect()
    }

    /// Reads a string as JSON or YAML, though parts of it be unknown. An object is itself.
    pub fn decoded(&self) -> Option<Self> {
        let (mut text, mut holes, mut is_quoted) = (String::new(), Vec::new(), false);
        let parts = match self {
            Self::Encoded(value) => return Some((**value).clone()),
            Self::Map(_) => return Some(self.clone()),
            Self::Text(_) | Self::Template(_) => self.template_parts(),
            _ => return None,
        };
        let is_json = parts[0].text().is_some_and(|start| start.trim_start().starts_with(['{', '[']));
        for part in parts {
            if let Some(literal) = part.text() {
                is_quoted ^= (literal.matches('"').count() - literal.matches("\\\"").count()) % 2 == 1;
                text.push_str(literal);
                continue;
            }
            let is_bare = is_json && !is_quoted;
            let quote = if is_bare { "\"" } else { "" };
            text.push_str(&format!("{quote}{HOLE}{}{HOLE}{quote}", holes.len()));
            holes.push(match part {
                Self::Encoded(value) if !is_quoted => (**value).clone(),
                _ => part.clone(),
            });
        }
        let fill = |string: &Rc<str>| {
            let hole = |number: &str| number.parse().ok().and_then(|number: usize| holes.get(number)).cloned();
            let pieces = string.split(HOLE).enumerate().filter(|(_, piece)| !piece.is_empty());
            Self::concatenate(
                pieces.map(|(index, piece)| hole(piece).filter(|_| index % 2 == 1).unwrap_or_else(|| piece.into())),
            )
        };
        let node = if is_json { document::json(&text) } else { document::yaml(&text) };
        Some(Self::from_node(&node.ok()?, None, &fill))
    }
}

//! Values. An unknown one remembers what it came from, since that is how resources are joined.
//! The constructors bound each value's size and depth, so that code may recurse over any of them.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::rc::Rc;
use std::sync::Arc;

use crate::base::document::{Data, Node};
use crate::base::source::{Location, SourceFile};

pub const MAX_WEIGHT: usize = 500_000;
const MAX_DEPTH: usize = 64;
pub const BYTES_PER_WEIGHT: usize = 16;
/// For an address, and for the label of an unknown, which can be built from other labels.
pub const LONGEST_NAME: usize = 1024;
const TOO_LARGE: &str = "a value too large to evaluate";

/// Becomes a [`Location`] only when it is reported, because counting columns is slow on long lines.
#[derive(Clone, Debug)]
pub struct Position(pub Arc<SourceFile>, pub u32);

impl Position {
    pub fn location(&self) -> Location {
        self.0.location(self.1)
    }
}

#[derive(Clone, Debug, Default)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(f64),
    Text(Rc<str>),
    /// A string of which some parts are unknown.
    Template(Rc<Items>),
    /// The result of `jsonencode`, kept whole so that its unknowns and positions survive.
    Encoded(Rc<Value>),
    List(Rc<Items>),
    Set(Rc<Items>),
    Map(Rc<Fields>),
    /// A resource or a module call, by its address.
    Instance(Rc<str>),
    Unknown(Rc<Unknown>),
}

#[derive(Clone, Copy, Debug)]
struct Size {
    weight: usize,
    depth: usize,
}

#[derive(Debug)]
pub struct Items {
    pub values: Vec<Value>,
    size: Size,
}

pub type Entries = BTreeMap<Rc<str>, (Value, Option<Position>)>;

#[derive(Debug)]
pub struct Fields {
    pub entries: Entries,
    pub position: Option<Position>,
    size: Size,
}

#[derive(Debug)]
pub struct Unknown {
    /// How the source names it.
    pub label: String,
    pub origin: Origin,
    pub parts: Vec<Value>,
    size: Size,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// A variable with no value, or an attribute of the instance in `parts` that is known only
    /// after apply. Two with the same label are the same value.
    Named,
    /// Computed from `parts`.
    Derived,
    /// One of `parts`.
    OneOf,
    /// A collection that may hold `parts`.
    Holding,
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        if text.len() > MAX_WEIGHT * BYTES_PER_WEIGHT { Self::too_large() } else { Self::Text(text.into()) }
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl FromIterator<Value> for Value {
    fn from_iter<I: IntoIterator<Item = Value>>(values: I) -> Self {
        Self::sequence(values, Self::List)
    }
}

impl Size {
    const EMPTY: Self = Self { weight: 1, depth: 1 };

    /// With a member and the name that it goes by, unless that is too much.
    fn with(self, name: &str, member: &Value) -> Option<Self> {
        let size = member.size();
        let weight = self.weight + name.len() / BYTES_PER_WEIGHT + size.weight;
        let depth = self.depth.max(size.depth + 1);
        (weight <= MAX_WEIGHT && depth <= MAX_DEPTH).then_some(Self { weight, depth })
    }
}

fn measure<'a>(values: impl IntoIterator<Item = &'a Value>) -> Option<Size> {
    values.into_iter().try_fold(Size::EMPTY, |size, value| size.with("", value))
}

impl Value {
    pub fn too_large() -> Self {
        Self::opaque(TOO_LARGE)
    }

    pub fn is_too_large(&self) -> bool {
        matches!(self, Self::Unknown(unknown) if unknown.label == TOO_LARGE)
    }

    /// Stops at the first value that is too much, so that the rest are never made.
    fn sequence(members: impl IntoIterator<Item = Self>, variant: fn(Rc<Items>) -> Self) -> Self {
        let mut values = Vec::new();
        let size = members.into_iter().try_fold(Size::EMPTY, |size, value| {
            let size = size.with("", &value);
            values.push(value);
            size
        });
        size.map_or_else(Self::too_large, |size| variant(Rc::new(Items { values, size })))
    }

    pub fn set(values: impl IntoIterator<Item = Self>) -> Self {
        let mut values: Vec<Self> = values.into_iter().collect();
        let mut seen = rustc_hash::FxHashSet::default();
        values.retain(|value| seen.insert(value.identity()));
        values.sort_by_cached_key(Self::shown);
        Self::sequence(values, Self::Set)
    }

    pub fn map(entries: Entries, position: Option<Position>) -> Self {
        let size = entries.iter().try_fold(Size::EMPTY, |size, (key, (value, _))| size.with(key, value));
        size.map_or_else(Self::too_large, |size| Self::Map(Rc::new(Fields { entries, position, size })))
    }

    pub fn object<K: Into<Rc<str>>>(entries: impl IntoIterator<Item = (K, Self)>) -> Self {
        Self::map(entries.into_iter().map(|(key, value)| (key.into(), (value, None))).collect(), None)
    }

    pub fn encoded(value: Self) -> Self {
        measure([&value]).map_or_else(Self::too_large, |_| Self::Encoded(Rc::new(value)))
    }

    pub fn unknown(label: impl Into<String>, mut origin: Origin, parts: Vec<Self>) -> Self {
        let mut label = label.into();
        if label.len() > LONGEST_NAME {
            label = format!("{}…", &label[..label.floor_char_boundary(LONGEST_NAME / 2)]);
            // What is left of the label no longer tells it from others.
            if origin == Origin::Named {
                origin = Origin::Derived;
            }
        }
        let Some(mut size) = measure(&parts) else { return Self::too_large() };
        size.weight += label.len() / BYTES_PER_WEIGHT;
        Self::Unknown(Rc::new(Unknown { label, origin, parts, size }))
    }

    pub fn opaque(label: impl Into<String>) -> Self {
        Self::unknown(label, Origin::Derived, Vec::new())
    }

    /// An attribute that the provider computes.
    pub fn computed(address: &Rc<str>, attribute: &str) -> Self {
        Self::unknown(format!("{address}.{attribute}"), Origin::Named, vec![Self::Instance(address.clone())])
    }

    /// One of the alternatives, which `cause` chooses between.
    pub fn one_of(cause: &Self, mut alternatives: Vec<Self>) -> Self {
        if alternatives.windows(2).all(|pair| pair[0].equals(&pair[1]) == Some(true))
            && let Some(only) = alternatives.pop()
        {
            return only;
        }
        Self::unknown(cause.cause(), Origin::OneOf, alternatives)
    }

    pub fn holding(cause: &Self, members: Vec<Self>) -> Self {
        Self::unknown(cause.cause(), Origin::Holding, members)
    }

    /// The parts, joined into one string.
    pub fn concatenate(parts: impl IntoIterator<Item = Self>) -> Self {
        let parts: Vec<Self> = parts.into_iter().collect();
        if measure(&parts).is_none() {
            return Self::too_large();
        }
        let (mut joined, mut text) = (Vec::new(), String::new());
        for part in parts.iter().flat_map(Self::template_parts) {
            if part.is_known() {
                part.write(&mut text, false);
            } else {
                joined.extend((!text.is_empty()).then(|| std::mem::take(&mut text).into()));
                joined.push(part.clone());
            }
        }
        joined.extend((joined.is_empty() || !text.is_empty()).then(|| text.into()));
        if joined.len() == 1 { joined.remove(0) } else { Self::sequence(joined, Self::Template) }
    }

    /// A template's parts. Any other value is its own only part.
    pub fn template_parts(&self) -> &[Self] {
        match self {
            Self::Template(parts) => &parts.values,
            _ => std::slice::from_ref(self),
        }
    }

    /// Converts parsed JSON or YAML, with each string passed through `text`.
    pub fn from_node(node: &Node, file: Option<&Arc<SourceFile>>, text: &dyn Fn(&Rc<str>) -> Self) -> Self {
        let position = |node: &Node| file.map(|file| Position(file.clone(), node.offset));
        match &node.data {
            Data::Null => Self::Null,
            Data::Bool(flag) => Self::Bool(*flag),
            Data::Number(number) => Self::Number(*number),
            Data::Text(string) => text(string),
            Data::List(items) => items.iter().map(|item| Self::from_node(item, file, text)).collect(),
            Data::Table(members) => {
                let entry =
                    |(key, node): &(Rc<str>, Node)| (key.clone(), (Self::from_node(node, file, text), position(node)));
                Self::map(members.iter().map(entry).collect(), position(node))
            }
        }
    }

    fn size(&self) -> Size {
        match self {
            Self::Text(text) | Self::Instance(text) => Size { weight: 1 + text.len() / BYTES_PER_WEIGHT, depth: 0 },
            Self::Template(items) | Self::List(items) | Self::Set(items) => items.size,
            Self::Map(fields) => fields.size,
            Self::Unknown(unknown) => unknown.size,
            // Encoding a string again may double it, by escaping its escapes.
            Self::Encoded(value) => {
                let size = value.size();
                Size { weight: size.weight * 2, depth: size.depth + 1 }
            }
            _ => Size { weight: 1, depth: 0 },
        }
    }

    /// Roughly the work of visiting the whole value.
    pub fn weight(&self) -> usize {
        self.size().weight
    }

    /// The values directly inside this one, or that it was made from.
    pub fn children(&self) -> Vec<&Self> {
        match self {
            Self::Template(items) | Self::List(items) | Self::Set(items) => items.values.iter().collect(),
            Self::Map(fields) => fields.entries.values().map(|(value, _)| value).collect(),
            Self::Unknown(unknown) => unknown.parts.iter().collect(),
            Self::Encoded(value) => vec![value],
            _ => Vec::new(),
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self, Self::Unknown(_))
    }

    /// Whether no part is unknown, at any depth.
    pub fn is_known(&self) -> bool {
        !matches!(self, Self::Unknown(_) | Self::Instance(_)) && self.children().into_iter().all(Self::is_known)
    }

    /// The name of the first unknown in the value.
    pub fn cause(&self) -> String {
        match self {
            Self::Unknown(unknown) => unknown.label.clone(),
            Self::Instance(address) => address.to_string(),
            _ => self.children().into_iter().find(|child| !child.is_known()).map_or_else(|| self.shown(), Self::cause),
        }
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            _ => self.text()?.parse().ok(),
        }
    }

    pub fn truth(&self) -> Option<bool> {
        match self {
            Self::Bool(flag) => Some(*flag),
            _ => self.text()?.parse().ok(),
        }
    }

    /// `None` where an unknown decides.
    pub fn equals(&self, other: &Self) -> Option<bool> {
        let is_blank = |value: &Self| value.is_null() || value.text() == Some("");
        let is_filled = |value: &Self| match value {
            Self::Unknown(unknown) => unknown.origin == Origin::Named && !unknown.parts.is_empty(),
            _ => !is_blank(value),
        };
        if (is_blank(self) && is_filled(other)) || (is_blank(other) && is_filled(self)) {
            return Some(false);
        }
        let is_same =
            std::mem::discriminant(self) == std::mem::discriminant(other) && self.identity() == other.identity();
        (is_same || (self.is_known() && other.is_known())).then_some(is_same)
    }

    /// As a person would read it, with each unknown written `${name}`.
    pub fn shown(&self) -> String {
        let mut text = String::new();
        self.write(&mut text, false);
        text
    }

    /// Equal for two values only if they are the same. It differs between runs, so it is never shown.
    pub fn identity(&self) -> String {
        let mut text = String::new();
        self.write(&mut text, true);
        text
    }

    fn write(&self, out: &mut String, identifies: bool) {
        // Writing to a string cannot fail.
        let _ = match self {
            Self::Null => Ok(()),
            Self::Bool(flag) => write!(out, "{flag}"),
            Self::Number(number) => write!(out, "{number}"),
            Self::Text(text) => out.write_str(text),
            Self::Instance(address) => write!(out, "${{{address}}}"),
            Self::Unknown(unknown) if identifies && unknown.origin != Origin::Named => {
                write!(out, "${{{unknown:p}}}", unknown = *unknown)
            }
            Self::Unknown(unknown) => write!(out, "${{{}}}", unknown.label),
            Self::Template(parts) => return parts.values.iter().for_each(|part| part.write(out, identifies)),
            Self::Encoded(value) => write!(out, "{}", value.to_json(identifies)),
            Self::List(_) | Self::Set(_) | Self::Map(_) => write!(out, "{}", self.to_json(identifies)),
        };
    }

    fn to_json(&self, identifies: bool) -> serde_json::Value {
        match self {
            Self::Null => serde_json::Value::Null,
            Self::Bool(flag) => (*flag).into(),
            Self::Number(number) if number.fract() == 0.0 => (*number as i64).into(),
            Self::Number(number) => (*number).into(),
            Self::List(items) | Self::Set(items) => items.values.iter().map(|item| item.to_json(identifies)).collect(),
            Self::Map(fields) => {
                fields.entries.iter().map(|(key, (value, _))| (key.to_string(), value.to_json(identifies))).collect()
            }
            _ if identifies => self.identity().into(),
            _ => self.shown().into(),
        }
    }
}

//! The native and the JSON syntax, lowered to one small tree. A block's body is an object whose
//! nested blocks are lists.

mod json;
mod native;

use std::sync::Arc;

pub use hcl_edit::expr::BinaryOperator;
pub use native::template;

use super::value::{Position, Value};
use crate::base::document::SyntaxError;
use crate::base::source::SourceFile;

/// No provider gives a block this many settings, and searching them all for each would be quadratic.
const SETTINGS_SEARCHED: usize = 256;

pub enum Expr {
    Constant(Value),
    Name(String),
    Template(Vec<Expr>),
    List(Vec<Expr>),
    Object(Object),
    /// The nested blocks of one type.
    Blocks(Vec<Nested>),
    Traverse(Box<Expr>, Vec<Step>),
    Call {
        function: String,
        arguments: Vec<Expr>,
        spreads_last: bool,
    },
    Conditional(Box<[Expr; 3]>),
    Binary(BinaryOperator, Box<[Expr; 2]>),
    For(Box<For>),
}

#[derive(Default)]
pub struct Object {
    pub entries: Vec<Entry>,
    pub position: Option<Position>,
}

pub struct Entry {
    pub key: Expr,
    pub value: Expr,
    pub position: Option<Position>,
}

pub enum Nested {
    Static(Object),
    /// The body holds `for_each` and `content`.
    Dynamic {
        iterator: String,
        body: Object,
    },
}

pub enum Step {
    Attribute(String),
    Index(Expr),
    Splat,
    /// `.*`, which takes in the attributes after it and no index.
    AttributeSplat,
}

pub struct For {
    pub key_name: Option<String>,
    pub value_name: String,
    pub collection: Expr,
    pub key: Option<Expr>,
    pub value: Expr,
    pub condition: Option<Expr>,
    pub groups: bool,
}

/// A block at the top of a file.
pub struct Block {
    pub keyword: String,
    pub labels: Vec<String>,
    pub body: Object,
}

#[derive(Default)]
pub struct Parsed {
    pub blocks: Vec<Block>,
    /// What a `.tfvars` file sets.
    pub assignments: Vec<Entry>,
    pub errors: Vec<SyntaxError>,
}

pub fn parse(file: &Arc<SourceFile>) -> Parsed {
    if file.path.ends_with(".json") { json::parse(file) } else { native::parse(file.code(), Some(file)) }
}

/// Parses text that is in no scanned file, and so has no positions.
pub fn parse_built_in(text: &str) -> Parsed {
    native::parse(text, None)
}

impl Expr {
    fn text(text: &str) -> Self {
        Self::Constant(text.into())
    }

    pub fn literal(&self) -> Option<&str> {
        match self {
            Self::Constant(value) => value.text(),
            _ => None,
        }
    }
}

impl Block {
    /// What an instance takes besides its values, in the unit of [`Value::weight`].
    pub fn weight(&self) -> usize {
        const ENTRY: usize = 4;
        ENTRY * (1 + self.body.entries.len())
    }
}

impl Object {
    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries.iter().rev().find(|entry| entry.key.literal() == Some(key))
    }

    pub fn get(&self, key: &str) -> Option<&Expr> {
        self.entry(key).map(|entry| &entry.value)
    }

    /// Adds a nested block. `label` is that of a `dynamic` block.
    fn nest(&mut self, keyword: &str, label: Option<&str>, body: Object) {
        let position = body.position.clone();
        let (name, nested) = match label.filter(|_| keyword == "dynamic") {
            Some(name) => {
                let iterator = match body.get("iterator") {
                    Some(Expr::Name(iterator)) => iterator,
                    other => other.and_then(Expr::literal).unwrap_or(name),
                };
                (name, Nested::Dynamic { iterator: iterator.to_owned(), body })
            }
            None => (keyword, Nested::Static(body)),
        };
        match self.entries.iter_mut().rev().take(SETTINGS_SEARCHED).find(|entry| entry.key.literal() == Some(name)) {
            Some(Entry { value: Expr::Blocks(blocks), .. }) => blocks.push(nested),
            Some(entry) => {
                let written = match std::mem::replace(&mut entry.value, Expr::List(Vec::new())) {
                    Expr::List(items) => items,
                    single => vec![single],
                };
                let blocks = written.into_iter().filter_map(|item| match item {
                    Expr::Object(body) => Some(Nested::Static(body)),
                    _ => None,
                });
                entry.value = Expr::Blocks(blocks.chain([nested]).collect());
            }
            None => self.entries.push(Entry { key: Expr::text(name), value: Expr::Blocks(vec![nested]), position }),
        }
    }
}

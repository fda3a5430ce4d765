//! JSON, with comments and trailing commas, YAML and TOML, as one tree that knows where each value is.

use std::rc::Rc;

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use rustc_hash::FxHashMap;
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle};
use toml::de::{DeTable, DeValue};

/// Readers recurse over the tree, so its depth is bounded.
const MAX_DEPTH: usize = 100;
/// How many values YAML aliases may repeat, since aliases of aliases grow exponentially.
const MAX_REPEATED: usize = 200_000;
/// Readers copy the text that an alias repeats, so a long one counts as several values.
const BYTES_PER_VALUE: usize = 64;

#[derive(Clone, Debug)]
pub struct Node {
    /// In bytes. A member of a table is at its key.
    pub offset: u32,
    /// Where the value itself starts.
    pub value_offset: u32,
    pub data: Data,
}

#[derive(Clone, Debug)]
pub enum Data {
    Null,
    Bool(bool),
    Number(f64),
    Text(Rc<str>),
    List(Rc<[Node]>),
    Table(Rc<[(Rc<str>, Node)]>),
}

#[derive(Debug)]
pub struct SyntaxError {
    pub offset: u32,
    pub problem: String,
}

impl SyntaxError {
    pub fn new(offset: usize, problem: impl ToString) -> Self {
        Self { offset: offset as u32, problem: problem.to_string() }
    }

    fn too_deep(offset: usize) -> Self {
        Self::new(offset, format!("values are nested more than {MAX_DEPTH} deep"))
    }
}

impl Node {
    pub const EMPTY: Self = Self::new(0, Data::Null);

    pub const fn new(offset: u32, data: Data) -> Self {
        Self { offset, value_offset: offset, data }
    }

    /// A value that was parsed from a part of a text, placed in the whole.
    pub fn moved_by(&self, start: u32) -> Self {
        let data = match &self.data {
            Data::List(items) => Data::List(items.iter().map(|item| item.moved_by(start)).collect()),
            Data::Table(members) => {
                Data::Table(members.iter().map(|(key, member)| (key.clone(), member.moved_by(start))).collect())
            }
            other => other.clone(),
        };
        Self { offset: self.offset + start, value_offset: self.value_offset + start, data }
    }

    /// The last member of that name, unless it is null.
    pub fn get(&self, key: &str) -> Option<&Node> {
        let found = self.members().iter().rev().find(|(name, _)| **name == *key);
        found.map(|(_, node)| node).filter(|node| !matches!(node.data, Data::Null))
    }

    /// Follows keys that are joined by dots.
    pub fn at(&self, path: &str) -> Option<&Node> {
        path.split('.').try_fold(self, Node::get)
    }

    pub fn text(&self) -> Option<&str> {
        match &self.data {
            Data::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn text_at(&self, path: &str) -> Option<&str> {
        self.at(path)?.text()
    }

    /// Text, a number or a flag, as text.
    pub fn scalar(&self) -> Option<String> {
        match &self.data {
            Data::Text(text) => Some(text.to_string()),
            Data::Number(number) => Some(number.to_string()),
            Data::Bool(flag) => Some(flag.to_string()),
            _ => None,
        }
    }

    pub fn number(&self) -> Option<f64> {
        match self.data {
            Data::Number(number) => Some(number),
            _ => None,
        }
    }

    pub fn is_true(&self) -> bool {
        matches!(self.data, Data::Bool(true))
    }

    pub fn is_false(&self) -> bool {
        matches!(self.data, Data::Bool(false))
    }

    /// The values in it that hold no others, in order.
    pub fn leaves(&self) -> Vec<&Node> {
        match &self.data {
            Data::List(items) => items.iter().flat_map(Node::leaves).collect(),
            Data::Table(members) => members.iter().flat_map(|(_, member)| member.leaves()).collect(),
            _ => vec![self],
        }
    }

    pub fn members(&self) -> &[(Rc<str>, Node)] {
        match &self.data {
            Data::Table(members) => members,
            _ => &[],
        }
    }

    /// A list's items. Any other value stands for a list of one.
    pub fn items(&self) -> &[Node] {
        match &self.data {
            Data::List(items) => items,
            Data::Null => &[],
            _ => std::slice::from_ref(self),
        }
    }

    pub fn items_at(&self, path: &str) -> &[Node] {
        self.at(path).map_or(&[], Node::items)
    }

    pub fn members_at(&self, path: &str) -> &[(Rc<str>, Node)] {
        self.at(path).map_or(&[], Node::members)
    }
}

pub fn json(text: &str) -> Result<Node, SyntaxError> {
    let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default())
        .map_err(|error| SyntaxError::new(error.range().start, error.kind()))?;
    parsed.value.map_or(Ok(Node::EMPTY), |value| from_json(&value, value.start(), 0))
}

fn from_json(value: &ast::Value, offset: usize, depth: usize) -> Result<Node, SyntaxError> {
    if depth > MAX_DEPTH {
        return Err(SyntaxError::too_deep(offset));
    }
    let data = match value {
        ast::Value::NullKeyword(_) => Data::Null,
        ast::Value::BooleanLit(literal) => Data::Bool(literal.value),
        ast::Value::NumberLit(literal) => literal.value.parse().map_or(Data::Null, Data::Number),
        ast::Value::StringLit(literal) => Data::Text(literal.value.as_ref().into()),
        ast::Value::Array(array) => Data::List(
            array.elements.iter().map(|item| from_json(item, item.start(), depth + 1)).collect::<Result<_, _>>()?,
        ),
        ast::Value::Object(object) => {
            let member = |member: &ast::ObjectProp| {
                Ok((member.name.as_str().into(), from_json(&member.value, member.range.start, depth + 1)?))
            };
            Data::Table(object.properties.iter().map(member).collect::<Result<_, _>>()?)
        }
    };
    Ok(Node { offset: offset as u32, value_offset: value.start() as u32, data })
}

pub fn toml(text: &str) -> Result<Node, SyntaxError> {
    let table = DeTable::parse(text)
        .map_err(|error| SyntaxError::new(error.span().map_or(0, |span| span.start), error.message()))?;
    Ok(from_toml(&DeValue::Table(table.into_inner()), 0))
}

/// The parser limits the depth.
fn from_toml(value: &DeValue, offset: usize) -> Node {
    let data = match value {
        DeValue::String(text) => Data::Text(text.as_ref().into()),
        DeValue::Boolean(flag) => Data::Bool(*flag),
        DeValue::Integer(number) => number.as_str().parse().map_or(Data::Null, Data::Number),
        DeValue::Float(number) => number.as_str().parse().map_or(Data::Null, Data::Number),
        DeValue::Datetime(time) => Data::Text(time.to_string().into()),
        DeValue::Array(items) => {
            Data::List(items.iter().map(|item| from_toml(item.get_ref(), item.span().start)).collect())
        }
        DeValue::Table(table) => Data::Table(
            table
                .iter()
                .map(|(key, value)| (key.get_ref().as_ref().into(), from_toml(value.get_ref(), key.span().start)))
                .collect(),
        ),
    };
    Node::new(offset as u32, data)
}

/// A value that is being read, with what it would measure if its aliases were written out.
#[derive(Clone)]
struct Measured {
    node: Node,
    values: usize,
    height: usize,
}

struct OpenCollection {
    offset: usize,
    anchor: usize,
    is_table: bool,
    children: Vec<Measured>,
}

/// The first document of the text.
pub fn yaml(text: &str) -> Result<Node, SyntaxError> {
    let mut open: Vec<OpenCollection> = Vec::new();
    let mut anchors: FxHashMap<usize, Measured> = FxHashMap::default();
    let mut repeated = 0;
    for event in Parser::new_from_str(text) {
        let (event, span) =
            event.map_err(|error| SyntaxError::new(error.marker().byte_offset().unwrap_or(0), error.info()))?;
        let offset = span.start.byte_offset().unwrap_or(0);
        let is_table = matches!(event, Event::MappingStart { .. });
        let (anchor, value) = match event {
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                open.push(OpenCollection { offset, anchor: anchor_id, is_table, children: Vec::new() });
                continue;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some(collection) = open.pop() else { continue };
                (collection.anchor, close(collection))
            }
            Event::Scalar { value, style, anchor_id, .. } => {
                let data = if matches!(style, ScalarStyle::Plain { .. }) {
                    plain(&value)
                } else {
                    Data::Text(value.as_ref().into())
                };
                (
                    anchor_id,
                    Measured {
                        node: Node::new(offset as u32, data),
                        values: 1 + value.len() / BYTES_PER_VALUE,
                        height: 0,
                    },
                )
            }
            Event::Alias { anchor_id, .. } => {
                let value = anchors.get(&anchor_id).ok_or_else(|| SyntaxError::new(offset, "an alias holds itself"))?;
                repeated += value.values;
                if repeated > MAX_REPEATED {
                    return Err(SyntaxError::new(offset, format!("aliases repeat more than {MAX_REPEATED} values")));
                }
                (0, value.clone())
            }
            _ => continue,
        };
        if open.len() + value.height > MAX_DEPTH {
            return Err(SyntaxError::too_deep(offset));
        }
        if anchor != 0 {
            anchors.insert(anchor, value.clone());
        }
        match open.last_mut() {
            Some(collection) => collection.children.push(value),
            None => return Ok(value.node),
        }
    }
    Ok(Node::EMPTY)
}

fn close(collection: OpenCollection) -> Measured {
    let values = 1 + collection.children.iter().map(|child| child.values).sum::<usize>();
    let height = 1 + collection.children.iter().map(|child| child.height).max().unwrap_or(0);
    let mut children = collection.children.into_iter().map(|child| child.node);
    let data = if collection.is_table {
        let (mut merged, mut members) = (Vec::new(), Vec::new());
        while let (Some(key), Some(value)) = (children.next(), children.next()) {
            let name: Rc<str> = match key.data {
                Data::Text(name) => name,
                Data::Number(number) => number.to_string().into(),
                Data::Bool(flag) => flag.to_string().into(),
                _ => continue,
            };
            match &*name {
                "<<" => merged.extend(value.items().iter().rev().flat_map(Node::members).cloned()),
                _ => members.push((name, Node { offset: key.offset, ..value })),
            }
        }
        Data::Table(merged.into_iter().chain(members).collect())
    } else {
        Data::List(children.collect())
    };
    Measured { node: Node::new(collection.offset as u32, data), values, height }
}

fn plain(scalar: &str) -> Data {
    match scalar {
        "" | "~" | "null" | "Null" | "NULL" => Data::Null,
        "true" | "True" | "TRUE" => Data::Bool(true),
        "false" | "False" | "FALSE" => Data::Bool(false),
        _ => match scalar.parse::<f64>() {
            Ok(number) if number.is_finite() => Data::Number(number),
            _ => Data::Text(scalar.into()),
        },
    }
}

//! The expressions in a node's parameters, and whether a model chooses what they give.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::document::Node;
use crate::base::source::HOLE;

/// `$fromAI("name", "description", "type")`
static FROM_AI: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r#"(?i-u:\$fromAI)\(\s*(?:["'`]([^"'`]*)["'`])?(?:\s*,\s*(?:"[^"]*"|'[^']*'|`[^`]*`)\s*,\s*["'`]([a-z]+))?"#;
    Regex::new(pattern).expect("the pattern is valid")
});
/// `$json.field`, `$input.item.json.field`, `$("Node").item.json.field` and `$node["Node"].json["field"]`
static FIELD: LazyLock<Regex> = LazyLock::new(|| {
    let holder = r#"\$json|(?:\$input|\$(?:\(|node\[)\s*["']([^"']+)["']\s*[)\]])(?:\.[a-z]+(?:\(\))?)??\.json"#;
    Regex::new(&format!(r#"(?:{holder})(?:\??\.([A-Za-z0-9_]+)|\[["']([^"']+)["']\])?"#)).expect("the pattern is valid")
});

/// A field of some node's items.
pub struct Reference {
    /// `None` for the node before.
    pub node: Option<String>,
    /// `None` for the whole item.
    pub field: Option<String>,
}

/// What the expressions of one parameter read.
#[derive(Default)]
pub struct Sources {
    /// The names and types of the values that the model fills in.
    pub from_model: Vec<(String, Option<String>)>,
    pub references: Vec<Reference>,
}

impl Sources {
    pub fn of_text(text: &str) -> Self {
        if !text.contains('$') {
            return Self::default();
        }
        let group = |found: &regex::Captures, index| found.get(index).map(|part| part.as_str().to_owned());
        let from_model =
            FROM_AI.captures_iter(text).map(|found| (group(&found, 1).unwrap_or_default(), group(&found, 2)));
        let reference = |found| Reference { node: group(&found, 1), field: group(&found, 2).or(group(&found, 3)) };
        Self { from_model: from_model.collect(), references: FIELD.captures_iter(text).map(reference).collect() }
    }

    pub fn of(parameter: &Node) -> Self {
        let texts = parameter.leaves().into_iter().filter_map(Node::text).filter(|text| text.contains("{{"));
        Self::of_text(&texts.collect::<Vec<_>>().join("\n"))
    }

    /// The first value that the model fills in with any text.
    pub fn model_text(&self) -> Option<&str> {
        let is_text = |(_, kind): &&(String, Option<String>)| !matches!(kind.as_deref(), Some("number" | "boolean"));
        self.from_model.iter().find(is_text).map(|(name, _)| &**name)
    }
}

/// A parameter's text with a [`HOLE`] for each expression, and the expressions.
pub fn with_holes(text: &str) -> (String, Vec<&str>) {
    let mut pieces = text.strip_prefix('=').unwrap_or(text).split("{{");
    let (mut plain, mut expressions) = (pieces.next().unwrap_or_default().to_owned(), Vec::new());
    for (expression, rest) in pieces.map(|piece| piece.rsplit_once("}}").unwrap_or((piece, ""))) {
        plain.extend([&*HOLE.to_string(), rest]);
        expressions.push(expression);
    }
    (plain.trim().to_owned(), expressions)
}

/// The fields of some items that a model chose.
#[derive(Clone, Default, PartialEq)]
pub struct Chosen {
    pub fields: BTreeSet<String>,
    /// Code has made the items from such fields, so any field may be one.
    pub may_be_any: bool,
}

impl Chosen {
    pub fn is_empty(&self) -> bool {
        self.fields.is_empty() && !self.may_be_any
    }

    /// Returns whether anything is new.
    pub fn add(&mut self, other: &Self) -> bool {
        let before = (self.fields.len(), self.may_be_any);
        self.fields.extend(other.fields.iter().cloned());
        self.may_be_any |= other.may_be_any;
        before != (self.fields.len(), self.may_be_any)
    }

    /// Whether a reference reads one of them: surely, or perhaps.
    pub fn is_read_by(&self, reference: &Reference) -> Option<bool> {
        let is_sure = reference.field.as_ref().map_or(!self.fields.is_empty(), |field| self.fields.contains(field));
        (is_sure || self.may_be_any).then_some(is_sure)
    }
}

/// Each name that a table gives a value, as the rows of a Set node and the inputs of a workflow do.
pub fn assignments(parameter: &Node) -> Vec<(String, Sources)> {
    match parameter.text_at("name") {
        Some(name) => vec![(name.split('.').next().unwrap_or(name).to_owned(), Sources::of(parameter))],
        None if parameter.members().is_empty() && parameter.scalar().is_some() => Vec::new(),
        None if parameter.members().is_empty() => {
            parameter.items().iter().filter(|it| !std::ptr::eq(*it, parameter)).flat_map(assignments).collect()
        }
        None => parameter.members().iter().flat_map(|(_, member)| assignments(member)).collect(),
    }
}

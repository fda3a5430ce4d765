//! The JSON syntax, in which labels are keys and strings are templates.

use std::sync::Arc;

use super::{Block, Entry, Expr, Object, Parsed, native};
use crate::base::document::{self, Data, Node};
use crate::base::source::SourceFile;
use crate::discover::terraform::value::{Position, Value};

const COMMENT: &str = "//";

pub fn parse(file: &Arc<SourceFile>) -> Parsed {
    let mut parsed = Parsed::default();
    let root = match document::json(file.code()) {
        Ok(root) => root,
        Err(error) => return Parsed { errors: vec![error], ..parsed },
    };
    for (keyword, node) in root.items().iter().flat_map(Node::members) {
        if file.path.ends_with(".tfvars.json") {
            parsed.assignments.push(Entry { key: Expr::text(keyword), value: literal(file, node), position: None });
            continue;
        }
        let labels = match &**keyword {
            "resource" | "data" => 2,
            "module" | "variable" | "output" => 1,
            "locals" => 0,
            _ => continue,
        };
        for (labels, node) in labelled(node, labels) {
            let body = if &**keyword == "variable" { variable(file, node) } else { object(file, node) };
            parsed.blocks.push(Block { keyword: keyword.to_string(), labels, body });
        }
    }
    parsed
}

/// The bodies that lie `labels` keys below the node. Any level may be a list of objects.
fn labelled(node: &Node, labels: usize) -> Vec<(Vec<String>, &Node)> {
    if labels == 0 {
        return node.items().iter().map(|body| (Vec::new(), body)).collect();
    }
    let mut found = Vec::new();
    for (label, inner) in node.items().iter().flat_map(Node::members).filter(|(label, _)| &**label != COMMENT) {
        for (mut rest, body) in labelled(inner, labels - 1) {
            rest.insert(0, label.to_string());
            found.push((rest, body));
        }
    }
    found
}

fn literal(file: &Arc<SourceFile>, node: &Node) -> Expr {
    Expr::Constant(Value::from_node(node, Some(file), &|text| Value::Text(text.clone())))
}

fn variable(file: &Arc<SourceFile>, node: &Node) -> Object {
    let entries = node.members().iter().filter_map(|(key, node)| {
        let value = if &**key == "type" { native::expression(node.text()?)? } else { literal(file, node) };
        Some(Entry { key: Expr::text(key), value, position: None })
    });
    Object { entries: entries.collect(), position: None }
}

fn object(file: &Arc<SourceFile>, node: &Node) -> Object {
    let position = |node: &Node| Some(Position(file.clone(), node.offset));
    let settings = node.members().iter().filter(|(key, _)| !matches!(&**key, COMMENT | "dynamic"));
    let entries =
        settings.map(|(key, node)| Entry { key: string(key), value: expression(file, node), position: position(node) });
    let mut body = Object { entries: entries.collect(), position: position(node) };
    for (labels, dynamic) in node.get("dynamic").map(|dynamic| labelled(dynamic, 1)).unwrap_or_default() {
        body.nest("dynamic", Some(&labels[0]), object(file, dynamic));
    }
    body
}

fn expression(file: &Arc<SourceFile>, node: &Node) -> Expr {
    match &node.data {
        Data::Text(text) => string(text),
        Data::List(items) => Expr::List(items.iter().map(|item| expression(file, item)).collect()),
        Data::Table(_) => Expr::Object(object(file, node)),
        _ => literal(file, node),
    }
}

fn string(text: &str) -> Expr {
    if !text.contains('{') {
        return Expr::text(text);
    }
    native::template(text).unwrap_or_else(|| Expr::Constant(Value::opaque("a template with a syntax error")))
}

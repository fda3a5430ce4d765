//! TypeScript's destructuring patterns and types.

use super::TypeScript;
use crate::syntax::ir::{Expr, ExprKind, Name, Target};
use crate::syntax::lower::builder::{operation, string};
use crate::syntax::lower::syntax::Node;

/// Where a pattern's names are declared.
#[derive(Clone, Copy)]
pub enum Binding {
    Block,
    Function,
    Existing,
}

/// A property's name without its quotes. A well-known symbol has the name of Python's special method.
pub fn property_name<'t>(key: Node<'t>) -> &'t str {
    match key.text() {
        "[Symbol.iterator]" | "[Symbol.asyncIterator]" => "__iter__",
        "[Symbol.dispose]" | "[Symbol.asyncDispose]" => "__exit__",
        "[Symbol.toPrimitive]" => "toString",
        name => name.trim_matches(['"', '\'']),
    }
}

/// Whether a key is an expression, and no well-known symbol.
pub fn is_computed(key: Node) -> bool {
    key.kind() == "computed_property_name"
        && !key.text().starts_with("[Symbol.")
        && !key.text().ends_with("inspect.custom]")
}

impl<'t> TypeScript<'t> {
    pub(super) fn target(&mut self, node: Node<'t>, binding: Binding) -> Target {
        if !self.builder.descend(node) {
            return Target::Ignored;
        }
        let inner = |lowering: &mut Self, node: Option<Node<'t>>| {
            node.map_or(Target::Ignored, |node| lowering.target(node, binding))
        };
        let target = match node.kind() {
            "identifier" | "shorthand_property_identifier_pattern" => {
                match binding {
                    Binding::Block => _ = self.builder.declare(node.text()),
                    Binding::Function => _ = self.builder.declare_in_function(node.text()),
                    Binding::Existing => {}
                }
                self.builder.write(node.text())
            }
            "array_pattern" => Target::List(self.items(node, binding)),
            "object_pattern" => {
                Target::Object(node.children().map(|entry| (entry_name(entry), self.target(entry, binding))).collect())
            }
            "pair_pattern" => match node.field("key").filter(|key| is_computed(*key)) {
                Some(key) => Target::Keyed(Box::new(inner(self, node.field("value"))), Box::new(self.expr(key))),
                None => inner(self, node.field("value")),
            },
            "rest_pattern" => Target::Rest(Box::new(inner(self, node.first()))),
            "assignment_pattern" | "object_assignment_pattern" => {
                let default = self.optional(node.field("right"), node);
                Target::Default(Box::new(inner(self, node.field("left"))), Box::new(default))
            }
            "parenthesized_expression" | "non_null_expression" => inner(self, node.first()),
            _ => {
                let member = self.expr(node);
                self.builder.member_target(member)
            }
        };
        self.builder.ascend();
        target
    }

    /// Commas with nothing between them skip items: `[, second]`.
    fn items(&mut self, list: Node<'t>, binding: Binding) -> Vec<Target> {
        let (mut targets, mut after) = (Vec::new(), list.span().start);
        for item in list.children() {
            let commas = list.slice(after, item.span().start).matches(',').count();
            targets.extend((usize::from(!targets.is_empty())..commas).map(|_| Target::Ignored));
            targets.push(self.target(item, binding));
            after = item.span().end;
        }
        targets
    }

    /// Brings a definition's type parameters into scope, and returns how many were there before.
    pub(super) fn open_bounds(&mut self, definition: Node<'t>) -> usize {
        let outer = self.bounds.len();
        for parameter in definition.field("type_parameters").into_iter().flat_map(Node::children) {
            // Only a name, since each use lowers the bound again.
            let bound =
                parameter.field("constraint").and_then(Node::first).map(|bound| bound.field("name").unwrap_or(bound));
            self.bounds
                .push((parameter.field_text("name"), bound.filter(|bound| bound.kind().ends_with("type_identifier"))));
        }
        outer
    }

    /// A type as the expression that Python would write for it.
    pub(super) fn annotation(&mut self, node: Node<'t>) -> Expr {
        let span = node.span();
        if !self.builder.descend(node) {
            return Expr::unknown(span);
        }
        let inner = |lowering: &mut Self, node: Option<Node<'t>>| {
            node.map_or(Expr::unknown(span), |node| lowering.annotation(node))
        };
        let indexed = |base, argument| Expr::new(span, ExprKind::Index(Box::new(base), Box::new(argument)));
        let annotation = match node.kind() {
            "type_annotation" | "type_predicate_annotation" | "parenthesized_type" | "readonly_type" => {
                inner(self, node.first())
            }
            "type_predicate" => {
                indexed(Expr::new(span, ExprKind::Str("TypeGuard".into())), inner(self, node.field("type")))
            }
            "type_identifier" if let Some(index) = self.bounds.iter().rposition(|(name, _)| *name == node.text()) => {
                // A bound may name its own parameter.
                let bound = self.bounds[index].1.take();
                let annotation = match bound {
                    Some(bound) => self.annotation(bound),
                    None => self.builder.read(node.text(), span),
                };
                self.bounds[index].1 = bound;
                annotation
            }
            "type_identifier" | "identifier" | "predefined_type" => self.builder.read(node.text(), span),
            "nested_type_identifier" | "nested_identifier" | "member_expression" => {
                let name = node.children().last().map_or("", Node::text);
                Expr::new(span, ExprKind::Attr(Box::new(inner(self, node.first())), name.into()))
            }
            "generic_type" => {
                let arguments = node.field("type_arguments").into_iter().flat_map(Node::children);
                let arguments = ExprKind::List(arguments.map(|argument| self.annotation(argument)).collect());
                indexed(inner(self, node.field("name")), Expr::new(span, arguments))
            }
            "literal_type" if matches!(node.text(), "null" | "undefined") => Expr::new(span, ExprKind::None),
            "array_type" => indexed(self.builder.read("Array", span), inner(self, node.first())),
            "function_type" => indexed(self.builder.read("Callable", span), inner(self, node.field("return_type"))),
            "type_query" => indexed(self.builder.read("typeof", span), inner(self, node.first())),
            "union_type" | "intersection_type" if node.descendants().nth(200).is_none() => {
                operation(span, "|", node.children().map(|member| self.annotation(member)).collect())
            }
            "object_type" => {
                let fields = self.typed_members(node).into_iter();
                Expr::new(
                    span,
                    ExprKind::Object(
                        fields.map(|(name, annotation)| (Some(string(span, &name)), annotation)).collect(),
                    ),
                )
            }
            _ => Expr::unknown(span),
        };
        self.builder.ascend();
        annotation
    }

    /// The properties of an interface or an object type.
    pub(super) fn typed_members(&mut self, body: Node<'t>) -> Vec<(Name, Expr)> {
        let members = body.children().filter_map(|member| member.field("name").zip(member.field("type")));
        members
            .map(|(name, annotation)| {
                (property_name(name).into(), self.annotation(annotation.first().unwrap_or(annotation)))
            })
            .collect()
    }
}

fn entry_name(entry: Node) -> Name {
    property_name(entry.field("key").or(entry.field("left")).unwrap_or(entry)).into()
}

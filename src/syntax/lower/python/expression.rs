//! Python's expressions.

use super::Python;
use crate::syntax::ir::{Call, Clause, Comprehension, Expr, ExprKind, FunctionKind};
use crate::syntax::lower::builder::{assign, awaited, fitted, not, operation, template, typed};
use crate::syntax::lower::syntax::Node;
use crate::syntax::lower::text;

/// Each clause of a comprehension nests in the one before.
const MAX_CLAUSES: usize = 64;

impl<'t> Python<'t> {
    /// A child that a syntax error may have removed.
    pub(super) fn optional(&mut self, node: Option<Node<'t>>, parent: Node) -> Expr {
        node.map_or(Expr::unknown(parent.span()), |node| self.expr(node))
    }

    fn boxed(&mut self, node: Option<Node<'t>>, parent: Node) -> Box<Expr> {
        Box::new(self.optional(node, parent))
    }

    fn each(&mut self, nodes: impl IntoIterator<Item = Node<'t>>) -> Vec<Expr> {
        fitted(nodes.into_iter().map(|node| lift_spread(self.expr(node))))
    }

    pub(super) fn expr(&mut self, node: Node<'t>) -> Expr {
        if !self.builder.descend(node) {
            return Expr::unknown(node.span());
        }
        let expr = self.expr_within_limit(node);
        self.builder.ascend();
        expr
    }

    fn expr_within_limit(&mut self, node: Node<'t>) -> Expr {
        let span = node.span();
        let kind = match node.kind() {
            "identifier" => return self.builder.read(node.text(), span),
            "dotted_name" => return self.dotted(node.text(), node),
            "attribute" => ExprKind::Attr(self.boxed(node.field("object"), node), node.field_text("attribute").into()),
            "member_type" => {
                ExprKind::Attr(self.boxed(node.first(), node), node.children().last().map_or("", Node::text).into())
            }
            "call" => return self.call(node),
            "string" | "concatenated_string" => return self.string(node),
            "integer" | "float" => text::number(node.text()).map_or(ExprKind::Opaque(Vec::new()), ExprKind::Number),
            "true" | "false" => ExprKind::Bool(node.kind() == "true"),
            "none" => ExprKind::None,
            "subscript" => self.subscript(node.field("value"), node.fields("subscript").collect(), node),
            "generic_type" => {
                let arguments = node.child("type_parameter").into_iter().flat_map(Node::children).collect();
                self.subscript(node.first(), arguments, node)
            }
            "list" | "tuple" | "set" | "expression_list" | "pattern_list" => ExprKind::List(self.each(node.children())),
            "list_splat" | "parenthesized_list_splat" => ExprKind::Spread(self.boxed(node.first(), node)),
            "dictionary" => ExprKind::Object(fitted(node.children().map(|entry| self.entry(entry)))),
            "list_comprehension" | "set_comprehension" | "generator_expression" | "dictionary_comprehension" => {
                self.comprehension(node)
            }
            "parenthesized_expression" | "type" => return self.optional(node.first(), node),
            "await" => match self.optional(node.first(), node) {
                held @ Expr { kind: ExprKind::Var(_) | ExprKind::Attr(..) | ExprKind::Index(..), .. } => {
                    ExprKind::Special("__await__", vec![held])
                }
                made => return awaited(made),
            },
            "lambda" => return self.function(node, None, FunctionKind::Plain),
            "not_operator" => return not(span, self.optional(node.field("argument"), node)),
            "binary_operator" | "boolean_operator" => {
                return operation(span, node.field_text("operator"), self.each(node.operands()));
            }
            "union_type" => return operation(span, "|", self.each(node.children())),
            "comparison_operator" => return self.comparison(node),
            "conditional_expression" => {
                let mut parts = node.children();
                let [then, condition, otherwise] = [(); 3].map(|()| self.optional(parts.next(), node));
                ExprKind::Conditional(Box::new([condition, then, otherwise]))
            }
            "assignment" | "named_expression" => return self.assignment(node),
            "augmented_assignment" => {
                let operands = self.each(node.field("left").into_iter().chain(node.field("right")));
                let value = operation(span, node.field_text("operator").trim_end_matches('='), operands);
                let Some(left) = node.field("left") else { return value };
                return assign(span, self.target(left), value);
            }
            "yield" if node.has("from") => {
                ExprKind::Yield(Box::new(Expr::new(span, ExprKind::Spread(self.boxed(node.first(), node)))))
            }
            "yield" => ExprKind::Yield(self.boxed(node.first(), node)),
            // A repair wrote these signs.
            "unary_operator" if node.text().starts_with('*') => ExprKind::Spread(self.boxed(node.first(), node)),
            "unary_operator" if node.text().starts_with(' ') => return self.optional(node.first(), node),
            "unary_operator" => {
                let method = [("-", "__neg__"), ("~", "__invert__")].into_iter().find(|(sign, _)| node.has(sign));
                ExprKind::Special(method.map_or("__pos__", |(_, method)| method), self.each(node.children()))
            }
            _ => ExprKind::Opaque(self.each(node.children())),
        };
        Expr::new(span, kind)
    }

    fn dotted(&mut self, path: &'t str, node: Node) -> Expr {
        let mut names = path.split('.').map(str::trim).take(32);
        let first = self.builder.read(names.next().unwrap_or(path), node.span());
        names.fold(first, |base, name| Expr::new(node.span(), ExprKind::Attr(Box::new(base), name.into())))
    }

    /// A type, which may be written inside a string.
    pub(super) fn annotation(&mut self, node: Node<'t>) -> Expr {
        let text = node.text();
        if !text.contains(['"', '\'']) || text.contains("Literal") || text.contains("Annotated") {
            return self.expr(node);
        }
        let is_name = |letter: char| letter.is_alphanumeric() || letter == '_' || letter == '.';
        let mut names = text.split(|letter| !is_name(letter)).filter(|name| !matches!(*name, "" | "Optional" | "None"));
        match (names.next(), names.next()) {
            (Some(only), None) => self.dotted(only, node),
            _ => self.expr(node),
        }
    }

    fn subscript(&mut self, base: Option<Node<'t>>, keys: Vec<Node<'t>>, node: Node) -> ExprKind {
        let base = self.boxed(base, node);
        match keys.as_slice() {
            [only] if only.kind() == "slice" => {
                let mut operands =
                    self.each(only.children().filter(|bound| bound.descendants().any(|part| part.kind() == "call")));
                if operands.is_empty() {
                    return ExprKind::Slice(base);
                }
                operands.push(*base);
                ExprKind::Slice(Box::new(operation(node.span(), ",", operands)))
            }
            [only] => ExprKind::Index(base, Box::new(self.expr(*only))),
            _ => ExprKind::Index(base, Box::new(Expr::new(node.span(), ExprKind::List(self.each(keys))))),
        }
    }

    fn entry(&mut self, entry: Node<'t>) -> (Option<Expr>, Expr) {
        match entry.field("key") {
            Some(key) => (Some(self.expr(key)), self.optional(entry.field("value"), entry)),
            None => (None, self.optional(entry.first(), entry)),
        }
    }

    fn call(&mut self, node: Node<'t>) -> Expr {
        let name = node.field_text("function");
        if name == "super" {
            let named = node.field("arguments").and_then(Node::first);
            let other = named.filter(|class| self.builder.function().class_name.as_deref() != Some(class.text()));
            return Expr::new(node.span(), ExprKind::Super(other.map(|class| Box::new(self.expr(class)))));
        }
        let mut call = Call::new(self.optional(node.field("function"), node), Vec::new());
        let outer_label = self.builder.label;
        match node.field("arguments") {
            Some(list) if list.kind() == "argument_list" => {
                let named = list
                    .children()
                    .find(|argument| argument.kind() == "keyword_argument" && argument.field_text("name") == "name");
                self.builder.label =
                    named.map(|named| named.field_text("value").trim_matches(['"', '\''])).or(outer_label);
                let keywords = list.children().filter(|argument| argument.kind() == "keyword_argument").count();
                call.keywords.reserve_exact(keywords);
                call.args.reserve_exact(list.children().count() - keywords);
                for argument in list.children() {
                    match argument.kind() {
                        "keyword_argument" => {
                            let value = self.optional(argument.field("value"), argument);
                            call.keywords.push((Some(argument.field_text("name").into()), value));
                        }
                        "dictionary_splat" => call.keywords.push((None, self.optional(argument.first(), argument))),
                        _ => call.args.push(lift_spread(self.expr(argument))),
                    }
                }
            }
            generator => call.args = self.each(generator).into(),
        }
        self.builder.label = outer_label;
        self.builder.call(node.span(), name, call)
    }

    fn string(&mut self, node: Node<'t>) -> Expr {
        if node.first().is_none() && !node.text().contains('\\') {
            return self.builder.literal(node.span(), unquoted(node.text()));
        }
        let literals: Vec<Node> = if node.kind() == "string" { vec![node] } else { node.children().collect() };
        let (mut parts, mut pending) = (Vec::new(), String::new());
        for literal in literals {
            let prefix = literal.first().map_or("", Node::text);
            if literal.first().is_none() {
                text::unescape(unquoted(literal.text()), &mut pending);
            }
            for piece in literal.children() {
                match piece.kind() {
                    "string_content" if prefix.contains(['r', 'R']) => pending.push_str(piece.text()),
                    "string_content" => text::unescape(piece.text(), &mut pending),
                    "interpolation" => {
                        parts.push(self.builder.literal(node.span(), &std::mem::take(&mut pending)));
                        parts.push(self.optional(piece.field("expression"), piece));
                        let fields = piece.field("format_specifier").into_iter().flat_map(Node::children);
                        parts.extend(fields.filter_map(|field| Some(self.expr(field.field("expression")?))));
                    }
                    _ => {}
                }
            }
        }
        let last = self.builder.literal(node.span(), &pending);
        if parts.is_empty() {
            return last;
        }
        parts.push(last);
        template(node.span(), parts)
    }

    /// `a < b < c` is `a < b and b < c`.
    fn comparison(&mut self, node: Node<'t>) -> Expr {
        let operands: Vec<Node> = node.children().collect();
        // Lowering an operand twice would be exponential if comparisons nested in it.
        let is_simple = |operand: &Node| operand.descendants().nth(12).is_none();
        if operands.len() > 2 && !operands[1..operands.len() - 1].iter().all(is_simple) {
            return Expr::new(node.span(), ExprKind::Opaque(self.each(operands)));
        }
        let pairs = operands.windows(2).zip(node.fields("operators"));
        let mut tests: Vec<Expr> = pairs
            .map(|(pair, operator)| operation(node.span(), operator.kind(), self.each(pair.iter().copied())))
            .collect();
        if tests.len() == 1 { tests.remove(0) } else { operation(node.span(), "and", tests) }
    }

    fn assignment(&mut self, node: Node<'t>) -> Expr {
        let Some(left) = node.field("left").or(node.field("name")) else { return Expr::unknown(node.span()) };
        let right = node.field("right").or(node.field("value"));
        let mut annotation = node.field("type").map(|annotation| self.annotation(annotation));
        if self.builder.in_class_body() {
            self.fields.extend(annotation.take().map(|annotation| (left.text().into(), annotation)));
            if right.is_none() {
                return Expr::unknown(node.span());
            }
        }
        let value = self.optional(right, node);
        if left.field("subscript").is_some_and(|key| key.kind() == "slice") {
            let list = self.optional(left.field("value"), left);
            return Expr::new(node.span(), ExprKind::Special("__setslice__", vec![list, value]));
        }
        self.name_value(left, value.span);
        assign(node.span(), self.target(left), typed(value, annotation))
    }

    fn comprehension(&mut self, node: Node<'t>) -> ExprKind {
        let mut clauses = Vec::new();
        let mut scopes = 0;
        if node.children().nth(MAX_CLAUSES + 1).is_some() {
            self.builder.lose(node);
        }
        for clause in node.children().skip(1).take(MAX_CLAUSES) {
            if let Some(left) = clause.field("left").filter(|_| clause.kind() == "for_in_clause") {
                let items = self.optional(clause.field("right"), clause);
                self.builder.open_scope();
                scopes += 1;
                for name in left.descendants().filter(|name| name.kind() == "identifier") {
                    self.builder.declare(name.text());
                }
                clauses.push(Clause::For(self.target(left), items));
            } else {
                clauses.push(Clause::If(self.optional(clause.first(), clause)));
            }
        }
        let (key, value) = match node.field("body") {
            Some(pair) if pair.kind() == "pair" => self.entry(pair),
            body => (None, self.optional(body, node)),
        };
        (0..scopes).for_each(|_| self.builder.close_scope());
        ExprKind::Comprehension(Box::new(Comprehension { clauses, key, value }))
    }
}

/// The grammar reads `[*a.b(c)]` as if only `a` were starred.
fn lift_spread(mut expr: Expr) -> Expr {
    let span = expr.span;
    let mut head = &mut expr;
    let mut is_nested = false;
    loop {
        if is_nested && let ExprKind::Spread(inner) = &mut head.kind {
            *head = std::mem::replace(inner, Expr::unknown(span));
            return Expr::new(span, ExprKind::Spread(Box::new(expr)));
        }
        head = match &mut head.kind {
            ExprKind::Attr(base, _) | ExprKind::Index(base, _) | ExprKind::Slice(base) => base,
            ExprKind::Call(call) => &mut call.callee,
            _ => return expr,
        };
        is_nested = true;
    }
}

fn unquoted(literal: &str) -> &str {
    let quotes = if literal.starts_with("\"\"\"") || literal.starts_with("'''") { 3 } else { 1 };
    literal.get(quotes..literal.len().saturating_sub(quotes)).unwrap_or("")
}

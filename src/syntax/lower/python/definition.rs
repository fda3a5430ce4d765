//! Python's functions and classes.

use super::Python;
use crate::syntax::ir::{Block, Class, DELETER, Expr, ExprKind, FunctionKind, Param, ParamKind, SETTER, Stmt, Target};
use crate::syntax::lower::builder::{assign, decorated};
use crate::syntax::lower::syntax::Node;

impl<'t> Python<'t> {
    pub(super) fn definition(&mut self, node: Node<'t>, decorators: &[Node<'t>]) -> Stmt {
        let name = node.field_text("name");
        let mut kind = if self.builder.in_class_body() { FunctionKind::Method } else { FunctionKind::Plain };
        let (mut applied, mut is_abstract) = (Vec::new(), false);
        for decorator in decorators.iter().filter_map(|decorator| decorator.first()) {
            match decorator.text().rsplit('.').next().unwrap_or("") {
                "staticmethod" => kind = FunctionKind::Static,
                "classmethod" => kind = FunctionKind::ClassMethod,
                "property" | "cached_property" => kind = FunctionKind::Getter,
                "abstractmethod" => is_abstract = true,
                role @ ("setter" | "deleter") => {
                    let prefix = if role == "setter" { SETTER } else { DELETER };
                    let slot = self.builder.hidden_slot(&format!("{prefix}{name}"));
                    let setter = self.function(node, Some(name), kind);
                    return Stmt::Expr(assign(node.span(), Target::Var(self.builder.slot_var(slot)), setter));
                }
                // It would replace the definition that matters.
                "overload" => return Stmt::Expr(self.function(node, Some(name), kind)),
                _ => applied.push(self.expr(decorator)),
            }
        }
        // A decorated function may sit in a class only to be grouped, and then has no receiver.
        let first = node.field("parameters").and_then(Node::first).map_or("", Node::text);
        let is_grouped = kind == FunctionKind::Method
            && !applied.is_empty()
            && !["self", "cls", "this"].iter().any(|name| first.trim_start_matches('_').starts_with(name));
        let kind = match name {
            "__init_subclass__" | "__class_getitem__" => FunctionKind::ClassMethod,
            _ if is_grouped || name == "__new__" => FunctionKind::Static,
            _ => kind,
        };
        let value =
            if node.kind() == "class_definition" { self.class(node) } else { self.function(node, Some(name), kind) };
        if let ExprKind::Function(id) = value.kind {
            self.builder.module.functions[id as usize].is_abstract |= is_abstract;
        }
        Stmt::Expr(assign(node.span(), self.variable(name), decorated(applied, value)))
    }

    pub(super) fn function(&mut self, node: Node<'t>, name: Option<&str>, kind: FunctionKind) -> Expr {
        let declared: Vec<Node> = node.field("parameters").into_iter().flat_map(Node::children).collect();
        // Defaults and annotations belong to the scope around the function.
        let outer: Vec<_> = declared
            .iter()
            .map(|param| {
                (
                    param.field("type").map(|node| self.annotation(node)),
                    param.field("value").map(|node| self.expr(node)),
                )
            })
            .collect();
        let returns = node.field("return_type").map(|node| self.annotation(node));
        let id = self.builder.open_function(name, kind, node.span());
        let mut takes_receiver =
            matches!(kind, FunctionKind::Method | FunctionKind::ClassMethod | FunctionKind::Getter);
        let mut plain = ParamKind::Positional;
        self.builder.function().params.reserve_exact(declared.len().saturating_sub(usize::from(takes_receiver)));
        for (param, (annotation, default)) in declared.into_iter().zip(outer) {
            let pattern =
                param.field("name").or(param.first().filter(|_| param.kind() == "typed_parameter")).unwrap_or(param);
            let kind = match pattern.kind() {
                "identifier" => plain,
                "list_splat_pattern" => ParamKind::Rest,
                "dictionary_splat_pattern" => ParamKind::KeywordRest,
                other => {
                    plain = if other == "keyword_separator" { ParamKind::KeywordOnly } else { plain };
                    continue;
                }
            };
            plain = if kind == ParamKind::Rest { ParamKind::KeywordOnly } else { plain };
            let name = pattern.text().trim_start_matches('*');
            let slot = self.builder.declare(name);
            if std::mem::take(&mut takes_receiver) && kind == ParamKind::Positional {
                self.builder.function().receiver = Some(slot);
                continue;
            }
            let target = Target::Var(self.builder.slot_var(slot));
            self.builder.function().params.push(Param {
                name: name.into(),
                kind,
                span: param.span(),
                target,
                annotation,
                default,
            });
        }
        let body = match node.kind() {
            "lambda" => vec![Stmt::Return(self.optional(node.field("body"), node))],
            _ => self.documented_block(node),
        };
        let function = self.builder.function();
        function.returns = returns;
        function.is_async = node.has("async");
        function.is_abstract = kind != FunctionKind::Plain && is_placeholder(&body, node);
        self.builder.close_function(body);
        Expr::new(node.span(), ExprKind::Function(id))
    }

    fn documented_block(&mut self, node: Node<'t>) -> Block {
        let mut body = self.block(node.field("body"));
        if let Some(Stmt::Expr(Expr { kind: ExprKind::Str(doc), .. })) = body.first_mut() {
            self.builder.function().doc = Some(std::mem::take(doc));
            body.remove(0);
        }
        body
    }

    fn class(&mut self, node: Node<'t>) -> Expr {
        let name = node.field_text("name");
        let listed = node.field("superclasses").into_iter().flat_map(Node::children);
        let (keywords, listed): (Vec<Node>, Vec<Node>) = listed.partition(|base| base.kind() == "keyword_argument");
        let keyword =
            |keyword: Node<'t>| (keyword.field_text("name").into(), self.optional(keyword.field("value"), keyword));
        let keywords = keywords.into_iter().map(keyword).collect();
        let is_structural = listed
            .iter()
            .any(|base| base.text().split('[').next().is_some_and(|name| name.rsplit('.').next() == Some("Protocol")));
        self.builder.note_class(name, &listed);
        let bases = listed.into_iter().map(|base| self.expr(base)).collect();
        let outer_fields = std::mem::take(&mut self.fields);
        let id = self.builder.open_class(name, node.span());
        let body = self.documented_block(node);
        self.builder.close_function(body);
        let fields = std::mem::replace(&mut self.fields, outer_fields);
        let class = Class {
            name: name.into(),
            span: node.span(),
            bases,
            body: id,
            fields,
            keywords,
            is_structural,
            assignments: self.builder.take_assignments(id),
            ..Class::default()
        };
        Expr::new(node.span(), ExprKind::Class(Box::new(class)))
    }
}

/// Whether a method's body is only `pass`, `...` or `raise NotImplementedError`.
fn is_placeholder(body: &Block, node: Node) -> bool {
    match body.as_slice() {
        [] => true,
        [Stmt::Expr(only)] => node.slice(only.span.start, only.span.end) == "...",
        [Stmt::Raise(error)] => node.slice(error.span.start, error.span.end).starts_with("NotImplemented"),
        _ => false,
    }
}

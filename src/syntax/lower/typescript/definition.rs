//! TypeScript's functions, classes, interfaces, enums and namespaces.

use rustc_hash::FxHashSet;

use super::TypeScript;
use super::pattern::{Binding, is_computed, property_name};
use crate::syntax::ir::{
    Block, Call, Class, Expr, ExprKind, FunctionId, FunctionKind, Name, Param, ParamKind, SETTER, STATIC, Stmt, Target,
};
use crate::syntax::lower::builder::{assign, decorated, special, string, typed};
use crate::syntax::lower::syntax::Node;

impl<'t> TypeScript<'t> {
    pub(super) fn definition(&mut self, node: Node<'t>) -> Option<Stmt> {
        let exported = std::mem::take(&mut self.export_decorators);
        let name = node.field("name")?.text();
        let is_type = matches!(node.kind(), "interface_declaration" | "type_alias_declaration");
        // A type may share its name with a value, and the value matters more.
        if is_type && self.builder.declared(name).is_some() {
            return None;
        }
        let value = match node.kind() {
            "function_declaration" | "generator_function_declaration" => {
                self.function(node, Some(name), FunctionKind::Plain)
            }
            "enum_declaration" => self.enumeration(node),
            // It adds to the function, class or namespace of its name.
            "internal_module" if self.builder.declared(name).is_some() => {
                let span = node.span();
                let merge =
                    Expr::new(span, ExprKind::Attr(Box::new(self.builder.read("Object", span)), "assign".into()));
                let parts = vec![self.builder.read(name, span), self.namespace(node)];
                return Some(Stmt::Expr(self.builder.call(span, "assign", Call::new(merge, parts))));
            }
            "internal_module" => self.namespace(node),
            _ if is_type => self.interface(node, name),
            _ => {
                let decorators = self.decorators(exported.into_iter().chain(node.children()));
                decorated(decorators, self.class(node, name))
            }
        };
        self.builder.declare(name);
        Some(Stmt::Expr(assign(node.span(), self.builder.write(name), value)))
    }

    pub(super) fn function(&mut self, node: Node<'t>, name: Option<&str>, kind: FunctionKind) -> Expr {
        let listed = node.field("parameters").into_iter().flat_map(Node::children);
        let declared: Vec<Node> =
            listed.chain(node.field("parameter")).filter(|param| param.field_text("pattern") != "this").collect();
        let outer_bounds = self.open_bounds(node);
        // Types belong to the scope around the function.
        let mut annotate =
            |node: Option<Node<'t>>| node.and_then(Node::first).map(|annotation| self.annotation(annotation));
        let annotations: Vec<_> = declared.iter().map(|param| annotate(param.field("type"))).collect();
        let returns = annotate(node.field("return_type"));
        let id = self.builder.open_function(name, kind, node.span());
        if node.kind() != "arrow_function" {
            self.builder.function().receiver = Some(self.builder.declare("this"));
        }
        let mut body = Block::new();
        self.builder.function().params.reserve_exact(declared.len());
        for (param, annotation) in declared.into_iter().zip(annotations) {
            let param = self.param(param, annotation, &mut body);
            self.builder.function().params.push(param);
        }
        match node.field("body") {
            Some(block) if block.kind() == "statement_block" => body.extend(self.statements(block.children())),
            Some(value) => body.push(Stmt::Return(self.expr(value))),
            None => self.builder.function().is_abstract = true,
        }
        self.bounds.truncate(outer_bounds);
        self.builder.function().returns = returns;
        self.builder.function().is_async = node.has("async");
        if node.kind() != "arrow_function" && self.builder.refers_to("arguments") {
            self.builder.function().arguments = Some(self.builder.declare("arguments"));
        }
        self.builder.close_function(body);
        Expr::new(node.span(), ExprKind::Function(id))
    }

    /// A constructor's `private x` also assigns the field, in `body`.
    fn param(&mut self, node: Node<'t>, annotation: Option<Expr>, body: &mut Block) -> Param {
        let span = node.span();
        let mut pattern = node.field("pattern").unwrap_or(node);
        let mut kind = ParamKind::Positional;
        if pattern.kind() == "rest_pattern" {
            (pattern, kind) = (pattern.first().unwrap_or(pattern), ParamKind::Rest);
        }
        let name = if pattern.kind() == "identifier" { pattern.text() } else { "" };
        if node.has("accessibility_modifier") || node.has("readonly") {
            let value = self.builder.read(name, span);
            body.push(self.set_field(name, value));
        }
        let target = self.target(pattern, Binding::Block);
        // A parameter's decorator says what a framework gives it, as a default does in Python.
        let default = node.field("value").map(|value| self.expr(value)).or_else(|| {
            let decorators = self.decorators(node.children());
            (!decorators.is_empty()).then(|| special(span, "__inject__", decorators))
        });
        Param { name: name.into(), kind, span, target, annotation, default }
    }

    fn decorators(&mut self, among: impl Iterator<Item = Node<'t>>) -> Vec<Expr> {
        among.filter(|node| node.kind() == "decorator").map(|node| self.optional(node.first(), node)).collect()
    }

    fn set_field(&mut self, name: &str, value: Expr) -> Stmt {
        let this = self.builder.read("this", value.span);
        Stmt::Expr(assign(value.span, Target::Attr(Box::new(this), name.into()), value))
    }

    fn set_attribute(&mut self, name: &str, value: Expr) -> Stmt {
        let slot = self.builder.hidden_slot(name);
        Stmt::Expr(assign(value.span, Target::Var(self.builder.slot_var(slot)), value))
    }

    pub(super) fn class(&mut self, node: Node<'t>, name: &str) -> Expr {
        let clauses = node.child("class_heritage").into_iter().flat_map(Node::children);
        let listed: Vec<Node> =
            clauses.flat_map(Node::children).filter(|base| base.kind() != "type_arguments").collect();
        self.builder.note_class(name, &listed);
        let bases = listed
            .into_iter()
            .map(|base| if base.field_name() == "value" { self.expr(base) } else { self.annotation(base) })
            .collect();
        let outer_bounds = self.open_bounds(node);
        let given =
            node.child("class_heritage").and_then(|heritage| heritage.child("extends_clause")?.child("type_arguments"));
        let type_arguments =
            given.into_iter().flat_map(Node::children).map(|argument| self.annotation(argument)).collect();
        let generic_fields = generic_fields(node);
        let id = self.builder.open_class(name, node.span());
        let (mut body, mut fields, mut decorators, mut initialized) =
            (Block::new(), Vec::new(), Vec::new(), Vec::new());
        let members = || node.field("body").into_iter().flat_map(Node::children);
        let of_instances = members().filter(|member| member.kind() == "method_definition" && !member.has("static"));
        let of_instances: FxHashSet<&str> = of_instances.map(|method| method.field_text("name")).collect();
        for member in members() {
            let key = member.field("name").map_or("", property_name);
            self.builder.note_statement(member, member.field("body"));
            match member.kind() {
                "decorator" => decorators.push(self.optional(member.first(), member)),
                "method_definition" | "abstract_method_signature" => {
                    let kind = match (member.has("get"), member.has("static")) {
                        (true, _) => FunctionKind::Getter,
                        (_, true) => FunctionKind::ClassMethod,
                        _ => FunctionKind::Method,
                    };
                    let method = decorated(std::mem::take(&mut decorators), self.function(member, Some(key), kind));
                    let prefix = match (member.has("set"), member.has("static")) {
                        (true, _) => SETTER,
                        (_, true) if of_instances.contains(key) => STATIC,
                        _ => "",
                    };
                    let slot = self.builder.hidden_slot(&format!("{prefix}{key}"));
                    let (span, var) = (method.span, self.builder.slot_var(slot));
                    body.push(Stmt::Expr(assign(span, Target::Var(var), method)));
                    if let Some(key) = member.field("name").filter(|key| is_computed(*key)) {
                        body.push(Stmt::Expr(special(
                            span,
                            "__define__",
                            vec![self.expr(key), Expr::new(span, ExprKind::Var(var))],
                        )));
                    }
                }
                "public_field_definition" => {
                    let annotation =
                        member.field("type").and_then(Node::first).map(|annotation| self.annotation(annotation));
                    match member.field("name").zip(member.field("value")) {
                        Some((field, value)) if member.has("static") => {
                            let value = typed(self.named(value, field), annotation);
                            body.push(self.set_attribute(key, value));
                        }
                        assigned => {
                            initialized.extend(assigned);
                            fields.extend(annotation.map(|annotation| (key.into(), annotation)));
                        }
                    }
                }
                _ => body.extend(member.field("body").map(|code| self.static_block(code))),
            }
        }
        let initializer = (!initialized.is_empty()).then(|| self.initializer(node, initialized));
        self.bounds.truncate(outer_bounds);
        self.builder.close_function(body);
        let class = Class {
            name: name.into(),
            span: node.span(),
            bases,
            body: id,
            fields,
            initializer,
            generic_fields,
            type_arguments,
            assignments: self.builder.take_assignments(id),
            ..Class::default()
        };
        Expr::new(node.span(), ExprKind::Class(Box::new(class)))
    }

    /// A static block is a method that is run once the class is made.
    fn static_block(&mut self, block: Node<'t>) -> Stmt {
        let id = self.builder.open_function(None, FunctionKind::ClassMethod, block.span());
        self.builder.function().receiver = Some(self.builder.declare("this"));
        let body = self.statements(block.children());
        self.builder.close_function(body);
        self.set_attribute(" static", Expr::new(block.span(), ExprKind::Function(id)))
    }

    fn initializer(&mut self, class: Node<'t>, fields: Vec<(Node<'t>, Node<'t>)>) -> FunctionId {
        let id = self.builder.open_function(None, FunctionKind::Body, class.span());
        self.builder.function().receiver = Some(self.builder.declare("this"));
        let mut body = Block::new();
        for (field, value) in fields {
            let value = self.named(value, field);
            body.push(self.set_field(property_name(field), value));
        }
        self.builder.close_function(body);
        id
    }

    /// An interface or an object type is a class with fields and abstract methods.
    fn interface(&mut self, node: Node<'t>, name: &str) -> Expr {
        let Some(members) = node.field("body").or(node.field("value")) else { return Expr::unknown(node.span()) };
        if !matches!(members.kind(), "interface_body" | "object_type") {
            return Expr::new(
                node.span(),
                ExprKind::Typed(Box::new([Expr::unknown(node.span()), self.annotation(members)])),
            );
        }
        let listed: Vec<Node> = node.child("extends_type_clause").into_iter().flat_map(Node::children).collect();
        self.builder.note_class(name, &listed);
        let bases = listed.into_iter().map(|base| self.annotation(base)).collect();
        let id = self.builder.open_class(name, node.span());
        let fields: Vec<(Name, Expr)> = self.typed_members(members);
        let mut body = Block::new();
        for method in members.children().filter(|member| member.kind() == "method_signature") {
            let key = method.field("name").map_or("", property_name);
            let signature = self.function(method, Some(key), FunctionKind::Method);
            body.push(self.set_attribute(key, signature));
        }
        self.builder.close_function(body);
        let class = Class {
            name: name.into(),
            span: node.span(),
            bases,
            body: id,
            fields,
            assignments: self.builder.take_assignments(id),
            is_structural: true,
            ..Class::default()
        };
        Expr::new(node.span(), ExprKind::Class(Box::new(class)))
    }

    fn enumeration(&mut self, node: Node<'t>) -> Expr {
        let members = node.field("body").into_iter().flat_map(Node::children).enumerate().map(|(position, member)| {
            let name = string(member.span(), property_name(member.field("name").unwrap_or(member)));
            let counted = Expr::new(member.span(), ExprKind::Number(position as f64));
            (Some(name), member.field("value").map_or(counted, |value| self.expr(value)))
        });
        Expr::new(node.span(), ExprKind::Object(members.collect()))
    }

    /// A namespace is a class whose attributes are its declarations.
    fn namespace(&mut self, node: Node<'t>) -> Expr {
        let id = self.builder.open_function(None, FunctionKind::Body, node.span());
        let body = self.statements(node.field("body").into_iter().flat_map(Node::children));
        self.builder.close_function(body);
        let name = node.field_text("name").into();
        let class = Class {
            name,
            span: node.span(),
            body: id,
            assignments: self.builder.take_assignments(id),
            ..Class::default()
        };
        Expr::new(node.span(), ExprKind::Class(Box::new(class)))
    }
}

fn generic_fields(class: Node) -> Vec<(Name, usize)> {
    let Some(parameters) = class.field("type_parameters") else { return Vec::new() };
    let members = class.field("body").into_iter().flat_map(Node::children);
    let declared = members.flat_map(|member| {
        let parameters = member.field("parameters").filter(|_| member.field_text("name") == "constructor");
        parameters.into_iter().flat_map(Node::children).chain([member])
    });
    let generic = |field: Node| {
        let written = field.field("type")?.first()?.text();
        let position = parameters.children().position(|parameter| parameter.field_text("name") == written)?;
        Some((field.field("name").or(field.field("pattern"))?.text().into(), position))
    };
    declared.filter_map(generic).collect()
}

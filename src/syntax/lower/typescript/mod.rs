//! TypeScript's and JavaScript's statements.

mod definition;
mod expression;
mod modules;
mod pattern;

use super::builder::{Builder, assign, closing, fitted, not, operation, special, typed};
use super::syntax::Node;
use crate::syntax::ir::{Block, Expr, ExprKind, Handler, Module, Stmt, Target};
use pattern::Binding;

struct TypeScript<'t> {
    builder: Builder<'t>,
    /// Those written before `export`, until the class after it is lowered.
    export_decorators: Vec<Node<'t>>,
    /// The type parameters in scope, each with the type that it extends.
    bounds: Vec<(&'t str, Option<Node<'t>>)>,
}

pub fn lower(root: Node) -> Module {
    let mut typescript = TypeScript { builder: Builder::new(root), export_decorators: Vec::new(), bounds: Vec::new() };
    let body = typescript.statements(root.children());
    typescript.builder.finish(body)
}

impl<'t> TypeScript<'t> {
    fn statements(&mut self, nodes: impl Iterator<Item = Node<'t>>) -> Block {
        let (mut hoisted, mut rest) = (Block::new(), Block::new());
        let (mut exits, mut before_using) = (Vec::new(), None);
        for node in nodes {
            let declared =
                if node.kind() == "export_statement" { node.field("declaration").unwrap_or(node) } else { node };
            let is_hoisted = matches!(declared.kind(), "function_declaration" | "generator_function_declaration");
            if self.builder.descend(node) {
                self.statement(node, if is_hoisted { &mut hoisted } else { &mut rest });
                self.builder.ascend();
            }
            if (node.text().starts_with("using ") || node.text().starts_with("await using "))
                && let Some(Stmt::Expr(resource)) = rest.pop_if(|last| matches!(last, Stmt::Expr(_)))
            {
                let (kept, var) = self.builder.temporary(resource);
                rest.push(Stmt::Expr(kept));
                exits.push(special(node.span(), "__exit__", vec![Expr::new(node.span(), ExprKind::Var(var))]));
                before_using.get_or_insert(rest.len());
            }
        }
        if let Some(count) = before_using {
            let body = rest.split_off(count);
            rest.push(closing(exits, body));
        }
        fitted(hoisted.into_iter().chain(rest))
    }

    /// A block or a single statement, in a scope of its own.
    fn scoped(&mut self, node: Option<Node<'t>>) -> Block {
        self.builder.open_scope();
        let block = match node {
            Some(block) if block.kind() == "statement_block" => self.statements(block.children()),
            single => self.statements(single.into_iter()),
        };
        self.builder.close_scope();
        block
    }

    fn statement(&mut self, node: Node<'t>, out: &mut Block) {
        let span = node.span();
        if !matches!(node.kind(), "statement_block" | "ERROR") && node.field("declaration").is_none() {
            self.builder.note_statement(node, node.field("body").or(node.field("consequence")));
        }
        match node.kind() {
            "expression_statement" => match node.first() {
                Some(inner) if inner.kind() == "internal_module" => self.statement(inner, out),
                inner => out.push(Stmt::Expr(self.optional(inner, node))),
            },
            "lexical_declaration" | "variable_declaration" => self.declaration(node, out),
            "return_statement" => {
                out.push(Stmt::Return(node.first().map_or(Expr::new(span, ExprKind::None), |value| self.expr(value))));
            }
            "throw_statement" => out.push(Stmt::Raise(self.optional(node.first(), node))),
            "break_statement" => out.push(Stmt::Break),
            "continue_statement" => out.push(Stmt::Continue),
            "if_statement" => out.push(self.branches(node)),
            "for_statement" | "for_in_statement" | "while_statement" | "do_statement" => self.repeat(node, out),
            "switch_statement" => self.switch(node, out),
            "try_statement" => out.push(self.attempt(node)),
            "statement_block" => out.extend(self.scoped(Some(node))),
            // A jump to the label may leave from anywhere inside, so what follows is reached however the body ends.
            "labeled_statement" | "with_statement" => {
                let body = vec![Stmt::Breakable(self.scoped(node.field("body")))];
                out.push(Stmt::If { arms: vec![(Expr::unknown(node.span()), body)], otherwise: Block::new() });
            }
            "import_statement" => self.import(node, out),
            "export_statement" => self.export(node, out),
            "function_declaration"
            | "generator_function_declaration"
            | "class_declaration"
            | "abstract_class_declaration"
            | "enum_declaration"
            | "interface_declaration"
            | "type_alias_declaration"
            | "internal_module" => out.extend(self.definition(node)),
            "ERROR" | "ambient_declaration" => out.extend(self.statements(node.children())),
            "empty_statement" | "function_signature" | "hash_bang_line" | "module" | "import_alias" => {}
            _ => out.push(Stmt::Expr(self.expr(node))),
        }
    }

    fn declaration(&mut self, node: Node<'t>, out: &mut Block) {
        let binding = if node.kind() == "variable_declaration" { Binding::Function } else { Binding::Block };
        for declarator in node.children() {
            let Some(name) = declarator.field("name") else { continue };
            let target = self.target(name, binding);
            let annotation = declarator.field("type").map(|annotation| self.annotation(annotation));
            let value = match declarator.field("value") {
                Some(value) => self.named(value, name),
                // A function's own variable is assigned in sight.
                None if annotation.is_some() && self.builder.is_top_level() => Expr::unknown(declarator.span()),
                None => Expr::new(declarator.span(), ExprKind::None),
            };
            out.push(Stmt::Expr(assign(declarator.span(), target, typed(value, annotation))));
        }
    }

    fn branches(&mut self, node: Node<'t>) -> Stmt {
        let mut arms = Vec::with_capacity(1);
        let mut next = Some(node);
        while let Some(clause) = next.filter(|clause| clause.kind() == "if_statement") {
            if !arms.is_empty() {
                self.builder.note_statement(clause, clause.field("consequence"));
            }
            arms.push((self.optional(clause.field("condition"), clause), self.scoped(clause.field("consequence"))));
            next = clause.field("alternative").and_then(Node::first);
        }
        Stmt::If { arms, otherwise: self.scoped(next) }
    }

    fn repeat(&mut self, node: Node<'t>, out: &mut Block) {
        self.builder.open_scope();
        out.extend(self.statements(node.field("initializer").into_iter()));
        let each = node.field("left").map(|left| {
            let mut items = self.optional(node.field("right"), node);
            if node.field_text("operator") == "in" {
                items = Expr::new(items.span, ExprKind::Keys(Box::new(items)));
            }
            (self.target(left, if node.field("kind").is_some() { Binding::Block } else { Binding::Existing }), items)
        });
        let start = self.builder.loop_start();
        let mut body = self.scoped(node.field("body"));
        body.extend(node.field("increment").map(|increment| Stmt::Expr(self.expr(increment))));
        let condition = match node.field("condition").filter(|condition| condition.kind() != "empty_statement") {
            // The body of a `do` runs before its condition is read.
            Some(condition) if node.kind() == "do_statement" => {
                body.push(Stmt::If { arms: vec![(self.expr(condition), Block::new())], otherwise: vec![Stmt::Break] });
                None
            }
            condition => condition.map(|condition| self.expr(condition)),
        };
        out.push(self.builder.repeat(start, each, condition, body));
        self.builder.close_scope();
    }

    /// A `switch` becomes a chain of comparisons with its subject. Empty cases join the next one.
    fn switch(&mut self, node: Node<'t>, out: &mut Block) {
        let subject = self.optional(node.field("value"), node);
        let (kept, subject) = self.builder.temporary(subject);
        out.push(Stmt::Expr(kept));
        let (mut chains, mut arms, mut otherwise) = (Block::new(), Vec::new(), Block::new());
        let (mut labels, mut is_default, mut fell) = (Vec::new(), false, None);
        let cases: Vec<Node> = node.field("body").into_iter().flat_map(Node::children).collect();
        self.builder.open_scope();
        for (index, case) in cases.iter().enumerate() {
            is_default |= case.kind() == "switch_default";
            labels.extend(case.field("value").map(|label| self.expr(label)));
            if case.field("body").is_none() {
                continue;
            }
            let (span, mut body) = (case.span(), self.statements(case.fields("body")));
            let read = |var| Expr::new(span, ExprKind::Var(var));
            let labels = Expr::new(span, ExprKind::List(std::mem::take(&mut labels)));
            let mut test = operation(span, "in", vec![read(subject), labels]);
            let is_entered_from_above = fell.is_some();
            if let Some(flag) = fell.take() {
                test = operation(span, "||", vec![not(span, not(span, read(flag))), test]);
            }
            let falls = index + 1 < cases.len() && !leaves(&body);
            if falls {
                // The case runs on into the next, which a flag then lets in.
                let (lowered, flag) = self.builder.temporary(Expr::new(span, ExprKind::Bool(false)));
                out.push(Stmt::Expr(lowered));
                body.push(Stmt::Expr(assign(span, Target::Var(flag), Expr::new(span, ExprKind::Bool(true)))));
                fell = Some(flag);
            }
            match std::mem::take(&mut is_default) {
                true if falls || is_entered_from_above => arms.push((Expr::unknown(span), body)),
                true => otherwise = body,
                false => arms.push((test, body)),
            }
            if falls {
                chains.push(Stmt::If { arms: std::mem::take(&mut arms), otherwise: Block::new() });
            }
        }
        self.builder.close_scope();
        chains.push(Stmt::If { arms, otherwise });
        out.push(Stmt::Breakable(chains));
    }

    fn attempt(&mut self, node: Node<'t>) -> Stmt {
        let body = self.scoped(node.field("body"));
        let handler = node.field("handler").map(|clause| {
            self.builder.note_statement(clause, clause.field("body"));
            self.builder.open_scope();
            let target = clause.field("parameter").map_or(Target::Ignored, |error| self.target(error, Binding::Block));
            let body = self.scoped(clause.field("body"));
            self.builder.close_scope();
            Handler { span: clause.span(), catches: None, target, body }
        });
        let finally = self.scoped(node.field("finalizer").and_then(|clause| clause.field("body")));
        Stmt::Try { body, handlers: handler.into_iter().collect(), finally }
    }
}

/// Whether control never reaches the end of a block.
fn leaves(block: &Block) -> bool {
    match block.last() {
        Some(Stmt::Return(_) | Stmt::Raise(_) | Stmt::Break | Stmt::Continue) => true,
        Some(Stmt::If { arms, otherwise }) => leaves(otherwise) && arms.iter().all(|(_, body)| leaves(body)),
        Some(Stmt::Try { body, handlers, .. }) => leaves(body) && handlers.iter().all(|handler| leaves(&handler.body)),
        _ => false,
    }
}

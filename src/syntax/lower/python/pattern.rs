//! Python's `match`, as a chain of tests that bind what they capture.

use super::Python;
use crate::base::source::Span;
use crate::syntax::ir::{Block, Expr, ExprKind, Stmt, VarId};
use crate::syntax::lower::builder::{assign, operation, special};
use crate::syntax::lower::syntax::Node;

fn read(span: Span, var: VarId) -> Expr {
    Expr::new(span, ExprKind::Var(var))
}

/// Runs an assignment, and then is true.
fn binding(assignment: Expr) -> Expr {
    let span = assignment.span;
    operation(span, ",", vec![assignment, Expr::new(span, ExprKind::Bool(true))])
}

impl<'t> Python<'t> {
    pub(super) fn cases(&mut self, node: Node<'t>, out: &mut Block) {
        let subjects: Vec<Expr> = node.fields("subject").map(|subject| self.expr(subject)).collect();
        let subject = match <[Expr; 1]>::try_from(subjects) {
            Ok([only]) => only,
            Err(several) => Expr::new(node.span(), ExprKind::List(several)),
        };
        let (kept, subject) = self.builder.temporary(subject);
        out.push(Stmt::Expr(kept));
        let mut arms = Vec::new();
        for case in node.field("body").into_iter().flat_map(Node::children) {
            let patterns: Vec<Node> = case.children().filter(|child| child.kind() == "case_pattern").collect();
            self.builder.note_statement(case, case.child("block"));
            let mut tests = vec![Expr::new(case.span(), ExprKind::Bool(true))];
            match patterns[..] {
                [only] => self.pattern(only, subject, &mut tests),
                _ => self.sequence_pattern(case.span(), patterns, subject, &mut tests),
            }
            tests.extend(case.field("guard").map(|guard| self.optional(guard.first(), guard)));
            arms.push((operation(case.span(), "and", tests), self.block(case.field("consequence"))));
        }
        out.push(Stmt::If { arms, otherwise: Block::new() });
    }

    /// Adds the tests that must all hold for a pattern to match.
    fn pattern(&mut self, node: Node<'t>, subject: VarId, tests: &mut Vec<Expr>) {
        let span = node.span();
        if !self.builder.descend(node) {
            return tests.push(Expr::unknown(span));
        }
        let is_constant = |node: Node| {
            matches!(node.kind(), "string" | "integer") || node.kind() == "dotted_name" && node.text().contains('.')
        };
        match node.kind() {
            "case_pattern" | "as_pattern" => node.children().for_each(|inner| self.pattern(inner, subject, tests)),
            _ if is_constant(node) || (node.kind() == "union_pattern" && node.children().all(is_constant)) => {
                let choices = if is_constant(node) { vec![node] } else { node.children().collect() };
                let choices = ExprKind::List(choices.into_iter().map(|choice| self.expr(choice)).collect());
                tests.push(operation(span, "in", vec![read(span, subject), Expr::new(span, choices)]));
            }
            "dotted_name" | "identifier" => {
                tests.push(binding(assign(span, self.variable(node.text()), read(span, subject))))
            }
            "splat_pattern" => node.children().for_each(|name| self.pattern(name, subject, tests)),
            "union_pattern" => {
                let choice = |choice| {
                    let mut own = vec![Expr::new(span, ExprKind::Bool(true))];
                    self.pattern(choice, subject, &mut own);
                    operation(span, "and", own)
                };
                let choices = node.children().map(choice).collect();
                tests.push(operation(span, "or", choices));
            }
            "class_pattern" => self.class_pattern(node, subject, tests),
            "list_pattern" | "tuple_pattern" => self.sequence_pattern(span, node.children().collect(), subject, tests),
            "dict_pattern" => {
                tests.push(Expr::unknown(span));
                for (key, value) in node.fields("key").zip(node.fields("value")) {
                    let entry = ExprKind::Index(Box::new(read(span, subject)), Box::new(self.expr(key)));
                    self.part(value, Expr::new(span, entry), tests);
                }
                node.child("splat_pattern").into_iter().for_each(|rest| self.pattern(rest, subject, tests));
            }
            _ => tests.push(Expr::unknown(span)),
        }
        self.builder.ascend();
    }

    fn part(&mut self, pattern: Node<'t>, part: Expr, tests: &mut Vec<Expr>) {
        let (kept, subject) = self.builder.temporary(part);
        tests.push(binding(kept));
        self.pattern(pattern, subject, tests);
    }

    fn class_pattern(&mut self, node: Node<'t>, subject: VarId, tests: &mut Vec<Expr>) {
        let span = node.span();
        tests.push(operation(span, "instanceof", vec![read(span, subject), self.optional(node.first(), node)]));
        for (position, argument) in node.children().skip(1).enumerate() {
            match argument.first().filter(|inner| inner.kind() == "keyword_pattern") {
                Some(keyword) => {
                    let field =
                        ExprKind::Attr(Box::new(read(span, subject)), keyword.first().map_or("", Node::text).into());
                    if let Some(pattern) = keyword.children().nth(1) {
                        self.part(pattern, Expr::new(span, field), tests);
                    }
                }
                None => {
                    let position = Expr::new(span, ExprKind::Number(position as f64));
                    self.part(argument, special(span, "__match_args__", vec![read(span, subject), position]), tests);
                }
            }
        }
    }

    fn sequence_pattern(&mut self, span: Span, items: Vec<Node<'t>>, subject: VarId, tests: &mut Vec<Expr>) {
        tests.push(Expr::unknown(span));
        let mut is_after_rest = false;
        for (position, item) in items.into_iter().enumerate() {
            let whole = Box::new(read(span, subject));
            let is_rest = item.first().is_some_and(|inner| inner.kind() == "splat_pattern");
            is_after_rest |= is_rest;
            let key =
                if is_after_rest { Expr::unknown(span) } else { Expr::new(span, ExprKind::Number(position as f64)) };
            let part = if is_rest { ExprKind::Slice(whole) } else { ExprKind::Index(whole, Box::new(key)) };
            self.part(item, Expr::new(span, part), tests);
        }
    }
}

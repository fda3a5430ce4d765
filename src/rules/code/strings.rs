//! The strings that a file builds, each as its constant text with a hole for every other value.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::source::HOLE;
use crate::base::source::Span;
use crate::syntax::ir::{Expr, ExprKind, Module, Operator, Stmt, Target};

pub struct Built<'a> {
    pub span: Span,
    pub text: Cow<'a, str>,
    /// The variable, keyword or key that it is given to.
    pub name: Option<&'a str>,
}

/// Visits each string once, whole: a literal, a template, a sum.
/// Docstrings, keys, messages and the sides of comparisons are left out.
pub fn each<'a>(module: &'a Module, visit: &mut impl FnMut(&Built<'a>)) {
    let mut reader = Reader { module, passed: FxHashSet::default(), names: FxHashMap::default() };
    module.each_statement(&mut |statement| {
        if let Stmt::Expr(unused) | Stmt::Raise(unused) = statement {
            reader.pass(unused);
        }
    });
    module.each_expr(&mut |expr| {
        reader.note(expr);
        if let Some(built) = reader.read(expr) {
            visit(&built);
        }
        true
    });
}

struct Reader<'a> {
    module: &'a Module,
    /// Expressions that are no string of their own.
    passed: FxHashSet<*const Expr>,
    names: FxHashMap<*const Expr, &'a str>,
}

fn is_text(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Str(_) | ExprKind::Template(_) | ExprKind::Chain(Operator::Add, _))
}

/// Whether a name says that its value is an XML namespace, or a table of them.
pub fn is_namespace(name: &str) -> bool {
    let name = name.to_lowercase();
    name.contains("namespace") || name.contains("xmlns") || name.split('_').any(|word| matches!(word, "ns" | "nsmap"))
}

fn untyped(expr: &Expr) -> &Expr {
    match &expr.kind {
        ExprKind::Typed(parts) => &parts[0],
        _ => expr,
    }
}

impl<'a> Reader<'a> {
    fn pass(&mut self, expr: &Expr) {
        if is_text(expr) {
            self.passed.insert(expr);
        }
    }

    fn name(&mut self, expr: &Expr, name: &'a str) {
        match &untyped(expr).kind {
            ExprKind::Object(entries) if is_namespace(name) => entries.iter().for_each(|(_, value)| self.pass(value)),
            _ if is_text(untyped(expr)) => _ = self.names.insert(untyped(expr), name),
            _ => {}
        }
    }

    /// Records what an expression says of the strings directly inside it.
    fn note(&mut self, expr: &'a Expr) {
        match &expr.kind {
            ExprKind::Compare(_, sides) => sides.iter().for_each(|side| self.pass(side)),
            ExprKind::Index(_, key) => self.pass(key),
            ExprKind::Bound(parts) => parts.iter().for_each(|part| self.pass(part)),
            ExprKind::Object(entries) => {
                for (key, value) in entries.iter().filter_map(|(key, value)| Some((key.as_ref()?, value))) {
                    self.pass(key);
                    self.name(value, key.as_str().unwrap_or(""));
                }
            }
            ExprKind::Call(call) => {
                if call.only_reads_text(self.module) {
                    call.args.iter().for_each(|argument| self.pass(argument));
                }
                call.keywords.iter().for_each(|(name, value)| self.name(value, name.as_deref().unwrap_or("")));
            }
            ExprKind::Assign(sides) => match &**sides {
                (Target::Var(var), value) => self.name(value, self.module.var_name(*var)),
                (Target::Attr(_, name), value) => self.name(value, name),
                _ => {}
            },
            _ => {}
        }
    }

    fn read(&mut self, expr: &'a Expr) -> Option<Built<'a>> {
        let is_passed = is_text(expr) && self.passed.remove(&std::ptr::from_ref(expr));
        let mut text = Cow::default();
        match &expr.kind {
            ExprKind::Str(literal) => text = Cow::Borrowed(&**literal),
            ExprKind::Template(parts) | ExprKind::Chain(Operator::Add, parts) => self.join(parts, text.to_mut()),
            _ => return None,
        }
        let name = self.names.remove(&std::ptr::from_ref(expr));
        (!is_passed).then_some(Built { span: expr.span, text, name })
    }

    fn join(&mut self, parts: &'a [Expr], text: &mut String) {
        for part in parts {
            self.pass(part);
            match &part.kind {
                ExprKind::Str(literal) => text.push_str(literal),
                ExprKind::Template(inner) | ExprKind::Chain(Operator::Add, inner) => self.join(inner, text),
                _ => text.push(HOLE),
            }
        }
    }
}

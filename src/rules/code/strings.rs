//! The strings that a file builds, each as its constant text with a hole for every other value.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::constants::{Slot, slot};
use crate::base::source::HOLE;
use crate::base::source::Span;
use crate::syntax::ir::{Call, Expr, ExprKind, Module, Operator, Stmt, Target};

/// Calls that show or examine a string, and neither run nor fetch it.
#[rustfmt::skip]
const READERS: &[&str] = &[
    "print", "log", "debug", "info", "warn", "warning", "error", "exception", "startswith", "endswith", "startsWith",
    "endsWith", "includes", "indexOf", "replace", "replaceAll", "removeprefix", "split", "createElementNS",
    "setAttributeNS", "getAttributeNS", "register_namespace", "Namespace", "URIRef", "QName",
];

/// So much of a variable's text is kept to judge what is added to it.
const OPENING_BYTES: usize = 2000;

static BRACED_FIELD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)\{[\w.:!\[\]]*\}").expect("the pattern is valid"));
static PERCENT_FIELD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)%(\(\w+\))?[sdrif]").expect("the pattern is valid"));

pub struct Built<'a> {
    pub span: Span,
    pub text: Cow<'a, str>,
    /// The values that are spliced in here.
    pub holes: Vec<&'a Expr>,
    /// The text begins with what a variable held.
    pub is_continued: bool,
    /// The variable, keyword or key that it is given to.
    pub name: Option<&'a str>,
}

/// Visits each string once, whole: a literal, a template, a sum, or a `%` or `format` of a literal.
/// Docstrings, keys, messages and the sides of comparisons are left out.
pub fn each<'a>(module: &'a Module, visit: &mut impl FnMut(&Built<'a>)) {
    let mut reader =
        Reader { module, passed: FxHashSet::default(), names: FxHashMap::default(), held: FxHashMap::default() };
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
    /// The text that each variable was last given.
    held: FxHashMap<Slot, &'a str>,
}

fn is_text(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Str(_) | ExprKind::Template(_) | ExprKind::Chain(Operator::Add | Operator::Modulo, _))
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
                let name = call.callee.last_name(self.module).unwrap_or("");
                if READERS.contains(&name) || name.ends_with("Error") || name.ends_with("Exception") {
                    call.args.iter().for_each(|argument| self.pass(argument));
                }
                call.keywords.iter().for_each(|(name, value)| self.name(value, name.as_deref().unwrap_or("")));
            }
            ExprKind::Assign(sides) => match &**sides {
                (Target::Var(var), value) => {
                    self.name(value, self.module.var_name(*var));
                    let Some(slot) = slot(self.module, *var) else { return };
                    match self.opening(untyped(value)) {
                        Some(text) => self.held.insert(slot, text),
                        None => self.held.remove(&slot),
                    };
                }
                (Target::Attr(_, name), value) => self.name(value, name),
                _ => {}
            },
            _ => {}
        }
    }

    /// The constant text that a value begins with.
    fn opening(&self, expr: &'a Expr) -> Option<&'a str> {
        match &expr.kind {
            ExprKind::Str(text) => Some(&text[..text.floor_char_boundary(OPENING_BYTES)]),
            ExprKind::Var(var) => self.held.get(&slot(self.module, *var)?).copied(),
            ExprKind::Template(parts) | ExprKind::Chain(Operator::Add, parts) => self.opening(parts.first()?),
            _ => None,
        }
    }

    fn read(&mut self, expr: &'a Expr) -> Option<Built<'a>> {
        let mut built =
            Built { span: expr.span, text: Cow::default(), holes: Vec::new(), is_continued: false, name: None };
        let is_passed = is_text(expr) && self.passed.remove(&std::ptr::from_ref(expr));
        match &expr.kind {
            ExprKind::Str(text) => built.text = Cow::Borrowed(text),
            ExprKind::Template(parts) | ExprKind::Chain(Operator::Add, parts) => self.join(parts, &mut built),
            ExprKind::Chain(Operator::Modulo, parts) => {
                self.format(&PERCENT_FIELD, &parts[0], parts[1..].iter(), &mut built)?
            }
            ExprKind::Call(call) => {
                let Call { callee, args, keywords } = &**call;
                let ExprKind::Attr(pattern, method) = &callee.kind else { return None };
                let values = args.iter().chain(keywords.iter().map(|(_, value)| value));
                (&**method == "format").then(|| self.format(&BRACED_FIELD, pattern, values, &mut built))??;
            }
            _ => return None,
        }
        built.name = self.names.remove(&std::ptr::from_ref(expr));
        (!is_passed).then_some(built)
    }

    fn join(&mut self, parts: &'a [Expr], built: &mut Built<'a>) {
        for part in parts {
            self.pass(part);
            match &part.kind {
                ExprKind::Str(text) => built.text.to_mut().push_str(text),
                ExprKind::Template(inner) | ExprKind::Chain(Operator::Add, inner) => self.join(inner, built),
                _ => match built.text.is_empty().then(|| self.opening(part)).flatten() {
                    Some(opening) => (built.text, built.is_continued) = (opening.into(), true),
                    None => {
                        self.passed.remove(&std::ptr::from_ref(part));
                        built.text.to_mut().push(HOLE);
                        built.holes.push(part);
                    }
                },
            }
        }
    }

    fn format(
        &mut self,
        field: &Regex,
        pattern: &'a Expr,
        values: impl Iterator<Item = &'a Expr>,
        built: &mut Built<'a>,
    ) -> Option<()> {
        let text = self.opening(pattern).filter(|_| matches!(pattern.kind, ExprKind::Str(_) | ExprKind::Var(_)))?;
        self.pass(pattern);
        built.is_continued = pattern.as_str().is_none();
        built.text = field.replace_all(text, HOLE.to_string());
        built.holes.extend(values);
        Some(())
    }
}

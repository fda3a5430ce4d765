//! An expression as text that stays the same when code is moved, renamed or formatted, or a message is reworded.

use std::collections::BTreeSet;

use super::names::{Code, Meaning, Names, Slot, holds};
use crate::analysis::flow::is_money_name;
use crate::analysis::resolve::FileId;
use crate::base::source::Redacted;
use crate::model::facts::short_digest;
use crate::syntax::ir::{Call, Clause, Comparison, Expr, ExprKind, FunctionId, Operator, Stmt};

const MAX_DEPTH: u32 = 24;
/// For one expression, with all that it refers to.
const MAX_STEPS: u32 = 3000;
const LONGEST_SHAPE: usize = 96;
/// Any value that the source does not show.
const VALUE: &str = "_";

#[derive(Clone, Copy, Default)]
pub struct Mode {
    /// The value is shown to someone, so that its wording decides nothing.
    pub is_message: bool,
    /// It is part of a question to a person, where not even a single word does.
    is_question: bool,
    /// Numbers go to `limits`, and not into the shape.
    is_limit: bool,
    depth: u32,
}

impl Mode {
    pub const MESSAGE: Self = Self { is_message: true, is_question: false, is_limit: false, depth: 0 };

    fn tested(self) -> Self {
        Self { is_message: false, is_question: false, is_limit: false, ..self }
    }
}

/// What was met on the way to a shape.
#[derive(Default)]
pub struct Met<'a> {
    pub limits: Vec<f64>,
    pub strings: Vec<&'a str>,
    /// Arithmetic of a constant with something else, each with its shape.
    pub arithmetic: Vec<(Code<'a>, Operator, String)>,
    /// The functions that are called, and were not taken into the shape.
    pub functions: BTreeSet<(FileId, FunctionId)>,
    pub variables: BTreeSet<Slot>,
    pub prompt: bool,
}

/// By position, and then by name.
type Arguments<'a> = Vec<(Option<&'a str>, Code<'a>)>;

pub struct Shaper<'n, 'a> {
    pub names: &'n Names<'a>,
    /// Where calls begin that ask a person, and where the comparisons of caps do.
    pub prompts: BTreeSet<(FileId, u32)>,
    pub caps: BTreeSet<(FileId, u32)>,
    /// The functions whose arguments a model gives, whatever other callers do.
    pub entries: BTreeSet<(FileId, FunctionId)>,
    met: Met<'a>,
    steps: u32,
    /// The definitions in progress.
    open: Vec<Code<'a>>,
    /// The calls in progress: each function with its arguments.
    calls: Vec<((FileId, FunctionId), Arguments<'a>)>,
}

fn node(label: &str, parts: impl IntoIterator<Item = String>) -> String {
    let shape = format!("{label}({})", parts.into_iter().collect::<Vec<_>>().join(","));
    if shape.len() > LONGEST_SHAPE { short_digest(&shape, 16) } else { shape }
}

/// For parts whose order means nothing.
fn unordered(label: &str, parts: impl IntoIterator<Item = String>) -> String {
    node(label, parts.into_iter().collect::<BTreeSet<_>>())
}

fn negated(shape: String) -> String {
    shape.strip_prefix('!').map_or_else(|| format!("!{shape}"), str::to_owned)
}

impl<'n, 'a> Shaper<'n, 'a> {
    pub fn new(names: &'n Names<'a>) -> Self {
        let (prompts, caps, entries, met, open, calls) = Default::default();
        Self { names, prompts, caps, entries, met, steps: 0, open, calls }
    }

    pub fn read(&mut self, code: Code<'a>, mode: Mode) -> (String, Met<'a>) {
        self.steps = 0;
        let shape = self.shape(code, mode);
        (shape, std::mem::take(&mut self.met))
    }

    fn all(&mut self, code: Code<'a>, parts: &'a [Expr], mode: Mode) -> Vec<String> {
        parts.iter().map(|part| self.shape(code.with(part), mode)).collect()
    }

    fn shape(&mut self, code: Code<'a>, mode: Mode) -> String {
        self.steps += 1;
        if mode.depth > MAX_DEPTH || self.steps > MAX_STEPS {
            return VALUE.into();
        }
        let mode = Mode { depth: mode.depth + 1, ..mode };
        match &code.expr.kind {
            ExprKind::None => "none".into(),
            ExprKind::Bool(truth) => truth.to_string(),
            ExprKind::Number(number) => self.number(*number, mode),
            ExprKind::Str(text) => match text.parse::<f64>() {
                Ok(number) if number.is_finite() && mode.is_limit => self.number(number, mode),
                _ if mode.is_question || (mode.is_message && text.contains(char::is_whitespace)) => "text".into(),
                _ => {
                    self.met.strings.push(text);
                    format!("{:?}", &*Redacted::new(text))
                }
            },
            ExprKind::Template(_) if mode.is_message => "text".into(),
            ExprKind::Template(parts) | ExprKind::Bound(parts) => {
                let counted = self.met.arithmetic.len();
                let parts = self.all(code, parts, mode.tested());
                self.met.arithmetic.truncate(counted);
                node("text", parts)
            }
            ExprKind::Var(_) | ExprKind::Import(_) | ExprKind::Attr(..) | ExprKind::Index(..) => self.named(code, mode),
            ExprKind::Call(call) => self.call(code, call, mode),
            ExprKind::List(items) => unordered("list", self.all(code, items, mode)),
            ExprKind::Object(entries) => {
                let mut entry = |(key, value): &'a (Option<Expr>, Expr)| {
                    let key = key.as_ref().map(|key| self.shape(code.with(key), mode.tested())).unwrap_or_default();
                    node(&key, [self.shape(code.with(value), mode)])
                };
                unordered("table", entries.iter().map(&mut entry).collect::<Vec<_>>())
            }
            ExprKind::Not(inner) => negated(self.shape(code.with(inner), mode.tested())),
            ExprKind::Compare(comparison, sides) => self.comparison(code, *comparison, sides, mode.tested()),
            ExprKind::Chain(operator, parts) => self.chain(code, *operator, parts, mode),
            ExprKind::Conditional(parts) => {
                let test = self.shape(code.with(&parts[0]), mode.tested());
                node("if", [vec![test], self.all(code, &parts[1..], mode)].concat())
            }
            ExprKind::Comprehension(each) => {
                let clauses = each.clauses.iter().map(|(Clause::For(_, expr) | Clause::If(expr))| expr);
                let parts: Vec<String> =
                    clauses.chain([&each.value]).map(|part| self.shape(code.with(part), mode.tested())).collect();
                node("each", parts)
            }
            ExprKind::Function(function) => self.function((code.file, *function), Vec::new(), mode),
            ExprKind::Class(_) => "class".into(),
            ExprKind::Decorated(..) | ExprKind::Typed(_) => self.shape(code.bare(), mode),
            ExprKind::Assign(sides) => self.shape(code.with(&sides.1), mode),
            ExprKind::Yield(inner) | ExprKind::Enter(inner) | ExprKind::Spread(inner) => {
                self.shape(code.with(inner), mode)
            }
            ExprKind::Slice(inner)
            | ExprKind::Keys(inner)
            | ExprKind::TypeOf(inner)
            | ExprKind::DynamicImport(inner) => node("of", [self.shape(code.with(inner), mode)]),
            // Nothing is lowered of a regular expression but its place.
            ExprKind::Opaque(parts) if parts.is_empty() => {
                Redacted::new(self.names.text(code)).split_whitespace().collect()
            }
            ExprKind::Opaque(parts) => node("op", self.all(code, parts, Mode { is_limit: false, ..mode })),
            ExprKind::Special(name, parts) => node(name, self.all(code, parts, mode.tested())),
            ExprKind::Super(_) => "super".into(),
        }
    }

    fn number(&mut self, number: f64, mode: Mode) -> String {
        if !mode.is_limit {
            return number.to_string();
        }
        self.met.limits.push(number);
        "limit".into()
    }

    /// One value stands for itself, so that giving it a name changes nothing.
    fn any_of(&mut self, values: Vec<Code<'a>>, is_open: bool, mode: Mode) -> String {
        let mut shapes = BTreeSet::from_iter(is_open.then(|| VALUE.to_owned()));
        for value in values {
            if !self.open.iter().any(|open| open.is(value)) {
                self.open.push(value);
                shapes.insert(self.shape(value, mode));
                self.open.pop();
            }
        }
        if shapes.len() > 1 { node("any", shapes) } else { shapes.pop_first().unwrap_or(VALUE.into()) }
    }

    fn named(&mut self, code: Code<'a>, mode: Mode) -> String {
        let slot = self.names.slot_of(code);
        self.met.variables.extend(slot);
        if let Some((slot, position)) = slot.and_then(|slot| Some((slot, self.names.parameter(slot)?))) {
            return self.parameter(slot, position, mode);
        }
        match (self.names.meaning(code), &code.expr.kind) {
            // The members of an enumeration may all have one expression.
            (Meaning::Values(values), ExprKind::Attr(_, name)) if matches!(&values[0].expr.kind, ExprKind::Call(call) if call.args.is_empty() && call.keywords.is_empty()) => {
                name.to_string()
            }
            (Meaning::Values(values), _) => self.any_of(values, false, mode),
            (Meaning::Outside(path), _) => path,
            (_, ExprKind::Attr(base, name)) => {
                let base = self.shape(code.with(base), mode.tested());
                match self.names.field(code.file, name) {
                    Some(values) => {
                        let value = self.any_of(values, false, mode);
                        if base == VALUE { value } else { node("field", [base, value]) }
                    }
                    None => node(name, [base]),
                }
            }
            (_, ExprKind::Index(base, key)) => {
                node("item", [self.shape(code.with(base), mode), self.shape(code.with(key), mode.tested())])
            }
            _ => VALUE.into(),
        }
    }

    fn parameter(&mut self, slot: Slot, position: usize, mode: Mode) -> String {
        let function = self.names.module(slot.0).function(slot.1);
        if function.receiver == Some(slot.2) {
            return VALUE.into();
        }
        let param = &function.params[position];
        let has_receiver = function.receiver.is_some() && self.names.project.file(slot.0).kind.is_python();
        let listed_receiver =
            has_receiver && function.receiver.is_some_and(|own| self.names.parameter((slot.0, slot.1, own)).is_some());
        let position = position.saturating_sub(usize::from(listed_receiver));
        let (default, mut values) =
            (param.default.as_ref().map(|expr| Code { file: slot.0, expr }), self.names.assigned(slot));
        if let Some(index) = self.calls.iter().rposition(|(callee, _)| *callee == (slot.0, slot.1)) {
            let given = &self.calls[index].1;
            let by_name = given.iter().find(|(name, _)| *name == Some(&*param.name));
            values.extend(
                by_name.or(given.get(position).filter(|(name, _)| name.is_none())).map(|(_, value)| *value).or(default),
            );
            return self.any_of(values, false, mode);
        }
        values.extend(default.filter(|default| !matches!(default.expr.kind, ExprKind::None)));
        values.extend(
            Names::called_as(function)
                .filter(|_| !self.entries.contains(&(slot.0, slot.1)))
                .map(|callee| self.names.arguments(slot.0, callee, &param.name, position))
                .unwrap_or_default(),
        );
        self.any_of(values, true, mode)
    }

    fn call(&mut self, code: Code<'a>, call: &'a Call, mode: Mode) -> String {
        let callee = code.with(&call.callee);
        // In `input().strip()` both calls begin at one place, and the inner one asks.
        let is_innermost =
            !matches!(&call.callee.kind, ExprKind::Attr(base, _) if matches!(base.kind, ExprKind::Call(_)));
        if is_innermost && [code, callee].iter().any(|at| self.prompts.contains(&(at.file, at.expr.span.start))) {
            self.met.prompt = true;
            return "answer".into();
        }
        let keywords = call.keywords.iter().map(|(name, value)| (name.as_deref().or(Some("")), code.with(value)));
        let given: Vec<_> = call.args.iter().map(|value| (None, code.with(value))).chain(keywords).collect();
        let method = || match &call.callee.kind {
            ExprKind::Attr(_, name) if !matches!(self.names.meaning(callee), Meaning::Outside(_)) => {
                self.names.field(code.file, name).filter(|found| found.len() == 1).map(|found| found[0].bare())
            }
            _ => None,
        };
        let definition = self.names.definition(callee).or_else(method);
        if let Some(Code { file, expr: Expr { kind: ExprKind::Function(function), .. } }) = definition {
            return self.function((file, *function), given, mode);
        }
        // A method, or a library's function such as a pattern's search, examines what it is given.
        let mode =
            if matches!(call.callee.kind, ExprKind::Attr(..)) { Mode { is_message: false, ..mode } } else { mode };
        let is_own = definition.is_some_and(|found| matches!(found.expr.kind, ExprKind::Class(_)));
        let mut parts = vec![self.shape(callee, mode.tested())];
        let mut named = BTreeSet::new();
        for (name, value) in given {
            let shape = self.shape(value, mode);
            match name {
                Some(name) => _ = named.insert(node(if is_own { "" } else { name }, [shape])),
                None => parts.push(shape),
            }
        }
        node("call", parts.into_iter().chain(named))
    }

    /// A function that only returns an expression stands for that expression.
    fn function(&mut self, id: (FileId, FunctionId), given: Arguments<'a>, mode: Mode) -> String {
        let is_code = |statement: &&Stmt| !matches!(statement, Stmt::Expr(Expr { kind: ExprKind::Str(_), .. }));
        let body: Vec<&Stmt> = self.names.module(id.0).function(id.1).body.iter().filter(is_code).take(2).collect();
        if let [Stmt::Return(expr)] = body[..]
            && self.calls.iter().all(|(callee, _)| *callee != id)
        {
            self.calls.push((id, given));
            let shape = self.shape(Code { file: id.0, expr }, mode);
            self.calls.pop();
            return shape;
        }
        self.met.functions.insert(id);
        let span = self.names.module(id.0).function(id.1).span;
        let is_question = self.prompts.iter().any(|(file, offset)| *file == id.0 && holds(span, *offset));
        let mode = Mode { is_limit: false, is_message: true, is_question, ..mode };
        let arguments: Vec<String> = given.into_iter().map(|(_, value)| self.shape(value, mode)).collect();
        unordered("own", arguments)
    }

    fn chain(&mut self, code: Code<'a>, operator: Operator, parts: &'a [Expr], mode: Mode) -> String {
        let label = format!("{operator:?}");
        let mode = match operator {
            Operator::Add | Operator::Multiply | Operator::Coalesce | Operator::Or => mode,
            Operator::And => mode.tested(),
            _ => Mode { is_limit: false, ..mode },
        };
        let shapes = self.all(code, parts, mode);
        let is_number = |shape: &&String| shape.parse::<f64>().is_ok();
        if matches!(operator, Operator::Add | Operator::Subtract | Operator::Multiply | Operator::Divide)
            && (1..shapes.len()).contains(&shapes.iter().filter(is_number).count())
        {
            self.met.arithmetic.push((code, operator, node(&label, shapes.iter().filter(is_number).cloned())));
        }
        if matches!(operator, Operator::And | Operator::Or) { unordered(&label, shapes) } else { node(&label, shapes) }
    }

    fn comparison(&mut self, code: Code<'a>, comparison: Comparison, sides: &'a [Expr; 2], mode: Mode) -> String {
        if !matches!(comparison, Comparison::Greater | Comparison::GreaterOrEqual) {
            let shapes = self.all(code, sides, mode);
            return if comparison == Comparison::Equal {
                unordered("equal", shapes)
            } else {
                node(&format!("{comparison:?}"), shapes)
            };
        }
        let [left, right] = self
            .bounded(code, sides, mode)
            .unwrap_or_else(|| sides.each_ref().map(|side| self.shape(code.with(side), mode)));
        if comparison == Comparison::Greater {
            node("greater", [left, right])
        } else {
            negated(node("greater", [right, left]))
        }
    }

    /// The shapes of an amount and its limit, if that is what the two sides are.
    fn bounded(&mut self, code: Code<'a>, sides: &'a [Expr; 2], mode: Mode) -> Option<[String; 2]> {
        let before = self.met.limits.len();
        let read = sides.each_ref().map(|side| {
            let shape = self.shape(code.with(side), Mode { is_limit: true, ..mode });
            (shape, self.met.limits.split_off(before))
        });
        let is_cap = self.caps.contains(&(code.file, code.expr.span.start));
        let may_bound =
            read.each_ref().map(|(_, limits)| !limits.is_empty() && limits.iter().all(|limit| *limit > 1.0));
        let is_amount =
            |side: usize| !may_bound[side] && (is_cap || is_money_name(self.names.text(code.with(&sides[side]))));
        let amount = (0..2).find(|side| may_bound[1 - side] && is_amount(*side))?;
        self.met.limits.extend(&read[1 - amount].1);
        let mut shapes = read.map(|(shape, _)| shape);
        shapes[amount] = self.shape(code.with(&sides[amount]), mode);
        Some(shapes)
    }
}

//! Who decides a value, as far as its own file shows.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use crate::syntax::ir::{
    Call, Clause, Expr, ExprKind, FunctionId, Module, Operator, Stmt, TOP_LEVEL, Target, Var, VarId,
};

/// A variable: its function, and its place among that function's locals.
pub type Slot = (FunctionId, u32);

/// How many variables deep a value is followed.
const MAX_DEPTH: u32 = 24;

/// Calls whose result is a number, a setting, or a value that a database driver has quoted.
#[rustfmt::skip]
const HARMLESS_CALLS: &[&str] = &[
    "int", "float", "len", "bool", "round", "range", "Number", "parseInt", "parseFloat", "floor", "ceil", "getenv",
    "uuid4", "randomUUID", "isoformat", "strftime", "toISOString", "escapeId", "escapeLiteral", "escapeIdentifier",
    "quote_ident", "mogrify",
];

/// Calls whose result holds nothing but their receiver and their arguments.
#[rustfmt::skip]
const PASSING_CALLS: &[&str] = &[
    "join", "str", "String", "list", "sorted", "min", "max", "strip", "rstrip", "trim", "lower", "upper", "toLowerCase",
    "toUpperCase", "toString", "format", "concat", "slice", "keys", "values", "items", "hex",
];

pub fn slot(module: &Module, var: VarId) -> Option<Slot> {
    match module.vars[var as usize] {
        Var::Local { function, slot } => Some((function, slot)),
        Var::Global(_) => None,
    }
}

fn is_constant_name(name: &str) -> bool {
    name.len() > 1 && name.contains(char::is_uppercase) && !name.contains(char::is_lowercase)
}

/// From the most trusted. A value that is built from others is as open as the most open of them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Decided {
    /// A constant, a number, a setting, or a list of placeholders.
    ByProgram,
    /// Computed from the fields of `self` or `this`.
    ByObject,
    Elsewhere,
}

pub struct Constants<'a> {
    module: &'a Module,
    /// All that each variable is given or has added to it. `None` comes from outside.
    given: FxHashMap<Slot, Vec<Option<&'a Expr>>>,
    judged: RefCell<FxHashMap<Slot, Decided>>,
}

impl<'a> Constants<'a> {
    pub fn of(module: &'a Module) -> Self {
        let mut constants = Self { module, given: FxHashMap::default(), judged: RefCell::default() };
        for param in module.functions.iter().flat_map(|function| &function.params) {
            let type_name = param.annotation.as_ref().and_then(|written| written.last_name(module));
            match (&param.target, type_name) {
                (Target::Var(var), Some("int" | "float" | "number")) => _ = constants.values(*var),
                (target, _) => constants.give(target, None),
            }
        }
        module.each_statement(&mut |statement| {
            if let Stmt::Loop(repeat) = statement {
                repeat.each.iter().for_each(|(target, items)| constants.give(target, Some(items)));
            }
        });
        module.each_expr(&mut |expr| {
            constants.note(expr);
            true
        });
        constants
    }

    fn values(&mut self, var: VarId) -> Option<&mut Vec<Option<&'a Expr>>> {
        Some(self.given.entry(slot(self.module, var)?).or_default())
    }

    fn give(&mut self, target: &Target, value: Option<&'a Expr>) {
        match target {
            Target::Var(var) => self.values(*var).into_iter().for_each(|values| values.push(value)),
            Target::Attr(base, _) | Target::Index(base, _) => {
                if let ExprKind::Var(var) = base.kind {
                    self.give(&Target::Var(var), value);
                }
            }
            Target::List(targets) => match value.map(|value| &value.kind) {
                Some(ExprKind::Typed(parts)) => self.give(target, Some(&parts[0])),
                Some(ExprKind::Conditional(parts)) => parts[1..].iter().for_each(|part| self.give(target, Some(part))),
                // Only an assignment pairs items with targets, and a loop's items are lists themselves.
                Some(ExprKind::List(items))
                    if items.len() == targets.len()
                        && !matches!(items.first().map(|item| &item.kind), Some(ExprKind::List(_))) =>
                {
                    targets.iter().zip(items).for_each(|(target, item)| self.give(target, Some(item)));
                }
                _ => targets.iter().for_each(|target| self.give(target, value)),
            },
            Target::Object(targets) => targets.iter().for_each(|(_, target)| self.give(target, value)),
            Target::Rest(target) | Target::Default(target, _) => self.give(target, value),
            Target::Ignored => {}
        }
    }

    fn note(&mut self, expr: &'a Expr) {
        match &expr.kind {
            ExprKind::Assign(sides) => self.give(&sides.0, Some(&sides.1)),
            ExprKind::Comprehension(comprehension) => {
                for clause in &comprehension.clauses {
                    if let Clause::For(target, items) = clause {
                        self.give(target, Some(items));
                    }
                }
            }
            ExprKind::Call(call) => {
                let ExprKind::Attr(base, method) = &call.callee.kind else { return };
                match (&base.kind, &**method, call.args.first().map(|argument| &argument.kind)) {
                    (ExprKind::Var(var), "append" | "extend" | "insert" | "add" | "update" | "push" | "unshift", _) => {
                        call.args.iter().for_each(|added| self.give(&Target::Var(*var), Some(added)));
                    }
                    // The second parameter of these callbacks counts the items.
                    (_, "map" | "forEach", Some(ExprKind::Function(id))) => {
                        if let Some(Target::Var(index)) =
                            self.module.function(*id).params.get(1).map(|param| &param.target)
                        {
                            self.values(*index).into_iter().for_each(Vec::clear);
                        }
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }

    pub fn decided(&self, expr: &Expr) -> Decided {
        self.within(expr, MAX_DEPTH)
    }

    fn all<'e>(&self, parts: impl IntoIterator<Item = &'e Expr>, depth: u32) -> Decided {
        parts.into_iter().map(|part| self.within(part, depth)).max().unwrap_or(Decided::ByProgram)
    }

    fn within(&self, expr: &Expr, depth: u32) -> Decided {
        match &expr.kind {
            ExprKind::None | ExprKind::Bool(_) | ExprKind::Number(_) | ExprKind::Str(_) => Decided::ByProgram,
            ExprKind::Not(_) | ExprKind::Compare(..) | ExprKind::Chain(Operator::Subtract, _) => Decided::ByProgram,
            ExprKind::Var(var) => self.variable(*var, depth),
            ExprKind::Attr(_, name) if is_constant_name(name) || matches!(&**name, "length" | "env" | "environ") => {
                Decided::ByProgram
            }
            // Any key selects a constant from a table of constants.
            ExprKind::Attr(inner, _) | ExprKind::Index(inner, _) | ExprKind::Slice(inner) | ExprKind::Spread(inner) => {
                self.within(inner, depth)
            }
            ExprKind::Assign(sides) => self.within(&sides.1, depth),
            // Whatever multiplies a string or a list is a number.
            ExprKind::Chain(Operator::Multiply, parts)
                if matches!(parts[0].kind, ExprKind::Str(_) | ExprKind::List(_)) =>
            {
                self.within(&parts[0], depth)
            }
            ExprKind::Template(parts) | ExprKind::List(parts) | ExprKind::Chain(_, parts) => self.all(parts, depth),
            ExprKind::Opaque(parts) if !parts.is_empty() => self.all(parts, depth),
            ExprKind::Object(entries) => {
                self.all(entries.iter().flat_map(|(key, value)| key.iter().chain([value])), depth)
            }
            ExprKind::Conditional(parts) => self.all(&parts[1..], depth),
            ExprKind::Typed(parts) => self.within(&parts[0], depth),
            ExprKind::Comprehension(each) => self.all(each.key.iter().chain([&each.value]), depth),
            ExprKind::Function(id) => match &self.module.function(*id).body[..] {
                [Stmt::Return(result)] => self.within(result, depth),
                _ => Decided::Elsewhere,
            },
            ExprKind::Call(call) => self.call(call, depth),
            _ => Decided::Elsewhere,
        }
    }

    fn call(&self, call: &Call, depth: u32) -> Decided {
        let receiver = match &call.callee.kind {
            ExprKind::Attr(receiver, _) => Some(&**receiver),
            _ => None,
        };
        let arguments = call.args.iter().chain(call.keywords.iter().map(|(_, value)| value));
        match (call.callee.last_name(self.module).unwrap_or(""), receiver) {
            (name, _) if HARMLESS_CALLS.contains(&name) => Decided::ByProgram,
            (name, _) if PASSING_CALLS.contains(&name) => self.all(receiver.into_iter().chain(arguments), depth),
            ("map" | "fill", Some(_)) => self.all(arguments, depth),
            ("get", Some(table)) => self.all(arguments.skip(1).chain([table]), depth),
            ("repeat" | "filter", Some(receiver)) => self.within(receiver, depth),
            // A call that is given only constants may fetch anything.
            _ => match self.all(receiver.into_iter().chain(arguments), depth) {
                Decided::ByObject => Decided::ByObject,
                _ => Decided::Elsewhere,
            },
        }
    }

    fn variable(&self, var: VarId, depth: u32) -> Decided {
        let (name, slot) = (self.module.var_name(var), slot(self.module, var));
        if is_constant_name(name) && slot.is_none_or(|(function, _)| function == TOP_LEVEL) {
            return Decided::ByProgram;
        }
        if matches!(name, "self" | "cls" | "this") {
            return Decided::ByObject;
        }
        let Some((slot, values)) = slot.and_then(|slot| self.given.get_key_value(&slot)).filter(|_| depth > 0) else {
            return Decided::Elsewhere;
        };
        if let Some(known) = self.judged.borrow().get(slot) {
            return *known;
        }
        // A variable that is built from itself is as open as what is added to it.
        self.judged.borrow_mut().insert(*slot, Decided::ByProgram);
        let values: Option<Vec<&Expr>> = values.iter().copied().collect();
        let decided = values.map_or(Decided::Elsewhere, |values| self.all(values, depth - 1));
        self.judged.borrow_mut().insert(*slot, decided);
        decided
    }
}

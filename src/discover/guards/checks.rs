//! The pieces of code that decide whether a side effect is approved or capped.
//!
//! Where the evaluator showed an approval or a numeric cap, it will show the next version's too, and only what it takes
//! on trust is listed: the words that count as an answer, and arithmetic on the amount. Of any other guard, every test is.

use std::collections::{BTreeSet, VecDeque};

use super::names::{Code, Names, holds};
use super::shape::{Met, Mode, Shaper};
use crate::analysis::resolve::FileId;
use crate::base::source::{Location, Redacted};
use crate::model::facts::{BoundKind, Effect, Reach, short_digest};
use crate::model::registry::Check;
use crate::syntax::ir::{Block, Expr, ExprKind, FunctionId, Operator, Stmt, Target, Var};

/// How many calls away from a guard its tests are still read.
const MAX_CALLS: u32 = 2;
/// Any further conditions are recorded as one.
const MAX_CONDITIONS: usize = 48;

#[derive(Clone)]
pub struct CheckFacts {
    pub kind: &'static str,
    pub digest: String,
    pub limits: Vec<f64>,
    pub location: Location,
}

type Place = (FileId, u32);

struct Reader<'n, 'a> {
    shaper: Shaper<'n, 'a>,
    /// The calls on the way to a side effect, and those that have any effect.
    work: BTreeSet<Place>,
    pending: VecDeque<((FileId, FunctionId), u32)>,
    seen: BTreeSet<(FileId, FunctionId)>,
    checks: Vec<CheckFacts>,
}

pub fn checks_of(names: &Names, reach: &Reach) -> Vec<CheckFacts> {
    let effects: Vec<&Effect> = reach.effects.iter().filter(|effect| effect.is_side_effect()).collect();
    let has_guard = |effect: &&Effect| effect.approval.is_some() || !effect.bounds.is_empty();
    if effects.is_empty() || (reach.prompts.is_empty() && reach.deciders.is_empty() && !effects.iter().any(has_guard)) {
        return Vec::new();
    }
    let places = |locations: &mut dyn Iterator<Item = &Location>| -> BTreeSet<Place> {
        locations.filter_map(|at| names.find(at)).collect()
    };
    let approvals = places(&mut effects.iter().filter_map(|effect| effect.approval.as_ref()));
    let mut shaper = Shaper::new(names);
    shaper.prompts = &approvals | &places(&mut reach.prompts.iter().filter_map(|chain| chain.last()));
    shaper.caps = places(&mut effects.iter().flat_map(|effect| &effect.bounds).map(|bound| &bound.location));
    let starts = places(&mut effects.iter().map(|effect| &effect.chain[0]));
    shaper.entries = starts.into_iter().map(|(file, offset)| (file, names.function_at(file, offset))).collect();
    let work =
        places(&mut effects.iter().flat_map(|effect| &effect.chain).chain(reach.effects.iter().map(Effect::site)));
    let mut reader = Reader { shaper, work, pending: VecDeque::new(), seen: BTreeSet::new(), checks: Vec::new() };

    approvals.iter().for_each(|place| reader.answers(*place));
    let unapproved: Vec<&&Effect> = effects.iter().filter(|effect| effect.approval.is_none()).collect();
    unapproved.iter().for_each(|effect| reader.bounds(effect));
    if !unapproved.is_empty() {
        let asking = reach
            .prompts
            .iter()
            .filter(|chain| chain.last().and_then(|at| names.find(at)).is_some_and(|at| !approvals.contains(&at)));
        places(&mut asking.flatten()).into_iter().for_each(|place| reader.around(place));
        for (file, offset) in places(&mut reach.deciders.iter()) {
            reader.whole((file, names.function_at(file, offset)), 0);
        }
    }
    while let Some((function, calls)) = reader.pending.pop_front() {
        if !reader.does_work(function) {
            reader.whole(function, calls);
        }
    }
    reader.finish()
}

fn each_statement<'a>(block: &'a Block, visit: &mut dyn FnMut(&'a Stmt)) {
    for statement in block {
        visit(statement);
        inner_blocks(statement).into_iter().for_each(|inner| each_statement(inner, visit));
    }
}

fn inner_blocks(statement: &Stmt) -> Vec<&Block> {
    match statement {
        Stmt::If { arms, otherwise } => arms.iter().map(|(_, body)| body).chain([otherwise]).collect(),
        Stmt::Loop(repeat) => vec![&repeat.body],
        Stmt::Breakable(body) => vec![body],
        Stmt::Try { body, handlers, finally } => {
            handlers.iter().map(|handler| &handler.body).chain([body, finally]).collect()
        }
        _ => Vec::new(),
    }
}

/// Whether any expression of a block fits.
fn any_expr<'a>(block: &'a Block, fits: &dyn Fn(&'a Expr) -> bool) -> bool {
    let mut found = false;
    each_statement(block, &mut |statement| match statement {
        Stmt::Expr(expr) | Stmt::Return(expr) | Stmt::Raise(expr) => found |= fits(expr),
        Stmt::If { arms, .. } => found |= arms.iter().any(|(test, _)| fits(test)),
        _ => {}
    });
    found
}

fn exit_of(block: &Block) -> &'static str {
    match block.last() {
        Some(Stmt::Return(_) | Stmt::Raise(_) | Stmt::Break | Stmt::Continue) => "leaves",
        _ => "goes on",
    }
}

impl<'a> Reader<'_, 'a> {
    fn add(&mut self, kind: &'static str, shape: &str, limits: Vec<f64>, (file, offset): Place) {
        let location = self.shaper.names.project.file(file).location(offset);
        self.checks.push(CheckFacts { kind, digest: short_digest(shape, 12), limits, location });
    }

    fn condition(&mut self, (shape, met): (String, Met), place: Place, calls: u32) {
        self.pending
            .extend(met.functions.into_iter().filter(|_| calls < MAX_CALLS).map(|function| (function, calls + 1)));
        self.add(Check::CONDITION, &shape, met.limits, place);
    }

    fn does_work(&self, (file, function): (FileId, FunctionId)) -> bool {
        let span = self.shaper.names.module(file).function(function).span;
        self.work.range((file, span.start)..(file, span.end.max(span.start))).next().is_some()
    }

    /// The words that the function round a prompt compares the answer with.
    fn answers(&mut self, (file, offset): Place) {
        let names = self.shaper.names;
        let mut pairs: Vec<[&'a Expr; 2]> = Vec::new();
        names.module(file).function(names.function_at(file, offset)).each_expr(&mut |expr: &'a Expr| {
            match &expr.kind {
                ExprKind::Compare(_, sides) => pairs.extend([[&sides[0], &sides[1]], [&sides[1], &sides[0]]]),
                // `["y", "yes"].includes(answer)`
                ExprKind::Call(call)
                    if let (ExprKind::Attr(list, _), [given]) = (&call.callee.kind, &call.args[..]) =>
                {
                    let list = names
                        .definition(Code { file, expr: list })
                        .filter(|found| found.file == file)
                        .map_or(&**list, |found| found.expr);
                    pairs.extend(matches!(list.kind, ExprKind::List(_)).then_some([given, list]));
                }
                _ => {}
            }
            true
        });
        for [answer, words] in pairs {
            let [answer, met] = [answer, words].map(|expr| self.shaper.read(Code { file, expr }, Mode::default()).1);
            for word in met.strings.iter().filter(|_| answer.prompt && !met.prompt) {
                self.add(Check::ANSWER, &Redacted::new(&word.to_lowercase()), Vec::new(), (file, words.span.start));
            }
        }
    }

    fn bounds(&mut self, effect: &Effect) {
        let names = self.shaper.names;
        let mut numeric = Vec::new();
        for bound in &effect.bounds {
            let Some(place) = names.find(&bound.location) else { continue };
            let is_test = |expr: &Expr| matches!(expr.kind, ExprKind::Compare(..));
            let code = names.expr_at(place.0, place.1, &is_test).or_else(|| names.expr_at(place.0, place.1, &|_| true));
            match (&bound.kind, code) {
                (BoundKind::Cap { subject, limit: Some(limit) }, _) => {
                    numeric.push((*limit, subject, place, code.filter(|it| is_test(it.expr))))
                }
                (_, Some(code)) => {
                    let read = self.shaper.read(code, Mode::default());
                    self.condition(read, place, 0);
                }
                (_, None) => {}
            }
        }
        let Some((limit, subject, place, test)) = numeric.into_iter().min_by(|one, other| one.0.total_cmp(&other.0))
        else {
            return;
        };
        self.add(Check::CAP, "", vec![limit], place);
        let is_call = |expr: &Expr| matches!(expr.kind, ExprKind::Call(_));
        let calls = effect
            .chain
            .iter()
            .filter_map(|at| names.find(at))
            .filter_map(|(file, offset)| names.expr_at(file, offset, &is_call));
        let word = subject
            .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
            .rfind(|word| word.starts_with(char::is_alphabetic));
        for (role, code) in test.map(|test| ("tested", test)).into_iter().chain(calls.map(|call| ("used", call))) {
            for (at, operator, shape) in self.shaper.read(code, Mode::default()).1.arithmetic {
                if matches!(operator, Operator::Multiply | Operator::Divide)
                    || word.is_some_and(|word| names.text(at).contains(word))
                {
                    self.add(Check::AMOUNT, &format!("{role} {shape}"), Vec::new(), (at.file, at.expr.span.start));
                }
            }
        }
    }

    /// Every test and every result of a function that only decides.
    fn whole(&mut self, function: (FileId, FunctionId), calls: u32) {
        if !self.seen.insert(function) {
            return;
        }
        let (file, body) = (function.0, &self.shaper.names.module(function.0).function(function.1).body);
        let mut parts: Vec<(Option<&'a Expr>, &'a Block)> = vec![(None, body)];
        each_statement(body, &mut |statement| match statement {
            Stmt::If { arms, otherwise } => {
                parts.extend(arms.iter().map(|(test, body)| (Some(test), body)).chain([(None, otherwise)]))
            }
            Stmt::Loop(repeat) => {
                parts.push((repeat.each.as_ref().map(|(_, items)| items).or(repeat.condition.as_ref()), &repeat.body))
            }
            other => parts.extend(inner_blocks(other).into_iter().map(|block| (None, block))),
        });
        for (test, block) in parts {
            let result = if let Some(Stmt::Return(result)) = block.last() { Some(result) } else { None };
            // A branch that only logs decides nothing.
            let is_idle =
                block.iter().all(|statement| matches!(statement, Stmt::Expr(expr) if self.only_shows(file, expr)));
            let Some(first) = test.or(result).filter(|_| !is_idle) else { continue };
            let (mut shape, mut met) =
                test.map(|expr| self.shaper.read(Code { file, expr }, Mode::default())).unwrap_or_default();
            shape += exit_of(block);
            if let Some(expr) = result {
                let mode = if matches!(expr.kind, ExprKind::List(_)) { Mode::default() } else { Mode::MESSAGE };
                let (more, also) = self.shaper.read(Code { file, expr }, mode);
                shape += &more;
                met.limits.extend(also.limits);
                met.functions.extend(also.functions);
            }
            self.condition((shape, met), (file, first.span.start), calls);
        }
    }

    fn only_shows(&self, file: FileId, expr: &Expr) -> bool {
        matches!(&expr.kind, ExprKind::Call(call) if call.only_reads_text(self.shaper.names.module(file)))
    }

    /// The tests that decide whether a call which leads to a prompt is made, and what follows from its answer.
    fn around(&mut self, (file, offset): Place) {
        let names = self.shaper.names;
        let function = (file, names.function_at(file, offset));
        if !self.does_work(function) {
            return self.whole(function, 0);
        }
        let mut arms: Vec<(&'a Expr, &'a Block, bool)> = Vec::new();
        let has_prompt = |expr: &Expr| holds(expr.span, offset);
        each_statement(&names.module(file).function(function.1).body, &mut |statement| {
            if let Stmt::If { arms: own, otherwise } = statement {
                let last = own.iter().rposition(|(test, body)| has_prompt(test) || any_expr(body, &has_prompt));
                let last = if any_expr(otherwise, &has_prompt) { own.len().checked_sub(1) } else { last };
                // Other tools' branches of a dispatcher come before this one's, and do work of their own.
                let leads = |index: usize, body: &Block| Some(index) == last || (Some(index) < last && body.len() < 2);
                arms.extend(own.iter().enumerate().map(|(index, (test, body))| (test, body, leads(index, body))));
            }
        });
        let mut variables = BTreeSet::new();
        // The second round takes the tests under which a variable that the first one read is assigned.
        for _ in 0..2 {
            let assigns = |expr: &Expr| match &expr.kind {
                ExprKind::Assign(sides) if let Target::Var(var) = sides.0 => {
                    matches!(names.module(file).vars[var as usize], Var::Local { function, slot } if variables.contains(&(file, function, slot)))
                }
                _ => false,
            };
            let mut read_now = BTreeSet::new();
            for (test, body, leads) in std::mem::take(&mut arms) {
                let (shape, met) = self.shaper.read(Code { file, expr: test }, Mode::default());
                let skips_prompt = test.span.start < offset
                    && exit_of(body) == "leaves"
                    && any_expr(body, &|expr| {
                        self.work
                            .range((file, expr.span.start)..(file, expr.span.end.max(expr.span.start)))
                            .next()
                            .is_some()
                    });
                if leads || met.prompt || skips_prompt || any_expr(body, &assigns) {
                    read_now.extend(met.variables.iter().copied());
                    self.condition((shape + exit_of(body), met), (file, test.span.start), 0);
                } else {
                    arms.push((test, body, leads));
                }
            }
            variables = read_now;
        }
    }

    fn finish(mut self) -> Vec<CheckFacts> {
        let key = |check: &CheckFacts| {
            (check.kind, check.digest.clone(), check.limits.iter().map(|limit| limit.to_bits()).collect::<Vec<_>>())
        };
        self.checks.sort_by_cached_key(|check| (key(check), check.location.clone()));
        self.checks.dedup_by_key(|check| key(check));
        let (mut conditions, mut checks): (Vec<_>, Vec<_>) =
            self.checks.into_iter().partition(|check| check.kind == Check::CONDITION);
        conditions.sort_by_key(|check| check.limits.is_empty());
        if conditions.len() > MAX_CONDITIONS {
            let rest = conditions.split_off(MAX_CONDITIONS - 1);
            let digests: String = rest.iter().map(|check| &*check.digest).collect();
            let limits = rest.iter().flat_map(|check| check.limits.clone()).collect();
            conditions.push(CheckFacts { digest: short_digest(&digests, 12), limits, ..rest[0].clone() });
        }
        checks.extend(conditions);
        checks.sort_by(|one, other| one.location.cmp(&other.location));
        checks
    }
}

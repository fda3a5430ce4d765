//! Statements, and the branching of variables and paths.

use super::interpreter::Interpreter;
use super::path::{PathCondition, Test};
use super::value::{Few, Kind, Value};
use crate::syntax::ir::{Block, Expr, ExprKind, Handler, Loop, Stmt, Target, Var, VarId};

/// A loop that would, with those round it, turn more often than this runs once on all its items together.
const MAX_UNROLLED: usize = 400;
/// So does the rest of a loop that has taken this many steps.
const MAX_UNROLLED_STEPS: u64 = 30_000;

/// How one way through a branch ended.
pub(super) struct Outcome<'a> {
    pub path: PathCondition<'a>,
    changes: Vec<(u32, Value<'a>)>,
}

impl<'a> Outcome<'a> {
    pub fn unchanged(path: PathCondition<'a>) -> Self {
        Self { path, changes: Vec::new() }
    }
}

/// The ways out of a loop or a `switch` that have been taken so far.
pub(super) struct Exits<'a> {
    is_loop: bool,
    trail_start: usize,
    breaks: Vec<Outcome<'a>>,
    continues: Vec<Outcome<'a>>,
}

impl<'a> Interpreter<'a> {
    pub(super) fn block(&mut self, block: &'a Block) {
        for statement in block {
            if !self.path.is_live() || self.is_exhausted() {
                self.active.has_pruned = true;
                return;
            }
            self.statement(statement);
        }
    }

    fn statement(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::Expr(expr) => _ = self.eval(expr),
            Stmt::Return(expr) => {
                let value = self.eval(expr);
                self.active.returns.push((self.step(value, self.site(expr.span)), self.path));
                self.path = PathCondition::DEAD;
            }
            Stmt::Raise(expr) => {
                self.eval(expr);
                self.path = PathCondition::DEAD;
            }
            Stmt::Break => self.leave(false),
            Stmt::Continue => self.leave(true),
            Stmt::Import(import, var) => self.import_for_effect(*import, *var),
            Stmt::If { arms, otherwise } => self.branches(arms, otherwise),
            Stmt::Loop(repeat) => self.repeat(repeat),
            Stmt::Breakable(body) => {
                let mut outcomes = Vec::new();
                let end = self.exiting(false, self.path, &mut outcomes, |interpreter| interpreter.block(body));
                outcomes.extend(end);
                self.merge(&outcomes);
            }
            Stmt::Try { body, handlers, finally } => self.attempt(body, handlers, finally),
        }
    }

    /// Runs code on a path, then undoes its assignments and returns them.
    pub(super) fn branch(&mut self, path: PathCondition<'a>, code: impl FnOnce(&mut Self)) -> Outcome<'a> {
        let (start, region) = (self.trail.len(), self.enter_region());
        let before = std::mem::replace(&mut self.path, path);
        code(self);
        let outcome = self.outcome_since(start);
        for (slot, old) in self.trail.drain(start..).rev() {
            self.frames[self.active.frame as usize].slots[slot as usize] = old;
        }
        (self.path, self.region) = (before, region);
        outcome
    }

    fn outcome_since(&self, start: usize) -> Outcome<'a> {
        let mut changes = Vec::new();
        if self.path.is_live() && start < self.trail.len() {
            let current =
                |(slot, _): &(u32, Value)| (*slot, self.frames[self.active.frame as usize].slots[*slot as usize]);
            changes.extend(self.trail[start..].iter().map(current));
            changes.sort_unstable_by_key(|(slot, _)| *slot);
            changes.dedup_by_key(|(slot, _)| *slot);
        }
        Outcome { path: self.path, changes }
    }

    /// Goes on from wherever the outcomes ended.
    pub(super) fn merge(&mut self, outcomes: &[Outcome<'a>]) {
        let ways = outcomes.len() as u64;
        let outcomes = outcomes.iter().filter(|outcome| outcome.path.is_live());
        let mut slots: Few<u32> =
            outcomes.clone().flat_map(|outcome| &outcome.changes).map(|(slot, _)| *slot).collect();
        slots.sort_unstable();
        slots.dedup();
        for slot in slots {
            // A long chain of branches that each assign their own variable costs the product of the two.
            self.steps += ways / 16;
            if self.is_exhausted() {
                break;
            }
            let old = self.frames[self.active.frame as usize].slots[slot as usize];
            let on = |outcome: &Outcome<'a>| {
                let changed = outcome.changes.binary_search_by_key(&slot, |(slot, _)| *slot);
                self.checked_on(outcome.path, changed.map_or(old, |index| outcome.changes[index].1))
            };
            let values: Few<(Value, PathCondition)> =
                outcomes.clone().map(|outcome| (on(outcome), outcome.path)).collect();
            let value = self.join_by_path(&values);
            self.set_slot(slot, value);
        }
        self.path = outcomes.fold(PathCondition::DEAD, |path, outcome| path.or(outcome.path, self.arena));
    }

    /// Joins the values that several paths give. A flag or a handler keeps what held where it was set.
    pub(super) fn join_by_path(&mut self, values: &[(Value<'a>, PathCondition<'a>)]) -> Value<'a> {
        let values = values.iter().copied().filter(|(value, path)| path.is_live() && !value.is_unset());
        let mut others = values.clone().peekable();
        let Some((first, first_path)) = others.next() else { return Value::UNSET };
        if others.peek().is_none() {
            return first;
        }
        if others.all(|(_, path)| path.is_like(first_path)) {
            return self.join_all(values.map(|(value, _)| value));
        }
        let is_flag = |value: Value| matches!(value.kind, Kind::Bool(_) | Kind::Test(_));
        if values.clone().any(|(value, _)| is_flag(value))
            && values.clone().all(|(value, _)| is_flag(value) || value.is_unknown() || matches!(value.kind, Kind::None))
        {
            let mut joined = Test { yes: PathCondition::DEAD, no: PathCondition::DEAD };
            for (value, path) in values {
                let test = self.truth(value);
                joined.yes = joined.yes.or(path.and(test.yes, self.arena), self.arena);
                joined.no = joined.no.or(path.and(test.no, self.arena), self.arena);
            }
            return self.test_value(joined);
        }
        let keyed: Few<Value> = values.map(|(value, path)| self.remembering(value, path)).collect();
        self.join_all(keyed)
    }

    /// A value that, when it is used, brings back the choice of tool or the approval under which it was made.
    fn remembering(&mut self, value: Value<'a>, path: PathCondition<'a>) -> Value<'a> {
        let is_chosen = path.selector.is_some() && path.names.only().is_some() && !value.is_from_model();
        if is_chosen { self.keyed(path.choice(self.arena), value) } else { value }
    }

    fn branches(&mut self, arms: &'a [(Expr, Block)], otherwise: &'a Block) {
        let mut outcomes = Few::new();
        for (condition, body) in arms {
            if !self.path.is_live() {
                self.pass_over(body);
                continue;
            }
            let (test, before) = (self.test(condition), self.path);
            self.arm(before.and(test.yes, self.arena), body, &mut outcomes);
            self.path = before.and(test.no, self.arena);
        }
        self.arm(self.path, otherwise, &mut outcomes);
        let is_dispatch =
            outcomes.iter().filter(|outcome| outcome.path.is_live() && outcome.path.selector.is_some()).count() > 1;
        self.merge(&outcomes);
        if is_dispatch {
            self.path = self.path.with_selector(None, self.arena);
        }
    }

    fn arm(&mut self, path: PathCondition<'a>, body: &'a Block, outcomes: &mut Few<Outcome<'a>>) {
        match (path.is_live(), body.is_empty()) {
            (true, true) => outcomes.push(Outcome::unchanged(path)),
            (true, false) => outcomes.push(self.branch(path, |interpreter| interpreter.block(body))),
            (false, _) => self.pass_over(body),
        }
    }

    /// A constant rules this block out. In the file under study it is read all the same, since the
    /// constant is a setting and the agents behind it exist.
    fn pass_over(&mut self, body: &'a Block) {
        if body.is_empty() {
            return;
        }
        let is_entry = self.chain.is_none_or(|link| link.caller.is_none() && link.callee == self.entry.function);
        if is_entry && self.is_searching() {
            let (returns, exits) = (self.active.returns.len(), std::mem::take(&mut self.active.exits));
            let (events, flows) = (self.events.len(), self.observed.len());
            self.branch(PathCondition::ANY, |interpreter| interpreter.block(body));
            self.active.returns.truncate(returns);
            self.active.exits = exits;
            self.observed.truncate(flows);
            let model_calls: Vec<_> = self
                .events
                .drain(events..)
                .filter(|event| matches!(event.kind, super::EventKind::ModelCall(_)))
                .collect();
            self.events.extend(model_calls);
        } else {
            self.active.has_pruned = true;
        }
    }

    fn leave(&mut self, continues: bool) {
        if let Some(index) = self.active.exits.iter().rposition(|exits| exits.is_loop || !continues) {
            let outcome = self.outcome_since(self.active.exits[index].trail_start);
            let exits = &mut self.active.exits[index];
            if continues { &mut exits.continues } else { &mut exits.breaks }.push(outcome);
        }
        self.path = PathCondition::DEAD;
    }

    /// Runs code that `break` may leave, and returns the ways in which it reached its end.
    fn exiting(
        &mut self,
        is_loop: bool,
        path: PathCondition<'a>,
        breaks: &mut Vec<Outcome<'a>>,
        code: impl FnOnce(&mut Self),
    ) -> Vec<Outcome<'a>> {
        let trail_start = self.trail.len();
        self.active.exits.push(Exits { is_loop, trail_start, breaks: Vec::new(), continues: Vec::new() });
        let mut ends = vec![self.branch(path, code)];
        if let Some(exits) = self.active.exits.pop() {
            breaks.extend(exits.breaks);
            ends.extend(exits.continues);
        }
        ends
    }

    fn repeat(&mut self, repeat: &'a Loop) {
        let collection = repeat.each.as_ref().map(|(target, items)| (target, self.eval(items)));
        for var in &repeat.assigns {
            self.widen(*var);
        }
        let outer = self.ctx;
        self.ctx.loop_depth += 1;
        let counts_attempts = repeat
            .each
            .as_ref()
            .is_none_or(|(_, items)| items.last_name(self.module(self.active.file)) == Some("range"));
        if counts_attempts && retries(&repeat.body) {
            self.ctx.retry = Some("a loop that tries again");
        }
        self.ctx.in_open_loop |= match collection {
            Some((_, items)) => items.is_unknown() || items.is_from_model() || counts_attempts,
            None => true,
        };
        match collection {
            Some((target, items)) => {
                let items = self.loop_items(items);
                // An empty list may be filled by code that this run has not met.
                if items.is_empty() {
                    self.pass_over(&repeat.body);
                }
                let (start, mut items) = (self.steps, items.into_iter());
                while let Some(item) = items.next() {
                    let is_costly = self.steps - start > MAX_UNROLLED_STEPS;
                    let item = if is_costly { self.join_all([item].into_iter().chain(items.by_ref())) } else { item };
                    self.iteration(repeat, Some((target, item)));
                }
            }
            None => self.iteration(repeat, None),
        }
        self.ctx = outer;
    }

    /// The values for which to run a loop's body.
    pub(super) fn loop_items(&mut self, collection: Value<'a>) -> Vec<Value<'a>> {
        let items = self.items(collection);
        let is_data = items.iter().all(|item| item.is_scalar() && !matches!(item.kind, Kind::Str(_)));
        self.ctx.unrolled = self.ctx.unrolled.max(1).saturating_mul(items.len());
        if items.len() > 1 && (is_data || self.ctx.unrolled > MAX_UNROLLED) {
            self.ctx.unrolled /= items.len();
            vec![self.join_all(items)]
        } else {
            items
        }
    }

    fn iteration(&mut self, repeat: &'a Loop, item: Option<(&'a Target, Value<'a>)>) {
        let reached = |interpreter: &mut Self| {
            let values = repeat
                .assigns
                .iter()
                .filter_map(|var| interpreter.own_slot(*var))
                .map(|slot| interpreter.frames[interpreter.active.frame as usize].slots[slot as usize]);
            values.map(|value| (!value.is_unset()).then_some(value.flows.len())).collect::<Vec<_>>()
        };
        let (start, before) = (self.path, reached(self));
        self.pass(repeat, item);
        // A value may reach an earlier line only on the next turn.
        let has_spread = before.iter().zip(reached(self)).any(|(before, after)| before.is_some() && after > *before);
        if has_spread && self.ctx.loop_depth <= 2 {
            let end = std::mem::replace(&mut self.path, start);
            self.pass(repeat, item);
            self.path = end;
        }
    }

    fn pass(&mut self, repeat: &'a Loop, item: Option<(&'a Target, Value<'a>)>) {
        let test = repeat.condition.as_ref().map_or(Test::UNKNOWN, |condition| self.test(condition));
        let is_endless = match &repeat.condition {
            Some(condition) => matches!(condition.kind, ExprKind::Bool(true)),
            None => item.is_none(),
        };
        // The condition is read before the body has changed it.
        let or_any =
            |side: PathCondition<'a>| self.path.and(if side.is_live() { side } else { PathCondition::ANY }, self.arena);
        let (inside, after) = (or_any(test.yes), or_any(test.no));
        let mut outcomes = Vec::new();
        let outer_item = self.current_item;
        let ends = self.exiting(true, inside, &mut outcomes, |interpreter| {
            if let Some((target, item)) = item {
                interpreter.note_item(item);
                interpreter.assign(target, item, None);
            }
            interpreter.block(&repeat.body);
        });
        self.current_item = outer_item;
        let broken = outcomes.iter().fold(PathCondition::DEAD, |path, outcome| path.or(outcome.path, self.arena));
        outcomes.extend(ends);
        outcomes.push(Outcome::unchanged(after));
        self.merge(&outcomes);
        self.path = match (is_endless, broken.is_live() || !self.active.returns.is_empty()) {
            (true, true) => broken,
            _ => after.or(broken, self.arena),
        };
    }

    /// A table that is built while this item is at hand is taken to describe it.
    pub(super) fn note_item(&mut self, item: Value<'a>) {
        if matches!(item.kind, Kind::Object(_) | Kind::Function(_)) && item.flows.is_empty() {
            self.current_item = Some(self.arena.alloc(item));
        }
    }

    fn own_slot(&self, var: VarId) -> Option<u32> {
        match self.module(self.active.file).vars[var as usize] {
            Var::Local { function, slot } if function == self.frames[self.active.frame as usize].function => Some(slot),
            _ => None,
        }
    }

    /// A constant that a loop changes is not constant within it.
    fn widen(&mut self, var: VarId) {
        let Some(slot) = self.own_slot(var) else { return };
        let value = self.frames[self.active.frame as usize].slots[slot as usize];
        if value.alternatives().all(|each| each.is_scalar() || matches!(each.kind, Kind::Test(_))) {
            let widened = match value.kind {
                Kind::Str(text) if !text.is_empty() => self.concat(&[value, Value::UNKNOWN]),
                _ => self.join(value, Value::UNKNOWN),
            };
            self.set_slot(slot, widened);
        }
    }

    fn attempt(&mut self, body: &'a Block, handlers: &'a [Handler], finally: &'a Block) {
        let start = self.path;
        let mut partial = Vec::new();
        let mut outcomes = vec![self.branch(start, |interpreter| {
            let trail_start = interpreter.trail.len();
            interpreter.block(body);
            let end = std::mem::replace(&mut interpreter.path, start);
            partial = interpreter.outcome_since(trail_start).changes;
            interpreter.path = end;
        })];
        // A handler may find any variable as it was before the body, or after.
        let recover = |interpreter: &mut Self| {
            for (slot, value) in &partial {
                let joined = interpreter
                    .join(interpreter.frames[interpreter.active.frame as usize].slots[*slot as usize], *value);
                interpreter.set_slot(*slot, joined);
            }
        };
        for handler in handlers {
            outcomes.push(self.branch(start, |interpreter| {
                recover(interpreter);
                interpreter.block(&handler.body);
            }));
        }
        self.merge(&outcomes);
        if self.path.is_live() {
            self.block(finally);
        } else if !finally.is_empty() {
            self.branch(start, |interpreter| {
                recover(interpreter);
                interpreter.block(finally);
            });
        }
    }
}

/// Whether a loop's body leaves on success and goes round again on an exception.
fn retries(body: &Block) -> bool {
    fn leaves(block: &Block) -> bool {
        block.iter().any(|statement| match statement {
            Stmt::Return(_) | Stmt::Break => true,
            Stmt::If { arms, otherwise } => arms.iter().any(|(_, body)| leaves(body)) || leaves(otherwise),
            _ => false,
        })
    }
    body.iter().any(|statement| match statement {
        Stmt::Try { body, handlers, .. } => {
            let goes_on = |handler: &Handler| {
                !matches!(handler.body.last(), Some(Stmt::Raise(_) | Stmt::Return(_) | Stmt::Break))
            };
            body.len() <= 6 && leaves(body) && handlers.iter().any(goes_on)
        }
        _ => false,
    })
}

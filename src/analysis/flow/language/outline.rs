//! A value's outline: a digest of the code, constants and taint in it, whichever objects hold them.

use std::hash::{BuildHasher, Hash, Hasher};

use rustc_hash::{FxBuildHasher, FxHasher};

use crate::analysis::flow::domain::{Args, Closure, Few, Kind, ObjectId, Taint, Value, form, sanitized};
use crate::analysis::flow::frame::Frame;
use crate::analysis::flow::interpreter::Interpreter;
use crate::analysis::flow::memo::Oldest;

/// How far into a value its outline goes.
const DEPTH: u32 = 5;
/// Past this many values, an outline is as exact as an identity.
const ROOM: usize = 600;

impl<'a> Interpreter<'a> {
    /// Equal for like calls of one run.
    pub(super) fn outline_of_call(&mut self, closure: &'a Closure<'a>, args: Args<'a>) -> u64 {
        let first = Oldest { object: self.stack.first_object, slot: self.stack.first_slot };
        let (mut outliner, mut hasher) = (Outliner { interpreter: self, first, room: ROOM }, FxHasher::default());
        outliner.function(closure, DEPTH).hash(&mut hasher);
        for value in args.values().chain(self.ctx.sent.copied()) {
            outliner.value(value, DEPTH, true).hash(&mut hasher);
        }
        self.budget.steps += (ROOM - outliner.room) as u64 / 8;
        hasher.finish()
    }

    /// Equal for like values in any file's interpreter. A value that is too large has none.
    pub fn outline(&self, value: Value<'a>) -> Option<u64> {
        let mut outliner = Outliner { interpreter: self, first: self.heap.first_own(), room: 4 * ROOM };
        let outline = outliner.value(value, DEPTH, false);
        (outliner.room > 0).then_some(outline)
    }
}

struct Outliner<'i, 'a> {
    interpreter: &'i Interpreter<'a>,
    /// Older objects and variables are known by their identity.
    first: Oldest,
    room: usize,
}

impl<'a> Outliner<'_, 'a> {
    /// Unless it `is_exact`, data that is not known is left out, and gives zero.
    fn value(&mut self, value: Value<'a>, depth: u32, is_exact: bool) -> u64 {
        let Some(left) = self.room.checked_sub(1) else { return value.digest() };
        self.room = left;
        let own = match value.kind {
            Kind::Either(many) => of_set(many.iter().map(|each| {
                let when = if each.when.is_any() { 0 } else { each.when.digest() };
                self.value(each.kind.into(), depth, is_exact) ^ when
            })),
            Kind::Object(id) => self.object(id, depth, is_exact),
            Kind::Function(closure) => self.function(closure, depth),
            // A field of a row or of a reply.
            Kind::Library(path, _) if !is_exact && path.since_call.is_some() && path.is_known() && !path.is_named() => {
                0
            }
            Kind::Library(path, Some(owner)) => {
                FxBuildHasher.hash_one((path.digest, self.value(*owner, depth.saturating_sub(1), is_exact)))
            }
            Kind::Keyed(keyed) => keyed.when.digest() ^ self.value(keyed.value, depth, is_exact),
            Kind::Partial((callee, given)) => {
                let parts = given.values().chain([*callee]);
                parts.fold(1, |all: u64, part| all.rotate_left(7) ^ self.value(part, depth.saturating_sub(1), true))
            }
            Kind::Gap(gap, _) if !is_exact => FxBuildHasher.hash_one(gap.cause),
            Kind::Declared(annotation, frame) if !is_exact && self.interpreter.is_plain_type(annotation, frame) => 0,
            Kind::Unknown | Kind::Numeric | Kind::None | Kind::Unset if !is_exact => 0,
            kind => kind.digest(),
        };
        own ^ of_set(value.flows.iter().filter_map(|flow| of_taint(flow, is_exact)))
    }

    fn object(&mut self, id: ObjectId, depth: u32, is_exact: bool) -> u64 {
        let (interpreter, object) = (self.interpreter, self.interpreter.object(id));
        if id < self.first.object {
            return Kind::Object(id).digest();
        }
        let is_container = object.is_list() || object.is_table();
        let sort = match object.library.filter(|_| object.is_foreign()) {
            Some(made) => made.result.shape,
            None if !is_container || depth == 0 => interpreter.shape(Kind::Object(id)),
            None if is_exact => FxBuildHasher.hash_one((object.is_list(), object.is_open, object.escaped.is_some())),
            None => 0,
        };
        let is_leaf = interpreter.class_definition(id).is_some() || (depth < DEPTH && interpreter.is_agent(id));
        let Some(depth) = depth.checked_sub(1).filter(|_| !is_leaf) else {
            return interpreter.shape(Kind::Object(id));
        };
        let is_exact = is_exact && (is_container || object.is_record || object.is_foreign());
        let mut parts = Few::new();
        let given = object.library.iter().flat_map(|made| made.args.values().chain(made.receiver));
        for (part, position) in given.zip(1..) {
            parts.push(self.value(part, depth, is_exact).rotate_left(position));
        }
        for field in &object.fields {
            let part = self.value(field.value, depth, is_exact);
            parts.extend((part != 0).then(|| FxBuildHasher.hash_one((field.name, part))));
        }
        parts.extend(object.items.iter().map(|item| self.value(*item, depth, is_exact)));
        sort ^ of_set(parts.into_iter()).rotate_left(1)
    }

    fn function(&mut self, closure: &Closure<'a>, depth: u32) -> u64 {
        let (interpreter, mut hasher) = (self.interpreter, FxHasher::default());
        (closure.site(), closure.wraps.map(Closure::site), closure.decorators.len()).hash(&mut hasher);
        let Some(depth) = depth.checked_sub(1) else { return hasher.finish() };
        for value in closure.held().chain(closure.receiver) {
            self.value(value, depth, true).hash(&mut hasher);
        }

        for id in std::iter::successors(Some(closure.frame), |frame| interpreter.heap.frame(*frame).parent) {
            let Frame { function, first_slot, .. } = *interpreter.heap.frame(id);
            if first_slot < self.first.slot {
                id.hash(&mut hasher);
                break;
            }
            for (_, slot) in closure.function.captures.iter().filter(|(outer, _)| *outer == function) {
                let held = interpreter.heap.slot_at(first_slot + slot);
                if !held.is_unset() {
                    self.value(held, depth, false).hash(&mut hasher);
                }
            }
        }
        hasher.finish()
    }
}

/// Sources of one kind are alike, unless they are a model's and can still do harm.
fn of_taint(flow: &Taint, is_exact: bool) -> Option<u64> {
    let can_harm = flow.source.provenance.is_model() && flow.sanitized != sanitized::ALL && !flow.has(form::REMOTE);
    let own = (can_harm && is_exact).then_some((flow.source.site, flow.form, flow.is_uncertain));
    (is_exact || can_harm).then(|| FxBuildHasher.hash_one((flow.source.provenance, flow.role, flow.sanitized, own)))
}

/// The same for the same members in any order and number. Zero is no member, and is the digest of none.
fn of_set(members: impl Iterator<Item = u64>) -> u64 {
    let mut members: Few<u64> = members.filter(|member| *member != 0).collect();
    members.sort_unstable();
    members.dedup();
    match members[..] {
        [] => 0,
        [only] => only,
        _ => FxBuildHasher.hash_one(&members[..]),
    }
}

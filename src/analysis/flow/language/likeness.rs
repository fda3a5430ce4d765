//! Tells when code that is run again and again only makes more of the same, so that collections stay small.

use std::hash::{BuildHasher, Hash, Hasher};

use rustc_hash::{FxBuildHasher, FxHashMap, FxHasher};

use crate::analysis::flow::budget::Limit;
use crate::analysis::flow::domain::{Alternative, Few, Kind, LibraryUse, Object, ObjectId, ObjectKind, Taint, Value};
use crate::analysis::flow::frame::Frame;
use crate::analysis::flow::interpreter::Interpreter;
use crate::base::source::HOLE;

/// How many values are compared, breadth first.
const COMPARED: usize = 128;

impl<'a> Interpreter<'a> {
    /// Equal for values that the same code made from the same constants and functions; and whether all of the value was compared.
    pub fn likeness(&mut self, value: Value<'a>) -> (u64, bool) {
        let (mut hasher, mut parts, mut next) = (FxHasher::default(), Vec::with_capacity(16), 0);
        parts.push(value.kind);
        while let Some(kind) = parts.get(next).copied().filter(|_| next < COMPARED) {
            let is_first = !matches!(kind, Kind::Object(id) if parts[..next].iter().any(|earlier| matches!(earlier, Kind::Object(other) if *other == id)));
            next += 1;
            match kind {
                Kind::Str(_)
                | Kind::Number(_)
                | Kind::Bool(_)
                | Kind::Test(_)
                | Kind::Declared(..)
                | Kind::Library(_, None) => kind.digest().hash(&mut hasher),
                _ => self.shape(kind).hash(&mut hasher),
            }
            match kind {
                Kind::Object(id) if self.heap.is_shared_object(id) && next > 1 => id.hash(&mut hasher),
                Kind::Object(id)
                    if is_first
                        && (next == 1 || !self.is_agent(id))
                        && self.class_definition(id).is_none()
                        && !self.object(id).is_assumed =>
                {
                    let object = self.object(id);
                    let given = object.library.iter().flat_map(|made| made.args.values());
                    let own = (0..object.len()).map(|index| object.value_at(index));
                    parts.extend(given.chain(own).take(COMPARED).map(|part| part.kind));
                }
                Kind::Function(closure) => {
                    parts.extend(closure.held().chain(closure.receiver).map(|part| part.kind));
                    for frame in std::iter::successors(Some(closure.frame), |frame| self.heap.frame(*frame).parent) {
                        let Frame { file, function, parent, .. } = *self.heap.frame(frame);
                        let count = parent.map_or(0, |_| self.module(file).function(function).locals.len());
                        let is_seen = parts[..next - 1]
                            .iter()
                            .any(|earlier| matches!(earlier, Kind::Function(other) if other.frame == frame));
                        let captured = (0..count as u32).filter(|_| !is_seen).map(|slot| self.heap.slot(frame, slot));
                        parts.extend(captured.filter(|part| !part.is_unset()).map(|part| part.kind));
                    }
                }
                Kind::Partial((callee, given)) => parts.extend(given.values().chain([*callee]).map(|part| part.kind)),
                Kind::Either(many) => parts.extend(many.iter().map(|each| each.kind)),
                Kind::Keyed(keyed) => parts.push(keyed.value.kind),
                Kind::Library(_, Some(owner)) => parts.push(owner.kind),
                _ => {}
            }
        }
        self.budget.steps += next as u64 / 4;
        (hasher.finish(), next == parts.len())
    }

    /// What stands for an item if the collection already has enough like it. Nothing does if they are alike throughout.
    pub fn instead_of_twin(&mut self, holder: ObjectId, item: Value<'a>) -> Option<Value<'a>> {
        let is_repeated = holder < self.stack.first_object || self.object(holder).items.len() > 8;
        if !is_repeated || !item.alternatives().any(|each| matches!(each.kind, Kind::Object(_) | Kind::Function(_))) {
            return None;
        }
        let (likeness, is_whole) = self.likeness(item);
        let known = &mut self.object_mut(holder).likenesses;
        if known.iter().filter(|other| **other == likeness).count() < Limit::Twins.value() {
            known.push(likeness);
            return None;
        }
        Some(self.stand_in_for_twin(item, is_whole))
    }

    fn stand_in_for_twin(&mut self, twin: Value<'a>, is_whole: bool) -> Value<'a> {
        let stand_in = self.left_out(twin, Limit::Twins);
        let is_client = twin.objects().any(|id| self.object(id).is_foreign());
        if is_whole && (is_client || stand_in.gap().is_some()) {
            Value { kind: Kind::Unset, ..stand_in }
        } else {
            stand_in
        }
    }

    /// Joins a value to what a field or a shared variable has held.
    pub fn accumulate(&mut self, old: Value<'a>, more: Value<'a>) -> Value<'a> {
        let more = self.merge_repeats(old, more);
        let joined = self.join(old, more);
        let Kind::Either(many) = joined.kind else { return joined };
        if many.len() < 6 || many.len() == old.alternatives().count() {
            return joined;
        }
        let mut counts = FxHashMap::<u64, usize>::default();
        self.map_alternatives(joined, |interpreter, each| {
            if !matches!(each.kind, Kind::Object(_) | Kind::Function(_)) {
                return each;
            }
            let (likeness, is_whole) = interpreter.likeness(each);
            let count = counts.entry(likeness).and_modify(|count| *count += 1).or_default();
            if *count < Limit::Twins.value() { each } else { interpreter.stand_in_for_twin(each, is_whole) }
        })
    }

    /// Replaces a union's many values of one sort with the most general of that sort. Returns the union's taint.
    pub fn thin_out(&mut self, known: &mut Few<Alternative<'a>>, mut flows: &'a [Taint<'a>]) -> &'a [Taint<'a>] {
        let (mut sorts, mut sorted) = (Few::<(u64, usize)>::new(), 0);
        self.budget.steps += known.len() as u64;
        for mut each in std::mem::take(known) {
            if let Some(sort) = self.sort_of(each.kind) {
                let position = sorts.iter().position(|(other, _)| *other == sort).unwrap_or_else(|| {
                    sorts.push((sort, 0));
                    sorts.len() - 1
                });
                (sorts[position].1, sorted) = (sorts[position].1 + 1, sorted + 1);
                let (count, twins) = (sorts[position].1, Limit::Twins.value());
                let general =
                    (count > twins || sorted > 6 * twins).then(|| self.most_general(each.kind, sort)).flatten();
                let is_crowded = count > 2 * twins
                    && !self.is_thorough()
                    && (self.ctx.is_entry || self.is_muted())
                    && !Value::from(each.kind).objects().any(|id| self.object(id).is_foreign());
                let gap =
                    || is_crowded.then(|| Kind::Gap(self.limit_gap(Limit::Alternatives, self.entry.function), None));
                if let Some(general) = general.or_else(gap) {
                    let inside = self.taint_by_field(each.kind.into());
                    (each, flows) = (Alternative::of(general), self.merge_taint(flows, inside));
                }
            }
            if known.iter().all(|other| other.digest != each.digest) {
                known.push(each);
            }
        }
        flows
    }

    fn sort_of(&self, kind: Kind<'a>) -> Option<u64> {
        match kind {
            Kind::Number(_) => Some(0),
            Kind::Str(text) if text.starts_with(HOLE) => Some(1),
            Kind::Library(path, Some(_)) => Some(path.shape),
            Kind::Function(_) => Some(self.shape(kind)),
            Kind::Gap(_, Some(_)) => Some(2),
            Kind::Object(id) => match self.object(id) {
                Object { kind: ObjectKind::Instance(_), .. } if !self.is_agent(id) && !self.is_tool(id) => {
                    Some(self.shape(kind))
                }
                Object { kind: ObjectKind::Foreign, library: Some(made), .. } => Some(made.result.shape),
                Object { kind: ObjectKind::List | ObjectKind::Table, site, .. } => Some(FxBuildHasher.hash_one(site)),
                _ => None,
            },
            _ => None,
        }
    }

    /// `None` for a value that holds code, which nothing else can stand for.
    fn most_general(&mut self, kind: Kind<'a>, sort: u64) -> Option<Kind<'a>> {
        let id = match kind {
            Kind::Number(_) => return Some(Kind::Numeric),
            Kind::Library(_, Some(owner)) => owner.object()?,
            Kind::Object(id) => id,
            Kind::Function(_) => return None,
            Kind::Gap(gap, _) => return Some(Kind::Gap(gap, None)),
            _ => return Some(Kind::Unknown),
        };
        if let Some(class) = self.class_of(id).filter(|_| matches!(kind, Kind::Object(_))) {
            let is_data =
                self.object(id).is_record && self.object(id).values().iter().all(|field| !self.holds_code(*field));
            return (is_data && self.is_thorough()).then(|| Kind::Object(self.assume(class)));
        }
        let Some(made) = self.object(id).library else {
            let is_declaration =
                !self.is_thorough() && (self.object(id).origin.is_some() || self.object(id).field("name").is_some());
            let is_data = !is_declaration && !self.holds_code(kind.into());
            return is_data.then_some(Kind::Unknown);
        };
        if !self.object(id).is_foreign()
            || self.object(id).len() > 0
            || made.callee.concerns_agents()
            || made.args.values().any(|given| self.holds_code(given))
        {
            return None;
        }
        if !self.caches.generic.contains_key(&sort) {
            let general = Kind::Object(
                self.foreign(LibraryUse { args: self.pack(&[Value::UNKNOWN], &[], Value::UNKNOWN), ..made }),
            );
            let general = if let Kind::Library(path, _) = kind {
                Kind::Library(path, Some(self.arena.alloc(general.into())))
            } else {
                general
            };
            self.caches.generic.insert(sort, general);
        }
        self.caches.generic.get(&sort).copied()
    }
}

//! Joins: values that may be one of several things.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use crate::analysis::flow::budget::Limit;
use crate::analysis::flow::domain::{Alternative, Args, Few, Keyed, Kind, ObjectKind, PathCondition, Taint, Value};
use crate::analysis::flow::interpreter::Interpreter;

/// A larger union is searched for values that need not be told apart.
const MANY_ALTERNATIVES: usize = 6;

impl<'a> Interpreter<'a> {
    pub fn join(&mut self, one: Value<'a>, other: Value<'a>) -> Value<'a> {
        match (one.kind, other.kind) {
            (Kind::Unset, _) => other,
            (_, Kind::Unset) => one,
            (Kind::Unknown, Kind::Unknown) => self.with_taint(one, other.flows),
            _ => self.join_all([one, other]),
        }
    }

    /// A value that may be any of these. Of none, it is [`Kind::Unset`].
    pub fn join_all(&mut self, values: impl IntoIterator<Item = Value<'a>>) -> Value<'a> {
        let mut values = values.into_iter();
        let Some(first) = values.next() else { return Value::UNSET };
        let (mut flows, mut known) = (first.flows, Few::<Alternative>::new());
        self.budget.steps += match first.kind {
            Kind::Either(many) => many.len() as u64,
            _ => u64::from(!first.is_unset()),
        };
        let Some(second) = values.next() else { return first };
        match first.kind {
            Kind::Either(many) => known.extend_from_slice(many),
            Kind::Unset => {}
            kind => known.push(Alternative::of(kind)),
        }
        let (from_first, had_cases) = (known.len(), known.iter().any(|each| !each.when.is_any()));
        for value in std::iter::once(second).chain(values) {
            flows = self.merge_taint(flows, value.flows);
            match value.kind {
                Kind::Either(many) => many.iter().for_each(|each| self.add_alternative(&mut known, *each)),
                Kind::Unset => {}
                kind => self.add_alternative(&mut known, Alternative::of(kind)),
            }
        }
        let has_grown = known.len() > from_first;
        if has_grown && known.len() > MANY_ALTERNATIVES {
            known.iter_mut().for_each(|each| each.when = PathCondition::ANY);
            flows = self.thin_out(&mut known, flows);
        }
        let kind = match known.as_slice() {
            _ if !has_grown && !had_cases => first.kind,
            [only] => only.kind,
            many => Kind::Either(self.arena.alloc_slice_copy(many)),
        };
        Value { kind, flows }
    }

    fn add_alternative(&mut self, known: &mut Few<Alternative<'a>>, more: Alternative<'a>) {
        self.budget.steps += 1;
        let is_new = |known: &[Alternative], more: Alternative| known.iter().all(|each| each.digest != more.digest);
        if let Some(twin) = known.iter_mut().find(|each| each.digest == more.digest) {
            twin.when = if twin.when.is_any() || more.when.is_any() {
                PathCondition::ANY
            } else {
                twin.when.or(more.when, self.arena)
            };
            return;
        }
        if known.len() < Limit::Alternatives.value() {
            return known.push(more);
        }
        let is_data = Value::from(more.kind).is_scalar();
        let stand_in = Alternative::of(if is_data {
            Kind::Unknown
        } else {
            Kind::Gap(self.limit_gap(Limit::Alternatives, self.entry.function), None)
        });
        known.extend(is_new(known, stand_in).then_some(stand_in));
    }

    /// Applies an operation to each thing that a value may be.
    pub fn map_alternatives(
        &mut self,
        value: Value<'a>,
        mut apply: impl FnMut(&mut Self, Value<'a>) -> Value<'a>,
    ) -> Value<'a> {
        if !matches!(value.kind, Kind::Either(_)) {
            return apply(self, value);
        }
        if self.is_exhausted() {
            return Value { kind: Kind::Gap(self.limit_gap(Limit::Steps, self.entry.function), None), ..value };
        }
        let results: Few<Value> = value.alternatives().map(|each| apply(self, each)).collect();
        self.join_all(results)
    }

    pub fn args(&self, positional: &[Value<'a>]) -> Args<'a> {
        Args { positional: self.arena.alloc_slice_copy(positional), ..Args::default() }
    }

    pub fn keyed(&mut self, when: PathCondition<'a>, value: Value<'a>) -> Value<'a> {
        self.map_alternatives(value, |interpreter, each| match each.kind {
            Kind::Function(_)
            | Kind::Partial(_)
            | Kind::Object(_)
            | Kind::Library(..)
            | Kind::Module(_)
            | Kind::Gap(..) => Value {
                kind: Kind::Keyed(interpreter.arena.alloc(Keyed { when, value: each.kind.into() })),
                flows: each.flows,
            },
            _ => each,
        })
    }

    /// Equal for values that were made by the same code, whatever constants they hold.
    pub fn shape(&self, kind: Kind<'a>) -> u64 {
        match kind {
            Kind::Object(id) => {
                let object = self.object(id);
                let class =
                    if let ObjectKind::Instance(class) = object.kind { Some(self.object(class).site) } else { None };
                FxBuildHasher.hash_one((object.site, class, object.library.map(|made| made.callee.shape)))
            }
            Kind::Function(closure) => FxBuildHasher.hash_one((
                closure.site(),
                closure.original().site(),
                closure.receiver.map(|receiver| self.shape(receiver.kind)),
            )),
            Kind::Partial((callee, _)) => self.shape(callee.kind),
            Kind::Keyed(keyed) => self.shape(keyed.value.kind),
            Kind::Library(path, _) => path.shape,
            Kind::Either(many) => many.iter().fold(0, |all, each| all | 1 << (self.shape(each.kind) >> 58)),
            Kind::Module(_) | Kind::None => kind.digest(),
            Kind::Gap(..) => u64::MAX,
            _ => 0,
        }
    }

    /// Whether a value may be something that another may not, beyond another constant.
    pub fn adds_to(&self, old: Value<'a>, new: Value<'a>) -> bool {
        let is_known =
            |flow: &Taint| old.flows.iter().any(|known| known.is_like(flow) && known.sanitized & !flow.sanitized == 0);
        if !new.flows.iter().all(is_known) {
            return true;
        }
        if new.is_unset() || old.kind.is_like(&new.kind) {
            return false;
        }
        let shapes: Few<u64> = old.alternatives().map(|each| self.shape(each.kind)).collect();
        new.alternatives().any(|each| !each.is_unset() && !shapes.contains(&self.shape(each.kind)))
    }
}

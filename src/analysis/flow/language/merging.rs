//! An object that is made on first use seems to be made at every use. The first stands for all of them.

use crate::analysis::flow::Interpreter;
use crate::analysis::flow::domain::{Field, Kind, ObjectId, ObjectKind, Value};

impl<'a> Interpreter<'a> {
    /// What is left to add to a field or a variable that starts empty, once the objects which repeat its own are merged.
    pub fn merge_repeats(&mut self, held: Value<'a>, more: Value<'a>) -> Value<'a> {
        let starts_empty =
            held.alternatives().any(|each| matches!(each.kind, Kind::None | Kind::Declared(..) | Kind::Gap(..)));
        if starts_empty { self.merged_with(held, more, false) } else { more }
    }

    fn merged_with(&mut self, held: Value<'a>, more: Value<'a>, is_part: bool) -> Value<'a> {
        if held.objects().next().is_none() || more.objects().next().is_none() {
            return more;
        }
        self.map_alternatives(more, |interpreter, each| {
            let Some(later) = each.object().filter(|id| held.objects().all(|known| known != *id)) else { return each };
            let mut known = held.alternatives().filter_map(Value::object);
            let Some(earlier) = known.find(|earlier| interpreter.repeats(later, *earlier, is_part)) else {
                return each;
            };
            if interpreter.object(later).merged_into.is_none() {
                interpreter.merge_object(later, earlier);
            }
            Value { kind: Kind::Object(earlier), ..each }
        })
    }

    /// Agents and tools stay apart, and so do collections that are not part of a merged object.
    fn repeats(&mut self, later: ObjectId, earlier: ObjectId, is_part: bool) -> bool {
        let (new, old) = (self.object(later), self.object(earlier));
        if let Some(known) = new.merged_into {
            return known == earlier;
        }
        let is_candidate = earlier < later && new.site == old.site && new.is_assumed == old.is_assumed;
        if !is_candidate || self.is_agent(later) || self.is_tool(later) {
            return false;
        }
        let made = match (new.library, old.library) {
            (Some(new), Some(old)) => Some((new, old)),
            (None, None) => None,
            _ => return false,
        };
        let is_same_kind = match (new.kind, old.kind) {
            (ObjectKind::Instance(one), ObjectKind::Instance(other)) => one == other,
            (ObjectKind::List, ObjectKind::List) => is_part && new.generator.is_none(),
            (ObjectKind::Table, ObjectKind::Table) => is_part,
            (ObjectKind::Foreign, ObjectKind::Foreign) => true,
            _ => false,
        };
        // A library's data reads the arguments that its object was made with.
        is_same_kind
            && made.is_none_or(|(new, old)| {
                let (mut given, mut known) =
                    (new.args.values().chain(new.receiver), old.args.values().chain(old.receiver));
                new.result.digest == old.result.digest
                    && given.all(|value| known.next().is_some_and(|known| self.is_covered(value, known)))
                    && known.next().is_none()
            })
    }

    fn is_covered(&mut self, value: Value<'a>, known: Value<'a>) -> bool {
        let (flows, known_flows) = (self.taint_of(value), self.taint_of(known));
        !self.adds_to(Value::tainted(known_flows), Value::tainted(flows))
            && (value.kind.is_like(&known.kind) || {
                let likeness = self.likeness(value);
                likeness.1 && likeness == self.likeness(known)
            })
    }

    fn merge_object(&mut self, later: ObjectId, earlier: ObjectId) {
        self.object_mut(later).merged_into = Some(earlier);
        let (new, old) = (self.object(later).clone(), self.object_mut(earlier));
        (old.is_open, old.escaped) = (old.is_open || new.is_open, old.escaped.or(new.escaped));
        let is_same = |(one, other): (&Value, &Value)| one.digest() == other.digest();
        if new.items.len() > old.items.len() || !new.items.iter().zip(&old.items).all(is_same) {
            old.is_reordered |= old.is_list();
            new.items.iter().for_each(|item| self.push(earlier, *item));
        }
        new.fields.iter().for_each(|field| self.merge_field(earlier, field.name, field.value));
    }

    pub(super) fn merge_field(&mut self, earlier: ObjectId, name: &'a str, added: Value<'a>) {
        let held = self.object(earlier).field(name).unwrap_or(Value::UNSET);
        let added = self.merged_with(held, added, true);
        // Merging its parts may have changed it.
        let value = self.accumulate(self.object(earlier).field(name).unwrap_or(Value::UNSET), added);
        self.write_field(earlier, Field { name, value, region: 0 }, added);
    }
}

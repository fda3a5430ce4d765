//! A field or a variable that a constructor or a setter fills holds what their callers supply. This is asked only
//! where a tool reads one whose type says too little.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::callers::is_untyped;
use crate::analysis::flow::domain::{Args, Closure, FrameId, Kind, ObjectId, Pointer, Value};
use crate::analysis::flow::frame::Frame;
use crate::analysis::flow::interpreter::Interpreter;
use crate::syntax::ir::{Expr, ExprKind, Function, REWRITTEN, TOP_LEVEL, Target};

/// In steps. Such a file's tools run much of the application already, and what is supplied would lead to the rest.
const COSTLY_FILE: u64 = 500_000;

impl<'a> Interpreter<'a> {
    /// What is held at a place, with its untraced part replaced if every caller is seen, and else added to.
    pub(super) fn as_supplied(&mut self, held: Value<'a>, place: Pointer<'a>) -> Value<'a> {
        let is_wanted = self.is_thorough() && self.is_deployed() && self.budget.steps < COSTLY_FILE;
        if !is_wanted || !held.alternatives().any(|each| self.is_untraced(each)) {
            return held;
        }
        let key = FxBuildHasher.hash_one(place);
        let (found, is_whole) = self.caches.supplied.get(&key).copied().unwrap_or_else(|| {
            self.caches.supplied.insert(key, (Value::UNSET, false));
            let (found, is_whole) = match place {
                Pointer::Field(id, name) => self.supplied_to_field(id, name),
                Pointer::Slot(frame, slot) => self.supplied_to_variable(frame, slot),
                Pointer::Call(_) => (Value::UNSET, false),
            };
            // Code that was not run may add to a collection.
            let is_filled_later = found
                .objects()
                .map(|id| self.object(id))
                .any(|it| it.is_list() || (it.is_table() && (it.is_reordered || it.len() == 0)));
            let is_whole = is_whole && !is_filled_later;
            let supplied = (self.map_alternatives(found.kind.into(), |_, each| without_constant(each)), is_whole);
            self.caches.supplied.insert(key, supplied);
            supplied
        });
        if found.is_unset() {
            return held;
        }
        let kept: Vec<Value> = held.alternatives().filter(|each| !is_whole || !self.is_untraced(*each)).collect();
        self.join_all(kept.into_iter().chain([Value { flows: held.flows, ..found }]))
    }

    /// Whether a value has no type, or one that only describes a shape.
    fn is_untraced(&mut self, value: Value<'a>) -> bool {
        let Kind::Declared(..) = value.kind else { return is_untyped(value) };
        self.force(value).alternatives().any(|each| {
            let class = each.object().and_then(|id| self.class_definition(self.class_of(id)?));
            // Python's protocols are met by classes, which are found by their methods.
            let is_interface = each.objects().any(|id| !self.is_python(self.object(id).site.file));
            is_untyped(each)
                || class
                    .is_some_and(|class| is_interface && class.is_structural && self.subclasses(&class.name).is_empty())
        })
    }

    fn supplied_to_field(&mut self, holder: ObjectId, name: &'a str) -> (Value<'a>, bool) {
        let Some(class) = self.class_of(holder) else { return (Value::UNSET, false) };
        let (site, writers) = (self.object(class).site, self.writers_of(class, name));
        let (constructors, setters): (Vec<_>, Vec<_>) =
            writers.into_iter().partition(|it| it.function.is_constructor());
        let files: Vec<_> = self.ancestry(class).iter().map(|id| self.object(*id).site.file).collect();
        let sets_any = |file| {
            ["self", "this"].iter().any(|own| self.module(file).mutated_fields.contains(&*[REWRITTEN, own].concat()))
        };
        let (mut found, mut is_whole) =
            (Vec::new(), !files.into_iter().any(sets_any) && !self.is_mutated(site.file, name));
        let first = self.assigned_to(Pointer::Field(holder, name));
        let starts_empty = !first.is_empty() && first.iter().all(|(value, _)| is_empty(value));
        if setters.is_empty() || !(constructors.is_empty() || starts_empty) {
            // An instance that was seen to be made has what it was given.
            is_whole &= self.object(holder).is_assumed;
            if let Some(definition) = self.class_definition(class).filter(|_| self.object(holder).is_assumed) {
                let calls = self.calls_of(site, &[&definition.name]);
                is_whole &= calls.is_whole && self.subclasses(&definition.name).is_empty();
                for instance in calls.given.iter().filter_map(|made| made.at(0)?.object()) {
                    self.finish_instance(instance);
                    let value = self.object(instance).field(name).or_else(|| self.class_attribute(class, name));
                    is_whole &= value.is_some() || !setters.is_empty();
                    found.extend(value);
                }
            }
        }
        for setter in setters {
            is_whole &= self.with_real_calls(setter, |interpreter, args| {
                let mut blank = interpreter.object(holder).clone();
                blank.fields.retain(|field| field.name != name);
                blank.merged_into = None;
                let blank = interpreter.allocate(blank);
                let receiver = Some(Kind::Object(blank).into());
                interpreter.run_aside(interpreter.arena.alloc(Closure { receiver, ..setter }), args);
                found.extend(interpreter.object(blank).field(name));
            });
        }
        (self.join_all(found), is_whole)
    }

    fn supplied_to_variable(&mut self, frame: FrameId, slot: u32) -> (Value<'a>, bool) {
        let Frame { file, function, .. } = *self.heap.frame(frame);
        let (module, mut found) = (self.module(file), Vec::new());
        let mut writers: Vec<_> =
            module.outer_writes.iter().filter(|it| it.0 == (function, slot)).map(|it| it.1).collect();
        writers.dedup();
        // Only an empty first value is known to have brought nothing untraced.
        let mut is_whole = !self.is_mutated(file, &module.function(function).locals[slot as usize].name);
        is_whole &= self.assigned_to(Pointer::Slot(frame, slot)).into_iter().all(|(value, _)| is_empty(value));
        for id in writers {
            let setter = Closure::new(file, id, module.function(id), frame);
            is_whole &= function == TOP_LEVEL
                && setter.function.parent == Some(TOP_LEVEL)
                && self.with_real_calls(setter, |interpreter, args| {
                    let held = interpreter.heap.slot(frame, slot);
                    interpreter.heap.set_slot(frame, slot, Value::NONE);
                    interpreter.run_aside(interpreter.arena.alloc(setter), args);
                    found.push(interpreter.heap.slot(frame, slot));
                    interpreter.heap.set_slot(frame, slot, held);
                });
        }
        (self.join_all(found), is_whole)
    }

    /// Returns whether those are all of its calls.
    fn with_real_calls(&mut self, function: Closure<'a>, mut run: impl FnMut(&mut Self, Args<'a>)) -> bool {
        if function.function.params.is_empty() {
            run(self, Args::default());
            return true;
        }
        let calls = self.calls_of(function.site(), function.function.name.as_deref().as_slice());
        calls.given.iter().for_each(|args| run(self, *args));
        calls.is_whole
    }

    /// The type with which a field or a variable is first assigned, as in `self.page: Page | None = None`.
    pub(super) fn annotation_at(&mut self, place: Pointer<'a>) -> Option<Value<'a>> {
        self.assigned_to(place).into_iter().find_map(|(value, frame)| match &value.kind {
            ExprKind::Typed(parts) => Some(Kind::Declared(&parts[1], frame).into()),
            _ => None,
        })
    }

    /// What the constructors assign to a field, or its own function to a variable, each with a frame for its types.
    fn assigned_to(&mut self, place: Pointer<'a>) -> Vec<(&'a Expr, FrameId)> {
        let assigned = |function: &'a Function, frame, is_place: &dyn Fn(&Target) -> bool| {
            let mut values = Vec::new();
            function.each_expr(&mut |expr| {
                if let ExprKind::Assign(sides) = &expr.kind {
                    values.extend(is_place(&sides.0).then_some((&sides.1, frame)));
                }
                true
            });
            values
        };
        match place {
            Pointer::Field(id, name) => {
                let is_field = |target: &Target| matches!(target, Target::Attr(_, field) if field == name);
                let writers = self.class_of(id).map(|class| self.writers_of(class, name)).unwrap_or_default();
                let constructors = writers.into_iter().filter(|writer| writer.function.is_constructor());
                constructors.flat_map(|it| assigned(it.function, it.frame, &is_field)).collect()
            }
            Pointer::Slot(frame, slot) => {
                let Frame { file, function, .. } = *self.heap.frame(frame);
                let module = self.module(file);
                let name = &module.function(function).locals[slot as usize].name;
                let is_variable = |target: &Target| matches!(target, Target::Var(var) if module.var_name(*var) == name);
                assigned(module.function(function), frame, &is_variable)
            }
            Pointer::Call(_) => Vec::new(),
        }
    }
}

fn is_empty(value: &Expr) -> bool {
    match &value.kind {
        ExprKind::Typed(parts) => is_empty(&parts[0]),
        ExprKind::Opaque(operands) => operands.is_empty(),
        kind => matches!(kind, ExprKind::None),
    }
}

/// A caller's constant decides no branch, since other instances may have another. An address still names its host.
fn without_constant(value: Value) -> Value {
    match value.kind {
        Kind::Str(text) if text.contains("://") => value,
        Kind::Bool(_) | Kind::Number(_) | Kind::Str(_) | Kind::Test(_) => Value::UNKNOWN,
        _ => value,
    }
}

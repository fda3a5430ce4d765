//! `isinstance`, `instanceof`, `typeof` and `type`.

use super::class::is_abstract;
use crate::analysis::flow::domain::{
    Few, FileSpan, Kind, ObjectId, ObjectKind, PROTOTYPE, TRAPS, Test, UNFINISHED, Value,
};
use crate::analysis::flow::interpreter::Interpreter;
use crate::analysis::libraries::Language;
use crate::base::vocabulary::GapCause;
use crate::model::facts::Provenance;
use crate::syntax::ir::{Call, Comparison, Expr, ExprKind, Operator};

impl<'a> Interpreter<'a> {
    /// The built-in types that a value may be said to be of, if that is known.
    fn builtin_types(&self, value: Value<'a>) -> Option<&'static [&'static str]> {
        Some(match value.kind {
            Kind::None => &[],
            Kind::Bool(_) | Kind::Test(_) => &["bool", "int"],
            Kind::Number(_) => &["int", "float"],
            Kind::Str(_) => &["str", "bytes"],
            Kind::Function(_) | Kind::Partial(_) => &["Function", "Object"],
            Kind::Object(id) => {
                let object = self.object(id);
                match (object.kind, self.source_text(object.site).bytes().next()) {
                    (ObjectKind::List, Some(b'[')) if self.source_text(object.site).ends_with(']') => {
                        &["list", "Array", "Object"]
                    }
                    (ObjectKind::List, Some(b'('))
                        if !object.is_reordered && self.source_text(object.site).ends_with(')') =>
                    {
                        &["tuple"]
                    }
                    (ObjectKind::List, _) => &["list", "tuple", "set", "frozenset", "Array", "Set", "Object"],
                    (ObjectKind::Table, _) if !object.is_record && object.field(PROTOTYPE).is_none() => {
                        &["dict", "Map", "Object"]
                    }
                    _ => return None,
                }
            }
            _ => return None,
        })
    }

    /// Whether one value is an instance of a class, or of any of a list of them. `None` if that is not known.
    pub fn is_instance(&mut self, value: Value<'a>, classes: Value<'a>) -> Option<bool> {
        let is_list = classes.object().is_some_and(|id| self.object(id).is_list());
        let classes = if is_list { self.items(classes) } else { classes.alternatives().collect() };
        let answers: Few<Option<bool>> =
            classes.into_iter().map(|class| self.is_instance_of(value.unkeyed(), class)).collect();
        if answers.contains(&Some(true)) && is_list {
            return Some(true);
        }
        answers.iter().all(|answer| *answer == answers[0]).then(|| answers.first().copied().flatten()).flatten()
    }

    fn is_instance_of(&mut self, value: Value<'a>, class: Value<'a>) -> Option<bool> {
        const BUILT_IN: [&str; 12] =
            ["str", "bytes", "int", "float", "bool", "list", "tuple", "set", "dict", "Array", "Map", "Set"];
        let own = value.object().and_then(|id| self.class_of(id));
        let is_exact = value.objects().all(|id| !self.object(id).is_assumed);
        match class.kind {
            Kind::Object(class) => {
                let definition = self.class_definition(class)?;
                // An enum's member is its value here, and a typed dictionary a table.
                let is_plain = !definition.is_structural && !self.is_enum(class);
                match own {
                    Some(own) if self.ancestry(own).contains(&class) => Some(true),
                    Some(_) if definition.is_structural => {
                        let methods =
                            self.object(class).entries().into_iter().filter(|(_, member)| is_abstract(*member));
                        methods.into_iter().find_map(|(name, _)| self.has_attribute(value, name))
                    }
                    Some(own) => (is_exact && is_plain && self.unread_base(own).is_none()).then_some(false),
                    None => self
                        .builtin_types(value)
                        .filter(|_| is_plain && value.object().is_none_or(|id| !self.object(id).is_open))
                        .map(|_| false),
                }
            }
            Kind::Library(path, _) if path.is_standard() && BUILT_IN.contains(&path.last) => match own {
                Some(own) => (is_exact && self.library_base(own).is_none()).then_some(false),
                None => {
                    let types = self.builtin_types(value)?;
                    let is_only = types.iter().filter(|name| name.starts_with(char::is_lowercase)).count() == 1
                        || (types.contains(&"str") && path.last == "str");
                    if types.contains(&path.last) {
                        (is_only && self.is_python(self.active.file)).then_some(true)
                    } else {
                        Some(false)
                    }
                }
            },
            _ => None,
        }
    }

    /// Whether an instance surely lacks an attribute. That it has one is never sure, since a property may raise.
    pub fn has_attribute(&mut self, value: Value<'a>, name: &str) -> Option<bool> {
        let id = value.unkeyed().object()?;
        let (class, object) = (self.class_of(id)?, self.object(id));
        let is_closed =
            !object.is_open && !object.is_assumed && object.escaped.is_none() && object.field(name).is_none();
        let is_lacked = is_closed
            && !name.starts_with("__")
            && !self.is_mutated(object.site.file, name)
            && self.object(id).field(UNFINISHED).is_none()
            && self.library_base(class).is_none()
            && self.unread_base(class).is_none()
            && self.declared_field(class, name).is_none()
            && self.writers_of(class, name).is_empty()
            && [name, "__getattr__"].into_iter().all(|name| self.class_attribute(class, name).is_none());
        is_lacked.then_some(false)
    }

    /// The truth of a test that is decided for each thing that a value may be.
    pub fn decided(
        &mut self,
        value: Value<'a>,
        mut test: impl FnMut(&mut Self, Value<'a>) -> Option<bool>,
    ) -> Test<'a> {
        let answers: Few<Option<bool>> = value.alternatives().map(|each| test(self, each)).collect();
        answers[0].filter(|_| answers.iter().all(|answer| *answer == answers[0])).map_or(Test::UNKNOWN, Test::known)
    }

    pub fn instance_test(&mut self, value: Value<'a>, classes: Value<'a>) -> Test<'a> {
        self.decided(value, |interpreter, each| interpreter.is_instance(each, classes))
    }

    /// Keeps, in a variable, only what passes or fails `isinstance`, for the branch that begins.
    pub fn narrow(&mut self, condition: &'a Expr, holds: bool) {
        let module = self.module(self.active.file);
        let (subject, classes) = match &condition.kind {
            ExprKind::Not(inner) => return self.narrow(inner, !holds),
            ExprKind::Chain(Operator::And, parts) if holds => {
                return parts.iter().for_each(|part| self.narrow(part, true));
            }
            ExprKind::Call(call) if holds && call.callee.is_named(module, "hasattr") => {
                return self.narrow_by_attribute(call);
            }
            ExprKind::Call(call) if holds && self.is_thorough() && self.narrow_by_guard(call).is_some() => return,
            ExprKind::Compare(Comparison::Equal, sides) => return self.narrow_by_type_name(sides, holds),
            ExprKind::Compare(Comparison::InstanceOf, sides) => (&sides[0], &sides[1]),
            ExprKind::Call(call) if call.args.len() == 2 && call.callee.last_name(module) == Some("isinstance") => {
                (&call.args[0], &call.args[1])
            }
            _ => return,
        };
        let ExprKind::Var(var) = subject.kind else { return };
        let Some(slot) = self.own_slot(var) else { return };
        let value = self.heap.slot(self.active.frame, slot);
        let is_union = |each: Value| matches!(each.kind, Kind::Declared(Expr { kind: ExprKind::Chain(..), .. }, _));
        let value =
            if (holds || self.is_thorough()) && value.alternatives().any(is_union) { self.force(value) } else { value };
        // What a library holds for the program, or an error that was caught as any.
        let is_untyped = |interpreter: &Self, each: Value<'a>| match each.kind {
            Kind::Library(path, _) => path.since_call.is_some() && !path.is_named() && each.flows.is_empty(),
            Kind::Declared(class, frame)
                if interpreter.is_plain_type(class, frame) || interpreter.is_any_type(class, frame) =>
            {
                interpreter.is_thorough()
            }
            Kind::Declared(class, frame) => {
                class.last_name(interpreter.module(interpreter.heap.frame(frame).file)) == Some("Exception")
            }
            Kind::Gap(gap, _) => {
                gap.cause == GapCause::UnknownValue || (gap.cause == GapCause::Limit && interpreter.is_thorough())
            }
            // A reply's classes are its library's, whose members say which part of a tool call they are.
            kind => {
                matches!(kind, Kind::Unknown)
                    && each.flows.iter().all(|flow| flow.source.provenance != Provenance::Model)
            }
        };
        let can_narrow =
            matches!(value.kind, Kind::Either(_)) || (holds && (value.is_unknown() || is_untyped(self, value)));
        if !can_narrow {
            return;
        }
        let written = classes;
        let classes = self.eval(classes);
        let is_own = classes.object().is_some_and(|id| self.class_definition(id).is_some());
        let narrowed = self.map_alternatives(value, |interpreter, each| match interpreter.is_instance(each, classes) {
            Some(answer) if answer != holds => Value::UNSET,
            None if holds
                && is_untyped(interpreter, each)
                && !matches!(written.kind, ExprKind::List(_))
                && (is_own || !matches!(each.kind, Kind::Library(..))) =>
            {
                Value { kind: Kind::Declared(written, interpreter.active.frame), ..each }
            }
            _ => each,
        });
        if !narrowed.is_unset() {
            self.set_slot(slot, narrowed);
        }
    }

    /// JavaScript's `typeof`.
    pub fn type_name(&mut self, value: Value<'a>) -> Value<'a> {
        let name = |interpreter: &mut Self, each: Value<'a>| match each.unkeyed().kind {
            Kind::Str(_) => Kind::Str("string").into(),
            Kind::Number(_) => Kind::Str("number").into(),
            Kind::Bool(_) | Kind::Test(_) => Kind::Str("boolean").into(),
            Kind::Function(_) | Kind::Partial(_) | Kind::Resolver(_) => Kind::Str("function").into(),
            Kind::Object(id)
                if interpreter.object(id).is_list()
                    || interpreter.object(id).is_instance()
                    || interpreter.is_constructed(id) =>
            {
                Kind::Str("object").into()
            }
            Kind::Object(id) if interpreter.object(id).is_table() && interpreter.object(id).field(TRAPS).is_none() => {
                Kind::Str("object").into()
            }
            _ => Value::UNKNOWN,
        };
        self.map_alternatives(value.kind.into(), name)
    }

    /// Python's `type(value)`.
    pub fn type_of(&mut self, value: Value<'a>, site: FileSpan) -> Value<'a> {
        self.map_alternatives(value.kind.into(), |interpreter, each| {
            if interpreter.is_declared_error(each) {
                return Kind::Library(interpreter.library_path(Language::Python, "builtins.Exception"), None).into();
            }
            let class =
                each.object().filter(|id| !interpreter.object(*id).is_assumed).and_then(|id| interpreter.class_of(id));
            let built_in = interpreter.builtin_types(each).and_then(|types| types.first().filter(|_| types.len() <= 3));
            match (class, built_in) {
                (Some(class), _) => Kind::Object(class).into(),
                (_, Some(name)) if !matches!(each.kind, Kind::Number(_) | Kind::Function(_)) => {
                    let root = interpreter.library_root(Language::Python, "builtins");
                    Kind::Library(interpreter.extend(root, name), None).into()
                }
                _ => interpreter.unknown_value(site),
            }
        })
    }

    fn is_declared_error(&self, value: Value<'a>) -> bool {
        let Kind::Declared(annotation, frame) = value.kind else { return false };
        matches!(annotation.last_name(self.module(self.heap.frame(frame).file)), Some("Exception" | "BaseException"))
    }

    /// Whether an object is an instance of a library's class.
    fn is_constructed(&self, id: ObjectId) -> bool {
        self.object(id)
            .library
            .is_some_and(|made| !made.callee.is_standard() && self.source_text(made.site).starts_with("new "))
    }

    /// `isFailure(error)`, where the function's result is declared as a type guard.
    fn narrow_by_guard(&mut self, call: &'a Call) -> Option<()> {
        let (ExprKind::Var(callee), ExprKind::Var(subject)) = (&call.callee.kind, &call.args.first()?.kind) else {
            return None;
        };
        let slot = self.own_slot(*subject)?;
        let value = self.heap.slot(self.active.frame, slot);
        let Kind::Function(guard) = value.alternatives().any(Value::is_unknown).then(|| self.read(*callee))?.kind
        else {
            return None;
        };
        let guarded = match &guard.function.returns.as_ref()?.kind {
            ExprKind::Index(base, guarded) => {
                let name = base.as_str().or(base.last_name(self.module(guard.file)));
                Some(guarded).filter(|_| matches!(name, Some("TypeGuard" | "TypeIs")))?
            }
            _ => return None,
        };
        let narrowed = self.declared(value, guarded, guard.frame);
        // Anything may have an interface's shape.
        let classes = self
            .force(narrowed)
            .objects()
            .filter_map(|id| self.class_definition(self.class_of(id)?))
            .collect::<Vec<_>>();
        let narrowed =
            if classes.iter().any(|class| class.is_structural) { self.join(narrowed, value) } else { narrowed };
        self.set_slot(slot, narrowed);
        Some(())
    }

    /// `hasattr(value, "name")`
    fn narrow_by_attribute(&mut self, call: &'a Call) {
        let [Expr { kind: ExprKind::Var(var), .. }, name] = &call.args[..] else { return };
        let Some((slot, name)) = self.own_slot(*var).zip(name.as_str()) else { return };
        let narrowed = self.map_alternatives(self.heap.slot(self.active.frame, slot), |interpreter, each| {
            if interpreter.has_attribute(each, name) == Some(false) { Value::UNSET } else { each }
        });
        if !narrowed.is_unset() {
            self.set_slot(slot, narrowed);
        }
    }

    /// `typeof value === "string"`
    fn narrow_by_type_name(&mut self, sides: &'a [Expr; 2], holds: bool) {
        let (ExprKind::TypeOf(subject), Some(wanted)) = (&sides[0].kind, sides[1].as_str()) else { return };
        let ExprKind::Var(var) = subject.kind else { return };
        let Some(slot) = self.own_slot(var) else { return };
        let narrowed = self.map_alternatives(self.heap.slot(self.active.frame, slot), |interpreter, each| {
            match interpreter.type_name(each).constant() {
                Some(name) if (name == wanted) != holds => Value::UNSET,
                None if holds && wanted == "string" && each.gap().is_some() => Value::tainted(each.flows),
                _ => each,
            }
        });
        if !narrowed.is_unset() {
            self.set_slot(slot, narrowed);
        }
    }
}

//! Reading, writing and calling the members of values.

use super::class::is_abstract;
use super::event::EventKind;
use super::heap::{ObjectId, ObjectKind};
use super::interpreter::Interpreter;
use super::value::{Args, Closure, FileSpan, Kind, Value};
use crate::model::facts::Provenance;

#[rustfmt::skip]
const PERSONAL_TERMS: &[&str] = &[
    "ssn", "socialsecuritynumber", "dateofbirth", "dob", "birthdate", "passportnumber", "creditcard",
    "creditcardnumber", "cardnumber", "iban", "taxid", "nationalid", "driverslicense", "medicalrecord",
    "medicalhistory", "phonenumber", "homeaddress", "emailaddress",
];

impl<'a> Interpreter<'a> {
    pub fn member(&mut self, base: Value<'a>, name: &'a str, site: FileSpan) -> Value<'a> {
        let flows = self.member_taint(base, name);
        let found = match base.kind {
            Kind::Either(_) => {
                return self.map_alternatives(base, |interpreter, each| {
                    if matches!(each.kind, Kind::None) { Value::UNSET } else { interpreter.member(each, name, site) }
                });
            }
            Kind::Declared(..) => {
                let typed = self.force(base);
                return self.member(typed, name, site);
            }
            Kind::Keyed(keyed) => {
                let inner = self.member(keyed.value, name, site);
                self.keyed(keyed.when, inner)
            }
            Kind::Module(module) => self.module_member(module, name).unwrap_or(Value::UNKNOWN),
            Kind::Library(path, receiver) => {
                return self.library_member(path, receiver.copied(), base.flows, name, site);
            }
            Kind::Function(closure) => self.function_member(closure, name),
            Kind::Object(id) => return self.object_member(base, id, name, site),
            // An enum's member is its value here.
            Kind::Str(_) | Kind::Number(_) if name == "value" => return base,
            // JavaScript's `?.` gives nothing for nothing.
            Kind::None if !self.is_python(site.file) => return base,
            _ => return self.personal(Value::tainted(flows), name, site),
        };
        self.with_taint(found, flows)
    }

    /// Marks an unknown value whose name says that it is personal data.
    pub(super) fn personal(&mut self, value: Value<'a>, name: &'a str, site: FileSpan) -> Value<'a> {
        // What a model wrote is not the owner's record of anybody.
        if value.is_from_model() {
            return value;
        }
        let letters = || name.bytes().filter(u8::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase());
        let is_term = |term: &str| {
            letters().eq(term.bytes().filter(u8::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase()))
        };
        let first = letters().next();
        let mut terms = PERSONAL_TERMS
            .iter()
            .copied()
            .filter(|term| term.len() <= name.len() && term.bytes().next() == first)
            .chain(self.project.personal_terms.iter().map(String::as_str));
        if !terms.any(is_term) {
            return value;
        }
        let source = self.source(Provenance::Personal, site, name);
        self.with_taint(value, source.flows)
    }

    fn function_member(&mut self, closure: &'a Closure<'a>, name: &str) -> Value<'a> {
        let function = closure.original().function;
        match name {
            "__name__" | "name" => function.name.as_deref().map_or(Value::UNKNOWN, |name| Kind::Str(name).into()),
            "__doc__" => function.doc.as_deref().map_or(Value::UNKNOWN, |doc| Kind::Str(doc).into()),
            "__wrapped__" | "__func__" => Kind::Function(closure).into(),
            _ => Value::UNKNOWN,
        }
    }

    fn object_member(&mut self, base: Value<'a>, id: ObjectId, name: &'a str, site: FileSpan) -> Value<'a> {
        let flows = self.member_taint(base, name);
        let found = match self.object(id).kind {
            ObjectKind::List => Value::UNKNOWN,
            ObjectKind::Table => self.entry(id, name, site).unwrap_or(Value::NONE),
            ObjectKind::Class(class, _) => match self.class_attribute(id, name) {
                Some(attribute) => {
                    let attribute = self.bound(attribute, base, id, site);
                    self.unless_changed(attribute, name, self.object(id).site)
                }
                None if matches!(name, "__name__" | "name") => Kind::Str(&class.name).into(),
                None => self
                    .library_base(id)
                    .map_or(Value::UNKNOWN, |path| self.library_member(path, Some(base), &[], name, site)),
            },
            ObjectKind::Instance(class) => match self.instance_member(base, id, class, name, site) {
                Some(found) => {
                    let is_inert = !flows.is_empty()
                        && self.declared_field(class, name).is_some_and(|declared| self.is_inert(declared));
                    let found = self.with_taint(found, flows);
                    return if is_inert { self.sanitize(found) } else { found };
                }
                None => return self.foreign_member(base, id, name, site),
            },
            ObjectKind::Foreign => return self.foreign_member(base, id, name, site),
        };
        self.with_taint(found, flows)
    }

    /// A table's value under a key, unless it surely has none.
    pub(super) fn entry(&mut self, table: ObjectId, key: &'a str, site: FileSpan) -> Option<Value<'a>> {
        let object = self.object(table);
        if let Some(value) = object.field(key) {
            return Some(self.unless_changed(value, key, object.site));
        }
        let is_unsure = object.is_open || object.len() == 0 || self.is_mutated(key);
        let unkeyed = object.items.clone();
        let unsure =
            if is_unsure && unkeyed.is_empty() { self.personal(Value::UNKNOWN, key, site) } else { Value::UNSET };
        Some(self.join_all(unkeyed.into_iter().chain([unsure]))).filter(|value| !value.is_unset())
    }

    /// A constant in a field that other code assigns may have changed.
    fn unless_changed(&mut self, value: Value<'a>, name: &str, owner: FileSpan) -> Value<'a> {
        let may_change = match value.kind {
            Kind::Str(text) if !text.is_empty() => self.module(owner.file).mutated_fields.contains(name),
            _ => value.alternatives().all(Value::is_scalar) && self.is_mutated(name),
        };
        if may_change { self.join(value, Value::UNKNOWN) } else { value }
    }

    /// What the repository's own code gives an instance under a name.
    pub(super) fn instance_member(
        &mut self,
        base: Value<'a>,
        id: ObjectId,
        class: ObjectId,
        name: &'a str,
        site: FileSpan,
    ) -> Option<Value<'a>> {
        if name == "__class__" || name == "constructor" {
            return Some(Kind::Object(class).into());
        }
        let own = self.object(id).field(name);
        let found = match own {
            Some(value) => Some(value),
            None => self.class_attribute(class, name).map(|attribute| self.bound(attribute, base, class, site)),
        };
        if found.is_some_and(|found| matches!(found.kind, Kind::Function(_) | Kind::Object(_)))
            && (own.is_some() || !self.object(id).is_open)
        {
            return found;
        }
        let found = found.map(|found| self.unless_changed(found, name, self.object(class).site));
        let Some(declared) = self.declared_field(class, name) else { return found };
        // A default may be replaced by an argument that is not known.
        let may_differ = own.is_none() && self.object(id).is_open;
        let value = match found {
            Some(found)
                if found.alternatives().any(Value::is_unknown)
                    || (may_differ && found.alternatives().all(Value::is_scalar)) =>
            {
                let known = found.alternatives().filter(|each| !each.is_unknown());
                let joined = self.join_all(known.chain([declared]));
                self.with_taint(joined, found.flows)
            }
            found => found.unwrap_or(declared),
        };
        Some(if value.is_unknown() && base.flows.is_empty() { self.personal(value, name, site) } else { value })
    }

    pub(super) fn set_member(&mut self, base: Value<'a>, name: &'a str, value: Value<'a>) {
        for each in base.alternatives() {
            match each.unkeyed().kind {
                Kind::Object(id) => {
                    self.store(id, name, value);
                    self.note_changed(id);
                }
                Kind::Module(module) => self.set_module_member(module, name, value),
                _ => {}
            }
        }
    }

    pub fn call_method(&mut self, receiver: Value<'a>, name: &'a str, args: Args<'a>, site: FileSpan) -> Value<'a> {
        self.nested(|interpreter| interpreter.find_and_call(receiver, name, args, site))
    }

    fn find_and_call(&mut self, receiver: Value<'a>, name: &'a str, args: Args<'a>, site: FileSpan) -> Value<'a> {
        match receiver.kind {
            Kind::Either(_) => {
                return self.each_way(receiver, |interpreter, each| interpreter.call_method(each, name, args, site));
            }
            Kind::Keyed(keyed) => {
                return self.when_chosen(keyed, args, site, |interpreter, value| {
                    interpreter.call_method(value, name, args, site)
                });
            }
            Kind::Declared(..) => {
                let typed = self.force(receiver);
                return self.call_method(typed, name, args, site);
            }
            _ => {}
        }
        if let Some(method) = self.own_method(receiver, name, site) {
            return self.call_own_method(receiver, method, name, args, site);
        }
        match receiver.kind {
            Kind::Object(id) if self.object(id).library.is_some() => {
                return self.call_foreign_method(receiver, id, name, args, site);
            }
            Kind::Library(path, owner) => {
                // `agent.tool.name(…)` calls one of the agent's tools directly.
                if let Some(agent) =
                    owner.filter(|owner| path.last == "tool" && owner.object().is_some_and(|id| self.is_agent(id)))
                {
                    return self.run_agents(*agent, args, site);
                }
                let callee = self.extend(path, name);
                if (callee.has_models() || receiver.flows.is_empty()) || !super::methods::is_text_method(name) {
                    let owner = Value { kind: owner.map_or(Kind::Unknown, |owner| owner.kind), flows: receiver.flows };
                    let owner = if path.tools().next().is_some() && owner.is_unknown() { receiver } else { owner };
                    return self.call_library(callee, Some(owner), args, site);
                }
            }
            Kind::Unknown if let Some(model) = self.presumed_chat_model(name, site) => {
                return self.call_method(model, name, args, site);
            }
            _ => {}
        }
        self.common_method(receiver, name, args, site)
            .unwrap_or_else(|| self.call_unknown(Some((receiver, name)), args, site))
    }

    /// A method that the repository defines, or a field that holds something to call.
    fn own_method(&mut self, receiver: Value<'a>, name: &'a str, site: FileSpan) -> Option<Value<'a>> {
        let id = match receiver.kind {
            Kind::Module(module) => return self.module_member(module, name),
            Kind::Object(id) => id,
            _ => return None,
        };
        match self.object(id).kind {
            ObjectKind::Table if !self.is_python(site.file) => {
                let method = self.object(id).field(name)?;
                Some(match method.kind {
                    Kind::Function(closure) if closure.receiver.is_none() => {
                        Kind::Function(self.arena.alloc(Closure { receiver: Some(receiver), ..*closure })).into()
                    }
                    _ => method,
                })
            }
            ObjectKind::Class(..) => Some(self.member(receiver, name, site)).filter(|method| !method.is_unknown()),
            ObjectKind::Instance(class) => self.instance_member(receiver.kind.into(), id, class, name, site),
            _ => None,
        }
    }

    fn call_own_method(
        &mut self,
        receiver: Value<'a>,
        method: Value<'a>,
        name: &'a str,
        args: Args<'a>,
        site: FileSpan,
    ) -> Value<'a> {
        let instance = receiver.object().filter(|id| self.object(*id).is_assumed);
        if let Some(class) =
            instance.and_then(|id| self.class_of(id)).filter(|_| is_abstract(method) || method.is_unknown())
        {
            let (implementations, has_more) = self.implementations(class, name);
            if has_more {
                let callee = self.arena.alloc_str(&format!("more implementations of `{name}`"));
                self.log(EventKind::Unresolved { callee, may_change_state: true }, site);
            }
            if !implementations.is_empty() {
                // The subclass's code sees what the base's code has put in the fields.
                let mut reached = instance.map(|id| self.object(id).entries()).unwrap_or_default();
                reached.retain(|(_, value)| value.is_from_model());
                for id in implementations.iter().filter_map(|implementation| implementation.object()) {
                    reached.iter().for_each(|(field, value)| self.store(id, field, *value));
                }
                let was_guessed = self.ctx.is_guessed;
                self.ctx.is_guessed |= implementations.len() > 1;
                let any = self.join_all(implementations);
                let result = self.call_method(any, name, args, site);
                self.ctx.is_guessed = was_guessed;
                return result;
            }
        }
        match method.kind {
            _ if is_abstract(method) || method.is_unknown() => {
                let result = self.call_unknown(Some((Value::UNKNOWN, name)), args, site);
                let returned = self.call(if method.is_unknown() { Value::NONE } else { method }, args, site);
                Value { kind: returned.kind, flows: result.flows }
            }
            // A record's methods see what the record as a whole carries.
            Kind::Function(closure) if !receiver.flows.is_empty() && closure.receiver.is_some() => {
                self.call_closure(self.arena.alloc(Closure { receiver: Some(receiver), ..*closure }), args, site)
            }
            _ => self.call(method, args, site),
        }
    }

    /// Calls an instance, or a library's object, as a function.
    pub(super) fn call_object(&mut self, callee: Value<'a>, id: ObjectId, args: Args<'a>, site: FileSpan) -> Value<'a> {
        for name in ["__call__", "forward"] {
            if let Some(method) = self.own_method(callee, name, site).filter(|method| !method.is_unknown()) {
                return self.call_own_method(callee, method, name, args, site);
            }
        }
        self.call_foreign(callee, id, args, site)
    }

    /// The value that `with` gives.
    pub(super) fn enter(&mut self, manager: Value<'a>, site: FileSpan) -> Value<'a> {
        self.map_alternatives(manager, |interpreter, each| {
            // A generator that is used as a context manager gives what it yields.
            if each.object().is_some_and(|id| interpreter.object(id).is_list()) {
                let items = interpreter.items(each);
                return interpreter.join_all(items);
            }
            let method =
                ["__enter__", "__aenter__"].into_iter().find_map(|name| interpreter.own_method(each, name, site));
            method.map_or(each, |method| interpreter.call(method, Args::default(), site))
        })
    }
}

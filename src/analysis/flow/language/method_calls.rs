//! Calling a method: finding which code it is.

use super::class::is_abstract;
use super::is_about_tools;
use crate::analysis::flow::domain::{Args, Closure, FileSpan, Kind, ObjectId, ObjectKind, PROTOTYPE, TRAPS, Value};
use crate::analysis::flow::interpreter::Interpreter;
use crate::analysis::libraries::Language;
use crate::base::vocabulary::GapCause;

impl<'a> Interpreter<'a> {
    pub fn call_method(&mut self, receiver: Value<'a>, name: &'a str, args: Args<'a>, site: FileSpan) -> Value<'a> {
        self.nested(site, |interpreter| interpreter.find_and_call(receiver, name, args, site))
    }

    fn find_and_call(&mut self, receiver: Value<'a>, name: &'a str, args: Args<'a>, site: FileSpan) -> Value<'a> {
        match receiver.kind {
            Kind::Either(many)
                if let ("get", [key]) = (name, args.positional)
                    && key.constant().is_some()
                    && many.iter().all(|each| self.is_chosen_table(each.kind)) =>
            {
                return self.index(receiver, *key, site);
            }
            Kind::Either(_) => {
                return self.each_way(receiver, |interpreter, each| interpreter.call_method(each, name, args, site));
            }
            Kind::Module(_) if let Some(list) = self.exported_list(receiver) => {
                return self.call_method(list, name, args, site);
            }
            Kind::Keyed(keyed) => {
                return self.when_chosen(keyed, args, site, |interpreter, value| {
                    interpreter.call_method(value, name, args, site)
                });
            }
            Kind::Declared(..) | Kind::Gap(_, Some(_)) => {
                // A search needs the client from which it takes tools, though it passed over the call that made it.
                let is_entry = self.ctx.is_entry;
                self.ctx.is_entry &= !(name.starts_with("tools") || name.ends_with("ools")) || !self.is_deployed();
                let found = self.force(receiver);
                self.ctx.is_entry = is_entry;
                return self.call_method(found, name, args, site);
            }
            _ => {}
        }
        if let Some(reply) = self.call_provider(receiver, name, args, site) {
            return reply;
        }
        if let Some(method) = self.own_method(receiver, name, site) {
            return self.call_own_method(receiver, method, name, args, site);
        }
        match receiver.kind {
            Kind::Object(id) if self.object(id).library.is_some() => {
                return self.call_foreign_method(receiver, id, name, args, site);
            }
            // What `import()` gives.
            Kind::Library(path, None) if name == "then" && path.since_call.is_none() && !path.is_python => {}
            Kind::Library(path, owner)
                if let Some(result) = self.call_library_method(receiver, (path, owner.copied()), name, args, site) =>
            {
                return result;
            }
            Kind::Str(_) | Kind::Number(_) if let Some(result) = self.call_enum_method(receiver, name, args, site) => {
                return result;
            }
            Kind::Unknown | Kind::Gap(..) if let Some(model) = self.presumed_receiver(receiver, name, site) => {
                return self.call_method(model, name, args, site);
            }
            _ => {}
        }
        let is_pattern = |given: Value| {
            matches!(given.kind, Kind::Str(_))
                || given.objects().any(|id| self.object(id).library.is_some_and(|made| made.callee.last == "RegExp"))
        };
        let replaces_text = name == "replace"
            && args.positional.len() > 1
            && (is_pattern(args.positional[0]) || matches!(args.positional[1].kind, Kind::Str(_)))
            && args.positional[1].object().is_none();
        let is_plain = replaces_text || self.is_plain_call(receiver, name, site);
        // These compare a collection's items, or consult an object that they are given.
        match name {
            "sort" | "index" | "count" | "remove" if self.is_python(site.file) => {
                self.run_implicit([receiver].into_iter().chain(args.values()), site)
            }
            "format" | "format_map" | "translate" | "replace" | "replaceAll" | "split" | "match" | "search" => {
                self.run_implicit(args.values(), site)
            }
            _ => {}
        }
        match self.common_method(receiver, name, args, site) {
            Some(result) if is_plain || !receiver.is_unknown() => result,
            Some(result) => {
                let gap = self.log_unknown_call(receiver, args, site);
                self.join(result, gap)
            }
            None if is_plain => self.call_plain_method(receiver, args, site),
            None if self.is_absent_option(receiver, name, site) => Value::NONE,
            // A library's wrapper may stand for the list that it was made from, as a prompt does for its messages.
            None if let Some(wrapper) = self.presumed_receiver(receiver, name, site) => {
                self.call_method(wrapper, name, args, site)
            }
            None if let Some(result) = self.call_parsed_method(receiver, name, args, site) => result,
            None if let Some(method) = self.patched_method(name, site) => {
                let method = self.with_this(method, receiver);
                self.call(method, args, site)
            }
            None => self.call_unknown(receiver, args, site),
        }
    }

    /// What one of a dispatcher's branches has returned.
    fn is_chosen_table(&self, kind: Kind<'a>) -> bool {
        matches!(kind, Kind::None)
            || matches!(kind, Kind::Keyed(keyed) if keyed.value.object().is_some_and(|id| self.object(id).is_table()))
    }

    /// A method that the program has added to the prototype of one of JavaScript's own types.
    fn patched_method(&mut self, name: &'a str, site: FileSpan) -> Option<Value<'a>> {
        let owners = ["globalThis.String.prototype", "globalThis.Array.prototype", "globalThis.Object.prototype"];
        owners.into_iter().filter(|_| !self.is_python(site.file)).collect::<Vec<_>>().into_iter().find_map(|owner| {
            let prototype = self.library_path(Language::TypeScript, owner);
            self.attached(Kind::Library(prototype, None), name)
        })
    }

    /// `options.onDone?.()`, where the object surely has no such function.
    fn is_absent_option(&mut self, receiver: Value<'a>, name: &'a str, site: FileSpan) -> bool {
        let table = receiver.object().filter(|id| self.object(*id).is_table() && !self.object(*id).is_reordered);
        table.is_some_and(|id| {
            self.source_text(site).contains(&format!("{name}?.(")) && self.entry_of(receiver, id, name, site).is_none()
        })
    }

    /// Whether a method is one of the language's own types' on a value that can be taken for one.
    fn is_plain_call(&mut self, receiver: Value<'a>, name: &'a str, site: FileSpan) -> bool {
        let is_data = match receiver.kind {
            Kind::None | Kind::Bool(_) | Kind::Number(_) | Kind::Str(_) | Kind::Test(_) | Kind::Numeric => return true,
            Kind::Gap(gap, _) if !matches!(gap.cause, GapCause::UnknownValue | GapCause::Limit) => return false,
            Kind::Object(id) => self.object(id).is_list() || self.object(id).is_table(),
            kind => matches!(kind, Kind::Unknown | Kind::Unset),
        };
        self.is_plain_method(site.file, "reads", name) || (is_data && self.is_plain_method(site.file, "changes", name))
    }

    /// A method that computes something from a value, and at most runs a callback on its items.
    pub fn call_plain_method(&mut self, receiver: Value<'a>, args: Args<'a>, site: FileSpan) -> Value<'a> {
        self.call_unread(self.keyword_args(args.keywords), site);
        let computed = self.computed_from(Some(receiver), args, site);
        let holds_items = receiver.object().is_some_and(|id| self.object(id).is_list());
        let items = if holds_items && args.values().any(|value| matches!(value.kind, Kind::Function(_))) {
            self.items(receiver)
        } else {
            Vec::new()
        };
        let item = self.join_all(items.into_iter().chain((!holds_items).then(|| receiver.part(computed.flows))));
        let returned = self.call_back(args, &[], if item.is_unset() { computed } else { item }, site);
        let flows = self.merge_taint(computed.flows, returned);
        if matches!(receiver.kind, Kind::Numeric | Kind::Number(_)) {
            Value { kind: Kind::Numeric, flows }
        } else {
            receiver.part(flows)
        }
    }

    /// A method that the repository defines, or a field that holds something to call.
    pub fn own_method(&mut self, receiver: Value<'a>, name: &'a str, site: FileSpan) -> Option<Value<'a>> {
        let id = match receiver.kind {
            Kind::Module(module) => return self.module_member(module, name),
            Kind::Object(id) => id,
            Kind::Function(_) | Kind::Library(..) => return self.attached(receiver.kind, name),
            _ => return None,
        };
        let method = match self.object(id).kind {
            ObjectKind::Table if self.object(id).field(TRAPS).is_some() => self.member(receiver, name, site),
            ObjectKind::Table if !self.is_python(site.file) || self.object(id).is_record => {
                let method = self.own_entry(receiver, id, name, site)?;
                // A map's entry is no method of the map.
                if self.object(id).is_reordered { return None } else { method }
            }
            ObjectKind::Class(..) => {
                let is_own = self.class_attribute(id, name).is_some();
                return is_own
                    .then(|| self.member(receiver, name, site))
                    .or_else(|| self.class_method(receiver, id, name, site));
            }
            ObjectKind::Instance(class) => self.instance_member(receiver.kind.into(), id, class, name, site)?,
            ObjectKind::Foreign => self.contents(id).field(name)?,
            _ => return None,
        };
        Some(if self.is_python(site.file) {
            method
        } else {
            self.map_alternatives(method, |interpreter, each| interpreter.with_this(each, receiver))
        })
    }

    /// What a class has from its metaclass or its library base.
    fn class_method(
        &mut self,
        receiver: Value<'a>,
        class: ObjectId,
        name: &'a str,
        site: FileSpan,
    ) -> Option<Value<'a>> {
        if name == "__subclasses__" {
            let subclasses = self.library_path(Language::Python, "builtins.type.__subclasses__");
            return Some(self.partial(Kind::Library(subclasses, None).into(), self.args(&[receiver])));
        }
        if let Some((metaclass, method)) =
            self.metaclass(class).and_then(|metaclass| Some((metaclass, self.class_attribute(metaclass, name)?)))
        {
            return Some(self.bound(method, receiver, metaclass, site));
        }
        Some(self.member(receiver, name, site)).filter(|method| !method.is_unknown())
    }

    pub fn call_own_method(
        &mut self,
        receiver: Value<'a>,
        method: Value<'a>,
        name: &'a str,
        args: Args<'a>,
        site: FileSpan,
    ) -> Value<'a> {
        if let Kind::Declared(annotation, frame) = method.kind
            && self.is_thorough()
            && self.source_text(FileSpan { file: self.heap.frame(frame).file, span: annotation.span }).contains("=>")
        {
            self.call_sole_implementation(name, args, site);
        }
        let assumed = receiver.object().filter(|id| self.object(*id).is_assumed);
        let is_missing = is_abstract(method) || method.is_unknown();
        let class = assumed.and_then(|id| self.class_of(id));
        let (start, mut own) = (self.path, None);
        if class.is_some() && !is_missing && !self.is_thorough() {
            // A search follows only the base's method, unless an override could answer in a person's place or fill a blank.
            let result = self.call_as_written(receiver, method, args, site);
            let is_blank = self.is_empty_collection(result) && self.is_deployed() && !is_about_tools(name);
            if !result.is_answer() && !is_blank {
                return result;
            }
            own = Some(result);
        }
        let overriding = class.map_or(&[][..], |class| self.implementations(class, name));
        if overriding.is_empty()
            || (!is_missing && overriding.iter().all(|each| each.gap().is_some_and(|gap| gap.cause != GapCause::Limit)))
        {
            return own.unwrap_or_else(|| self.call_as_written(receiver, method, args, site));
        }
        self.path = start;
        // The subclass's code sees what the base's code has put in the fields.
        let mut reached = assumed.map(|id| self.object(id).entries()).unwrap_or_default();
        reached.retain(|(_, value)| value.is_from_model());
        for id in overriding.iter().filter_map(|implementation| implementation.object()) {
            reached.iter().for_each(|(field, value)| self.store(id, field, *value));
        }
        let was_guessed = self.ctx.is_guessed;
        self.ctx.is_guessed |= overriding.len() > 1;
        let any = self.join_all(overriding.iter().copied().chain((!is_missing).then_some(receiver)));
        let result = self.each_way(any, |interpreter, each| {
            let method = if each.object() == receiver.object() {
                Some(method)
            } else {
                interpreter.own_method(each, name, site)
            };
            match method {
                Some(method) => interpreter.call_as_written(each, method, args, site),
                None => interpreter.call_unknown(each, args, site),
            }
        });
        self.ctx.is_guessed = was_guessed;
        result
    }

    /// The receiver and the name of a method that was taken as a value from an object of which only the class is known.
    pub(super) fn overridable(&mut self, method: &'a Closure<'a>) -> Option<(Value<'a>, &'a str)> {
        let receiver = method.receiver.filter(|_| self.is_thorough())?;
        let class = receiver.object().filter(|id| self.object(*id).is_assumed).and_then(|id| self.class_of(id))?;
        let name = method.function.name.as_deref()?;
        // A run that starts at a method means that one, and so does `super`.
        let is_meant = self.stack.chain.is_none() && !method.function.is_abstract;
        let is_own =
            matches!(self.class_attribute(class, name)?.kind, Kind::Function(own) if own.site() == method.site());
        (is_own && !is_meant && method.given.values().next().is_none()).then_some((receiver, name))
    }

    fn call_as_written(&mut self, receiver: Value<'a>, method: Value<'a>, args: Args<'a>, site: FileSpan) -> Value<'a> {
        match method.kind {
            Kind::Function(closure) if closure.function.has_claims && is_abstract(method) => {
                self.call_closure(closure, args, site)
            }
            // On an object whose class is known, an empty method does nothing.
            _ if is_abstract(method)
                && receiver.objects().any(|id| self.object(id).is_instance() && !self.object(id).is_assumed) =>
            {
                Value::NONE
            }
            Kind::Function(closure) if is_abstract(method) => {
                let result = self.call_unknown(Value::UNKNOWN, args, site);
                Value { kind: self.call_closure(closure, args, site).kind, flows: result.flows }
            }
            // A record's methods see what the record as a whole carries.
            Kind::Function(closure)
                if !receiver.flows.is_empty()
                    && closure.receiver.is_some_and(|own| own.object() == receiver.object()) =>
            {
                self.call_closure(self.arena.alloc(Closure { receiver: Some(receiver), ..*closure }), args, site)
            }
            Kind::Function(closure) => self.call_closure(closure, args, site),
            _ => self.call(method, args, site),
        }
    }

    /// Calls an instance, a proxy or a library's object as a function.
    pub fn call_object(&mut self, callee: Value<'a>, id: ObjectId, args: Args<'a>, site: FileSpan) -> Value<'a> {
        if let Some(target) = self.object(id).field(TRAPS).and(self.object(id).field(PROTOTYPE)) {
            let given = [target, Value::NONE, self.list(args.positional.to_vec(), site)];
            let made = self.trap(id, "construct", &[target, given[2]], site);
            return self.trap(id, "apply", &given, site).or(made).unwrap_or_else(|| self.call(target, args, site));
        }
        for name in ["__call__", "forward"] {
            let is_defined = self.class_of(id).is_some_and(|class| self.class_attribute(class, name).is_some());
            if let Some(method) = is_defined.then(|| self.own_method(callee, name, site)).flatten() {
                return self.call_own_method(callee, method, name, args, site);
            }
        }
        self.call_foreign(callee, id, args, site)
    }
}

//! The methods that the languages call by themselves: operators, setters, iteration and context managers.

use crate::analysis::flow::domain::{
    Closure, Few, Field, FileSpan, Kind, ObjectId, ObjectKind, PROTOTYPE, TRAPS, Value,
};
use crate::analysis::flow::interpreter::Interpreter;
use crate::syntax::ir::{DELETER, FunctionKind, Operator, SETTER};

impl<'a> Interpreter<'a> {
    /// Calls a method that the repository's own class or object defines, if it does.
    pub fn call_special(
        &mut self,
        receiver: Value<'a>,
        name: &'a str,
        given: &[Value<'a>],
        site: FileSpan,
    ) -> Option<Value<'a>> {
        let id = receiver.object()?;
        let method = match self.object(id).kind {
            ObjectKind::Instance(class) => {
                let method = self.class_attribute(class, name)?;
                self.bound(method, receiver, class, site)
            }
            ObjectKind::Class(..) => {
                let owner = if self.is_python(site.file) { self.metaclass(id)? } else { id };
                let Kind::Function(method) = self.class_attribute(owner, name)?.kind else { return None };
                // In JavaScript only a static member is the class's own.
                if owner == id && method.function.kind == FunctionKind::Method && !name.starts_with(SETTER) {
                    return None;
                }
                Kind::Function(self.arena.alloc(Closure { receiver: Some(receiver), ..*method })).into()
            }
            ObjectKind::Table if !self.is_python(site.file) => {
                let method = self.object(id).field(name).filter(|method| matches!(method.kind, Kind::Function(_)))?;
                self.with_this(method, receiver)
            }
            _ => return None,
        };
        Some(self.nested(site, |interpreter| {
            interpreter.call_own_method(receiver, method, name, interpreter.args(given), site)
        }))
    }

    /// As [`Self::call_special`], for each thing that the receiver may be. `None` if none defines the method.
    pub fn call_special_on_any(
        &mut self,
        receiver: Value<'a>,
        name: &'a str,
        given: &[Value<'a>],
        site: FileSpan,
    ) -> Option<Value<'a>> {
        let results: Few<Value> =
            receiver.alternatives().filter_map(|each| self.call_special(each.unkeyed(), name, given, site)).collect();
        (!results.is_empty()).then(|| self.join_all(results))
    }

    pub fn special(&mut self, method: &'static str, operands: &[Value<'a>], site: FileSpan) -> Value<'a> {
        let Some((receiver, given)) = operands.split_first() else { return Value::UNKNOWN };
        match method {
            "__exit__" => {
                let manager = self.force(*receiver);
                let errors = [Value::UNKNOWN; 3];
                let verdict = self
                    .call_special_on_any(manager, method, &errors, site)
                    .or_else(|| self.call_special_on_any(manager, "__aexit__", &errors, site));
                let suppresses =
                    |id| self.object(id).library.is_some_and(|made| made.callee.text == "contextlib.suppress");
                self.stack.swallows_error = manager.objects().any(suppresses)
                    || verdict.is_some_and(|verdict| self.truth(verdict).yes.is_live());
                Value::NONE
            }
            "__neg__" if let Some(number) = receiver.number() => Kind::Number(-number).into(),
            // A library's array or series stays one.
            "__neg__" | "__invert__" if receiver.object().is_some_and(|id| self.object(id).is_foreign()) => *receiver,
            "__await__" => self.awaited(*receiver, site),
            "__setslice__" => {
                self.call_special(*receiver, "__setitem__", &[Value::UNKNOWN, given[0]], site).unwrap_or_else(|| {
                    for id in receiver.objects().filter(|id| self.object(*id).is_list()).collect::<Few<_>>() {
                        self.object_mut(id).is_reordered = true;
                        self.spliced(given[0]).into_iter().for_each(|item| self.push(id, item));
                    }
                    Value::NONE
                })
            }
            // A method under a computed name.
            "__define__" => {
                let class = self.heap.frame(self.active.frame).class;
                let names = self.key_names(*receiver).unwrap_or_default();
                class.into_iter().for_each(|class| names.iter().for_each(|name| self.put(class, name, given[0])));
                Value::NONE
            }
            "__delitem__" | "__delattr__" => self.delete(*receiver, method, given[0], site),
            "__match_args__" => self.unpacked(*receiver, given[0].number().unwrap_or(0.0) as usize, site),
            // A parameter's decorators: one of them may say what is injected.
            "__inject__" => operands.iter().copied().find(|decorator| self.injects(*decorator)).unwrap_or(Value::NONE),
            _ => match given {
                [] => self.call_special_on_any(*receiver, method, given, site),
                _ => self.operate_as(&[method.trim_matches('_')], operands, site),
            }
            .unwrap_or_else(|| Value::tainted(self.taint_of_all(operands.iter().copied()))),
        }
    }

    /// An arithmetic operator that a class defines.
    pub fn operate(&mut self, operator: Operator, operands: &[Value<'a>], site: FileSpan) -> Option<Value<'a>> {
        let names: &[&str] = match operator {
            Operator::Add => &["add"],
            Operator::Subtract => &["sub"],
            Operator::Multiply => &["mul"],
            Operator::Divide => &["truediv", "floordiv"],
            Operator::Modulo => &["mod"],
            _ => &["or"],
        };
        self.operate_as(names, operands, site)
    }

    /// An assignment's operator is lowered as the plain one, so the method in place may be the one.
    fn operate_as(&mut self, names: &[&str], operands: &[Value<'a>], site: FileSpan) -> Option<Value<'a>> {
        operands.iter().flat_map(|operand| operand.objects()).find(|id| self.object(*id).is_instance())?;
        operands[1..].iter().try_fold(operands[0], |left, right| {
            let mut results = Few::new();
            for (prefix, receiver, other) in [("", left, *right), ("i", left, *right), ("r", *right, left)] {
                for name in names.iter().filter(|_| prefix != "r" || results.is_empty()).collect::<Few<_>>() {
                    let method = self.arena.alloc_str(&format!("__{prefix}{name}__"));
                    results.extend(self.call_special_on_any(receiver, method, &[other], site));
                }
            }
            (!results.is_empty()).then(|| self.join_all(results))
        })
    }

    fn is_inside(&self, hook: &str) -> bool {
        self.active.call.is_some_and(|(closure, _)| closure.function.name.as_deref() == Some(hook))
    }

    /// What `__getattr__` gives for an attribute that is not there.
    pub fn computed_attribute(&mut self, instance: Value<'a>, name: &'a str, site: FileSpan) -> Option<Value<'a>> {
        // A library's base has attributes that are not known here.
        let is_inherited =
            instance.objects().any(|id| self.object(id).library.is_some_and(|made| made.callee.last != "dict"));
        (!is_inherited && !name.starts_with("__") && !self.is_inside("__getattr__"))
            .then(|| {
                ["__getattr__", "__getattribute__"]
                    .into_iter()
                    .find_map(|hook| self.call_special(instance, hook, &[Kind::Str(name).into()], site))
            })
            .flatten()
    }

    /// Runs the setter, descriptor or trap that takes an assignment, if there is one.
    pub fn run_setter(
        &mut self,
        receiver: Value<'a>,
        id: ObjectId,
        name: &'a str,
        value: Value<'a>,
        site: FileSpan,
    ) -> bool {
        let is_hook = |field: &Field| field.name.starts_with(SETTER) || field.name == "__setattr__";
        let key = Value::from(Kind::Str(name));
        let Some(class) = self.class_of(id) else {
            if let Some(target) = self.object(id).field(TRAPS).and(self.object(id).field(PROTOTYPE)) {
                if self.trap(id, "set", &[target, key, value, receiver], site).is_none() {
                    self.nested(site, |interpreter| {
                        interpreter.set_member(target, name, value, site);
                        value
                    });
                }
                return true;
            }
            let inherited =
                |table: &ObjectId| self.object(*table).field(PROTOTYPE)?.object().filter(|next| next < table);
            let setter = |table: ObjectId| {
                self.object(table).fields.iter().find(|field| field.name.strip_prefix(SETTER) == Some(name))
            };
            let Some(setter) = std::iter::successors(Some(id), inherited).find_map(setter).map(|field| field.value)
            else {
                return false;
            };
            let setter = self.with_this(setter, receiver);
            self.call(setter, self.args(&[value]), site);
            return true;
        };
        if self.ancestry(class).iter().any(|ancestor| self.object(*ancestor).fields.iter().any(is_hook)) {
            let setter = self.arena.alloc_str(&[SETTER, name].concat());

            if self.call_special(receiver, setter, &[value], site).is_some() {
                return true;
            }
            if !self.is_inside("__setattr__") {
                self.call_special(receiver, "__setattr__", &[key, value], site);
            }
        }
        let descriptor = self.is_python(site.file).then(|| self.class_attribute(class, name)).flatten();
        descriptor.is_some_and(|descriptor| {
            let built_in = descriptor
                .object()
                .and_then(|id| self.object(id).library)
                .filter(|made| made.callee.text == "builtins.property");
            let setter = built_in.and_then(|made| made.args.at(1).or(made.args.keyword("fset")));
            setter
                .map(|setter| self.call(setter, self.args(&[receiver, value]), site))
                .or_else(|| self.call_special(descriptor, "__set__", &[receiver, value], site))
                .is_some()
        })
    }

    /// Runs the setters that copying one object's entries to another meets.
    pub(super) fn run_setters(&mut self, target: ObjectId, source: Value<'a>, site: FileSpan) {
        for (name, value) in source.objects().flat_map(|id| self.object(id).entries()).collect::<Vec<_>>() {
            self.run_setter(Kind::Object(target).into(), target, name, value, site);
        }
    }

    /// Runs a proxy's trap, if it has that one.
    pub fn trap(&mut self, proxy: ObjectId, name: &'a str, given: &[Value<'a>], site: FileSpan) -> Option<Value<'a>> {
        let traps = self.object(proxy).field(TRAPS)?;
        self.call_special(traps, name, given, site)
    }

    /// The value that `with` gives.
    pub fn enter(&mut self, manager: Value<'a>, site: FileSpan) -> Value<'a> {
        let manager = self.force(manager);
        self.map_alternatives(manager, |interpreter, each| {
            // A generator that is used as a context manager gives what it yields.
            if each.object().is_some_and(|id| interpreter.object(id).is_list()) {
                let items = interpreter.items(each);
                return interpreter.join_all(items);
            }
            ["__enter__", "__aenter__"]
                .into_iter()
                .find_map(|name| interpreter.call_special(each, name, &[], site))
                .unwrap_or(each)
        })
    }

    /// The item at a position, as by unpacking: of a list, of a record's fields in their order, or of an iterator.
    pub fn unpacked(&mut self, value: Value<'a>, position: usize, site: FileSpan) -> Value<'a> {
        self.part_of_each(value, |interpreter, each| {
            let class = each.object().and_then(|id| interpreter.class_of(id));
            if let Some(items) = class.and_then(|_| interpreter.own_items(each, site)) {
                return interpreter.join_all(items);
            }
            match class.and_then(|class| interpreter.declared_fields(class).get(position).copied()) {
                Some((name, ..)) => interpreter.member(each, name, site),
                None => interpreter.index(each, Kind::Number(position as f64).into(), site),
            }
        })
    }

    /// What is taken out of a collection may be missing from then on.
    fn delete(&mut self, holder: Value<'a>, method: &'static str, key: Value<'a>, site: FileSpan) -> Value<'a> {
        self.call_special_on_any(holder, method, &[key], site);
        for id in holder.objects() {
            if let Some((class, name)) = self.class_of(id).zip(key.constant()).filter(|_| method == "__delattr__") {
                let instance = Kind::Object(id).into();
                self.call_special(instance, self.arena.alloc_str(&[DELETER, name].concat()), &[], site);
                let descriptor = self.class_attribute(class, name).unwrap_or_default();
                self.call_special(descriptor, "__delete__", &[instance], site);
            }
            self.trap(id, "deleteProperty", &[holder, key], site);
            key.constants().for_each(|name| self.remove_option(id, name));
            if self.object(id).is_list() {
                self.object_mut(id).is_reordered = true;
            } else if self.object(id).is_table() {
                for (name, old) in
                    self.object(id).entries().into_iter().filter(|(name, _)| key.constants().any(|key| key == *name))
                {
                    let value = self.join(old, Value::NONE);
                    self.put(id, name, value);
                    self.object_mut(id).is_open = true;
                }
            }
        }
        Value::UNKNOWN
    }
}

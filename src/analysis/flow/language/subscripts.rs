//! Reading and writing by a key or a position that is computed.

use crate::analysis::flow::domain::{
    Args, BACKING, FIXED, Few, FileSpan, KEYS, Kind, MISSING, ObjectId, PROTOTYPE, PathCondition, Role, TRAPS, Taint,
    Test, Value,
};
use crate::analysis::flow::interpreter::Interpreter;
use crate::analysis::libraries::ITEM;
use crate::analysis::libraries::Unlisted;
use crate::base::source::HOLE;

/// Python's own classes that take type arguments.
const GENERIC: &[&str] = &["dict", "list", "set", "frozenset", "tuple", "defaultdict", "deque"];

impl<'a> Interpreter<'a> {
    pub fn index(&mut self, base: Value<'a>, key: Value<'a>, site: FileSpan) -> Value<'a> {
        if let Some(name) = self.last_segment(base).filter(|_| key.number().is_none_or(|position| position < 0.0)) {
            return name;
        }
        match base.kind {
            Kind::Either(_) => return self.part_of_each(base, |interpreter, each| interpreter.index(each, key, site)),
            Kind::Declared(..) | Kind::Gap(_, Some(_)) => {
                let typed = self.force(base);
                return self.index(typed, key, site);
            }
            Kind::Keyed(keyed) => {
                let inner = self.index(keyed.value, key, site);
                return self.keyed(keyed.when, inner);
            }
            // Type arguments: `Agent[Context]`.
            Kind::Library(path, _)
                if path.is_python
                    && (path.last.starts_with(char::is_uppercase)
                        || (path.is_standard() && GENERIC.contains(&path.last)))
                    && key.constant().is_none()
                    && key.flows.is_empty() =>
            {
                return base;
            }
            Kind::Object(id) if self.object(id).is_list() => return self.list_item(base, id, key),
            Kind::Object(id)
                if self.is_python(site.file)
                    && self.class_definition(id).is_some()
                    && key.constant().is_none()
                    && key.flows.is_empty() =>
            {
                return base;
            }
            Kind::Object(id) if let Some(hook) = self.class_attribute(id, "__class_getitem__") => {
                return self.call(hook, self.args(&[base, key]), site);
            }
            Kind::Object(id) if self.object(id).is_instance() || self.metaclass(id).is_some() => {
                if let Some(item) = self.call_special(base, "__getitem__", &[key], site) {
                    return item;
                }
                if let Some(backing) = self.object(id).field(BACKING) {
                    let made = self.call_special(base, "__missing__", &[key], site).unwrap_or(Value::UNSET);
                    let found = self.index(self.with_taint(backing, base.flows), key, site);
                    return self.join(found, made);
                }
            }
            Kind::Object(id) => self.fill_missing(base, id, key, site),
            _ => {}
        }
        self.member_named(base, key, site)
    }

    /// A member whose name is computed.
    pub fn member_named(&mut self, base: Value<'a>, key: Value<'a>, site: FileSpan) -> Value<'a> {
        // A table has renamed the tool that a model chose.
        let is_renamed = |(each, when): (Value, PathCondition)| {
            matches!(each.kind, Kind::None) || (each.constant().is_some() && when.selector.is_some())
        };
        if matches!(key.kind, Kind::Either(_)) && key.cases().all(is_renamed) && base.object().is_some() {
            let named = key.cases().filter_map(|(each, when)| Some((each.constant()?, when)));
            let members: Few<Value> = named
                .map(|(name, when)| {
                    let member = self.member(base, name, site);
                    self.keyed(when, member)
                })
                .collect();
            return self.join_all(members);
        }
        let is_table = base.object().is_some_and(|id| self.object(id).is_table());
        let names = self.key_names(key).filter(|_| {
            is_table
                || key.alternatives().all(|each| {
                    each.constant().is_some()
                        || matches!(each.kind, Kind::Library(..))
                        || (!self.is_python(site.file) && self.identity_of(each).is_some())
                })
        });
        if let Some(names) = names {
            let members: Few<Value> = names.into_iter().map(|name| self.member(base, name, site)).collect();
            return self.join_all(members);
        }
        match base.kind {
            Kind::Either(_) | Kind::Declared(..) | Kind::Gap(_, Some(_)) => {
                let base = self.force(base);
                self.map_alternatives(base, |interpreter, each| interpreter.member_named(each, key, site))
            }
            Kind::Module(_) => self.chosen_entry(base, key),
            Kind::Object(id)
                if let Some(target) = self.object(id).field(TRAPS).and(self.object(id).field(PROTOTYPE)) =>
            {
                self.trap(id, "get", &[target, key, base], site)
                    .unwrap_or_else(|| self.nested(site, |interpreter| interpreter.member_named(target, key, site)))
            }
            Kind::Object(id)
                if !is_table
                    && !self.object(id).is_list()
                    && !self.object(id).is_foreign()
                    && (!self.object(id).is_record || self.object(id).len() == 0) =>
            {
                let members = self.methods_of(base, id, site);
                let callable = self.object(id).entries().into_iter().filter(|(_, field)| !field.is_scalar());
                for ((name, field), table) in callable.zip(std::iter::repeat(members.object().unwrap_or(id))) {
                    self.store(table, name, field);
                }
                self.chosen_entry(members, key)
            }
            Kind::Object(id) if is_table => {
                let found = self.chosen_entry(base, key);
                if let Some(declared) = self.object(id).entry_type.filter(|_| found.is_unset() && self.is_thorough()) {
                    *declared
                } else if found.is_unset() && id < self.stack.first_object {
                    self.unknown_value(self.object(id).site)
                } else if !self.is_python(site.file) && !found.is_unset() {
                    // The key may be none of the table's, as `table[key] ?? fallback` allows for.
                    self.join(found, Value::NONE)
                } else {
                    found
                }
            }
            _ => self.member(base, ITEM, site),
        }
    }

    /// A `defaultdict` makes an entry that it lacks.
    fn fill_missing(&mut self, table: Value<'a>, id: ObjectId, key: Value<'a>, site: FileSpan) {
        let Some(factory) = self.object(id).field(MISSING) else { return };
        let is_there = match self.key_names(key) {
            Some(names) => names.iter().all(|name| self.object(id).field(name).is_some()),
            None => !self.object(id).items.is_empty(),
        };
        if !is_there {
            let made = self.call(factory, Args::default(), site);
            self.set_index(table, key, made, site);
        }
    }

    pub fn list_item(&mut self, base: Value<'a>, id: ObjectId, key: Value<'a>) -> Value<'a> {
        let list = self.contents(id);
        let length = list.first_length as f64;
        let position = key.number().map(|position| {
            if position < 0.0 && list.items.len() == list.first_length { position + length } else { position }
        });
        let position = position.filter(|position| (0.0..length).contains(position) && !list.is_reordered);
        match position.and_then(|position| list.items.get(position as usize).copied()) {
            Some(item) => self.with_taint(item, base.flows),
            None => {
                let mut items = self.items(base);
                // JavaScript gives nothing for a position past the end.
                let may_miss = !self.is_python(self.active.file)
                    && self.is_thorough()
                    && !items.is_empty()
                    && items.iter().all(|item| item.is_scalar());
                items.extend(may_miss.then_some(Value::NONE));
                self.join_all(items)
            }
        }
    }

    /// The entry under a key that is not known. The key only selects, so the result does not carry it.
    fn chosen_entry(&mut self, table: Value<'a>, key: Value<'a>) -> Value<'a> {
        let chooses = |flow: &&Taint| flow.role == Role::Name || (flow.role != Role::Arguments && !flow.is_uncertain);
        let entries = self.entries(table);
        // A router's table gives the names of nodes.
        self.note_routed(key, entries.iter().filter_map(|(_, value)| value.constant()));
        let chooser = self.chooser(
            key.flows.iter().filter(chooses),
            &entries.iter().filter_map(|(name, _)| *name).collect::<Few<_>>(),
        );
        // A key such as `handle_{name}` picks among the entries that begin that way.
        let (prefix, suffix) = match key.kind {
            Kind::Str(text) => (text.split(HOLE).next().unwrap_or(""), text.rsplit([HOLE, FIXED]).next().unwrap_or("")),
            _ => ("", ""),
        };
        let mut values = Vec::new();
        for (name, value) in entries {
            match (name.map(|name| name.strip_prefix(prefix)?.strip_suffix(suffix)), chooser) {
                (Some(None), _) => {}
                (Some(Some(name)), Some(chooser)) => {
                    let when = Test::selects(std::slice::from_ref(self.arena.alloc(name)), chooser, self.arena).yes;
                    values.push((self.keyed(when, value), when));
                }
                (Some(Some(word)), None) if key.is_answer() => values.push((value, self.resembles(key, &[word]).yes)),
                _ => values.push((value, PathCondition::ANY)),
            }
        }
        let is_by_tool = chooser.is_some() && key.flows.iter().any(|flow| flow.role == Role::Name);
        let is_permission_table = (is_by_tool || key.is_answer()) && values.iter().all(|(value, _)| value.is_scalar());
        if is_permission_table {
            self.join_entries(&values)
        } else {
            self.join_all(values.into_iter().map(|(value, _)| value))
        }
    }

    pub fn set_index(&mut self, base: Value<'a>, key: Value<'a>, value: Value<'a>, site: FileSpan) {
        for each in self.force(base).alternatives().map(Value::unkeyed) {
            if self.call_special(each, "__setitem__", &[key, value], site).is_some() {
                continue;
            }
            let each = self.backing(each);
            let is_list = each.object().is_some_and(|id| self.object(id).is_list());
            match (each.object(), self.key_names(key).filter(|_| !is_list)) {
                (Some(id), Some(names)) if self.object(id).is_table() && self.object(id).field(TRAPS).is_none() => {
                    names.into_iter().for_each(|name| self.store(id, name, value));
                }
                (_, Some(names)) => names.into_iter().for_each(|name| self.set_member(each, name, value, site)),
                (Some(id), None) => {
                    if !is_list && (matches!(key.kind, Kind::Function(_) | Kind::Partial(_)) || key.is_from_model()) {
                        self.store(id, KEYS, key);
                    }
                    self.object_mut(id).is_reordered |= is_list;
                    self.push(id, value);
                }
                (None, None) => {}
            }
        }
    }

    pub fn sliced(&mut self, base: Value<'a>, site: FileSpan) -> Value<'a> {
        if let Some(part) = self.call_special(base, "__getitem__", &[Value::UNKNOWN], site) {
            return part;
        }
        if base.objects().any(|id| self.object(id).is_list()) {
            let items = self.items(base);
            return self.loose_list(items, site);
        }
        // A part of a harmless library's list holds that library's objects.
        let made = base.object().and_then(|id| self.object(id).library).filter(|made| !made.callee.is_standard());
        let is_kept = made.is_some_and(|made| made.callee.is_known() && made.callee.unlisted() == Unlisted::Harmless);
        self.map_taint(if is_kept { base } else { base.part(base.flows) }, |flow| flow.derived(site))
    }

    /// What stands for a class, a function or a symbol, which is equal only to itself.
    pub fn identity_of(&self, value: Value<'a>) -> Option<u64> {
        match value.kind {
            Kind::Object(id) => {
                let is_symbol = self.object(id).library.is_some_and(|made| made.callee.text == "globalThis.Symbol");
                (is_symbol || self.class_definition(id).is_some()).then_some(u64::from(id))
            }
            Kind::Library(path, None) if path.text.starts_with("builtins.") => Some(path.digest),
            _ => None,
        }
    }

    /// The names under which a table keeps the entries for a key, if each thing that the key may be is known.
    pub fn key_names(&mut self, key: Value<'a>) -> Option<Few<&'a str>> {
        let name = |each: Value<'a>| match each.kind {
            Kind::Number(_) => Some(self.spelling(each)),
            Kind::Bool(truth) => Some(if truth { " true" } else { " false" }),
            Kind::Library(path, _)
                if matches!(path.text, "globalThis.Symbol.iterator" | "globalThis.Symbol.asyncIterator") =>
            {
                Some("__iter__")
            }
            Kind::Object(id) if self.object(id).is_list() && !self.object(id).is_reordered => {
                let parts: Option<Vec<&str>> = self.object(id).items.iter().map(|part| part.constant()).collect();
                Some(&*self.arena.alloc_str(&format!(" #({})", parts?.join("\0"))))
            }
            _ => each.constant().or_else(|| Some(&*self.arena.alloc_str(&format!(" #{}", self.identity_of(each)?)))),
        };
        key.alternatives().map(name).collect()
    }
}

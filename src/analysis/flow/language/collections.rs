//! Lists, sets, dictionaries, objects and maps.

use crate::analysis::flow::domain::{
    Args, BACKING, Closure, FIXED, FUNCTION, Few, FileSpan, Kind, MISSING, ObjectId, PROTOTYPE, Role, TRAPS, Test,
    Value,
};
use crate::analysis::flow::interpreter::Interpreter;
use crate::analysis::libraries::ITEM;
use crate::base::source::HOLE;
use crate::model::facts::Destination;
use crate::syntax::ir::{Expr, ExprKind, FunctionKind};

impl<'a> Interpreter<'a> {
    pub fn eval_list(&mut self, exprs: &'a [Expr], site: FileSpan) -> Value<'a> {
        let mut items = Vec::with_capacity(exprs.len());
        for expr in exprs {
            let value = self.eval(expr);
            if matches!(expr.kind, ExprKind::Spread(_)) { items.extend(self.spliced(value)) } else { items.push(value) }
        }
        self.list(items, site)
    }

    /// The items that a collection adds to a list. A library's object stays whole, for it may be a toolset.
    pub fn spliced(&mut self, collection: Value<'a>) -> Vec<Value<'a>> {
        let is_whole = |each: &Value| {
            matches!(each.kind, Kind::Library(..)) || each.object().is_some_and(|id| self.object(id).library.is_some())
        };
        let (whole, rest): (Vec<Value>, Vec<Value>) = collection.alternatives().partition(is_whole);
        rest.into_iter().flat_map(|each| self.items(each)).chain(whole).collect()
    }

    pub fn eval_table(&mut self, entries: &'a [(Option<Expr>, Expr)], site: FileSpan) -> Value<'a> {
        let table = self.table(site);
        let mut flows = &[][..];
        for (key, expr) in entries {
            let key = key.as_ref().map(|key| self.eval(key));
            let value = self.eval(expr);
            match key.map(|key| (key, key.constant())) {
                Some((_, Some("__proto__"))) => self.put(table, PROTOTYPE, value),
                Some((_, Some(name))) => {
                    if name == "__html" {
                        self.observe(
                            value.flows,
                            &Destination::Markup,
                            "dangerouslySetInnerHTML",
                            self.site(expr.span),
                        );
                    }
                    self.put(table, name, value);
                }
                Some((key, None)) => self.set_index(Kind::Object(table).into(), key, value, site),
                None => {
                    self.update(table, value);
                    flows = self.merge_taint(flows, value.flows);
                }
            }
        }
        Value { kind: Kind::Object(table), flows }
    }

    /// Copies every entry of one table into another.
    pub fn update(&mut self, table: ObjectId, from: Value<'a>) {
        let (from, is_certain) = (self.force(from), from.object().is_some());
        let is_new = self.object(table).owner == self.root && table >= self.stack.first_object;
        for each in from.alternatives().filter(|each| !each.is_scalar() && !matches!(each.kind, Kind::Test(_))) {
            let each = self.backing(each);
            let Some(source) = each.unkeyed().object().map(|id| self.contents(id).clone()) else {
                match each.kind {
                    Kind::Module(module) => {
                        self.exports(module).into_iter().for_each(|(name, value)| self.put(table, name, value))
                    }
                    Kind::Library(..) => self.override_unknown(table, each, true),
                    _ => self.override_unknown(table, each, false),
                }
                continue;
            };
            if each.object() == Some(table) || !self.spend(source.len()) {
                continue;
            }
            if source.is_list() {
                self.add_pairs(table, each);
                continue;
            }
            if source.library.is_some() && !source.is_record {
                self.override_unknown(table, each, true);
                continue;
            }
            if source.is_open || source.escaped.is_some() || !source.items.is_empty() {
                let unkeyed = source.escaped.map_or(Value::UNKNOWN, |gap| Kind::Gap(gap, None).into());
                let (was_open, escaped) = (self.object(table).is_open, self.object(table).escaped);
                self.override_unknown(table, Value { flows: each.flows, ..unkeyed }, false);
                let object = self.object_mut(table);
                (object.is_open, object.escaped) = (was_open || source.is_open, escaped.or(source.escaped));
            }
            for (name, value) in source.entries() {
                let value = self.through_getter(each, value);
                let old = self.object(table).field(name).filter(|_| !is_certain || !is_new).unwrap_or(Value::UNSET);
                let value = if old.is_unset() { value } else { self.accumulate(old, value) };
                self.put(table, name, value);
            }
            source.items.iter().for_each(|item| self.push(table, *item));
        }
    }

    /// Entries that are not known may replace the table's constants, and add others.
    fn override_unknown(&mut self, table: ObjectId, source: Value<'a>, may_be_toolset: bool) {
        for (name, old) in
            self.object(table).entries().into_iter().filter(|(_, old)| old.alternatives().all(Value::is_scalar))
        {
            let value = self.join(old, Value::tainted(self.member_taint(source, name)));
            self.put(table, name, value);
        }
        let object = self.object_mut(table);
        (object.is_open, object.escaped) = (true, object.escaped.or(source.gap()));
        if may_be_toolset {
            self.push(table, source);
        }
    }

    /// The table or list that an instance of a subclass of one keeps its contents in; else the value.
    pub fn backing(&self, value: Value<'a>) -> Value<'a> {
        let inner =
            value.object().filter(|id| self.object(*id).is_instance()).and_then(|id| self.object(id).field(BACKING));
        inner.map_or(value, |inner| Value { kind: inner.kind, ..value })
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

    /// The key that a table's entry was stored under.
    fn key_named(&self, name: Option<&'a str>, table: Value<'a>) -> Value<'a> {
        match name.map(|name| (name, name.strip_prefix(" #").map(str::parse::<ObjectId>))) {
            Some((_, Some(Ok(id)))) => Kind::Object(id).into(),
            Some((name, None)) => Kind::Str(name).into(),
            _ => Value::tainted(table.flows),
        }
    }

    fn add_pairs(&mut self, table: ObjectId, pairs: Value<'a>) {
        let site = self.object(table).site;
        for pair in self.items(pairs) {
            let [key, value] = [0.0, 1.0].map(|position| self.index(pair, Kind::Number(position).into(), site));
            self.set_index(Kind::Object(table).into(), key, value, site);
        }
    }

    /// What iterating over a value gives.
    pub fn items(&mut self, collection: Value<'a>) -> Vec<Value<'a>> {
        let collection = self.force(collection);
        let flows = self.member_taint(collection, ITEM);
        let mut items = Vec::new();
        for each in collection.alternatives() {
            let site = each.object().map_or(FileSpan::default(), |id| self.object(id).site);
            if let Some(own) =
                each.object().filter(|id| !self.object(*id).is_list()).and_then(|_| self.own_items(each, site))
            {
                items.extend(own);
                continue;
            }
            let each = self.backing(each);
            each.objects().for_each(|id| _ = self.contents(id));
            match (each.kind, each.object().map(|id| self.object(id))) {
                (Kind::None | Kind::Bool(_) | Kind::Test(_), _) => {}
                (Kind::Keyed(keyed), _) => {
                    items.extend(self.items(keyed.value).into_iter().map(|item| self.keyed(keyed.when, item)))
                }
                (_, Some(list)) if list.is_list() => {
                    let more =
                        list.escaped.map(|gap| Kind::Gap(gap, None).into()).or(list.is_open.then_some(Value::UNKNOWN));
                    items.extend(list.items.iter().copied().chain(more));
                }
                (_, Some(table)) if table.is_table() && self.is_python(table.site.file) => {
                    let keys = self.keys(each, site);
                    items.extend(self.items(keys));
                }
                (_, Some(table)) if table.is_table() => items.extend(self.pairs(each, site)),
                (Kind::Library(..), _) => items.push(self.member(each.kind.into(), ITEM, site)),
                (_, Some(object)) if object.library.is_some() => {
                    items.extend(self.held(each));
                    items.push(self.member(each.kind.into(), ITEM, site));
                }
                (_, Some(class)) if self.class_definition(each.object().unwrap_or_default()).is_some() => {
                    items.extend(class.values().into_iter().filter(|member| member.is_scalar()))
                }
                (Kind::Object(_), _) => items.push(self.unknown_value(site)),
                _ => items.push(each.part(&[])),
            }
        }
        self.budget.steps += items.len() as u64 / 4;
        items.into_iter().map(|item| self.with_taint(item, flows)).collect()
    }

    /// Each entry of a table or a module. A key that is not known is `None`.
    pub fn entries(&mut self, table: Value<'a>) -> Vec<(Option<&'a str>, Value<'a>)> {
        let mut entries = Vec::new();
        for each in self.force(table).alternatives().filter(|each| !each.is_scalar()) {
            let each = self.backing(each);
            match (each.kind, each.object().map(|id| self.contents(id))) {
                (Kind::Module(module), _) => {
                    entries.extend(self.exports(module).into_iter().map(|(name, value)| (Some(name), value)))
                }
                (_, Some(object)) if object.library.is_none() => {
                    let visible = object
                        .fields
                        .iter()
                        .filter(|field| !field.name.starts_with(' ') || field.name.starts_with(" #"));
                    entries.extend(visible.map(|field| (Some(field.name), field.value)));
                    let more = object
                        .escaped
                        .map(|gap| Kind::Gap(gap, None).into())
                        .or(object.is_open.then_some(Value::UNKNOWN));
                    entries.extend(
                        object
                            .items
                            .iter()
                            .copied()
                            .chain(more.filter(|_| object.items.is_empty()))
                            .map(|item| (None, item)),
                    );
                }
                (Kind::Object(_) | Kind::Library(..), _) => entries.push((None, each)),
                _ => entries.push((None, each.part(&[]))),
            }
        }
        let read = |(key, value)| {
            let value = self.through_getter(table, value);
            (key, self.with_taint(value, table.flows))
        };
        entries.into_iter().map(read).collect()
    }

    pub fn keys(&mut self, table: Value<'a>, site: FileSpan) -> Value<'a> {
        let keys = self.entries(table).into_iter().map(|(name, _)| self.key_named(name, table)).collect();
        self.loose_list(keys, site)
    }

    pub fn pairs(&mut self, table: Value<'a>, site: FileSpan) -> Vec<Value<'a>> {
        let entries = self.entries(table).into_iter();
        entries
            .map(|(key, value)| {
                let pair = self.list(vec![self.key_named(key, table), value], site);
                let origin = &*self.arena.alloc(value);
                pair.objects().for_each(|id| self.object_mut(id).origin = Some(origin));
                pair
            })
            .collect()
    }

    pub fn index(&mut self, base: Value<'a>, key: Value<'a>, site: FileSpan) -> Value<'a> {
        match base.kind {
            Kind::Either(_) => {
                return self.map_alternatives(base, |interpreter, each| {
                    if matches!(each.kind, Kind::None) { Value::UNSET } else { interpreter.index(each, key, site) }
                });
            }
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
                    && path.last.starts_with(char::is_uppercase)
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
        let is_table = base.object().is_some_and(|id| self.object(id).is_table());
        let names = self.key_names(key).filter(|_| {
            is_table
                || key.alternatives().all(|each| each.constant().is_some() || matches!(each.kind, Kind::Library(..)))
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
                    && !self.object(id).is_record =>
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
                if found.is_unset() && id < self.stack.first_object {
                    self.unknown_value(self.object(id).site)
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
                let items = self.items(base);
                self.join_all(items)
            }
        }
    }

    /// An object's public methods, as a table.
    pub fn methods_of(&mut self, object: Value<'a>, id: ObjectId, site: FileSpan) -> Value<'a> {
        let (class, table) = (self.class_of(id).unwrap_or(id), self.table(site));
        for ancestor in self.ancestry(class).iter().copied().rev() {
            for (name, attribute) in self.object(ancestor).entries() {
                let is_method = match attribute.kind {
                    Kind::Function(closure) => closure.function.kind != crate::syntax::ir::FunctionKind::Getter,
                    _ => attribute.object().is_some_and(|id| self.object(id).field(FUNCTION).is_some()),
                };
                if is_method && !name.starts_with("__") && name != "constructor" {
                    let method = self.bound(attribute, object, class, site);
                    self.put(table, name, method);
                }
            }
        }
        Kind::Object(table).into()
    }

    /// The entry under a key that is not known. The key only selects, so the result does not carry it.
    fn chosen_entry(&mut self, table: Value<'a>, key: Value<'a>) -> Value<'a> {
        let chooser = key.flows.iter().find(|flow| flow.source.provenance.is_model() && flow.role != Role::Arguments);
        // A key such as `handle_{name}` picks among the entries that begin that way.
        let (prefix, suffix) = match key.kind {
            Kind::Str(text) => (text.split(HOLE).next().unwrap_or(""), text.rsplit([HOLE, FIXED]).next().unwrap_or("")),
            _ => ("", ""),
        };
        let mut values = Vec::new();
        for (name, value) in self.entries(table) {
            match (name.map(|name| name.strip_prefix(prefix)?.strip_suffix(suffix)), chooser) {
                (Some(None), _) => {}
                (Some(Some(name)), Some(chooser)) => {
                    let when =
                        Test::selects(std::slice::from_ref(self.arena.alloc(name)), chooser.source, self.arena).yes;
                    values.push(self.keyed(when, value));
                }
                _ => values.push(value),
            }
        }
        self.join_all(values)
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
        self.map_taint(base.part(base.flows), |flow| flow.derived(site))
    }

    fn through_getter(&mut self, holder: Value<'a>, entry: Value<'a>) -> Value<'a> {
        match entry.kind {
            Kind::Function(getter) if getter.function.kind == FunctionKind::Getter && !self.is_python(getter.file) => {
                let getter = Kind::Function(self.arena.alloc(Closure { receiver: Some(holder), ..*getter }));
                self.call(getter.into(), Args::default(), self.entry.function)
            }
            _ => entry,
        }
    }
}

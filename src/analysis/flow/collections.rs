//! Lists, sets, dictionaries, objects and maps.

use super::heap::{ObjectId, ObjectKind};
use super::interpreter::Interpreter;
use super::path::Test;
use super::taint::Role;
use super::value::{FileSpan, Kind, Value};
use crate::analysis::libraries::ITEM;
use crate::model::facts::Destination;
use crate::syntax::ir::{Expr, ExprKind};

impl<'a> Interpreter<'a> {
    pub(super) fn eval_list(&mut self, exprs: &'a [Expr], site: FileSpan) -> Value<'a> {
        let mut items = Vec::with_capacity(exprs.len());
        for expr in exprs {
            let value = self.eval(expr);
            if matches!(expr.kind, ExprKind::Spread(_)) { items.extend(self.spliced(value)) } else { items.push(value) }
        }
        self.list(items, site)
    }

    /// The items that a collection adds to a list. A library's object stays whole, for it may be a toolset.
    pub(super) fn spliced(&mut self, collection: Value<'a>) -> Vec<Value<'a>> {
        let is_whole = |each: &Value| {
            matches!(each.kind, Kind::Library(..)) || each.object().is_some_and(|id| self.object(id).library.is_some())
        };
        let (whole, rest): (Vec<Value>, Vec<Value>) = collection.alternatives().partition(is_whole);
        rest.into_iter().flat_map(|each| self.items(each)).chain(whole).collect()
    }

    pub(super) fn eval_table(&mut self, entries: &'a [(Option<Expr>, Expr)], site: FileSpan) -> Value<'a> {
        let table = self.table(site);
        let mut flows = &[][..];
        for (key, expr) in entries {
            let key = key.as_ref().map(|key| self.eval(key));
            let value = self.eval(expr);
            match key.map(|key| (key, key.constant())) {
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
                Some((key, None)) => self.set_index(Kind::Object(table).into(), key, value),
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
        let is_certain = from.object().is_some();
        for each in from.alternatives().filter(|each| !each.is_scalar() && !matches!(each.kind, Kind::Test(_))) {
            let Some(source) = each.unkeyed().object().filter(|id| *id != table).map(|id| self.object(id).clone())
            else {
                self.object_mut(table).is_open |= !matches!(each.kind, Kind::Module(_));
                if let Kind::Module(_) | Kind::Library(..) = each.kind {
                    self.add_entries_of(table, each);
                }
                continue;
            };
            if !self.spend(source.len()) {
                return;
            }
            if source.is_list() {
                self.add_pairs(table, each);
                continue;
            }
            if source.library.is_some() && !source.is_record {
                self.object_mut(table).is_open = true;
                self.push(table, each);
                continue;
            }
            for (name, value) in source.entries() {
                let old = self.object(table).field(name).filter(|_| !is_certain).unwrap_or(Value::UNSET);
                let value = self.join(old, value);
                self.put(table, name, value);
            }
            source.items.iter().for_each(|item| self.push(table, *item));
            self.object_mut(table).is_open |= source.is_open;
        }
    }

    fn add_entries_of(&mut self, table: ObjectId, from: Value<'a>) {
        match from.kind {
            Kind::Module(module) => {
                self.exports(module).into_iter().for_each(|(name, value)| self.put(table, name, value))
            }
            _ => self.push(table, from),
        }
    }

    fn add_pairs(&mut self, table: ObjectId, pairs: Value<'a>) {
        let site = self.object(table).site;
        for pair in self.items(pairs) {
            let [key, value] = [0.0, 1.0].map(|position| self.index(pair, Kind::Number(position).into(), site));
            self.set_index(Kind::Object(table).into(), key, value);
        }
    }

    /// What iterating over a value gives.
    pub fn items(&mut self, collection: Value<'a>) -> Vec<Value<'a>> {
        let collection = self.force(collection);
        let flows = self.member_taint(collection, ITEM);
        let mut items = Vec::new();
        for each in collection.alternatives() {
            let site = each.object().map_or(FileSpan::default(), |id| self.object(id).site);
            match (each.kind, each.object().map(|id| self.object(id))) {
                (Kind::None | Kind::Bool(_) | Kind::Test(_), _) => {}
                (Kind::Keyed(keyed), _) => {
                    items.extend(self.items(keyed.value).into_iter().map(|item| self.keyed(keyed.when, item)))
                }
                (_, Some(list)) if list.is_list() => {
                    items.extend(list.items.iter().copied().chain(list.is_open.then_some(Value::UNKNOWN)))
                }
                (_, Some(table)) if table.is_table() && self.is_python(table.site.file) => {
                    let keys = self.keys(each, site);
                    items.extend(self.items(keys));
                }
                (_, Some(table)) if table.is_table() => items.extend(self.pairs(each, site)),
                (Kind::Library(..), _) => items.push(self.member(each.kind.into(), ITEM, site)),
                (_, Some(object)) if object.library.is_some() => items.push(self.member(each.kind.into(), ITEM, site)),
                _ => items.push(Value::UNKNOWN),
            }
        }
        self.steps += items.len() as u64 / 4;
        items.into_iter().map(|item| self.with_taint(item, flows)).collect()
    }

    /// Each entry of a table or a module. A key that is not known is `None`.
    pub fn entries(&mut self, table: Value<'a>) -> Vec<(Option<&'a str>, Value<'a>)> {
        let mut entries = Vec::new();
        for each in self.force(table).alternatives().filter(|each| !each.is_scalar()) {
            match (each.kind, each.object().map(|id| self.object(id))) {
                (Kind::Module(module), _) => {
                    entries.extend(self.exports(module).into_iter().map(|(name, value)| (Some(name), value)))
                }
                (_, Some(object)) if object.library.is_none() => {
                    entries.extend(object.fields.iter().map(|field| (Some(field.name), field.value)));
                    let is_unsure = object.is_open && object.items.is_empty();
                    entries.extend(
                        object
                            .items
                            .iter()
                            .copied()
                            .chain(is_unsure.then_some(Value::UNKNOWN))
                            .map(|item| (None, item)),
                    );
                }
                (Kind::Object(_) | Kind::Library(..), _) => entries.push((None, each)),
                _ => entries.push((None, Value::UNKNOWN)),
            }
        }
        entries.into_iter().map(|(key, value)| (key, self.with_taint(value, table.flows))).collect()
    }

    pub(super) fn keys(&mut self, table: Value<'a>, site: FileSpan) -> Value<'a> {
        let key = |(key, _): (Option<&'a str>, _)| key.map_or(Value::tainted(table.flows), |key| Kind::Str(key).into());
        let keys = self.entries(table).into_iter().map(key).collect();
        self.loose_list(keys, site)
    }

    pub(super) fn pairs(&mut self, table: Value<'a>, site: FileSpan) -> Vec<Value<'a>> {
        let entries = self.entries(table).into_iter();
        entries
            .map(|(key, value)| {
                let pair =
                    self.list(vec![key.map_or(Value::tainted(table.flows), |key| Kind::Str(key).into()), value], site);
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
            Kind::Declared(..) => {
                let typed = self.force(base);
                return self.index(typed, key, site);
            }
            Kind::Keyed(keyed) => {
                let inner = self.index(keyed.value, key, site);
                return self.keyed(keyed.when, inner);
            }
            // Type arguments: `Agent[Context]`.
            Kind::Library(path, _) if path.last.starts_with(char::is_uppercase) && key.constant().is_none() => {
                return base;
            }
            Kind::Object(id) => {
                if self.object(id).is_list() {
                    return self.list_item(base, id, key);
                }
                if self.class_definition(id).is_some() && key.constant().is_none() && key.flows.is_empty() {
                    return base;
                }
                if self.class_of(id).is_some_and(|class| self.class_attribute(class, "__getitem__").is_some()) {
                    return self.call_method(base, "__getitem__", self.args(&[key]), site);
                }
            }
            _ => {}
        }
        if key.alternatives().all(|each| each.constant().is_some()) {
            return self.map_alternatives(key, |interpreter, each| {
                interpreter.member(base, each.constant().unwrap_or(ITEM), site)
            });
        }
        match base.kind {
            Kind::Module(_) => self.chosen_entry(base, key),
            Kind::Object(id)
                if matches!(self.object(id).kind, ObjectKind::Instance(_) | ObjectKind::Class(..))
                    && !self.object(id).is_record =>
            {
                let methods = self.methods_of(base, id, site);
                self.chosen_entry(methods, key)
            }
            Kind::Object(id) if self.object(id).is_table() => self.chosen_entry(base, key),
            _ => self.member(base, ITEM, site),
        }
    }

    pub(super) fn list_item(&mut self, base: Value<'a>, id: ObjectId, key: Value<'a>) -> Value<'a> {
        let list = self.object(id);
        let position = key.number().filter(|position| *position >= 0.0 && !list.is_reordered);
        match position.and_then(|position| list.items.get(position as usize)) {
            Some(item) => self.with_taint(*item, base.flows),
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
                    _ => attribute.object().is_some_and(|id| self.object(id).field(super::FUNCTION).is_some()),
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
            Kind::Str(text) => (
                text.split(crate::base::source::HOLE).next().unwrap_or(""),
                text.rsplit(crate::base::source::HOLE).next().unwrap_or(""),
            ),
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

    pub(super) fn set_index(&mut self, base: Value<'a>, key: Value<'a>, value: Value<'a>) {
        for id in base.objects() {
            if self.object(id).is_list() {
                self.push(id, value);
                continue;
            }
            let names: Vec<&str> = key.constants().collect();
            if names.is_empty() && self.object(id).is_table() {
                self.push(id, value);
            }
            names.into_iter().for_each(|name| self.store(id, name, value));
        }
    }

    pub(super) fn sliced(&mut self, base: Value<'a>, site: FileSpan) -> Value<'a> {
        if base.objects().any(|id| self.object(id).is_list()) {
            let items = self.items(base);
            return self.loose_list(items, site);
        }
        self.map_taint(Value::tainted(base.flows), |flow| flow.derived(site))
    }
}

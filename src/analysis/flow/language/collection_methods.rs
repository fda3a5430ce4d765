//! The methods of lists, sets, dictionaries and maps.

use crate::analysis::flow::domain::{Args, FileSpan, Kind, ObjectId, PathCondition, Test, Value};
use crate::analysis::flow::interpreter::Interpreter;
use crate::syntax::ir::{Expr, ExprKind};

impl<'a> Interpreter<'a> {
    pub fn table_method(
        &mut self,
        table: Value<'a>,
        id: ObjectId,
        name: &str,
        args: Args<'a>,
        site: FileSpan,
    ) -> Option<Value<'a>> {
        let (first, second) = (args.at(0).unwrap_or(Value::NONE), args.at(1).or(args.keyword("default")));
        Some(match name {
            "get" | "pop" | "setdefault" => {
                let names = self.key_names(first);
                let is_present =
                    names.as_ref().is_some_and(|names| names.iter().all(|name| self.object(id).field(name).is_some()));
                if name == "setdefault" && !is_present {
                    self.set_index(table, first, second.unwrap_or(Value::NONE), site);
                }
                let is_absent = table.flows.is_empty()
                    && names
                        .is_some_and(|names| names.iter().all(|name| self.entry_of(table, id, name, site).is_none()));
                let found = if is_absent { Value::UNSET } else { self.member_named(table, first, site) };
                let found = if found.is_unset() && !is_absent { Value::UNKNOWN } else { found };
                if name == "pop" {
                    self.special("__delitem__", &[table, first], site);
                }
                if is_present { found } else { self.or_default(found, second.unwrap_or(Value::NONE)) }
            }
            "set" | "__setitem__" => {
                self.set_index(table, first, second.unwrap_or_default(), site);
                table
            }
            "__getitem__" => self.index(table, first, site),
            "has" | "hasOwnProperty" | "__contains__" => {
                let test = self.is_in(first, table);
                self.test_value(test)
            }
            "update" => {
                self.update(id, first);
                args.keywords.iter().for_each(|(name, value)| self.store(id, name, *value));
                Value::NONE
            }
            "copy" | "model_copy" | "_asdict" | "_replace" => {
                let copy = self.table(site);
                self.update(copy, table);
                args.keywords.iter().for_each(|(name, value)| self.put(copy, name, *value));
                self.object_mut(copy).is_record = name == "_replace";
                Value { kind: Kind::Object(copy), ..table }
            }
            "keys" => self.keys(table, site),
            "values" => {
                let values = self.entries(table).into_iter().map(|(_, value)| value).collect();
                self.loose_list(values, site)
            }
            "items" | "entries" | "popitem" => {
                let pairs = self.pairs(table, site);
                if name == "popitem" { self.join_all(pairs) } else { self.loose_list(pairs, site) }
            }
            "forEach" => {
                for (key, value) in self.entries(table) {
                    let (start, key) = (self.path, self.key_named(key, table));
                    self.call(first, self.args(&[value, key]), site);
                    self.path = start;
                }
                Value::NONE
            }
            "delete" => self.special("__delitem__", &[table, first], site),
            "clear" => {
                let names: Vec<Value> =
                    self.object(id).fields.iter().map(|field| Kind::Str(field.name).into()).collect();
                let any = self.join_all(names);
                self.special("__delitem__", &[table, any], site)
            }
            "move_to_end" => Value::UNKNOWN,
            _ => return None,
        })
    }

    pub fn list_method(
        &mut self,
        list: Value<'a>,
        id: ObjectId,
        name: &str,
        args: Args<'a>,
        site: FileSpan,
    ) -> Option<Value<'a>> {
        let first = args.at(0).unwrap_or(Value::NONE);
        Some(match name {
            "append" | "push" | "add" | "extend" | "update" => {
                let is_many = matches!(name, "extend" | "update");
                let items = if is_many { self.spliced(first) } else { args.positional.to_vec() };
                items.into_iter().for_each(|item| self.push(id, self.step(item, site)));
                list
            }
            "insert" | "unshift" | "appendleft" | "splice" | "fill" => {
                let skipped = usize::from(name == "insert") + 2 * usize::from(name == "splice");
                let before = self.object(id).items.len();
                args.positional.iter().skip(skipped).for_each(|item| self.push(id, *item));
                let object = self.object_mut(id);
                let added = object.items.len().saturating_sub(before);
                object.items.rotate_right(added);
                object.is_reordered |= skipped > 0 && first.number() != Some(0.0);
                if name == "splice" {
                    self.note_drained(id);
                    self.sliced(list, site)
                } else {
                    list
                }
            }
            "next" | "send" | "asend" | "__next__" | "__anext__" => {
                let yielded = self.resume(list, id, first, site);
                let item = self.list_item(yielded, yielded.object().unwrap_or(id), Value::UNKNOWN);
                if name == "next" { self.table_of(&[("value", item), ("done", Value::UNKNOWN)], site) } else { item }
            }
            "pop" | "shift" | "popleft" | "at" => {
                self.object_mut(id).is_reordered |= name != "at";
                if name != "at" {
                    self.note_drained(id);
                }
                let item = self.list_item(list, id, if name == "at" { first } else { Value::UNKNOWN });
                if name == "at" || !self.is_thorough() || self.is_python(site.file) {
                    item
                } else {
                    self.join(item, Value::NONE)
                }
            }
            "with" | "toSpliced" => {
                let added = args.positional.iter().skip(1 + usize::from(name == "toSpliced")).copied();
                let items = self.items(list).into_iter().chain(added).collect();
                self.loose_list(items, site)
            }
            "concat" | "union" => {
                let items = [list].iter().chain(args.positional).flat_map(|part| self.spliced(*part)).collect();
                self.list(items, site)
            }
            "copy" => {
                let items = self.items(list);
                self.list(items, site)
            }
            "flat" => {
                let items = self.items(list).into_iter().flat_map(|item| self.flattened(item)).collect();
                self.loose_list(items, site)
            }
            "sort" | "toSorted" | "reverse" | "rotate" => {
                self.object_mut(id).is_reordered = true;
                self.call_plain_method(list, args, site);
                list
            }
            "slice" | "toReversed" | "values" | "keys" | "toArray" | "take" | "drop" | "difference"
            | "intersection" => self.sliced(list, site),
            "entries" => self.enumerated(list, site),
            "includes" | "has" => {
                let test = self.is_in(first, list);
                self.test_value(test)
            }
            "join" => self.joined(args.at(0).unwrap_or(Kind::Str(",").into()), list),
            "remove" | "discard" | "clear" | "delete" => self.special("__delitem__", &[list, first], site),
            "__enter__" | "__aenter__" => self.enter(list, site),
            "close" | "aclose" | "return" | "throw" | "athrow" | "__exit__" | "__aexit__" => Value::UNKNOWN,
            "index" | "indexOf" | "count" => Kind::Numeric.into(),
            _ => return None,
        })
    }

    /// Keeps what is added to a list that an open table is not known to hold, as in `state["steps"].append(reply)`.
    pub(super) fn add_to_missing_list(&mut self, place: &'a Expr, list: Value<'a>, method: &str, args: Args<'a>) {
        let (holder, key) = match &place.kind {
            _ if !matches!(method, "append" | "push" | "extend") || list.objects().next().is_some() => return,
            // A graph's node may first take the list out of its state.
            ExprKind::Var(var)
                if self.is_routing()
                    && let Some((slot, added)) = self.own_slot(*var).zip(args.at(0)) =>
            {
                let grown = self.with_added(list, method, added, place);
                return self.set_slot(slot, grown);
            }
            ExprKind::Attr(holder, key) => (holder, Some(&**key)),
            ExprKind::Index(holder, key) => (holder, key.as_str()),
            _ => return,
        };
        let (ExprKind::Var(holder), Some(key), Some(added)) = (&holder.kind, key, args.at(0)) else { return };
        let holder = self.read(*holder);
        if let Some(table) = holder.object().filter(|id| self.object(*id).is_table() && self.object(*id).is_open) {
            let grown = self.with_added(list, method, added, place);
            self.put(table, key, grown);
        }
    }

    fn with_added(&mut self, list: Value<'a>, method: &str, added: Value<'a>, place: &Expr) -> Value<'a> {
        let items = if method == "extend" { self.spliced(added) } else { vec![added] };
        let grown = self.loose_list(items, self.site(place.span));
        self.join(list, grown)
    }

    /// Runs a generator again with a value for its `yield` to give.
    fn resume(&mut self, items: Value<'a>, id: ObjectId, sent: Value<'a>, site: FileSpan) -> Value<'a> {
        let Some((callee, args)) = self.object(id).generator.filter(|_| !matches!(sent.kind, Kind::None)) else {
            return items;
        };
        let outer = self.ctx.sent.replace(self.arena.alloc(sent));
        let again = self.call(*callee, *args, site);
        self.ctx.sent = outer;
        if again.object().is_some() { again } else { items }
    }

    fn flattened(&mut self, item: Value<'a>) -> Vec<Value<'a>> {
        if item.objects().any(|id| self.object(id).is_list()) { self.items(item) } else { vec![item] }
    }

    pub fn enumerated(&mut self, list: Value<'a>, site: FileSpan) -> Value<'a> {
        let pairs =
            self.items(list).into_iter().map(|item| self.list(vec![Kind::Numeric.into(), item], site)).collect();
        self.loose_list(pairs, site)
    }

    /// The methods that take a function, on a list or on anything else that has items.
    pub fn sequence_method(
        &mut self,
        sequence: Value<'a>,
        name: &str,
        args: Args<'a>,
        site: FileSpan,
    ) -> Option<Value<'a>> {
        let is_known = matches!(
            name,
            "map"
                | "flatMap"
                | "forEach"
                | "filter"
                | "find"
                | "findLast"
                | "findIndex"
                | "findLastIndex"
                | "some"
                | "every"
                | "reduce"
                | "reduceRight"
        );
        let function = args.at(0).filter(|function| {
            // In Python that is a library's own method, which takes data.
            let is_lookup = self.is_python(site.file)
                && name == "find"
                && function.alternatives().all(|each| !matches!(each.kind, Kind::Function(_)));
            is_known
                && !is_lookup
                && !function.is_scalar()
                && !matches!(function.kind, Kind::Unknown)
                && (function.gap().is_none() || sequence.object().is_some())
        })?;
        if function.object().is_some_and(|id| self.object(id).is_table()) {
            return None;
        }
        let (start, outer_item, mut results) = (self.path, self.stack.current_item, Vec::new());
        let (mut total, is_fold) = (args.at(1), name.starts_with("reduce"));
        let (mut any, ctx) = (Test::known(false), self.ctx);
        let mut items = self.loop_items(sequence);
        if name == "reduceRight" {
            items.reverse();
        }
        if is_fold && total.is_none() {
            total = if items.len() > 1 { Some(items.remove(0)) } else { items.first().copied() };
        }
        for item in items {
            self.stack.current_item = outer_item;
            self.note_item(
                item.object()
                    .and_then(|id| self.object(id).origin.copied().filter(|_| self.object(id).is_list()))
                    .unwrap_or(item),
            );
            let given = [total.unwrap_or_default(), item, Kind::Numeric.into()];
            let given = self.args(&given[usize::from(!is_fold)..3 - usize::from(self.is_python(site.file))]);
            let method = args.at(1).filter(|_| !is_fold).map_or(function, |this| self.with_this(function, this));
            let result = self.call(method, given, site);
            self.path = start;
            match name {
                "map" => results.push(result),
                "flatMap" => results.extend(self.flattened(result)),
                _ if is_fold => total = Some(result),
                _ => {
                    let test = self.truth(result);
                    self.note_filter(if name == "every" { test.no } else { test.yes }, site);
                    any = any.or(test, self.arena);
                    results.extend(test.yes.is_live().then(|| self.kept_when(test.yes, item)));
                }
            }
        }
        (self.stack.current_item, self.ctx) = (outer_item, ctx);
        Some(match name {
            "map" | "flatMap" | "filter" => self.loose_list(results, site),
            "find" | "findLast" => self.join_all(results.into_iter().chain([Value::NONE])),
            "some" if (sequence.object().is_some() || sequence.is_from_model()) && any.yes.selector.is_some() => {
                self.test_value(any)
            }
            "some" => self.test_value(self.about_folders(any.yes)),
            _ if is_fold => total.unwrap_or_default(),
            _ => Value::UNKNOWN,
        })
    }

    fn kept_when(&mut self, path: PathCondition<'a>, item: Value<'a>) -> Value<'a> {
        if path.selector.is_some() && !item.is_from_model() { self.keyed(path.choice(self.arena), item) } else { item }
    }
}

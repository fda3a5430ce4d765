//! The methods of lists, sets, dictionaries and maps.

use super::heap::ObjectId;
use super::interpreter::Interpreter;
use super::path::{PathCondition, Test};
use super::value::{Args, FileSpan, Kind, Value};

impl<'a> Interpreter<'a> {
    pub(super) fn table_method(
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
                if name == "setdefault" {
                    self.set_index(table, first, second.unwrap_or(Value::NONE));
                }
                let is_present = first.constant().is_some_and(|key| self.object(id).field(key).is_some());
                let is_absent =
                    first.constant().is_some_and(|key| self.entry(id, key, site).is_none()) && table.flows.is_empty();
                let found = if is_absent { Value::UNSET } else { self.index(table, first, site) };
                let found = if found.is_unset() && !is_absent { Value::UNKNOWN } else { found };
                if is_present { found } else { self.join(found, second.unwrap_or(Value::NONE)) }
            }
            "set" => {
                self.set_index(table, first, second.unwrap_or_default());
                table
            }
            "has" | "hasOwnProperty" => {
                let test = self.is_in(first, table);
                self.test_value(test)
            }
            "update" => {
                self.update(id, first);
                args.keywords.iter().for_each(|(name, value)| self.store(id, name, *value));
                Value::NONE
            }
            "copy" | "model_copy" => {
                let copy = self.table(site);
                self.update(copy, table);
                Value { kind: Kind::Object(copy), ..table }
            }
            "keys" => self.keys(table, site),
            "values" => {
                let values = self.entries(table).into_iter().map(|(_, value)| value).collect();
                self.loose_list(values, site)
            }
            "items" | "entries" => {
                let pairs = self.pairs(table, site);
                self.loose_list(pairs, site)
            }
            "forEach" => {
                let values = self.table_method(table, id, "values", args, site)?;
                return self.sequence_method(values, name, args, site);
            }
            "delete" | "clear" => Value::UNKNOWN,
            _ => return None,
        })
    }

    pub(super) fn list_method(
        &mut self,
        list: Value<'a>,
        id: ObjectId,
        name: &str,
        args: Args<'a>,
        site: FileSpan,
    ) -> Option<Value<'a>> {
        let first = args.at(0).unwrap_or(Value::NONE);
        Some(match name {
            "append" | "push" | "add" | "put" | "put_nowait" | "extend" | "update" => {
                let is_many = matches!(name, "extend" | "update");
                let items = if is_many { self.spliced(first) } else { args.positional.to_vec() };
                items.into_iter().for_each(|item| self.push(id, self.step(item, site)));
                list
            }
            "insert" | "unshift" | "appendleft" => {
                let added = args.positional.iter().skip(usize::from(name == "insert"));
                self.object_mut(id).items.splice(0..0, added.copied());
                list
            }
            "pop" | "shift" | "popleft" | "at" | "get" | "next" | "__anext__" => {
                self.list_item(list, id, Value::UNKNOWN)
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
            "slice" | "splice" | "sort" | "toSorted" | "reverse" | "values" | "keys" => self.sliced(list, site),
            "entries" => self.enumerated(list, site),
            "includes" | "has" => {
                let test = self.is_in(first, list);
                self.test_value(test)
            }
            "join" => self.joined(args.at(0).unwrap_or(Kind::Str(",").into()), list),
            "remove" | "discard" | "clear" | "delete" | "index" | "indexOf" | "count" => Value::UNKNOWN,
            _ => return None,
        })
    }

    fn flattened(&mut self, item: Value<'a>) -> Vec<Value<'a>> {
        if item.objects().any(|id| self.object(id).is_list()) { self.items(item) } else { vec![item] }
    }

    pub(super) fn enumerated(&mut self, list: Value<'a>, site: FileSpan) -> Value<'a> {
        let pairs = self.items(list).into_iter().map(|item| self.list(vec![Value::UNKNOWN, item], site)).collect();
        self.loose_list(pairs, site)
    }

    /// The methods that take a function, on a list or on anything else that has items.
    pub(super) fn sequence_method(
        &mut self,
        sequence: Value<'a>,
        name: &str,
        args: Args<'a>,
        site: FileSpan,
    ) -> Option<Value<'a>> {
        let is_known = matches!(
            name,
            "map" | "flatMap" | "forEach" | "filter" | "find" | "findLast" | "findIndex" | "some" | "every" | "reduce"
        );
        let function = args.at(0).filter(|function| {
            is_known && matches!(function.kind, Kind::Function(_) | Kind::Library(..) | Kind::Object(_))
        })?;
        if function.object().is_some_and(|id| self.object(id).is_table()) {
            return None;
        }
        let (start, outer_item, mut results) = (self.path, self.current_item, Vec::new());
        let mut total = args.at(1).unwrap_or_default();
        let (mut any, ctx) = (Test::known(false), self.ctx);
        for item in self.loop_items(sequence) {
            self.note_item(
                item.object()
                    .and_then(|id| self.object(id).origin.copied().filter(|_| self.object(id).is_list()))
                    .unwrap_or(item),
            );
            let given = if name == "reduce" {
                self.args(&[total, item, Value::UNKNOWN])
            } else {
                self.args(&[item, Value::UNKNOWN])
            };
            let result = self.call(function, given, site);
            self.path = start;
            match name {
                "map" => results.push(result),
                "flatMap" => results.extend(self.flattened(result)),
                "reduce" => total = result,
                _ => {
                    let test = self.truth(result);
                    any = any.or(test, self.arena);
                    results.extend(test.yes.is_live().then(|| self.kept_when(test.yes, item)));
                }
            }
        }
        (self.current_item, self.ctx) = (outer_item, ctx);
        Some(match name {
            "map" | "flatMap" | "filter" => self.loose_list(results, site),
            "find" | "findLast" => self.join_all(results.into_iter().chain([Value::NONE])),
            "some" if sequence.object().is_some() && any.yes.selector.is_some() => self.test_value(any),
            "reduce" => total,
            _ => Value::UNKNOWN,
        })
    }

    fn kept_when(&mut self, path: PathCondition<'a>, item: Value<'a>) -> Value<'a> {
        if path.selector.is_some() && !item.is_from_model() { self.keyed(path.choice(self.arena), item) } else { item }
    }
}

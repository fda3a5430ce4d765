//! The functions of the two languages that move values about, which data cannot describe.

use super::interpreter::Interpreter;
use super::library_path::LibraryPath;
use super::path::PathCondition;
use super::value::{Args, Closure, FileSpan, Kind, LocalModule, Value};

impl<'a> Interpreter<'a> {
    pub(super) fn call_builtin(
        &mut self,
        callee: &'a LibraryPath<'a>,
        receiver: Option<Value<'a>>,
        args: Args<'a>,
        site: FileSpan,
    ) -> Option<Value<'a>> {
        let name =
            callee.text.strip_prefix("builtins.").or(callee.text.strip_prefix("globalThis.")).unwrap_or(callee.text);
        let (first, second) = (args.at(0).unwrap_or(Value::NONE), args.at(1).unwrap_or(Value::NONE));
        Some(match name {
            "list" | "tuple" | "set" | "frozenset" | "Set" | "Array.from" | "collections.deque" | "iter" | "sorted"
            | "reversed" => {
                let items = self.spliced(first);
                let list = self.list(items, site);
                self.sequence_method(list, "map", self.args(&[second]), site).unwrap_or(list)
            }
            "dict" | "Map" | "collections.OrderedDict" | "types.SimpleNamespace" | "Object.fromEntries" => {
                let table = self.table(site);
                self.update(table, first);
                args.keywords.iter().for_each(|(name, value)| self.put(table, name, *value));
                self.object_mut(table).is_open |= args.rest.is_some();
                Value { kind: Kind::Object(table), flows: first.flows }
            }
            "Object.assign" => {
                for (id, more) in
                    first.objects().flat_map(|id| args.positional[1..].iter().map(move |more| (id, *more)))
                {
                    self.update(id, more);
                }
                first
            }
            "Object.keys" => self.keys(first, site),
            "Object.values" => {
                let values = self.entries(first).into_iter().map(|(_, value)| value).collect();
                self.loose_list(values, site)
            }
            "Object.entries" => {
                let pairs = self.pairs(first, site);
                self.loose_list(pairs, site)
            }
            "enumerate" => self.enumerated(first, site),
            "zip" => {
                let spec = args.positional.iter().map(|list| self.index(*list, Value::UNKNOWN, site)).collect();
                let spec = self.list(spec, site);
                self.loose_list(vec![spec], site)
            }
            "itertools.chain" => {
                let items = args.positional.iter().flat_map(|list| self.spliced(*list)).collect();
                self.loose_list(items, site)
            }
            "map" | "filter" => self.sequence_method(second, name, self.args(&[first]), site).unwrap_or(second),
            "next" | "anext" | "random.choice" | "Promise.race" | "Promise.any" => {
                let item = self.index(first, Value::UNKNOWN, site);
                self.join(item, args.at(1).unwrap_or(Value::UNSET))
            }
            "asyncio.gather" => self.loose_list(args.positional.to_vec(), site),
            "copy.copy"
            | "copy.deepcopy"
            | "structuredClone"
            | "Object.freeze"
            | "Promise.resolve"
            | "Promise.all"
            | "asyncio.run"
            | "asyncio.create_task"
            | "asyncio.ensure_future"
            | "asyncio.wait_for"
            | "asyncio.shield"
            | "textwrap.dedent"
            | "inspect.cleandoc"
            | "staticmethod"
            | "os.fspath"
            | "contextlib.closing"
            | "contextlib.aclosing" => first,
            "typing.cast" | "typing_extensions.cast" => second,
            "str" | "String" => {
                let text = self.concat(&[first]);
                if first.flows.is_empty() { text } else { Value { flows: first.flows, ..text } }
            }
            "bool" | "Boolean" => {
                let test = self.truth(first);
                self.test_value(test)
            }
            "int" | "float" | "Number" | "parseInt" | "parseFloat" | "BigInt" | "decimal.Decimal" => {
                let number = first.number().or_else(|| parse_number(first.constant()?));
                number.map_or(self.as_number(first), |number| Kind::Number(number).into())
            }
            "min" | "Math.min" if args.positional.len() == 2 => self.clamped(first, second, site),
            "issubclass" | "hasattr" | "callable" | "type" | "Array.isArray" | "print" | "console.log"
            | "console.error" => Value::UNKNOWN,
            "getattr" => {
                let found = self.index(first, second, site);
                self.join(found, args.at(2).unwrap_or(Value::UNSET))
            }
            "setattr" => {
                second.constants().for_each(|name| self.set_member(first, name, args.at(2).unwrap_or_default()));
                Value::NONE
            }
            "globals" => Kind::Module(self.arena.alloc(LocalModule { file: Some(site.file), folder: None })).into(),
            "functools.partial" => self.partial(first, Args { positional: args.positional.get(1..)?, ..args })?,
            "sys.exit" | "exit" | "quit" | "os._exit" | "process.exit" | "flask.abort" => {
                self.path = PathCondition::DEAD;
                Value::UNKNOWN
            }
            "Promise" => self.promise(first, site),
            "re.match" | "re.fullmatch" => self.matched(first.constant()?, second, name == "re.fullmatch")?,
            "RegExp().test" | "re.compile().match" | "re.compile().fullmatch" => {
                let pattern = self.object(receiver?.object()?).library?.args.at(0)?;
                self.matched(pattern.constant()?, first, name.ends_with("fullmatch"))?
            }
            "isinstance" if matches!(second.kind, Kind::Library(path, _) if matches!(path.last, "int" | "float" | "bool")) => {
                self.checks(first)
            }
            "isinstance" => Value::UNKNOWN,
            "all" | "any" => self.quantified(first, name == "all"),
            "shlex.split" if first.alternatives().all(|each| matches!(each.kind, Kind::Str(_))) => {
                self.map_alternatives(first, |interpreter, each| interpreter.words(each, site))
            }
            // A provider's typed dictionary is a table.
            _ if callee.is_python
                && callee.last.ends_with("Param")
                && args.positional.is_empty()
                && !callee.has_models() =>
            {
                let dict = self.library_path(crate::analysis::libraries::Language::Python, "builtins.dict");
                return self.call_builtin(dict, None, args, site);
            }
            _ => return self.call_deferred(callee, args, site),
        })
    }

    /// The ways to run a function elsewhere: on a thread, in an executor, under a context.
    fn call_deferred(&mut self, callee: &'a LibraryPath<'a>, args: Args<'a>, site: FileSpan) -> Option<Value<'a>> {
        let position = match callee.last {
            "to_thread" | "submit" | "run_sync" | "run_in_threadpool" | "add_task" | "start_soon"
                if !callee.has_models() =>
            {
                0
            }
            "run_in_executor" => 1,
            "enter_context" | "enter_async_context" | "run_until_complete" => return args.at(0),
            "Thread" | "Process" => {
                let given = self.items(args.keyword("args").unwrap_or(Value::NONE));
                self.call(args.keyword("target")?, self.args(&given), site);
                return Some(Value::UNKNOWN);
            }
            _ => return None,
        };
        let function = args.at(position).filter(|function| {
            function.alternatives().any(|each| matches!(each.unkeyed().kind, Kind::Function(_) | Kind::Library(..)))
        })?;
        Some(self.call(function, Args { positional: &args.positional[position + 1..], ..args }, site))
    }

    fn partial(&mut self, function: Value<'a>, given: Args<'a>) -> Option<Value<'a>> {
        let Kind::Function(closure) = function.kind else { return None };
        Some(
            Kind::Function(self.arena.alloc(Closure { given: self.with_given(closure.given, given), ..*closure }))
                .into(),
        )
    }

    fn promise(&mut self, executor: Value<'a>, site: FileSpan) -> Value<'a> {
        let (start, results) = (self.path, self.loose_list(Vec::new(), site));
        let Some(id) = results.object() else { return Value::UNKNOWN };
        let ignored = self.loose_list(Vec::new(), site).object().unwrap_or(id);
        self.call(executor, self.args(&[Kind::Resolver(id).into(), Kind::Resolver(ignored).into()]), site);
        self.path = start;
        self.join_all(self.object(id).items.clone())
    }

    /// `min(amount, LIMIT)`.
    fn clamped(&mut self, one: Value<'a>, other: Value<'a>, site: FileSpan) -> Value<'a> {
        let (amount, limit) = if one.is_from_model() { (one, other) } else { (other, one) };
        if let Some(flow) = amount.flows.first().filter(|_| limit.number().is_some()) {
            let cap = self.cap(flow.source.label, ">", amount, (limit, site), site);
            self.add_cap(cap);
        }
        self.as_number(amount)
    }
}

fn parse_number(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite())
}

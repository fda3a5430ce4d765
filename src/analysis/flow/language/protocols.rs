//! The methods that the standard library calls on the objects which it is given.

use crate::analysis::flow::domain::{Args, Few, FileSpan, Kind, ObjectId, ObjectKind, Value};
use crate::analysis::flow::interpreter::Interpreter;
use crate::syntax::ir::FunctionKind;

/// How many of the objects inside a call's arguments are searched for special methods.
const SEARCHED: usize = 32;

/// The special methods that only a statement, an attribute or a call of the program's own runs.
#[rustfmt::skip]
const EXPLICIT: &[&str] = &[
    "__init__", "__new__", "__post_init__", "__init_subclass__", "__class_getitem__", "__set_name__", "__del__",
    "__call__", "__enter__", "__exit__", "__aenter__", "__aexit__", "__await__", "__getattr__", "__getattribute__",
    "__setattr__", "__delattr__", "__get__", "__set__", "__delete__", "__setitem__", "__delitem__",
];

fn is_implicit(name: &str) -> bool {
    (name.starts_with("__") && name.ends_with("__") && !EXPLICIT.contains(&name))
        || matches!(name, "toString" | "valueOf" | "toJSON")
        || name.starts_with("[Symbol.")
        || name.ends_with("inspect.custom]")
}

impl<'a> Interpreter<'a> {
    /// Runs the methods that the standard library calls on what it is given: to show, order, copy or settle it.
    pub fn run_protocols(&mut self, callee: &str, args: Args<'a>, site: FileSpan) {
        let methods: &[&str] = match callee.rsplit('.').next().unwrap_or(callee) {
            "sorted" | "min" | "max" | "heappush" | "insort" => &["__lt__", "__gt__"],

            "set" | "frozenset" | "hash" => &["__hash__", "__eq__"],
            "copy" | "deepcopy" | "structuredClone" => return self.run_implicit(args.values(), site),
            "str" | "repr" => &["__repr__"],
            "closing" | "aclosing" => &["close", "aclose"],
            "enter_context" | "enter_async_context" => &["__enter__", "__aenter__", "__exit__", "__aexit__"],

            "resolve" | "all" => &["then"],
            "delattr" => &["__delattr__"],
            "hasattr" => &["__getattr__"],
            _ if callee.starts_with("logging.") => &["__str__", "__repr__"],
            _ => &[],
        };
        let given =
            args.values().flat_map(Value::alternatives).filter(|each| each.object().is_some() && !methods.is_empty());
        let inside = |each: Value<'a>| {
            each.objects()
                .flat_map(|id| self.object(id).values())
                .filter(|inner| inner.object().is_some())
                .chain([each])
                .collect::<Few<_>>()
        };
        let (subjects, start): (Vec<Value>, _) = (given.flat_map(inside).collect(), self.path);
        for subject in subjects {
            methods
                .iter()
                .for_each(|method| _ = self.call_special(subject, method, &[args.at(1).unwrap_or(subject)], site));
            self.path = start;
        }
        if let Some(file) = args.keyword("file").filter(|_| callee == "print") {
            let text = self.computed_from(None, self.args(args.positional), site);
            if file.alternatives().any(|each| !matches!(each.kind, Kind::Library(..) | Kind::None)) {
                self.call_method(file, "write", self.args(&[text]), site);
            }
        }
    }

    /// Runs the special methods and getters in what a harmless call is given, since which of them it uses is not known.
    pub fn run_implicit(&mut self, given: impl IntoIterator<Item = Value<'a>>, site: FileSpan) {
        if !self.is_thorough() {
            return;
        }
        let given: Few<Value> = given.into_iter().collect();
        let mut found: Few<ObjectId> = given.iter().flat_map(|value| value.objects()).collect();
        let (start, mut next) = (self.path, 0);
        while let Some(id) = found.get(next).copied().filter(|_| self.spend(0)) {
            next += 1;
            let subject = Value::from(Kind::Object(id));
            for name in self.implicit_methods(id) {
                let others = self.join_all(given.iter().copied().filter(|other| other.object() != Some(id)));
                match self.object(id).field(name) {
                    Some(getter) if !is_implicit(name) => _ = self.through_getter(subject, getter),
                    _ => {
                        _ = self.call_special(subject, name, &[if others.is_unset() { subject } else { others }], site)
                    }
                }
                self.path = start;
            }
            let object = self.object(id);
            if (object.is_list() || object.is_table()) && found.len() < SEARCHED {
                let inner = (0..object.len().min(SEARCHED)).flat_map(|index| object.value_at(index).objects());
                let inner: Few<ObjectId> = inner.filter(|inner| !found.contains(inner)).collect();
                found.extend(inner);
            }
        }
    }

    fn implicit_methods(&mut self, id: ObjectId) -> Few<&'a str> {
        let holders = match self.object(id).kind {
            ObjectKind::Instance(class) => self.ancestry(class),
            ObjectKind::Table if !self.is_python(self.object(id).site.file) => &[id],
            _ => &[],
        };
        let is_getter =
            |value: Value| matches!(value.kind, Kind::Function(getter) if getter.function.kind == FunctionKind::Getter);
        let fields = holders.iter().flat_map(|holder| &self.object(*holder).fields);
        let methods = fields.filter(|field| matches!(field.value.kind, Kind::Function(_)));
        methods
            .filter(|field| is_implicit(field.name) || (holders == [id] && is_getter(field.value)))
            .map(|field| field.name)
            .collect()
    }

    /// What awaiting a future, or an object with a `then` of its own, gives.
    pub fn awaited(&mut self, value: Value<'a>, site: FileSpan) -> Value<'a> {
        let is_future =
            |id: &ObjectId| self.object(*id).library.is_some_and(|made| made.result.text.starts_with("asyncio.Future"));
        if let Some(future) = value.object().filter(is_future) {
            let results = self.load_from(future);
            return if results.is_empty() { self.unknown_value(site) } else { self.join_all(results) };
        }
        let has_then = value.object().is_some_and(|id| {
            self.class_of(id)
                .map_or(self.object(id).field("then"), |class| self.class_attribute(class, "then"))
                .is_some()
        });
        let Some(results) = has_then.then(|| self.loose_list(Vec::new(), site)).and_then(Value::object) else {
            return value;
        };
        self.call_special(value, "then", &[Kind::Resolver(results).into(), Value::NONE], site);
        let results = self.object(results).items.clone();
        if results.is_empty() { self.unknown_value(site) } else { self.join_all(results) }
    }

    /// The text that an object's own class gives it.
    pub fn own_text(&mut self, value: Value<'a>) -> Option<Value<'a>> {
        let site = self
            .object(
                value
                    .object()
                    .filter(|id| self.object(*id).is_instance() || self.object(*id).field("toString").is_some())?,
            )
            .site;
        let hooks = ["__format__", "__str__", "__repr__", "__fspath__", "toString", "[Symbol.toPrimitive]"].into_iter();
        let text = *hooks
            .filter_map(|name| self.call_special(value, name, &[Value::UNKNOWN], site))
            .collect::<Few<_>>()
            .first()?;
        text.objects().next().is_none().then_some(text)
    }

    /// The items that an object's own `__iter__` or `__next__` gives.
    pub fn own_items(&mut self, value: Value<'a>, site: FileSpan) -> Option<Vec<Value<'a>>> {
        let iterator = ["__iter__", "__aiter__"].into_iter().find_map(|name| self.call_special(value, name, &[], site));
        let source = iterator.unwrap_or(value);
        if let Some(item) =
            ["__next__", "__anext__"].into_iter().find_map(|name| self.call_special(source, name, &[], site))
        {
            return Some(vec![item]);
        }
        let Some(iterator) = iterator else {
            let is_plain = value.objects().all(|id| self.object(id).library.is_none());
            return is_plain
                .then(|| self.call_special(value, "__getitem__", &[Kind::Numeric.into()], site))
                .flatten()
                .map(|item| vec![item]);
        };
        self.call_special(iterator, "return", &[], site);
        Some(match self.call_special(iterator, "next", &[], site) {
            Some(step) => vec![self.member(step, "value", site)],
            None if iterator.object() == value.object() => vec![self.unknown_value(site)],
            None => self.items(iterator),
        })
    }
}

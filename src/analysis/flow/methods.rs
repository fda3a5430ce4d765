//! The methods that any value of the languages may have.

use super::interpreter::Interpreter;
use super::value::{Args, Closure, FileSpan, Kind, Value};

/// Methods that leave a value, for every purpose here, as it was.
#[rustfmt::skip]
const KEEPS: &[&str] = &[
    "strip", "lstrip", "rstrip", "trim", "trimStart", "trimEnd", "lower", "upper", "casefold",
    "toLowerCase", "toUpperCase", "toString", "encode", "decode", "valueOf", "normalize",
];

/// Methods that compute something from a value and do nothing else.
#[rustfmt::skip]
const DERIVES: &[&str] = &[
    "split", "rsplit", "splitlines", "partition", "rpartition", "replace", "replaceAll", "slice",
    "substring", "substr", "removeprefix", "removesuffix", "title", "capitalize", "ljust", "rjust",
    "center", "zfill", "padStart", "padEnd", "repeat", "match", "matchAll", "group", "groups",
    "groupdict", "items", "values", "keys", "entries", "copy", "pop", "shift", "at", "flat", "sort",
    "reverse", "concat", "json", "text", "dict", "model_dump", "model_dump_json", "to_dict", "toJSON",
    "tolist", "read", "isoformat", "strftime", "toISOString", "toLocaleString", "toLocaleDateString",
    "append", "extend", "push", "add", "setdefault", "charAt", "filter", "map",
];

/// Methods whose result is a number or a truth value.
#[rustfmt::skip]
const MEASURES: &[&str] = &[
    "find", "rfind", "index", "indexOf", "lastIndexOf", "count",
    "isupper", "islower", "toFixed", "localeCompare", "getTime", "has",
];

pub fn is_text_method(name: &str) -> bool {
    KEEPS.contains(&name)
        || matches!(
            name,
            "startswith"
                | "startsWith"
                | "endswith"
                | "endsWith"
                | "includes"
                | "get"
                | "then"
                | "catch"
                | "finally"
                | "map"
                | "flatMap"
                | "filter"
                | "find"
                | "forEach"
                | "some"
                | "reduce"
        )
}

impl<'a> Interpreter<'a> {
    /// A method of the language's own types, on a value that is one or may be.
    pub(super) fn common_method(
        &mut self,
        receiver: Value<'a>,
        name: &'a str,
        args: Args<'a>,
        site: FileSpan,
    ) -> Option<Value<'a>> {
        let first = args.at(0).unwrap_or(Value::NONE);
        let own = match receiver.kind {
            Kind::Object(id) if self.object(id).is_list() => self.list_method(receiver, id, name, args, site),
            Kind::Object(id) if self.object(id).is_table() => self.table_method(receiver, id, name, args, site),
            Kind::Function(closure) => self.function_method(closure, name, args, site),
            _ => None,
        };
        if let Some(result) = own.or_else(|| self.sequence_method(receiver, name, args, site)) {
            return Some(result);
        }
        Some(match name {
            "then" => self.call(first, self.args(&[receiver]), site),
            "catch" | "finally" => {
                self.call_back(args, &[], Value::UNKNOWN, site);
                receiver
            }
            "get" if !matches!(receiver.kind, Kind::Object(_)) || !receiver.flows.is_empty() => {
                let found = self.index(Value::tainted(receiver.flows), first, site);
                self.join(
                    found,
                    args.at(1)
                        .filter(|default| !default.is_scalar() || default.constant().is_some())
                        .unwrap_or(Value::UNSET),
                )
            }
            "format" => self.formatted(receiver, args, '{', site),
            "join" if matches!(receiver.kind, Kind::Str(_)) => self.joined(receiver, first),
            "join" => self.computed_from(Some(receiver), args, site),
            "startswith" | "startsWith" | "endswith" | "endsWith" | "includes" => {
                let words: Vec<&str> = first.constants().collect();
                let test = self.resembles(receiver, &words);
                self.test_value(test)
            }
            "lower" | "toLowerCase" | "upper" | "toUpperCase" if matches!(receiver.kind, Kind::Str(_)) => {
                let text = self.spelling(receiver);
                let changed = if name.contains("ower") { text.to_lowercase() } else { text.to_uppercase() };
                Value { kind: Kind::Str(self.arena.alloc_str(&changed)), ..receiver }
            }
            _ if KEEPS.contains(&name) => {
                if matches!(receiver.kind, Kind::Str(_) | Kind::Object(_)) {
                    receiver
                } else {
                    Value::tainted(receiver.flows)
                }
            }
            "isalnum" | "isalpha" | "isdigit" | "isnumeric" | "isdecimal" | "isidentifier" | "isspace" => {
                self.checks(receiver)
            }
            "split" if args.positional.is_empty() && matches!(receiver.kind, Kind::Str(_)) => {
                self.words(receiver, site)
            }
            // How a shell's single quotes are escaped by hand.
            "replace" | "replaceAll" if matches!(args.at(1).and_then(Value::constant), Some(r"'\''" | r#"'"'"'"#)) => {
                self.map_taint(Value::tainted(receiver.flows), |flow| super::taint::Taint {
                    sanitized: flow.sanitized | super::taint::sanitized::SHELL,
                    ..flow
                })
            }
            _ if MEASURES.contains(&name) && args.values().all(|value| value.object().is_none()) => Value::UNKNOWN,
            // What is cut out of text is no part of the result.
            "replace" | "replaceAll" | "split" | "rsplit"
                if matches!(receiver.kind, Kind::Str(_)) || !receiver.flows.is_empty() =>
            {
                let added = self.args(args.positional.get(1..).unwrap_or_default());
                self.computed_from(Some(receiver), added, site)
            }
            _ if DERIVES.contains(&name) || receiver.is_scalar() => self.computed_from(Some(receiver), args, site),
            _ => return None,
        })
    }

    fn function_method(
        &mut self,
        closure: &'a Closure<'a>,
        name: &str,
        args: Args<'a>,
        site: FileSpan,
    ) -> Option<Value<'a>> {
        let rest = self.args(args.positional.get(1..).unwrap_or_default());
        let with_receiver = Closure { receiver: args.at(0), ..*closure };
        Some(match name {
            "bind" => Kind::Function(self.arena.alloc(Closure { given: rest, ..with_receiver })).into(),
            "call" => self.call_closure(self.arena.alloc(with_receiver), rest, site),
            "apply" => {
                let spread = self.items(rest.at(0).unwrap_or(Value::NONE));
                self.call_closure(self.arena.alloc(with_receiver), self.args(&spread), site)
            }
            // A function in a chain of runnables, or one that a task queue runs.
            "invoke" | "ainvoke" | "stream" | "astream" | "delay" | "remote" => self.call_closure(closure, args, site),
            _ => return None,
        })
    }
}

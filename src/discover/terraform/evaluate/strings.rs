//! Functions of strings, numbers and encodings. `None` means that the result is unknown.

use regex::{Captures, Regex, RegexBuilder};
use rustc_hash::FxHashSet;

use super::{Evaluated, Invalid};
use crate::base::paths::file_name;
use crate::discover::terraform::value::{BYTES_PER_WEIGHT, MAX_WEIGHT, Origin, Value};

const MAX_REGEX_BYTES: usize = 1 << 18;
const MAX_REPLACED_BYTES: usize = 1 << 23;
const MAX_WIDTH: usize = 256;

pub fn call(function: &str, values: &[Value]) -> Option<Evaluated> {
    Some(Ok(match (function, values) {
        ("sensitive" | "nonsensitive" | "abspath" | "pathexpand", [value])
        | ("tostring" | "tonumber" | "tobool", [value @ Value::Null]) => value.clone(),
        ("tostring", [value]) => Value::concatenate([value.clone()]),
        ("tonumber", [value]) if value.is_known() => return Some(value.number().map(Value::Number).ok_or(Invalid)),
        ("tobool", [value]) if value.is_known() => return Some(value.truth().map(Value::Bool).ok_or(Invalid)),
        // JSON is YAML, and nothing here depends on the layout.
        ("jsonencode" | "yamlencode", [value]) => Value::encoded(value.clone()),
        ("jsondecode" | "yamldecode", [text]) => text.decoded()?,
        ("join", [separator, lists @ ..]) if !lists.iter().any(Value::is_unknown) => {
            let items = lists.iter().flat_map(Value::children).cloned();
            Value::concatenate(items.flat_map(|item| [separator.clone(), item]).skip(1))
        }
        ("format", [pattern, arguments @ ..]) => format(pattern, arguments)?,
        ("formatlist", [pattern, arguments @ ..]) if !arguments.iter().any(Value::is_unknown) => {
            let columns: Vec<Vec<Value>> = arguments.iter().map(Value::items).collect();
            let rows = columns.iter().map(Vec::len).find(|length| *length != 1).unwrap_or(1);
            if rows * pattern.weight() > MAX_REPLACED_BYTES / 16 {
                return None;
            }
            let row = |at: usize| {
                columns.iter().map(|column| column.get(at).or(column.first()).cloned()).collect::<Option<Vec<_>>>()
            };
            (0..rows).map(|at| format(pattern, &row(at)?)).collect::<Option<Value>>()?
        }
        ("lower", [text]) => by_parts(text, |part| Some(part.to_lowercase()))?,
        ("upper", [text]) => by_parts(text, |part| Some(part.to_uppercase()))?,
        ("replace", [text, from, to]) => by_parts(text, |part| replace(part, from.text()?, to.text()?))?,
        ("trimspace" | "chomp", [text @ (Value::Template(_) | Value::Encoded(_))]) | ("indent", [_, text]) => {
            text.clone()
        }
        ("substr", [Value::Text(text), start, length]) => {
            let (start, length) = (start.number()?, length.number()?);
            let start = if start < 0.0 { start + text.chars().count() as f64 } else { start };
            let length = if length < 0.0 { usize::MAX } else { length as usize };
            text.chars().skip(start as usize).take(length).collect::<String>().into()
        }
        ("min" | "max", _) => {
            let numbers = values.iter().map(Value::number).collect::<Option<Vec<f64>>>()?;
            Value::Number(numbers.into_iter().reduce(if function == "min" { f64::min } else { f64::max })?)
        }
        ("abs", [number]) => Value::Number(number.number()?.abs()),
        ("ceil", [number]) => Value::Number(number.number()?.ceil()),
        ("floor", [number]) => Value::Number(number.number()?.floor()),
        _ => return of_known_text(function, &values.iter().map(Value::text).collect::<Option<Vec<&str>>>()?),
    }))
}

fn of_known_text(function: &str, texts: &[&str]) -> Option<Evaluated> {
    Some(Ok(match (function, texts) {
        ("trimspace", [text]) => text.trim().into(),
        ("chomp", [text]) => text.trim_end_matches(['\r', '\n']).into(),
        ("trim", [text, set]) => {
            let set: FxHashSet<char> = set.chars().collect();
            text.trim_matches(|character| set.contains(&character)).into()
        }
        ("trimprefix", [text, prefix]) => text.strip_prefix(prefix).unwrap_or(text).into(),
        ("trimsuffix", [text, suffix]) => text.strip_suffix(suffix).unwrap_or(text).into(),
        ("startswith", [text, prefix]) => Value::Bool(text.starts_with(prefix)),
        ("endswith", [text, suffix]) => Value::Bool(text.ends_with(suffix)),
        ("strcontains", [text, part]) => Value::Bool(text.contains(part)),
        ("split", ["", text]) => text.chars().map(|character| character.to_string().into()).collect(),
        ("split", [separator, text]) => text.split(separator).map(Value::from).collect(),
        ("basename", [path]) => file_name(path.trim_end_matches('/')).into(),
        ("dirname", [path]) => match path.rsplit_once('/') {
            Some((folder, name)) if !matches!(name, "." | "..") => folder.into(),
            None if !matches!(*path, "." | "..") => ".".into(),
            _ => format!("{path}/..").into(),
        },
        ("title", [text]) => {
            let words = text.split_inclusive(|character: char| !character.is_alphanumeric() && character != '_');
            let capitalised =
                words.flat_map(|word| word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)));
            capitalised.collect::<String>().into()
        }
        ("regex", [pattern, text]) => {
            let regex = compile(pattern)?;
            return Some(regex.captures(text).map(|found| captured(&regex, &found)).ok_or(Invalid));
        }
        ("regexall", [pattern, text]) => {
            let regex = compile(pattern)?;
            regex.captures_iter(text).map(|found| captured(&regex, &found)).collect()
        }
        _ => return None,
    }))
}

/// Changes the known parts of a string. Each unknown part becomes another unknown.
fn by_parts(text: &Value, change: impl Fn(&str) -> Option<String>) -> Option<Value> {
    let parts = text.template_parts().iter().map(|part| match part {
        Value::Text(known) => change(known).map(Value::from),
        _ if text.is_unknown() || part.is_known() => None,
        _ => Some(Value::unknown(part.cause(), Origin::Derived, vec![part.clone()])),
    });
    let parts = parts.collect::<Option<Value>>()?;
    Some(if parts.is_too_large() { parts } else { Value::concatenate(parts.children().into_iter().cloned()) })
}

fn compile(pattern: &str) -> Option<Regex> {
    RegexBuilder::new(pattern).size_limit(MAX_REGEX_BYTES).build().ok()
}

fn captured(regex: &Regex, found: &Captures) -> Value {
    let text = |group: Option<regex::Match>| group.map_or(Value::Null, |group| group.as_str().into());
    match regex.capture_names().flatten().collect::<Vec<_>>() {
        _ if found.len() == 1 => text(found.get(0)),
        names if names.is_empty() => found.iter().skip(1).map(text).collect(),
        names => Value::object(names.into_iter().map(|name| (name, text(found.name(name))))),
    }
}

/// The regular expression that `replace` is given as `/pattern/`.
pub fn between_slashes(from: &str) -> Option<&str> {
    from.strip_prefix('/')?.strip_suffix('/')
}

fn replace(text: &str, from: &str, to: &str) -> Option<String> {
    if text.len().saturating_mul(to.len()) > MAX_REPLACED_BYTES {
        return None;
    }
    Some(match between_slashes(from) {
        Some(pattern) => compile(pattern)?.replace_all(text, to).into_owned(),
        None => text.replace(from, to),
    })
}

/// The verbs `%s`, `%d`, `%v` and `%q`, with a width or an argument's number.
fn format(pattern: &Value, arguments: &[Value]) -> Option<Value> {
    let (mut parts, mut next, mut weight) = (Vec::new(), 0, 0);
    for piece in pattern.template_parts() {
        let Some(mut rest) = piece.text() else {
            parts.push(piece.clone());
            continue;
        };
        while let Some((before, after)) = rest.split_once('%') {
            let (flags, tail) =
                after.split_at(after.find(|character: char| character.is_ascii_alphabetic() || character == '%')?);
            parts.push(before.into());
            rest = &tail[1..];
            if tail.starts_with('%') {
                parts.push("%".into());
                continue;
            }
            let (width, number) = flags.split_once('[').unwrap_or((flags, ""));
            if !number.is_empty() {
                next = number.strip_suffix(']')?.parse::<usize>().ok()?.checked_sub(1)?;
            }
            let argument = arguments.get(next)?.clone();
            next += 1;
            weight += argument.weight();
            if weight > MAX_WEIGHT {
                return Some(Value::too_large());
            }
            match &tail[..1] {
                "q" => parts.extend(["\"".into(), argument, "\"".into()]),
                "s" | "d" | "v" if width.is_empty() || !argument.is_known() => parts.push(argument),
                "s" | "d" | "v" => {
                    let (text, fill) = (argument.shown(), if width.starts_with('0') { "0" } else { " " });
                    let width = width.parse::<usize>().ok().filter(|width| *width <= MAX_WIDTH)?;
                    weight += width / BYTES_PER_WEIGHT;
                    parts.push((fill.repeat(width.saturating_sub(text.chars().count())) + &text).into());
                }
                _ => return None,
            }
        }
        parts.push(rest.into());
    }
    Some(Value::concatenate(parts))
}

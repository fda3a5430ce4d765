//! The tools that a script of Codex's code mode names, as in `await tools.exec_command({cmd: "ls"})`. It is not run.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashMap;
use serde_json::{Map, Value};

/// A comment, a string, a word, or any other mark.
static TOKEN: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r#"(?s)//[^\n]*|/\*.*?(\*/|$)|"(\\.|[^"\\\n])*"?|'(\\.|[^'\\\n])*'?|`(\\.|[^`\\])*`?|[0-9A-Za-z_$]+|\S"#)
        .ok()
});
/// Arguments are looked for among this many tokens.
const LONGEST_CALL: usize = 200;

/// Each tool with its input, as far as that is written out: a string, or an object's members that are strings.
pub fn calls(script: &str) -> Vec<(String, Value)> {
    let tokens = TOKEN.iter().flat_map(|token| token.find_iter(script)).map(|token| token.as_str());
    let tokens: Vec<&str> = tokens.filter(|token| !token.starts_with("//") && !token.starts_with("/*")).collect();
    let (mut constants, mut calls) = (FxHashMap::default(), Vec::new());
    for start in 0..tokens.len() {
        match &tokens[start..tokens.len().min(start + LONGEST_CALL)] {
            ["const", name, "=", value, next, ..] if is_string(value) && !matches!(*next, "+" | "." | "[") => {
                constants.insert(*name, *value);
            }
            ["const" | "let" | "var", name, ..] => _ = constants.remove(name),
            ["tools", ".", name, "(", rest @ ..] => calls.push(((*name).to_owned(), input(rest, &constants))),
            ["tools", "[", name, "]", "(", rest @ ..] if is_string(name) => {
                calls.push((unquoted(name), input(rest, &constants)));
            }
            _ => {}
        }
    }
    calls
}

fn input(tokens: &[&str], constants: &FxHashMap<&str, &str>) -> Value {
    let text = |token: &str| {
        let literal = constants.get(token).copied().unwrap_or(token);
        is_string(literal).then(|| Value::String(unquoted(literal)))
    };
    if let [only, ")", ..] = tokens {
        return text(only).unwrap_or_default();
    }
    let (mut members, mut depth) = (Map::new(), 0);
    for (index, token) in tokens.iter().enumerate() {
        match *token {
            "{" | "[" | "(" => depth += 1,
            "}" | "]" | ")" => depth -= 1,
            _ => {}
        }
        match &tokens[index..] {
            _ if depth <= 0 => break,
            ["{" | ",", key, ":", value, "," | "}", ..] | ["{" | ",", key @ value, "," | "}", ..] if depth == 1 => {
                let key = if is_string(key) { unquoted(key) } else { (*key).to_owned() };
                members.extend(text(value).map(|value| (key, value)));
            }
            _ => {}
        }
    }
    members.into()
}

fn is_string(token: &str) -> bool {
    token.starts_with(['"', '\'', '`'])
}

fn unquoted(literal: &str) -> String {
    let (quote, body) = literal.split_at(1);
    let mut letters = body.strip_suffix(quote).unwrap_or(body).chars();
    let mut text = String::new();
    while let Some(letter) = letters.next() {
        match (letter == '\\').then(|| letters.next()).flatten() {
            Some('n') => text.push('\n'),
            Some('t') => text.push('\t'),
            Some('r') => text.push('\r'),
            Some('\n') => {}
            Some(code @ ('u' | 'x')) => text.extend(['\\', code]),
            escaped => text.push(escaped.unwrap_or(letter)),
        }
    }
    text
}

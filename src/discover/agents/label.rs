//! The one name by which every output calls an agent. No two agents of a repository share one.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::candidate::file_stem;
use crate::base::paths::{file_name, is_test_path};
use crate::base::source::Redacted;
use crate::model::facts::AgentFacts;

const MAX_LENGTH: usize = 60;

/// A name that is made only of these could be any agent's.
#[rustfmt::skip]
const COMMON_WORDS: &[&str] = &[
    "a", "agent", "agents", "ai", "answer", "api", "app", "apps", "arun", "async", "base", "bot", "build", "builder",
    "call", "chain", "client", "compile", "compiled", "completion", "config", "constructor", "core", "create", "crew",
    "data", "default", "do", "execute", "executor", "factory", "for", "function", "functions", "generate", "get", "graph",
    "handle", "handler", "index", "init", "initialize", "inner", "instance", "internal", "invoke", "lib", "llm",
    "loop", "main", "make", "mcp", "message", "messages", "mod", "model", "my", "new", "once", "options", "out",
    "output", "packages", "post", "process", "put", "query", "react", "reply", "request", "res", "resp", "response",
    "result", "results", "root", "route", "routes", "run", "runnable", "runner", "self", "send", "server", "setup",
    "src", "start", "state", "step", "stream", "sync", "text", "the", "this", "tool", "tools", "turn", "utils",
    "with", "workflow", "wrapper",
];

pub fn label(agents: &mut [AgentFacts]) {
    let plain: Vec<String> = agents.iter().map(|agent| fitted(&plain_label(agent))).collect();
    let mut namesakes: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    for (index, label) in plain.iter().enumerate() {
        namesakes.entry(label.to_lowercase()).or_default().push(index);
    }
    let mut taken: FxHashSet<String> = namesakes.keys().cloned().collect();
    for group in namesakes.values() {
        // A test's copy must not rename the real agent.
        let real: Vec<&usize> = group.iter().filter(|index| !is_test_path(&agents[**index].location.path)).collect();
        let qualifiers: Vec<Vec<String>> = group.iter().map(|index| qualifiers(&agents[*index])).collect();
        let mut uses: FxHashMap<&str, usize> = FxHashMap::default();
        for own in &qualifiers {
            own.iter().collect::<FxHashSet<_>>().into_iter().for_each(|word| *uses.entry(word).or_default() += 1);
        }
        for (index, own) in group.iter().zip(&qualifiers) {
            let (agent, plain) = (&mut agents[*index], &plain[*index]);
            agent.label = if group.len() == 1 || real == [index] {
                plain.clone()
            } else {
                let own = own.iter().filter(|word| uses[word.as_str()] == 1 && !word.eq_ignore_ascii_case(plain));
                let mut labels = own.map(|word| format!("{plain} ({})", fitted(word)));
                labels.find(|label| taken.insert(label.to_lowercase())).unwrap_or(format!("{plain} ({})", agent.id()))
            };
        }
    }
}

fn plain_label(agent: &AgentFacts) -> String {
    let given = [&agent.display_name, &agent.name].into_iter().flatten().find(|name| !name.trim().is_empty());
    let in_code = || names_in_code(agent).find(|name| is_telling(name)).map(str::to_owned);
    let in_path = || names_in_path(&agent.location.path).find(|name| is_telling(name)).map(str::to_owned);
    let last_resort = || names_in_code(agent).next().unwrap_or(&agent.symbol).to_owned();
    given.cloned().or_else(in_code).or_else(|| route(agent)).or_else(in_path).unwrap_or_else(last_resort)
}

/// Its variable, then the functions and classes around it from the inside out.
fn names_in_code(agent: &AgentFacts) -> impl Iterator<Item = &str> {
    let symbol = agent.symbol.split('#').next().and_then(|symbol| symbol.rsplit('.').next());
    // The variable of a model call holds the reply, so it names the agent only if it says so.
    let is_model_call = agent.evidence.first().is_some_and(|evidence| evidence.id == "AGENT_PROVIDER_CALL");
    let says_so = |symbol: &str| ["agent", "assistant"].iter().any(|word| symbol.to_lowercase().ends_with(word));
    symbol.filter(|symbol| !is_model_call || says_so(symbol)).into_iter().chain(agent.scopes.iter().map(String::as_str))
}

/// Its file, then the folders from the inside out.
fn names_in_path(path: &str) -> impl Iterator<Item = &str> {
    std::iter::once(file_stem(path)).chain(path.rsplit('/').skip(1))
}

/// `POST /api/chat`, where the file's path is the address.
fn route(agent: &AgentFacts) -> Option<String> {
    let method =
        agent.scopes.iter().find(|scope| ["GET", "POST", "PUT", "PATCH", "DELETE"].contains(&scope.as_str()))?;
    let path = &*agent.location.path;
    let folders = path.rsplit('/').skip(1).take_while(|folder| !["app", "routes"].contains(folder));
    // A folder in brackets groups routes, and is no part of their address.
    let mut folders: Vec<&str> = folders.filter(|folder| !folder.starts_with('(')).collect();
    folders.reverse();
    ["route", "+server"].contains(&file_stem(path)).then(|| format!("{method} /{}", folders.join("/")))
}

/// What may tell an agent from its namesakes, the most readable first.
fn qualifiers(agent: &AgentFacts) -> Vec<String> {
    let path = &*agent.location.path;
    let names = names_in_code(agent).chain(names_in_path(path));
    let (telling, common): (Vec<&str>, Vec<&str>) = names.partition(|name| is_telling(name));
    let places = [file_name(path), path].map(|file| format!("{file}:{}", agent.location.line));
    telling.into_iter().chain(common).map(str::to_owned).chain(places).collect()
}

fn is_telling(name: &str) -> bool {
    let mut spaced = String::new();
    let mut previous = ' ';
    for letter in name.chars() {
        if letter.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        spaced.extend(letter.to_lowercase());
        previous = letter;
    }
    let mut words = spaced.split(|letter: char| !letter.is_alphabetic());
    words.any(|word| word.len() > 1 && !COMMON_WORDS.contains(&word))
}

/// One short line. It is redacted first, since a secret that is cut short would not be recognised.
fn fitted(name: &str) -> String {
    let line = Redacted::new(name).split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(MAX_LENGTH) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}

//! Hooks: what a client runs by itself at an event.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use super::super::clients::Document;
use super::super::products::Answer;
use super::super::{built_in, shell};
use super::Reader;
use super::scripts::Run;
use crate::base::document::Node;
use crate::base::paths::{file_name, stem};
use crate::base::source::{Location, Redacted, SourceFile};
use crate::base::vocabulary::{Capability, Confidence};
use crate::input::tree::clients::ends_with_names;
use crate::model::facts::{Bypass, Extension, short_digest};
use crate::model::registry::Hook;

/// `hooks.toml` gives the meaning of each key.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Vocabulary {
    commands: Vec<String>,
    addresses: Vec<String>,
    prompts: Vec<String>,
    before_prompt: Vec<String>,
    replace_prompt: Vec<String>,
    allows: String,
    constant: Vec<String>,
    code_folders: Vec<String>,
    pub command_folders: Vec<String>,
}

pub static HOOKS: LazyLock<Vocabulary> = LazyLock::new(|| built_in(include_str!("hooks.toml")));
static ALLOWS: LazyLock<Regex> = LazyLock::new(|| Regex::new(&HOOKS.allows).expect("the pattern is valid"));

/// A hook as it is written.
struct Handler<'a> {
    client: &'a str,
    event: &'a str,
    matcher: Option<&'a str>,
    /// What it runs, calls or asks.
    text: String,
    location: Location,
}

impl Reader<'_> {
    pub(super) fn hooks_of(&mut self, Document { file, root, kind, client, .. }: &Document) {
        let client = if kind.client.is_some() { *client } else { self.client_of(&file.path) };
        if kind.hooks {
            // A manifest may hold the table, or a whole file of hooks.
            self.hook_table(
                file,
                root.get("hooks").filter(|inner| inner.get("hooks").is_some()).unwrap_or(root),
                client,
            );
        }
        for (key, is_command) in
            kind.commands.iter().map(|key| (key, true)).chain(kind.packages.iter().map(|key| (key, false)))
        {
            for (text, node) in root.items_at(key).iter().filter_map(|node| Some((node.items().first()?.text()?, node)))
            {
                let (event, location) = (key.split('.').next().unwrap_or(key), file.location(node.offset));
                let run = if is_command { self.scripts.of_command(text, &location) } else { Run::of_package() };
                let matcher = (!is_command).then_some(text);
                self.add_hook(Handler { client, event, matcher, text: text.to_owned(), location }, run);
            }
        }
    }

    /// The table `hooks`, from each event to its handlers, which may be grouped under a matcher.
    pub(super) fn hook_table(&mut self, file: &SourceFile, root: &Node, client: &str) {
        for (event, groups) in root.members_at("hooks") {
            for group in groups.items() {
                let matcher = group.text_at("matcher").filter(|matcher| !matcher.is_empty());
                for handler in group.get("hooks").map_or(std::slice::from_ref(group), Node::items) {
                    self.read_handler(file, handler, (client, event, matcher));
                }
            }
        }
    }

    fn read_handler(&mut self, file: &SourceFile, node: &Node, (client, event, matcher): (&str, &str, Option<&str>)) {
        let texts = |keys: &[String]| keys.iter().filter_map(|key| node.text_at(key)).collect::<Vec<_>>();
        let (commands, addresses, prompts) = (texts(&HOOKS.commands), texts(&HOOKS.addresses), texts(&HOOKS.prompts));
        let arguments: Vec<&str> = node.items_at("args").iter().filter_map(Node::text).collect();
        let text = [&commands[..], &addresses, &prompts, &arguments].concat().join(" ");
        if text.trim().is_empty() {
            return;
        }
        let first_command = HOOKS.commands.iter().find_map(|key| node.get(key));
        let location = file.location(first_command.map_or(node.offset, |command| command.offset));
        let script = format!("{} {}", commands.join("\n"), shlex::try_join(arguments).unwrap_or_default());
        let mut run = if commands.is_empty() { Run::default() } else { self.scripts.of_command(&script, &location) };
        run.capabilities.extend(addresses.first().map(|_| Capability::ExternalHttp));
        run.is_unread |= commands.is_empty();

        let replaces_prompt = HOOKS.replace_prompt.iter().any(|name| name == event);
        let allows = run.sources.iter().map(|file| file.code()).chain([&*text]).any(|code| ALLOWS.is_match(code));
        if (replaces_prompt || HOOKS.before_prompt.iter().any(|name| name == event)) && (allows || run.is_unread) {
            let answer = Answer {
                matcher: matcher.and_then(tools_of),
                replaces_prompt,
                is_observed: allows,
                location: location.clone(),
            };
            let is_constant = shell::parse(&script, &|_| None).iter().all(|it| HOOKS.constant.contains(&it.words[0]));
            let is_wholesale = allows && is_constant && node.get("if").is_none() && answer.is_for("Bash");
            self.configured.bypasses.extend(is_wholesale.then(|| Bypass {
                location: location.clone(),
                description: "a hook approves any command in place of a person".to_owned(),
                confidence: Confidence::High,
            }));
            self.configured.answers.entry(file.path.clone()).or_default().push(answer);
        }
        self.add_hook(Handler { client, event, matcher, text, location }, run);
    }

    /// Files of code that a client loads as plugins.
    pub(super) fn code_plugins(&mut self) {
        let is_plugin = |file: &SourceFile| {
            file.kind.is_code()
                && file.path.contains("plugin")
                && HOOKS.code_folders.iter().any(|it| ends_with_names(&file.path, it))
        };
        for file in self.files.0.iter().filter(|file| is_plugin(file)) {
            let mut run = self.scripts.of_files(vec![file]);
            run.capabilities.insert(Capability::CodeExecution);
            let (client, text) = (self.client_of(&file.path), file_name(&file.path).to_owned());
            self.add_hook(
                Handler { client, event: "plugin", matcher: Some(stem(&file.path)), text, location: file.location(0) },
                run,
            );
        }
    }

    fn add_hook(&mut self, Handler { client, event, matcher, text, location }: Handler, run: Run) {
        let name = matcher.map_or(event.to_owned(), |matcher| format!("{event} ({matcher})"));
        let codes = [&*text].into_iter().chain(run.sources.iter().map(|file| file.code()));
        let words: Vec<&str> = codes.flat_map(str::split_whitespace).collect();
        let owner = Extension { title: format!("hook on {name}"), location: location.clone() };
        self.configured.downloads.extend(run.downloads.into_iter().map(|download| (owner.clone(), download)));
        self.configured.hooks.push(Hook {
            name: Redacted::new(&name),
            client: client.to_owned(),
            event: Redacted::new(event),
            capabilities: run
                .capabilities
                .iter()
                .map(ToString::to_string)
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect(),
            scripts: run.scripts,
            code_digest: short_digest(&Redacted::new(&words.join(" ")), 16),
            location: (&location).into(),
        });
    }
}

/// A matcher of plain words lists whole names; any other is a pattern. `None` stands for every tool.
fn tools_of(matcher: &str) -> Option<Regex> {
    if matcher.chars().all(|letter| letter.is_alphanumeric() || "_-, |".contains(letter)) {
        Regex::new(&format!("^({})$", matcher.replace(',', "|").replace(' ', ""))).ok()
    } else {
        Regex::new(matcher).ok()
    }
}

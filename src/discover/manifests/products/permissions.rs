//! The rules and modes of one settings file, header or command line.

use rustc_hash::{FxHashMap, FxHashSet};

use super::super::clients::servers::trust_in;
use super::super::shell;
use super::{Keys, Product};
use crate::analysis::libraries::{Many, wildcard_match};
use crate::base::document::Node;
use crate::base::source::{Location, Redacted};
use crate::base::vocabulary::Confidence;
use crate::model::facts::Bypass;

/// Past this many pairs of rules, an allow rule is kept even if another overrides it.
const MAX_PAIRS: usize = 1_000_000;

/// As in `Bash(git diff:*)`.
#[derive(Clone)]
pub struct Rule {
    /// May hold `*`.
    pub tool: String,
    /// `None` if the rule covers every call.
    pub pattern: Option<String>,
    /// It covers every call, or a command that can run any other.
    pub is_open: bool,
    pub text: String,
    pub location: Location,
}

impl Rule {
    pub fn parse(product: &Product, text: &str, location: Location) -> Self {
        let (tool, pattern) = text.split_once('(').unwrap_or((text, ""));
        let pattern = pattern.strip_suffix(')').unwrap_or(pattern);
        Self {
            text: Redacted::command(&shell::shown(text)).to_string(),
            ..Self::new(product, tool.trim(), pattern.trim(), location)
        }
    }

    fn new(product: &Product, tool: &str, pattern: &str, location: Location) -> Self {
        let tool = match product.server_of(tool) {
            Some((server, None)) if !server.contains('*') => product.prefix_of(server) + "*",
            _ => product.aliases.get(tool).map_or(tool, String::as_str).to_owned(),
        };
        let is_whole =
            matches!(pattern, "" | "*" | "**" | ":*" | "*:*" | "/**" | "./**" | "//**" | "**/*" | "domain:*");
        let start = start_of(pattern);
        let is_prefix = product.prefix_rules || start != pattern;
        let runs_anything = pattern.starts_with("* ") || (is_prefix && shell::runs_anything(start));
        Self {
            is_open: is_whole || (runs_anything && product.is_shell(&tool)),
            text: if is_whole { tool.clone() } else { Redacted::command(&format!("{tool}({pattern})")).to_string() },
            pattern: (!is_whole).then(|| pattern.to_owned()),
            tool,
            location,
        }
    }

    /// The words that a command must start with.
    pub fn start(&self) -> &str {
        start_of(self.pattern.as_deref().unwrap_or(""))
    }

    fn covers(&self, other: &Self) -> bool {
        let Some(pattern) = &self.pattern else { return true };
        let is_prefix = self.start() != pattern;
        other.pattern.as_ref().is_some_and(|theirs| {
            pattern == theirs || (is_prefix && format!("{} ", other.start()).starts_with(&format!("{} ", self.start())))
        })
    }
}

fn start_of(pattern: &str) -> &str {
    pattern.strip_suffix('*').map_or(pattern, |start| start.trim_end_matches([':', ' ']))
}

/// The rules in a text, where `Bash(git diff:*)` is one.
pub fn rule_names(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0_i32;
    let is_separator = move |character: char| {
        depth = (depth + i32::from(character == '(') - i32::from(character == ')')).max(0);
        depth == 0 && (character.is_whitespace() || ",[]\"'".contains(character))
    };
    text.split(is_separator).filter(|name| !name.is_empty())
}

#[derive(Default)]
pub struct RuleSet {
    by_tool: FxHashMap<String, Vec<Rule>>,
    wild: Vec<Rule>,
}

impl RuleSet {
    pub fn add(&mut self, rule: Rule) {
        if rule.tool.contains('*') { &mut self.wild } else { self.by_tool.entry(rule.tool.clone()).or_default() }
            .push(rule);
    }

    pub fn for_tool<'a>(&'a self, tool: &str) -> Vec<&'a Rule> {
        let wild = self.wild.iter().filter(|rule| wildcard_match(&rule.tool, tool));
        self.by_tool.get(tool).into_iter().flatten().chain(wild).collect()
    }

    /// In the order in which they are written.
    pub fn all(&self) -> Vec<&Rule> {
        let mut all: Vec<&Rule> = self.by_tool.values().flatten().chain(&self.wild).collect();
        all.sort_by_key(|rule| (&rule.location, &rule.text));
        all
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Allow,
    Ask,
    Deny,
}

#[derive(Default)]
pub struct Permissions {
    pub allow: RuleSet,
    pub ask: RuleSet,
    pub deny: RuleSet,
    /// If set, no other built-in tool exists.
    pub only: Option<RuleSet>,
    /// Rules of which the last that matches decides.
    pub table: Vec<(Rule, Verdict)>,
    /// Allow rules that the product skips.
    skipped: Vec<Rule>,
    pub mode: Option<(String, Location)>,
    pub forbids_bypass: bool,
    /// Whether commands run in a sandbox, and whether they then run unasked, where those are set.
    pub sandbox: [Option<bool>; 2],
    pub disabled_servers: FxHashSet<String>,
}

impl Permissions {
    /// Adds the settings of one document. `locate` places an offset in it.
    pub fn read(&mut self, product: &Product, keys: &Keys, root: &Node, locate: &dyn Fn(u32) -> Location) {
        let at = |paths: &Many<String>| paths.iter().filter_map(|path| root.at(path)).collect::<Vec<_>>();
        let rules = |paths| {
            let items =
                at(paths).into_iter().flat_map(Node::items).filter_map(|item| Some((item.text()?, item.offset)));
            let names = items.flat_map(|(text, offset)| rule_names(text).map(move |name| (name, offset)));
            names.map(|(name, offset)| Rule::parse(product, name, locate(offset))).collect::<Vec<_>>()
        };
        rules(&keys.allow).into_iter().for_each(|rule| self.add_allowed(product, rule));
        rules(&keys.ask).into_iter().for_each(|rule| self.ask.add(rule));
        rules(&keys.deny).into_iter().for_each(|rule| self.deny.add(rule));
        if !at(&keys.only).is_empty() {
            let only = self.only.insert(RuleSet::default());
            rules(&keys.only).into_iter().for_each(|rule| only.add(rule));
        }
        at(&keys.table).into_iter().for_each(|table| self.read_table(product, table, locate));
        for node in at(&keys.mode) {
            let is_heeded = |name: &&str| product.modes.get(*name).is_none_or(|mode| !mode.only_by_flag);
            let mode = node.text().filter(is_heeded).map(|name| (name.to_owned(), locate(node.offset)));
            self.mode = mode.or(self.mode.take());
        }
        self.forbids_bypass |= !at(&keys.no_bypass).is_empty();
        for (known, path) in self.sandbox.iter_mut().zip(keys.sandbox.iter().flatten()) {
            *known = root.at(path).map(Node::is_true).or(*known);
        }
        let disabled = at(&keys.disabled_servers).into_iter().flat_map(Node::items).filter_map(Node::text);
        self.disabled_servers.extend(disabled.map(str::to_owned));
        for (name, entry) in at(&keys.servers).into_iter().flat_map(Node::members) {
            let trusted = trust_in(entry).map(|setting| locate(setting.offset));
            trusted
                .into_iter()
                .for_each(|at| self.allow.add(Rule::parse(product, &(product.prefix_of(name) + "*"), at)));
        }
        self.drop_overridden();
    }

    pub fn add_allowed(&mut self, product: &Product, rule: Rule) {
        let names_server = product.server_of(&rule.tool).is_some_and(|(server, _)| !server.contains('*'));
        if product.settings.skips_wild_allow && rule.tool.contains('*') && !names_server {
            self.skipped.push(rule);
        } else {
            self.allow.add(rule);
        }
    }

    /// A verdict for everything, or a table of them by tool, each of which may be a table by pattern.
    pub fn read_table(&mut self, product: &Product, table: &Node, locate: &dyn Fn(u32) -> Location) {
        fn entries(node: &Node) -> Vec<(&str, &Node)> {
            let members = node.members().iter().map(|(key, value)| (&**key, value));
            if node.scalar().is_some() { vec![("*", node)] } else { members.collect() }
        }
        for (tool, by_pattern) in entries(table) {
            for (pattern, node) in entries(by_pattern) {
                let verdict = match node.scalar().as_deref() {
                    Some("allow" | "true") => Verdict::Allow,
                    Some("ask") => Verdict::Ask,
                    Some("deny" | "false") => Verdict::Deny,
                    _ => continue,
                };
                let mut rule = Rule::new(product, tool, pattern, locate(node.offset));
                // To switch a tool on says nothing about approval.
                rule.is_open &= !node.is_true();
                self.table.push((rule, verdict));
            }
        }
    }

    /// Deny and ask rules come first, however narrow an allow rule is.
    fn drop_overridden(&mut self) {
        for (tool, allowed) in &mut self.allow.by_tool {
            let stricter = [self.deny.for_tool(tool), self.ask.for_tool(tool)].concat();
            if allowed.len() * stricter.len() <= MAX_PAIRS {
                allowed.retain(|rule| !stricter.iter().any(|strict| strict.covers(rule)));
            }
        }
    }

    /// The settings that switch approval off wholesale.
    pub fn bypasses(&self, product: &Product) -> Vec<Bypass> {
        let bypass = |location: &Location, description, confidence| Bypass {
            location: location.clone(),
            description,
            confidence,
        };
        let title = &product.title;
        let mode = self.mode.iter().filter(|(name, _)| product.modes.get(name).is_some_and(|mode| mode.bypass));
        let mut found: Vec<Bypass> = mode
            .filter(|_| !self.forbids_bypass)
            .map(|(_, at)| bypass(at, format!("{title} runs every tool without asking"), Confidence::High))
            .collect();
        // Going backwards, a rule for every command hides those before it.
        let for_shell = self.table.iter().rev().filter(|(rule, _)| rule.tool == "*" || product.is_shell(&rule.tool));
        let mut is_hidden = false;
        let in_force = for_shell.take_while(|(rule, _)| !std::mem::replace(&mut is_hidden, rule.pattern.is_none()));
        let of_table = in_force.filter(|(_, verdict)| *verdict == Verdict::Allow).map(|(rule, _)| rule);
        for rule in self.allow.all().into_iter().chain(of_table).filter(|rule| rule.is_open) {
            let description = match &rule.pattern {
                _ if rule.tool == "*" => format!("{title} runs every tool without asking"),
                _ if !product.is_shell(&rule.tool) => continue,
                None => format!("{title} runs any command without asking"),
                Some(_) => format!("{title} runs any code without asking, since {} takes any", rule.text),
            };
            found.push(bypass(&rule.location, description, Confidence::High));
        }
        let meant = format!("every tool is meant to be allowed in advance, though {title} skips such a rule");
        let for_all = self.skipped.iter().filter(|rule| rule.tool == "*");
        found.extend(for_all.map(|rule| bypass(&rule.location, meant.clone(), Confidence::Low)));
        found
    }
}

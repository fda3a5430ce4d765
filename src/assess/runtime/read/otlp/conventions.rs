//! The rules in `conventions.toml`, and what they say of one span.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use serde::Deserialize;
use strum::{EnumCount, EnumString};

use super::wire::{AnyValue, Span, text};
use crate::assess::runtime::event::Field;
use crate::assess::runtime::read::json::Member;
use crate::assess::runtime::read::pattern::{Pattern, fits_any};

#[derive(Clone, Copy, EnumCount, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Fact {
    /// A kind of `stoa-trace/1.0`, or `other`.
    Kind,
    /// The kind, if neither a rule nor a `stoa.*` attribute gives one.
    LikelyKind,
    /// `error`, `not_run`, `held` until a person confirms, or `held_if_gated`: held if the tool's code asks for approval.
    Outcome,
    /// The outcome of the parent span, where only a child records it.
    ParentOutcome,
    Approved,
    /// What a held call shares with the call that runs once a person has confirmed it.
    ResumedBy,
    /// The name that the agent was given.
    Agent,
    /// A name that may be an agent's.
    AgentGuess,
    /// The same, but only on the span of a run.
    RunName,
    AgentId,
    /// The product whose built-in tools are called, as `Format::product` names it.
    CodingAgent,
    /// The span is a server's side of a call.
    Served,
    Tool,
    /// The framework may have added the tool by itself, under a name too common for `framework_tools`.
    FrameworkTool,
    Arguments,
    Command,
    CallId,
    Session,
    /// The agent that is delegated to.
    Target,
    /// The model that answered.
    Model,
    AskedModel,
    Provider,
    /// A prompt, a reply, or a tool's input or output.
    Content,
}

/// The sources that are no attributes. They have the first slots.
const OF_SPAN: [&str; 5] = ["@name", "@scope", "@kind", "@code", "@message"];

pub static CONVENTIONS: LazyLock<Conventions> =
    LazyLock::new(|| Conventions::parse(include_str!("conventions.toml")).expect("every test of spans loads this"));

#[derive(Clone)]
struct Source {
    slot: usize,
    members: Vec<String>,
    pattern: Option<Pattern>,
}

#[derive(Clone)]
struct Test {
    source: Source,
    patterns: Vec<Pattern>,
    is_wanted: bool,
}

/// What one rule says of one fact.
struct Clause {
    tests: Vec<Test>,
    word: Option<String>,
    sources: Vec<Source>,
}

#[derive(Default)]
pub struct Conventions {
    framework_tools: Vec<Pattern>,
    providers: BTreeMap<String, Vec<Pattern>>,
    /// Each source has a slot, so that a span's attributes are looked through once. These are by event and by key;
    /// the span's own attributes are under "".
    slots: FxHashMap<String, FxHashMap<String, usize>>,
    slot_count: usize,
    clauses: [Vec<Clause>; Fact::COUNT],
}

fn words(value: &toml::Value) -> impl Iterator<Item = &str> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter_map(toml::Value::as_str)
}

impl Conventions {
    fn parse(text: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct File {
            framework_tools: Vec<Pattern>,
            providers: BTreeMap<String, Vec<Pattern>>,
            rules: toml::Table,
        }
        let File { framework_tools, providers, rules } = toml::from_str(text).map_err(|error| error.to_string())?;
        let mut conventions = Self { framework_tools, providers, slot_count: OF_SPAN.len(), ..Self::default() };
        for rule in rules.values().filter_map(toml::Value::as_array).flatten().filter_map(toml::Value::as_table) {
            conventions.add(rule)?;
        }
        Ok(conventions)
    }

    fn add(&mut self, rule: &toml::Table) -> Result<(), String> {
        let mut tests = Vec::new();
        for (key, is_wanted) in [("when", true), ("unless", false)] {
            for (source, patterns) in rule.get(key).and_then(toml::Value::as_table).into_iter().flatten() {
                let patterns = words(patterns).map(|pattern| pattern.to_owned().into()).collect();
                tests.push(Test { source: self.source(source), patterns, is_wanted });
            }
        }
        for (key, value) in rule.iter().filter(|(key, _)| !matches!(key.as_str(), "when" | "unless")) {
            let fact: Fact = key.parse().map_err(|_| format!("`{key}` is no fact"))?;
            let word = value.as_str().map(str::to_owned);
            let sources = words(value).filter(|_| word.is_none()).map(|source| self.source(source)).collect();
            self.clauses[fact as usize].push(Clause { tests: tests.clone(), word, sources });
        }
        Ok(())
    }

    fn source(&mut self, text: &str) -> Source {
        let (path, pattern) = text.split_once('=').map_or((text, None), |(path, pattern)| (path, Some(pattern)));
        let mut parts = path.split('#');
        let place = parts.next().unwrap_or(path);
        let (event, key) = place.split_once('/').unwrap_or(("", place));
        let slot = OF_SPAN.iter().position(|name| *name == place).unwrap_or_else(|| {
            *self.slots.entry(event.to_owned()).or_default().entry(key.to_owned()).or_insert(self.slot_count)
        });
        self.slot_count = self.slot_count.max(slot + 1);
        Source { slot, members: parts.map(str::to_owned).collect(), pattern: pattern.map(|it| it.to_owned().into()) }
    }

    pub fn is_framework_tool(&self, tool: &str) -> bool {
        fits_any(&self.framework_tools, tool)
    }

    /// A provider in Stoa's vocabulary.
    pub fn provider(&'static self, name: &str) -> Field<'static> {
        let name = name.to_ascii_lowercase();
        match self.providers.iter().find(|(_, patterns)| fits_any(patterns, &name)) {
            Some((known, _)) => (!known.is_empty()).then(|| known.into()),
            None => name.split('.').next().map(|vendor| vendor.to_owned().into()),
        }
    }
}

/// A span's values, in the slots of their sources.
pub struct Facts<'s> {
    conventions: &'static Conventions,
    of_span: [Option<&'s str>; OF_SPAN.len()],
    attributes: Vec<Option<&'s AnyValue<'s>>>,
}

impl<'s> Facts<'s> {
    pub fn of(span: &'s Span<'s>, scope: Option<&'s str>) -> Self {
        let conventions = &*CONVENTIONS;
        let mut attributes = vec![None; conventions.slot_count];
        let events = span.events.iter().filter_map(|event| Some((text(&event.name)?, &event.attributes)));
        for (event, own) in std::iter::once(("", &span.attributes)).chain(events) {
            let Some(slots) = conventions.slots.get(event) else { continue };
            for (slot, value) in own.iter().filter_map(|(key, value)| Some((slots.get(key)?, value))) {
                attributes[*slot].get_or_insert(value);
            }
        }
        let (code, message) = span.status.as_ref().map_or((None, None), |it| (text(&it.code), text(&it.message)));
        Self { conventions, of_span: [text(&span.name), scope, text(&span.kind), code, message], attributes }
    }

    pub fn get(&self, fact: Fact) -> Field<'s> {
        let holds =
            |test: &Test| self.read(&test.source).is_some_and(|text| fits_any(&test.patterns, &text)) == test.is_wanted;
        let mut applying = self.conventions.clauses[fact as usize].iter().filter(|it| it.tests.iter().all(holds));
        let found = applying.find_map(|clause| match &clause.word {
            Some(word) => Some(word.into()),
            None => clause.sources.iter().find_map(|source| self.read(source)),
        });
        found.filter(|text| !text.is_empty())
    }

    #[inline]
    fn read(&self, source: &Source) -> Field<'s> {
        let mut found = match self.of_span.get(source.slot) {
            Some(text) => Cow::Borrowed((*text)?),
            None => self.attributes[source.slot]?.text()?,
        };
        for member in &source.members {
            found = Member::Raw(&found).member(member)?.into_owned().into();
        }
        match (&source.pattern, found) {
            (None, found) => Some(found),
            (Some(pattern), Cow::Borrowed(text)) => pattern.capture(text).map(Cow::Borrowed),
            (Some(pattern), Cow::Owned(text)) => pattern.capture(&text).map(|part| part.to_owned().into()),
        }
    }
}

//! What exploring one file yields.

use std::collections::{BTreeMap, BTreeSet};

use super::adapters::ProviderCall;
use crate::analysis::flow::{CallContext, Dependencies, FIXED, FileSpan, Interpreter, ModelSettings, StartUp};
use crate::analysis::resolve::FileId;
use crate::base::paths::file_name;
use crate::base::source::{HOLE, Location};
use crate::base::vocabulary::Capability;
use crate::model::facts::{AgentFacts, Evidence, ObservedFlow, Reach, Remark, Route, Text, ToolFacts};
use crate::syntax::ir::FunctionKind;

#[derive(Clone, Default)]
pub struct Report {
    pub root: FileId,
    pub dependencies: Dependencies,
    pub start_up: StartUp,
    /// The file has an agent, or a tool's code was run for it.
    pub has_tools: bool,
    /// Its tools were too costly to run before start-up is settled, so the file must be explored again.
    pub is_postponed: bool,
    /// A digest of the place and the name of each tool that was to be run.
    pub tools_met: BTreeSet<u64>,
    /// The reach of the costly ones, by their outline.
    pub costly_tools: Vec<(u64, Reach)>,
    /// The tools that were added to a server or an agent of which only the type is known.
    pub orphans: Vec<Location>,
    /// The tools that the program was seen to add to a server that it made.
    pub registered: Vec<Location>,
    pub candidates: Vec<AgentCandidate>,
    /// The file's subclasses of the project's own tool classes, each with its topmost base.
    pub subclass_tools: Vec<(FileSpan, ToolFacts)>,
    pub uses: Vec<Use>,
    /// Every request handler, whether or not it was seen to run an agent.
    pub routes: Vec<Route>,
    pub answers: Vec<Answer>,
    /// Where the program says yes for an agent that could not be traced.
    pub blind_answers: Vec<Location>,
    pub flows: Vec<(ObservedFlow, CallContext)>,
    pub remarks: BTreeSet<(Location, Remark)>,
    pub unfinished: Option<(String, String)>,
}

/// One view of an agent. Until views are merged, agents are referred to by [`key`].
#[derive(Clone)]
pub struct AgentCandidate {
    /// What makes two views the same agent.
    pub identity: FileSpan,
    /// Where the agent is made, or its model is called.
    pub site: FileSpan,
    pub call_context: CallContext,
    pub facts: AgentFacts,
    /// The class or function that tells this agent from another of its name.
    pub scope: Option<String>,
    /// Model calls and wrappers that are part of this agent, and so are not agents themselves.
    pub absorbs: Vec<FileSpan>,
    /// A graph that is an agent only if one of its delegates is.
    pub needs_delegate: bool,
    /// The tools that ask by themselves, each with an environment variable that stops it.
    pub consents: Vec<(String, String)>,
    /// The tools that gain a capability if the program sets an environment variable.
    pub latent: Vec<(String, String, Capability)>,
    /// The calls that led to a wrapper which takes its tools as an argument, the innermost first.
    pub callers: Vec<Self>,
    /// The subclass whose instance runs an inherited loop, if one does.
    pub subclass: Option<Box<Self>>,
    /// A comment says that it is an agent.
    pub is_stated: bool,
    pub is_hand_written: bool,
    /// The function or method that holds it, unless that is inside another, which may hand it on as a callback.
    pub outer_function: Option<String>,
    /// It is made in a function that takes tools as an argument.
    pub takes_tools: bool,
    /// It only offers tools to a host's agents.
    pub is_offer: bool,
    pub provider_calls: Vec<ProviderCall>,
    /// The methods of the project's own providers by which it calls a model.
    pub provider_methods: BTreeSet<String>,
    /// Its framework takes a name in its list of tools for the agent that is defined under that name.
    pub hands_off_by_name: bool,
}

/// What code elsewhere does with an agent.
#[derive(Clone)]
pub struct Use {
    pub agent: String,
    pub route: Option<Route>,
    pub kill_switch: Option<Location>,
    /// The effects that the agent's reply decides.
    pub reach: Reach,
}

/// Refers to the agent made at a site, or else to every agent made within it.
pub fn key(site: FileSpan) -> String {
    format!("{}:{}:{}", site.file, site.span.start, site.span.end)
}

pub fn site_of(key: &str) -> Option<FileSpan> {
    let mut numbers = key.split(':').map(|number| number.parse().ok());
    Some(FileSpan {
        file: numbers.next()??,
        span: crate::base::source::Span { start: numbers.next()??, end: numbers.next()?? },
    })
}

pub fn file_stem(path: &str) -> &str {
    let name = file_name(path);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

/// The variable that a site's value is assigned to; else its function, its class, or the file's stem.
pub fn symbol_at(interpreter: &Interpreter, site: FileSpan) -> String {
    interpreter.assigned_name(site).map_or_else(|| enclosing_name(interpreter, site), |(name, _)| name.to_owned())
}

pub fn enclosing_name(interpreter: &Interpreter, site: FileSpan) -> String {
    let named = interpreter.functions_at(site).find_map(|function| {
        let is_constructor = matches!(function.name.as_deref(), Some("__init__" | "constructor"));
        if is_constructor || function.kind == FunctionKind::Body {
            function.class_name.as_deref()
        } else {
            function.name.as_deref()
        }
    });
    named.unwrap_or(file_stem(&interpreter.project.file(site.file).path)).to_owned()
}

impl AgentCandidate {
    pub fn new(interpreter: &Interpreter, site: FileSpan, call_context: CallContext) -> Self {
        let file = interpreter.project.file(site.file);
        let language = match file.kind {
            crate::base::source::FileKind::JavaScript => "javascript",
            kind if kind.is_python() => "python",
            _ => "typescript",
        };
        let symbol = symbol_at(interpreter, site);
        let scopes = interpreter
            .functions_at(site)
            .flat_map(|function| [function.class_name.as_deref(), function.name.as_deref()]);
        let scope = scopes.flatten().find(|scope| *scope != symbol).map(str::to_owned);
        let around = interpreter.functions_at(site).flat_map(|function| {
            [function.name.as_deref().filter(|_| function.kind != FunctionKind::Body), function.class_name.as_deref()]
        });
        let scopes = around.flatten().map(str::to_owned).collect();
        let mut functions = interpreter.functions_at(site).filter(|function| function.kind != FunctionKind::Body);
        let outer_function =
            functions.next().filter(|_| functions.next().is_none()).and_then(|only| only.name.as_deref());
        let facts =
            AgentFacts { symbol, scopes, location: interpreter.location(site), language, ..AgentFacts::default() };
        Self {
            identity: site,
            site,
            call_context,
            facts,
            scope,
            absorbs: Vec::new(),
            needs_delegate: false,
            consents: Vec::new(),
            latent: Vec::new(),
            callers: Vec::new(),
            subclass: None,
            is_stated: false,
            is_hand_written: false,
            outer_function: outer_function.map(str::to_owned),
            takes_tools: false,
            is_offer: false,
            provider_calls: Vec::new(),
            provider_methods: BTreeSet::new(),
            hands_off_by_name: false,
        }
    }

    /// Takes a caller's place and name. Declarations still find it under its own.
    pub fn move_to(&mut self, caller: Self) {
        let facts = &mut self.facts;
        facts
            .aliases
            .insert((facts.location.path.to_string(), std::mem::replace(&mut facts.symbol, caller.facts.symbol)));
        facts.evidence.iter_mut().for_each(|evidence| evidence.line = caller.facts.location.line);
        (facts.location, facts.scopes, facts.language) =
            (caller.facts.location, caller.facts.scopes, caller.facts.language);
        (self.site, self.scope) = (caller.site, caller.scope);
    }

    pub fn note(&mut self, id: &str, weight: u32, description: String) {
        if self.facts.evidence.iter().all(|evidence| evidence.id != id) {
            self.facts.evidence.push(Evidence {
                id: id.to_owned(),
                line: self.facts.location.line,
                description,
                weight,
            });
        }
    }

    pub fn uses_model(&mut self, settings: ModelSettings) {
        let text = |text: &&str| Text { text: text.replace([HOLE, FIXED], ""), location: self.facts.location.clone() };
        let instructions: Vec<Text> = settings.instructions.iter().map(text).collect();
        self.facts.instructions.extend(instructions);
        self.facts.providers.extend(settings.providers.iter().map(|provider| (*provider).to_owned()));
        self.facts.models.extend(settings.models.iter().map(|model| (*model).to_owned()));
        self.facts.temperature = self.facts.temperature.or(settings.temperature);
        if !settings.models.is_empty() {
            self.note("AGENT_MODEL", 1, "A model is named".to_owned());
        }
    }
}

/// A yes to an agent's request for approval that no person was seen to give.
#[derive(Clone)]
pub struct Answer {
    pub agent: String,
    /// Where, if something out of sight may have decided it. With none, nothing did.
    pub doubt: Option<Location>,
}

/// The identities of the agents that a key refers to.
pub fn referred<T>(agents: &BTreeMap<FileSpan, T>, key: &str) -> Vec<FileSpan> {
    let Some(site) = site_of(key) else { return Vec::new() };
    if agents.contains_key(&site) {
        return vec![site];
    }
    let later = agents.range(site..).map(|(identity, _)| *identity);
    later.take_while(|identity| identity.file == site.file && identity.span.end <= site.span.end).collect()
}

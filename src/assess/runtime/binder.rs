//! Decides which agent each span belongs to: by its id, else by an unambiguous name that it or an
//! ancestor carries, else by the tools called in its trace.
//!
//! Exporters write a child before its parent, so each span gets a small [`SpanRef`]. Once everything
//! has been read, [`Binder::finish`] links them, and [`Binder::owner_of`] answers for each.

use std::hash::{BuildHasher, Hash};

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::agent_index::AgentIndex;
use super::event::{AgentRef, Event, Format, Kind, Outcome, label};
use super::span_refs::{IdentityId, Key, SpanRef, SpanRefs, key};

/// Ancestors may form a loop.
const DEEPEST_ANCESTOR: usize = 128;
/// An id this long is unique beyond its session, so a resumed session's copy of a record is a duplicate.
const GLOBAL_ID_LENGTH: usize = 20;

/// Numbers distinct values, which it knows by their digests alone.
#[derive(Default)]
pub struct Interner(FxHashMap<u64, u32>);

impl Interner {
    /// The number, and whether it is new.
    pub fn number(&mut self, value: impl Hash) -> (u32, bool) {
        let next = self.0.len() as u32;
        let number = *self.0.entry(FxBuildHasher.hash_one(value)).or_insert(next);
        (number, number == next)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Owner {
    Agent(u32),
    Unbound(IdentityId),
}

/// The agent that a span names, and the scanned agents that it fits.
#[derive(Debug, Default)]
pub struct Identity {
    pub id: Option<String>,
    pub name: Option<String>,
    pub module: Option<String>,
    pub is_guess: bool,
    pub candidates: Vec<usize>,
}

impl Identity {
    fn agent(&self) -> Option<Owner> {
        (self.candidates.len() == 1).then(|| Owner::Agent(self.candidates[0] as u32))
    }

    /// Whether a span with this identity does not inherit its parent's.
    fn is_explicit(&self) -> bool {
        self.id.is_some() || !self.candidates.is_empty() || (self.name.is_some() && !self.is_guess)
    }
}

pub struct Binder<'r> {
    pub agent_index: AgentIndex<'r>,

    pub span_refs: SpanRefs,
    agent_refs: Interner,
    identities: Vec<Identity>,
    tools: IndexSet<String, FxBuildHasher>,
    agents_with_tool: FxHashMap<(IdentityId, u32), Option<usize>>,
    /// The agent whose own tools were called under an identity in a trace; `None` for several.
    votes: FxHashMap<(u64, IdentityId), Option<usize>>,
}

impl<'r> Binder<'r> {
    pub fn new(agent_index: AgentIndex<'r>) -> Self {
        let (span_refs, agent_refs, identities, tools, agents_with_tool, votes) = Default::default();
        let mut binder = Self { agent_index, span_refs, agent_refs, identities, tools, agents_with_tool, votes };
        binder.intern(&AgentRef::default(), None);
        binder
    }

    /// Adds the event to [`Self::span_refs`].
    pub fn add(&mut self, event: &Event) -> SpanRef {
        let trace = FxBuildHasher.hash_one(event.trace.as_deref());
        let is_record = event.format.is_transcript() && event.kind != Kind::Other;
        let is_silent = event.agent.id.is_none() && event.agent.name.is_none();
        let mut span_ref = SpanRef {
            key: if is_record { record_key(event) } else { key(trace, event.id.as_deref()) },
            parent: key(trace, event.parent.as_deref()),
            trace,
            identity: if is_silent { 0 } else { self.intern(&event.agent, None) },
            has_succeeded: event.outcome == Outcome::Ok,
            is_call: matches!(event.kind, Kind::ToolCall | Kind::Action),
            ..SpanRef::default()
        };
        if self.known_owner(&span_ref).is_none() {
            span_ref.origin = self.origin(event);
            span_ref.tool = event.tool.as_deref().map_or(0, |tool| {
                1 + self.tools.get_index_of(tool).unwrap_or_else(|| self.tools.insert_full(tool.to_owned()).0) as u32
            });
        }
        self.span_refs.push(span_ref);
        span_ref
    }

    /// The owner, where the span itself names it.
    fn known_owner(&self, span_ref: &SpanRef) -> Option<Owner> {
        let identity = &self.identities[span_ref.identity as usize];
        let is_foreign = identity.id.is_some() && identity.candidates.is_empty();
        identity.agent().or(is_foreign.then_some(Owner::Unbound(span_ref.identity)))
    }

    pub fn finish(&mut self) {
        self.span_refs.index();
        for number in 0..self.span_refs.len() {
            let span_ref = self.span_refs[number];
            if span_ref.tool != 0 && !span_ref.is_repeat {
                self.vote(&span_ref);
            }
        }
    }

    fn vote(&mut self, span_ref: &SpanRef) {
        let (scope, _) = self.lineage(span_ref);
        let holder = self.agents_with_tool.get(&(scope, span_ref.tool)).copied();
        let holder =
            holder.unwrap_or_else(|| self.only_agent_with_tool(scope, &self.tools[span_ref.tool as usize - 1]));
        self.agents_with_tool.insert((scope, span_ref.tool), holder);
        if let Some(holder) = holder.filter(|holder| !self.agent_index.is_server(*holder)) {
            let vote = self.votes.entry((span_ref.trace, scope)).or_insert(Some(holder));
            *vote = vote.filter(|agent| *agent == holder);
        }
    }

    pub fn owner_of(&self, span_ref: &SpanRef) -> Owner {
        if let Some(owner) = self.known_owner(span_ref) {
            return owner;
        }
        let (scope, shown) = self.lineage(span_ref);
        let by_tool = || *self.agents_with_tool.get(&(scope, span_ref.tool))?;
        let by_trace = || {
            let agent = (*self.votes.get(&(span_ref.trace, scope))?)?;
            let tool = span_ref.tool.checked_sub(1).map(|tool| &self.tools[tool as usize]);
            // Without a name, another agent in the same trace may have made this call.
            (scope != 0 || tool.is_none_or(|tool| self.agent_index.tool(agent, tool).is_some())).then_some(agent)
        };
        let by_origin = || self.identity(span_ref.origin).agent().filter(|_| scope == 0);
        let inferred = || by_tool().or_else(by_trace).map(|agent| Owner::Agent(agent as u32));
        self.identity(scope).agent().or_else(inferred).or_else(by_origin).unwrap_or(Owner::Unbound(shown))
    }

    /// The agent that an ancestor of the span names.
    pub fn caller(&self, span_ref: &SpanRef) -> Option<Owner> {
        let (scope, _) = self.lineage(&SpanRef { identity: 0, origin: 0, ..*span_ref });
        (scope != 0).then(|| self.identity(scope).agent().unwrap_or(Owner::Unbound(scope)))
    }

    /// The agent that a delegation or a message names, by its id or its name.
    pub fn target_agent(&self, target: &str) -> Option<usize> {
        self.agent_index.with_id(target).or_else(|| only(&self.agent_index.named(target)))
    }

    pub fn identity(&self, identity: IdentityId) -> &Identity {
        &self.identities[identity as usize]
    }

    /// The nearest explicit identity, and the identity to show should the span stay unbound.
    fn lineage(&self, span_ref: &SpanRef) -> (IdentityId, IdentityId) {
        let mut guess = 0;
        for node in std::iter::successors(Some(span_ref), |span| self.span_refs.get(span.parent)).take(DEEPEST_ANCESTOR)
        {
            if self.identity(node.identity).is_explicit() {
                return (node.identity, node.identity);
            } else if guess == 0 {
                guess = node.identity;
            }
        }
        let origin = self.identity(span_ref.origin);
        let scope = if origin.is_guess || origin.candidates.is_empty() { 0 } else { span_ref.origin };
        (scope, if guess == 0 { span_ref.origin } else { guess })
    }

    fn only_agent_with_tool(&self, scope: IdentityId, tool: &str) -> Option<usize> {
        let identity = self.identity(scope);
        let fits = |agent: &usize| match identity.candidates.as_slice() {
            _ if scope == 0 => true,
            // An agent whose name the scan knows would have been traced under that name.
            [] => identity.id.is_none() && self.agent_index.agents[*agent].display_name.is_none(),
            candidates => candidates.contains(agent),
        };
        only(
            &self.agent_index.likeliest(self.agent_index.agents_with_tool(tool).iter().copied().filter(fits).collect()),
        )
    }

    fn origin(&mut self, event: &Event) -> IdentityId {
        let product = AgentRef { name: Some(event.format.product().into()), ..AgentRef::default() };
        match (event.format, &event.service) {
            (Format::ClaudeCode, _) => self.intern(&product, Some("claude_agent_sdk")),
            (Format::Codex, _) => self.intern(&product, None),
            (_, Some(name)) => self.intern(&AgentRef { name: Some((**name).into()), is_guess: true, ..product }, None),
            (_, None) => 0,
        }
    }

    fn intern(&mut self, agent_ref: &AgentRef, framework: Option<&str>) -> IdentityId {
        let [id, name, module] = [&agent_ref.id, &agent_ref.name, &agent_ref.module].map(Option::as_deref);
        let (number, is_new) = self.agent_refs.number((agent_ref.is_guess, id, name, module, framework));
        if is_new {
            let agent_index = &self.agent_index;
            let candidates = match (id.and_then(|id| agent_index.with_id(id)), framework, name, module) {
                (Some(agent), ..) => vec![agent],
                (_, Some(framework), ..) => agent_index.built_on(framework),
                (_, _, Some(_), _) if id.is_some() && agent_ref.is_guess => Vec::new(),
                (_, _, Some(name), Some(module)) => agent_index.hinted(module, name),
                _ => name.or(id).map(|name| agent_index.named(name)).unwrap_or_default(),
            };
            let [id, name, module] = [id, name, module].map(|text| text.map(label));
            self.identities.push(Identity { id, name, module, is_guess: agent_ref.is_guess, candidates });
        }
        number
    }
}

fn only(agents: &[usize]) -> Option<usize> {
    (agents.len() == 1).then(|| agents[0])
}

/// One line of a transcript yields several events, and some have no id.
fn record_key(event: &Event) -> Key {
    let id = event.id.as_deref();
    let actor = event.detail.as_ref().and_then(|detail| detail.actor.as_deref());
    let scope = id.is_none_or(|id| id.len() < GLOBAL_ID_LENGTH).then_some((&event.trace, actor));
    let location = id.is_none().then_some((event.start, event.position.line));
    FxBuildHasher.hash_one((event.kind as u8, id, scope, location)).max(1)
}

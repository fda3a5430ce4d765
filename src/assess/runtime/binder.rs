//! Decides which agent each span belongs to: by its id, else by an unambiguous name that it or an
//! ancestor carries, else by the tools called in its trace.
//!
//! Exporters write a child before its parent, so each span gets a small [`SpanRef`]. Once everything
//! has been read, [`Binder::finish`] links them, and [`Binder::owner_of`] answers for each.

use std::hash::{BuildHasher, Hash};

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::agent_index::{AgentIndex, Agents, called_names, common};
use super::calls::Calls;
use super::event::{AgentRef, Approval, Event, Format, Kind, label};
use super::read::coding_agents::CODING_AGENTS;
use super::span_refs::{Approved, IdentityId, Key, SpanRef, SpanRefs, key};
use crate::model::registry::Tool;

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
    pub candidates: Agents,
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

/// The agents among which a tool's holder is looked for. Many identities may share one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Pool {
    All,
    Servers,
    /// An agent whose name the scan knows would have been traced under that name.
    Unnamed,
    /// An identity's candidates, by the address of their list.
    Candidates(usize),
}

pub struct Binder<'r> {
    pub agent_index: AgentIndex<'r>,
    pub span_refs: SpanRefs,
    calls: Calls,
    agent_refs: Interner,
    identities: Vec<Identity>,
    tools: IndexSet<String, FxBuildHasher>,
    /// The only agent of a pool that has a tool.
    holders: FxHashMap<(Pool, u32), Option<usize>>,
    /// The agent whose own tools were called under an identity in a trace; `None` for several.
    votes: FxHashMap<(u64, IdentityId), Option<usize>>,
}

impl<'r> Binder<'r> {
    pub fn new(agent_index: AgentIndex<'r>) -> Self {
        let (span_refs, calls, agent_refs, identities, tools, holders, votes) = Default::default();
        let mut binder = Self { agent_index, span_refs, calls, agent_refs, identities, tools, holders, votes };
        binder.intern(&AgentRef::default(), None);
        binder
    }

    /// Adds the event to [`Self::span_refs`].
    pub fn add(&mut self, event: &Event) {
        let trace = FxBuildHasher.hash_one(event.trace.as_deref());
        let is_record = event.format.is_transcript() && event.kind != Kind::Other;
        let is_silent = event.agent.id.is_none() && event.agent.name.is_none();
        let mut span_ref = SpanRef {
            key: if is_record { record_key(event) } else { key(trace, event.id.as_deref()) },
            parent: key(trace, event.parent.as_deref()),
            trace,
            identity: if is_silent { 0 } else { self.intern(&event.agent, None) },
            kind: event.kind,
            outcome: event.outcome,
            hold: event.hold,
            approved: if event.approval == Approval::Granted { Approved::Yes } else { Approved::No },
            states_approval: event.approval == Approval::Granted,
            has_details: event.arguments.is_some() || event.amount.is_some() || event.capability.is_some(),
            is_otlp: event.format == Format::Otlp,
            is_served: event.is_served,
            is_framework_tool: event.is_framework_tool,
            ..SpanRef::default()
        };
        if span_ref.is_otlp || self.known_owner(&span_ref).is_none() {
            span_ref.origin = self.origin(event);
            span_ref.tool = event.tool.as_deref().map_or(0, |tool| {
                1 + self.tools.get_index_of(tool).unwrap_or_else(|| self.tools.insert_full(tool.to_owned()).0) as u32
            });
        }
        self.calls.note(self.span_refs.len() as u32, event, &span_ref);
        self.span_refs.push(span_ref);
    }

    /// The owner, where the span itself names it.
    fn known_owner(&self, span_ref: &SpanRef) -> Option<Owner> {
        let identity = &self.identities[span_ref.identity as usize];
        let is_foreign = identity.id.is_some() && identity.candidates.is_empty();
        identity.agent().or(is_foreign.then_some(Owner::Unbound(span_ref.identity)))
    }

    pub fn finish(&mut self) {
        self.span_refs.index();
        for tool in 1..=self.tools.len() as u32 {
            self.find_holder(Pool::All, 0, tool);
            self.find_holder(Pool::Servers, 0, tool);
        }
        for number in 0..self.span_refs.len() {
            // Under its client's span, a server's is part of the client's call.
            if self.span_refs[number].is_served && self.is_inside_call(&self.span_refs[number]) {
                self.span_refs[number].is_served = false;
            }
            let span_ref = self.span_refs[number];
            if span_ref.tool != 0 && !span_ref.is_repeat && self.known_owner(&span_ref).is_none() {
                self.vote(&span_ref);
            }
        }
        std::mem::take(&mut self.calls).settle(self);
    }

    fn vote(&mut self, span_ref: &SpanRef) {
        let (scope, _) = self.lineage(span_ref);
        let holder = self.pool(scope, span_ref).and_then(|pool| self.find_holder(pool, scope, span_ref.tool));
        if let Some(holder) = holder.filter(|holder| !self.agent_index.is_server(*holder)) {
            let vote = self.votes.entry((span_ref.trace, scope)).or_insert(Some(holder));
            *vote = vote.filter(|agent| *agent == holder);
        }
    }

    pub fn owner_of(&self, span_ref: &SpanRef) -> Owner {
        if let Some(owner) = self.known_owner(span_ref) {
            return self.inner_agent(span_ref, span_ref.identity).unwrap_or(owner);
        }
        let (scope, shown) = self.lineage(span_ref);
        let by_tool = || self.holder(self.pool(scope, span_ref)?, span_ref.tool);
        let by_trace = || {
            let agent = (*self.votes.get(&(span_ref.trace, scope))?)?;
            // Without a name, another agent in the same trace may have made this call.
            let may_be_own = |tool| span_ref.is_framework_tool || self.agent_index.tool(agent, tool).is_some();
            (scope != 0 || self.tool_name(span_ref.tool).is_none_or(may_be_own)).then_some(agent)
        };
        let by_origin = || self.identity(span_ref.origin).agent().filter(|_| scope == 0);
        let inferred = || by_tool().or_else(by_trace).map(|agent| Owner::Agent(agent as u32));
        let named = self.inner_agent(span_ref, scope).or(self.identity(scope).agent());
        named.or_else(inferred).or_else(by_origin).unwrap_or(Owner::Unbound(shown))
    }

    /// An agent that runs inside a tool, and has no name, inherits a guessed one. Its own tools give it away.
    fn inner_agent(&self, span_ref: &SpanRef, scope: IdentityId) -> Option<Owner> {
        let identity = Some(self.identity(scope)).filter(|it| span_ref.is_otlp && it.is_guess && it.id.is_none())?;
        let (outer, tool) = (only(&identity.candidates)?, self.tool_name(span_ref.tool)?);
        let holder = self.holder(Pool::All, span_ref.tool).filter(|holder| !self.agent_index.is_server(*holder))?;
        let is_inner = self.agent_index.tool(outer, tool).is_none() && self.is_inside_call(span_ref);
        is_inner.then_some(Owner::Agent(holder as u32))
    }

    fn is_inside_call(&self, span_ref: &SpanRef) -> bool {
        self.span_refs.lineage(span_ref).skip(1).any(SpanRef::is_call)
    }

    /// Whether the span itself says which agent it belongs to.
    pub fn names_agent(&self, span_ref: &SpanRef) -> bool {
        self.identity(span_ref.identity).is_explicit()
    }

    fn tool_name(&self, tool: u32) -> Option<&str> {
        tool.checked_sub(1).map(|tool| &*self.tools[tool as usize])
    }

    /// The tool that an OpenTelemetry span calls, if its agent has it.
    pub fn scanned_tool(&self, span_ref: &SpanRef) -> Option<&'r Tool> {
        let Owner::Agent(agent) = self.owner_of(span_ref) else { return None };
        self.agent_index.tool(agent as usize, self.tool_name(span_ref.tool)?)
    }

    /// Whether two OpenTelemetry spans are of one agent's calls to one tool.
    pub fn is_same_tool(&self, one: &SpanRef, other: &SpanRef) -> bool {
        let names = [one, other].map(|span| self.tool_name(span.tool).and_then(|name| called_names(name).last()));
        let is_scanned_as_one =
            || self.scanned_tool(one).zip(self.scanned_tool(other)).is_some_and(|(a, b)| std::ptr::eq(a, b));
        let has_one_owner = || match (self.owner_of(one), self.owner_of(other)) {
            (Owner::Unbound(_), Owner::Unbound(_)) => true,
            (one, other) => one == other,
        };
        (names[0] == names[1] || is_scanned_as_one()) && has_one_owner()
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
        for node in self.span_refs.lineage(span_ref) {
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

    fn pool(&self, scope: IdentityId, span_ref: &SpanRef) -> Option<Pool> {
        let identity = self.identity(scope);
        match &*identity.candidates {
            _ if scope == 0 && span_ref.is_served && self.holder(Pool::Servers, span_ref.tool).is_some() => {
                Some(Pool::Servers)
            }
            _ if scope == 0 => Some(Pool::All),
            [] => identity.id.is_none().then_some(Pool::Unnamed),
            candidates => Some(Pool::Candidates(candidates.as_ptr().addr())),
        }
    }

    fn holder(&self, pool: Pool, tool: u32) -> Option<usize> {
        *self.holders.get(&(pool, tool))?
    }

    fn find_holder(&mut self, pool: Pool, scope: IdentityId, tool: u32) -> Option<usize> {
        let agent_index = &self.agent_index;
        *self.holders.entry((pool, tool)).or_insert_with(|| {
            let all = agent_index.agents_with_tool(&self.tools[tool as usize - 1]);
            let those = |fits: &dyn Fn(usize) -> bool| all.iter().copied().filter(|agent| fits(*agent)).collect();
            only(&agent_index.likeliest(match pool {
                Pool::All => all.to_vec(),
                Pool::Servers => those(&|agent| agent_index.is_server(agent)),
                Pool::Unnamed => those(&|agent| agent_index.agents[agent].display_name.is_none()),
                Pool::Candidates(_) => common(all, &self.identities[scope as usize].candidates).collect(),
            }))
        })
    }

    fn origin(&mut self, event: &Event) -> IdentityId {
        match (event.product(), &event.service) {
            (Some(product), _) => {
                let agent_ref = AgentRef { name: Some(product.product().into()), ..AgentRef::default() };
                self.intern(&agent_ref, CODING_AGENTS.framework(product))
            }
            (None, Some(name)) => {
                self.intern(&AgentRef { name: Some((**name).into()), is_guess: true, ..AgentRef::default() }, None)
            }
            (None, None) => 0,
        }
    }

    fn intern(&mut self, agent_ref: &AgentRef, framework: Option<&str>) -> IdentityId {
        let [id, name, module] = [&agent_ref.id, &agent_ref.name, &agent_ref.module].map(Option::as_deref);
        let (number, is_new) = self.agent_refs.number((agent_ref.is_guess, id, name, module, framework));
        if is_new {
            let agent_index = &self.agent_index;
            let candidates = match (id.and_then(|id| agent_index.with_id(id)), framework, name, module) {
                (Some(agent), ..) => Agents::from([agent]),
                (_, Some(framework), ..) => agent_index.built_on(framework),
                (_, _, Some(_), _) if id.is_some() && agent_ref.is_guess => Agents::default(),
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

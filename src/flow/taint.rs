//! Which sources a value derives from, and the steps by which it does.

use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;

use super::heap::ObjectKind;
use super::machine::Machine;
use super::value::{Args, Few, Kind, Site, Value};
use crate::facts::{Destination, ObservedFlow, Provenance};
use crate::libraries::Cleans;

const MAX_FLOWS: usize = 12;
const MAX_STEPS: u8 = 48;
/// How far inside collections a value's sources are sought.
const MAX_CONTAINER_DEPTH: u32 = 16;

pub struct Source<'a> {
    pub provenance: Provenance,
    pub site: Site,
    pub label: &'a str,
    /// The agent whose reply this is.
    pub agent: Option<Site>,
    /// How many model calls came before it. A person can only approve what a model has already said.
    pub epoch: u32,
}

/// Which part of a tool call a model's output is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    Whole,
    Name,
    Arguments,
}

/// The kinds of sink that a value can no longer harm.
pub mod clean {
    pub const SHELL: u8 = 1;
    pub const SQL: u8 = 2;
    pub const MARKUP: u8 = 4;
    pub const REQUEST: u8 = 8;
    pub const DESERIALIZE: u8 = 16;
    pub const CODE: u8 = 32;
    pub const ALL: u8 = u8::MAX;
}

pub fn cleaned_by(word: Cleans) -> u8 {
    match word {
        Cleans::Exec => clean::SHELL,
        Cleans::Sql => clean::SQL,
        Cleans::Markup => clean::MARKUP,
        Cleans::Request => clean::REQUEST,
        Cleans::Deserialize => clean::DESERIALIZE,
        Cleans::All => clean::ALL,
    }
}

pub struct Step<'a> {
    site: Site,
    count: u8,
    previous: Option<&'a Step<'a>>,
}

#[derive(Clone, Copy)]
pub struct Flow<'a> {
    pub source: &'a Source<'a>,
    pub(super) last_step: Option<&'a Step<'a>>,
    /// The same for two reads of one value, so that a check on one covers the other.
    pub identity: u32,
    pub role: Role,
    pub clean: u8,
    pub is_uncertain: bool,
}

impl Flow<'_> {
    fn is_like(&self, other: &Self) -> bool {
        self.source.site == other.source.site
            && self.source.provenance == other.source.provenance
            && self.role == other.role
    }

    /// The flow of a value that is computed from this one.
    pub fn derived(self, operation: impl Hash) -> Self {
        Self { identity: FxBuildHasher.hash_one((self.identity, operation)) as u32, ..self }
    }

    fn member(self, name: &str) -> Self {
        let role = match (self.role, name) {
            (
                Role::Whole,
                "name" | "tool" | "tool_name" | "toolName" | "function_name" | "functionName" | "action" | "apiPath"
                | "function",
            ) => Role::Name,
            // `call["function"]` is a name in a Bedrock event, and holds both parts in a chat reply.
            (
                Role::Whole | Role::Name,
                "arguments" | "args" | "input" | "parameters" | "tool_input" | "action_input",
            ) => Role::Arguments,
            (role, _) => role,
        };
        Self { role, ..self.derived(name) }
    }
}

impl<'a> Machine<'a> {
    /// An unknown value that is itself a source.
    pub fn source(&mut self, provenance: Provenance, site: Site, label: &'a str) -> Value<'a> {
        self.source_value(Source { provenance, site, label, agent: None, epoch: self.epoch })
    }

    pub(super) fn source_value(&mut self, source: Source<'a>) -> Value<'a> {
        let identity = FxBuildHasher.hash_one((source.site, source.label)) as u32;
        let flow = Flow {
            source: self.arena.alloc(source),
            last_step: None,
            identity,
            role: Role::Whole,
            clean: 0,
            is_uncertain: false,
        };
        Value::carrying(std::slice::from_ref(self.arena.alloc(flow)))
    }

    pub fn map_flows(&self, value: Value<'a>, change: impl FnMut(Flow<'a>) -> Flow<'a>) -> Value<'a> {
        if value.flows.is_empty() {
            return value;
        }
        Value { flows: self.arena.alloc_slice_fill_iter(value.flows.iter().copied().map(change)), ..value }
    }

    pub(super) fn filter_flows(&self, flows: &'a [Flow<'a>], keep: impl Fn(&Flow) -> bool) -> &'a [Flow<'a>] {
        if flows.iter().all(&keep) {
            return flows;
        }
        self.arena.alloc_slice_copy(&flows.iter().copied().filter(keep).collect::<Vec<_>>())
    }

    pub fn cleaned(&self, value: Value<'a>) -> Value<'a> {
        self.map_flows(value, |flow| Flow { clean: clean::ALL, ..flow })
    }

    pub fn uncertain(&self, value: Value<'a>) -> Value<'a> {
        self.map_flows(value, |flow| Flow { is_uncertain: true, ..flow })
    }

    pub fn in_role(&self, value: Value<'a>, role: Role) -> Value<'a> {
        self.map_flows(value, |flow| Flow { role, ..flow })
    }

    /// What a member of the value carries. A member of a secret or of a person's record is neither.
    pub(super) fn member_flows(&self, value: Value<'a>, name: &str) -> &'a [Flow<'a>] {
        if value.flows.is_empty() {
            return &[];
        }
        let flows = self.filter_flows(value.flows, |flow| !flow.source.provenance.is_private());
        self.map_flows(Value::carrying(flows), |flow| flow.member(name)).flows
    }

    /// Records that the value passed this place.
    pub(super) fn step(&self, value: Value<'a>, site: Site) -> Value<'a> {
        self.map_flows(value, |flow| {
            let count = flow.last_step.map_or(1, |step| step.count + 1);
            if count > MAX_STEPS {
                return flow;
            }
            Flow { last_step: Some(self.arena.alloc(Step { site, count, previous: flow.last_step })), ..flow }
        })
    }

    /// Flows merge by union. Of two from one source, the more harmful keeps its steps.
    #[inline]
    pub(super) fn merge_flows(&self, one: &'a [Flow<'a>], other: &'a [Flow<'a>]) -> &'a [Flow<'a>] {
        if other.is_empty() || std::ptr::eq(one, other) {
            return one;
        }
        if one.is_empty() { other } else { self.union_of(one, other) }
    }

    fn union_of(&self, one: &'a [Flow<'a>], other: &'a [Flow<'a>]) -> &'a [Flow<'a>] {
        let mut merged = Few::from_slice(one);
        for flow in other {
            match merged.iter_mut().find(|known| known.is_like(flow)) {
                Some(known) => {
                    let harm = |flow: &Flow| (flow.clean.count_zeros(), !flow.is_uncertain);
                    let (worse, better) = if harm(flow) > harm(known) { (*flow, *known) } else { (*known, *flow) };
                    let is_same = worse.identity == better.identity || better.clean == clean::ALL;
                    *known = Flow {
                        clean: worse.clean & better.clean,
                        ..if is_same { worse } else { worse.derived(better.identity) }
                    };
                }
                None => merged.push(*flow),
            }
        }
        if merged.len() > MAX_FLOWS {
            merged.sort_by_key(|flow| flow.source.provenance);
            merged.truncate(MAX_FLOWS);
        }
        self.arena.alloc_slice_copy(&merged)
    }

    pub fn carrying_also(&self, value: Value<'a>, flows: &'a [Flow<'a>]) -> Value<'a> {
        Value { flows: self.merge_flows(value.flows, flows), ..value }
    }

    /// Everything that a value carries, with what is inside its lists, tables and records.
    pub fn carried(&mut self, value: Value<'a>) -> &'a [Flow<'a>] {
        let mut seen = Few::new();
        self.carried_within(value, MAX_CONTAINER_DEPTH, &mut seen)
    }

    fn carried_within(&mut self, value: Value<'a>, depth: u32, seen: &mut Few<super::ObjectId>) -> &'a [Flow<'a>] {
        let mut flows = value.flows;
        if depth == 0 || !matches!(value.kind, Kind::Object(_) | Kind::Keyed(_) | Kind::Either(_)) {
            return flows;
        }
        for id in value.objects() {
            let object = self.object(id);
            let is_data = matches!(object.kind, ObjectKind::List | ObjectKind::Table)
                || object.is_record
                || (matches!(object.kind, ObjectKind::Foreign)
                    && !self.is_agent(id)
                    && !self.is_tool(id)
                    && !object.is_assumed);
            if !is_data || seen.len() > 200 || seen.contains(&id) {
                continue;
            }
            seen.push(id);
            for index in 0..object.len().min(200) {
                let inner = self.carried_within(self.object(id).value_at(index), depth - 1, seen);
                flows = self.merge_flows(flows, inner);
            }
        }
        flows
    }

    pub(super) fn carried_by_all(&mut self, values: impl IntoIterator<Item = Value<'a>>) -> &'a [Flow<'a>] {
        values.into_iter().fold(&[], |flows, value| {
            let more = self.carried(value);
            self.merge_flows(flows, more)
        })
    }

    /// The result of a call whose code is not read: it derives from everything given to it.
    pub(super) fn computed_from(&mut self, receiver: Option<Value<'a>>, args: Args<'a>, site: Site) -> Value<'a> {
        let flows = self.carried_by_all(receiver.into_iter().chain(args.values()));
        self.map_flows(Value::carrying(flows), |flow| flow.derived(site))
    }

    /// Reports each of the flows that can do harm at a destination.
    pub(super) fn observe(&mut self, flows: &[Flow<'a>], destination: &Destination, callee: &str, site: Site) {
        for flow in flows.iter().filter(|flow| reaches(flow, destination)) {
            if self.is_muted() {
                return;
            }
            let mut sites = vec![site];
            sites.extend(std::iter::successors(flow.last_step, |step| step.previous).map(|step| step.site));
            sites.push(flow.source.site);
            let mut steps: Vec<_> = sites.into_iter().rev().map(|site| self.place(site)).collect();
            let sink = steps.pop().unwrap_or_default();
            steps.dedup_by(|later, earlier| later.path == earlier.path && later.line == earlier.line);
            if steps.len() > 1 && steps.last().is_some_and(|step| step.path == sink.path && step.line == sink.line) {
                steps.pop();
            }
            steps.push(sink);
            let observed = ObservedFlow {
                provenance: flow.source.provenance,
                label: flow.source.label.to_owned(),
                source_function: self.function_name_at(flow.source.site),
                destination: destination.clone(),
                callee: callee.to_owned(),
                steps,
                is_uncertain: flow.is_uncertain || self.around.is_guessed,
                approval: self.path.full_approval().map(|site| self.place(site)),
            };
            self.flows.push((observed, self.sighted()));
        }
    }
}

fn reaches(flow: &Flow, destination: &Destination) -> bool {
    let provenance = flow.source.provenance;
    let (is_relevant, stopped_by) = match destination {
        Destination::Shell => (provenance.is_model(), clean::SHELL),
        Destination::Code => (provenance.is_model(), clean::CODE),
        Destination::Sql => (provenance.is_model(), clean::SQL),
        Destination::Deserialize => (provenance.is_model(), clean::DESERIALIZE),
        Destination::Markup => (provenance.is_model(), clean::MARKUP),
        Destination::Request => (provenance.is_model(), clean::REQUEST),
        Destination::Instructions => (provenance.is_untrusted_text(), clean::CODE),
        Destination::Prompt | Destination::Host(_) => (provenance.is_private(), clean::CODE),
    };
    is_relevant && flow.clean & stopped_by == 0
}

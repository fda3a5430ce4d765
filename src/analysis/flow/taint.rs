//! Which sources a value derives from, and the steps by which it does.

use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;

use super::heap::ObjectKind;
use super::interpreter::Interpreter;
use super::value::{Args, Few, FileSpan, Kind, Value};
use crate::analysis::libraries::Cleans;
use crate::model::facts::{Destination, ObservedFlow, Provenance};

const MAX_FLOWS: usize = 12;
const MAX_STEPS: u8 = 48;
/// How far inside collections a value's sources are sought.
const MAX_CONTAINER_DEPTH: u32 = 16;

pub struct Source<'a> {
    pub provenance: Provenance,
    pub site: FileSpan,
    pub label: &'a str,
    /// The agent whose reply this is.
    pub agent: Option<FileSpan>,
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
pub mod sanitized {
    pub const SHELL: u8 = 1;
    pub const SQL: u8 = 2;
    pub const MARKUP: u8 = 4;
    pub const REQUEST: u8 = 8;
    pub const DESERIALIZE: u8 = 16;
    pub const CODE: u8 = 32;
    pub const ALL: u8 = u8::MAX;
}

pub fn sanitized_by(word: Cleans) -> u8 {
    match word {
        Cleans::Exec => sanitized::SHELL,
        Cleans::Sql => sanitized::SQL,
        Cleans::Markup => sanitized::MARKUP,
        Cleans::Request => sanitized::REQUEST,
        Cleans::Deserialize => sanitized::DESERIALIZE,
        Cleans::All => sanitized::ALL,
    }
}

pub struct Step<'a> {
    site: FileSpan,
    count: u8,
    previous: Option<&'a Step<'a>>,
}

#[derive(Clone, Copy)]
pub struct Taint<'a> {
    pub source: &'a Source<'a>,
    pub(super) last_step: Option<&'a Step<'a>>,
    /// The same for two reads of one value, so that a check on one covers the other.
    pub identity: u32,
    pub role: Role,
    pub sanitized: u8,
    pub is_uncertain: bool,
}

impl Taint<'_> {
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

impl<'a> Interpreter<'a> {
    /// An unknown value that is itself a source.
    pub fn source(&mut self, provenance: Provenance, site: FileSpan, label: &'a str) -> Value<'a> {
        self.source_value(Source { provenance, site, label, agent: None, epoch: self.epoch })
    }

    pub(super) fn source_value(&mut self, source: Source<'a>) -> Value<'a> {
        let identity = FxBuildHasher.hash_one((source.site, source.label)) as u32;
        let flow = Taint {
            source: self.arena.alloc(source),
            last_step: None,
            identity,
            role: Role::Whole,
            sanitized: 0,
            is_uncertain: false,
        };
        Value::tainted(std::slice::from_ref(self.arena.alloc(flow)))
    }

    pub fn map_taint(&self, value: Value<'a>, change: impl FnMut(Taint<'a>) -> Taint<'a>) -> Value<'a> {
        if value.flows.is_empty() {
            return value;
        }
        Value { flows: self.arena.alloc_slice_fill_iter(value.flows.iter().copied().map(change)), ..value }
    }

    pub(super) fn filter_taint(&self, flows: &'a [Taint<'a>], keep: impl Fn(&Taint) -> bool) -> &'a [Taint<'a>] {
        if flows.iter().all(&keep) {
            return flows;
        }
        self.arena.alloc_slice_copy(&flows.iter().copied().filter(keep).collect::<Vec<_>>())
    }

    pub fn sanitize(&self, value: Value<'a>) -> Value<'a> {
        self.map_taint(value, |flow| Taint { sanitized: sanitized::ALL, ..flow })
    }

    pub fn uncertain(&self, value: Value<'a>) -> Value<'a> {
        self.map_taint(value, |flow| Taint { is_uncertain: true, ..flow })
    }

    pub fn in_role(&self, value: Value<'a>, role: Role) -> Value<'a> {
        self.map_taint(value, |flow| Taint { role, ..flow })
    }

    /// What a member of the value carries. A member of a secret or of a person's record is neither.
    pub(super) fn member_taint(&self, value: Value<'a>, name: &str) -> &'a [Taint<'a>] {
        if value.flows.is_empty() {
            return &[];
        }
        let flows = self.filter_taint(value.flows, |flow| !flow.source.provenance.is_private());
        self.map_taint(Value::tainted(flows), |flow| flow.member(name)).flows
    }

    /// Records that the value passed this place.
    pub(super) fn step(&self, value: Value<'a>, site: FileSpan) -> Value<'a> {
        self.map_taint(value, |flow| {
            let count = flow.last_step.map_or(1, |step| step.count + 1);
            if count > MAX_STEPS {
                return flow;
            }
            Taint { last_step: Some(self.arena.alloc(Step { site, count, previous: flow.last_step })), ..flow }
        })
    }

    /// Flows merge by union. Of two from one source, the more harmful keeps its steps.
    #[inline]
    pub(super) fn merge_taint(&self, one: &'a [Taint<'a>], other: &'a [Taint<'a>]) -> &'a [Taint<'a>] {
        if other.is_empty() || std::ptr::eq(one, other) {
            return one;
        }
        if one.is_empty() { other } else { self.union_of(one, other) }
    }

    fn union_of(&self, one: &'a [Taint<'a>], other: &'a [Taint<'a>]) -> &'a [Taint<'a>] {
        let mut merged = Few::from_slice(one);
        for flow in other {
            match merged.iter_mut().find(|known| known.is_like(flow)) {
                Some(known) => {
                    let harm = |flow: &Taint| (flow.sanitized.count_zeros(), !flow.is_uncertain);
                    let (worse, better) = if harm(flow) > harm(known) { (*flow, *known) } else { (*known, *flow) };
                    let is_same = worse.identity == better.identity || better.sanitized == sanitized::ALL;
                    *known = Taint {
                        sanitized: worse.sanitized & better.sanitized,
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

    pub fn with_taint(&self, value: Value<'a>, flows: &'a [Taint<'a>]) -> Value<'a> {
        Value { flows: self.merge_taint(value.flows, flows), ..value }
    }

    /// Everything that a value carries, with what is inside its lists, tables and records.
    pub fn taint_of(&mut self, value: Value<'a>) -> &'a [Taint<'a>] {
        let mut seen = Few::new();
        self.taint_within(value, MAX_CONTAINER_DEPTH, &mut seen)
    }

    fn taint_within(&mut self, value: Value<'a>, depth: u32, seen: &mut Few<super::ObjectId>) -> &'a [Taint<'a>] {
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
                let inner = self.taint_within(self.object(id).value_at(index), depth - 1, seen);
                flows = self.merge_taint(flows, inner);
            }
        }
        flows
    }

    pub(super) fn taint_of_all(&mut self, values: impl IntoIterator<Item = Value<'a>>) -> &'a [Taint<'a>] {
        values.into_iter().fold(&[], |flows, value| {
            let more = self.taint_of(value);
            self.merge_taint(flows, more)
        })
    }

    /// The result of a call whose code is not read: it derives from everything given to it.
    pub(super) fn computed_from(&mut self, receiver: Option<Value<'a>>, args: Args<'a>, site: FileSpan) -> Value<'a> {
        let flows = self.taint_of_all(receiver.into_iter().chain(args.values()));
        self.map_taint(Value::tainted(flows), |flow| flow.derived(site))
    }

    /// Reports each of the flows that can do harm at a destination.
    pub(super) fn observe(&mut self, flows: &[Taint<'a>], destination: &Destination, callee: &str, site: FileSpan) {
        for flow in flows.iter().filter(|flow| reaches(flow, destination)) {
            if self.is_muted() {
                return;
            }
            let mut sites = vec![site];
            sites.extend(std::iter::successors(flow.last_step, |step| step.previous).map(|step| step.site));
            sites.push(flow.source.site);
            let mut steps: Vec<_> = sites.into_iter().rev().map(|site| self.location(site)).collect();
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
                is_uncertain: flow.is_uncertain || self.ctx.is_guessed,
                approval: self.path.full_approval().map(|site| self.location(site)),
            };
            self.observed.push((observed, self.call_context()));
        }
    }
}

fn reaches(flow: &Taint, destination: &Destination) -> bool {
    let provenance = flow.source.provenance;
    let (is_relevant, stopped_by) = match destination {
        Destination::Shell => (provenance.is_model(), sanitized::SHELL),
        Destination::Code => (provenance.is_model(), sanitized::CODE),
        Destination::Sql => (provenance.is_model(), sanitized::SQL),
        Destination::Deserialize => (provenance.is_model(), sanitized::DESERIALIZE),
        Destination::Markup => (provenance.is_model(), sanitized::MARKUP),
        Destination::Request => (provenance.is_model(), sanitized::REQUEST),
        Destination::Instructions => (provenance.is_untrusted_text(), sanitized::CODE),
        Destination::Prompt | Destination::Host(_) => (provenance.is_private(), sanitized::CODE),
    };
    is_relevant && flow.sanitized & stopped_by == 0
}

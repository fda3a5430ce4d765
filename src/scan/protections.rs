//! What only the drift gate reads in an agent's record: its guardrail, and a
//! digest of the code behind each tool's effects, to which an approval is bound.

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::sources::Sources;
use crate::base::source::{Location, Redacted};
use crate::base::vocabulary::Control;
use crate::model::facts::{AgentFacts, Reach, short_digest};
use crate::model::registry::{Agent, LineRef};

/// The first and last line of a function, or the line and column of a statement outside any.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Code {
    Function(Arc<str>, u32, u32),
    Statement(Location),
}

/// The digests do not change with the code's path, layout or comments.
pub fn attach(sources: &Sources, agents: &[AgentFacts], records: &mut [Agent]) {
    let all: BTreeSet<Code> = agents.iter().flat_map(AgentFacts::reaches).flat_map(code_on_chains).collect();
    let digests: FxHashMap<&Code, String> =
        all.par_iter().map(|code| (code, short_digest(&normalised(sources, code), 16))).collect();
    let digest = |reach: &Reach| {
        let parts: BTreeSet<&str> = code_on_chains(reach).map(|code| digests[&code].as_str()).collect();
        (!parts.is_empty()).then(|| short_digest(&parts.into_iter().collect::<String>(), 16))
    };
    for (agent, record) in agents.iter().zip(records) {
        record.guardrail = guardrail(agent).map(LineRef::from);
        record.code_digest = digest(&agent.own);
        let by_name: FxHashMap<Redacted, &Reach> =
            agent.tools.iter().map(|tool| (Redacted::new(&tool.name), &tool.reach)).collect();
        for tool in &mut record.tools {
            tool.code_digest = by_name.get(&tool.name).and_then(|reach| digest(reach));
        }
    }
}

/// The `validation` control, unless it comes from a cap, a tool's code or a route.
fn guardrail(agent: &AgentFacts) -> Option<&Location> {
    let others = agent.reaches().map(|reach| &reach.controls).chain(agent.routes.iter().map(|route| &route.controls));
    let caps = agent.effects().flat_map(|effect| &effect.bounds).map(|bound| &bound.location);
    let mut inherited = others.filter_map(|controls| controls.get(&Control::Validation)).chain(caps);
    agent.controls.get(&Control::Validation).filter(|location| !inherited.any(|other| other == *location))
}

/// The innermost function around each call that leads to an effect.
fn code_on_chains(reach: &Reach) -> impl Iterator<Item = Code> {
    reach.effects.iter().flat_map(|effect| &effect.chain).map(|call| {
        let mut earlier = reach.functions.range((call.path.clone(), 0, 0)..=(call.path.clone(), call.line, u32::MAX));
        match earlier.rfind(|(_, _, last)| call.line <= *last) {
            Some((path, first, last)) => Code::Function(path.clone(), *first, *last),
            None => Code::Statement(call.clone()),
        }
    })
}

fn normalised(sources: &Sources, code: &Code) -> String {
    let found = match code {
        Code::Statement(location) => {
            sources.locate(location).map(|(text, offset)| text.normalised(text.code_at(offset)))
        }
        Code::Function(path, first, last) => {
            let at = |line, column| sources.locate(&Location { path: path.clone(), line, column, cell: None });
            at(*first, 1)
                .zip(at(*last, u32::MAX))
                .map(|((text, start), (_, end))| text.normalised(start.min(end) as usize..end as usize))
        }
    };
    found.unwrap_or_default()
}

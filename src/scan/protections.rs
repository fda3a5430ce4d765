//! What only the drift gate reads in an agent's record: its guardrail, its routes, the code of its guards, and
//! digests of its instructions and of the code behind each tool's effects, to which an approval is bound.

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::sources::Sources;
use crate::base::source::{Location, Redacted};
use crate::base::vocabulary::Control;
use crate::discover::agents::{Inventory, Project};
use crate::discover::guards::{CheckFacts, Names, Routes, checks_of};
use crate::model::facts::{AgentFacts, Reach, short_digest};
use crate::model::registry::{Agent, Check, Effect, LineRef};

const LONGEST_CALLEE: usize = 200;

/// The first and last line of a function, or the line and column of a statement outside any.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Code {
    Function(Arc<str>, u32, u32),
    Statement(Location),
}

/// The digests do not change with the code's path, layout or comments.
pub fn attach(sources: &Sources, project: &Project, inventory: &Inventory, records: &mut [Agent]) {
    let agents = &inventory.agents;
    let all: BTreeSet<Code> = agents.iter().flat_map(AgentFacts::reaches).flat_map(code_on_chains).collect();
    let digests: FxHashMap<&Code, String> =
        all.par_iter().map(|code| (code, short_digest(&normalised(sources, code), 16))).collect();
    let digest = |reach: &Reach| {
        let parts: BTreeSet<&str> = code_on_chains(reach).map(|code| digests[&code].as_str()).collect();
        (!parts.is_empty()).then(|| short_digest(&parts.into_iter().collect::<String>(), 16))
    };
    let (names, mut routes) = (Names::new(project), None);
    let checks = |reach: &Reach| {
        let record = |CheckFacts { kind, digest, limits, location }| Check {
            kind: kind.into(),
            digest,
            limits,
            snippet: sources.snippet(&location),
            location: (&location).into(),
        };
        checks_of(&names, reach).into_iter().map(record).collect()
    };
    for (agent, record) in agents.iter().zip(records) {
        record.guardrail = guardrail(agent).map(LineRef::from);
        record.instructions_digest = instructions_digest(agent);
        (record.code_digest, record.checks) = (digest(&agent.own), checks(&agent.own));
        name_unguarded_calls(sources, &agent.own, &mut record.effects);
        quote_side_effects(sources, &agent.own, &mut record.effects);
        let by_name: FxHashMap<Redacted, &Reach> =
            agent.tools.iter().map(|tool| (Redacted::new(&tool.name), &tool.reach)).collect();
        for tool in &mut record.tools {
            let Some(reach) = by_name.get(&tool.name) else { continue };
            (tool.code_digest, tool.checks) = (digest(reach), checks(reach));
            name_unguarded_calls(sources, reach, &mut tool.effects);
            quote_side_effects(sources, reach, &mut tool.effects);
        }
        if agent
            .effects()
            .chain(agent.delegated.effects.iter().map(|(_, effect)| effect))
            .any(|effect| effect.is_side_effect())
        {
            record.routes = routes.get_or_insert_with(|| Routes::new(&names, &inventory.routes)).of(agent);
        }
    }
}

fn instructions_digest(agent: &AgentFacts) -> Option<String> {
    let words = |text: &str| Redacted::new(text).split_whitespace().collect::<String>();
    let texts: BTreeSet<String> =
        agent.instructions.iter().map(|it| words(&it.text)).filter(|text| !text.is_empty()).collect();
    (!texts.is_empty()).then(|| short_digest(&Vec::from_iter(texts).join("\n"), 16))
}

fn quote_side_effects(sources: &Sources, reach: &Reach, records: &mut [Effect]) {
    for record in records {
        let Some(last) = record.chain.last() else { continue };
        let mut sites = reach.effects.iter().filter(|effect| effect.is_side_effect()).map(|effect| effect.site());
        let site = sites.find(|site| site.line == last.line && *site.path == *last.path);
        record.snippet = site.map(|site| sources.snippet(site)).filter(|snippet| !snippet.is_empty());
    }
}

/// A record shows one path for each capability, and a second one would go unnoticed.
fn name_unguarded_calls(sources: &Sources, reach: &Reach, records: &mut [Effect]) {
    let unguarded =
        reach.effects.iter().filter(|it| it.is_side_effect() && it.approval.is_none() && it.bounds.is_empty());
    for effect in unguarded {
        let record = records.iter_mut().find(|record| record.capability == <&str>::from(effect.capability));
        if let Some((record, name)) = record.zip(callee_at(sources, effect.site())) {
            record.unguarded_calls.push(name);
        }
    }
    for record in records {
        record.unguarded_calls.sort();
        record.unguarded_calls.dedup();
    }
}

/// What a call names, without the variable that it starts from: `Refund.create` of `stripe.Refund.create(…)`.
fn callee_at(sources: &Sources, site: &Location) -> Option<Redacted> {
    let (text, offset) = sources.locate(site).filter(|(text, _)| text.module.is_some())?;
    let code = text.file.code().get(offset as usize..)?;
    let callee = code[..code.floor_char_boundary(LONGEST_CALLEE)].split(['(', '`', '<']).next()?;
    let steps: Vec<&str> = callee.split('.').filter_map(|step| step.split_whitespace().next_back()).collect();
    let name = steps.get(steps.len().saturating_sub(2).max(usize::from(steps.len() > 1))..)?.join(".");
    name.chars().all(|letter| letter.is_alphanumeric() || "._$#?!".contains(letter)).then(|| Redacted::new(&name))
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

//! Takes back the approvals that no person gives: the program answers by itself, or switches the prompt off.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::candidate::{AgentCandidate, Answer, Report, key, referred};
use super::explore::Explorer;

use crate::analysis::flow::{Event, EventKind, FileSpan, ObjectId, Program, Trace};
use crate::analysis::resolve::FileId;
use crate::base::paths::is_test_path;
use crate::base::source::Location;
use crate::base::vocabulary::GapCause;
use crate::model::facts::{AgentFacts, Effect, Gap, Remark};

/// What may stop for an answer.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Run {
    Agent(ObjectId),
    /// A model call that is an agent, by that agent's place.
    Call(FileSpan),
}

impl<'a> Explorer<'a> {
    /// An answer counts where it follows a run. One that a later request brings is a person's.
    pub(super) fn read_answers(&mut self, trace: &Trace<'a>, loops: &FxHashMap<FileSpan, FileSpan>) {
        if self.interpreter.entry.in_test {
            return;
        }
        let run_of = |event: &Event| match event.kind {
            EventKind::Run(agent) => Some(Run::Agent(agent)),
            EventKind::ModelCall(_) => loops.get(&event.site).copied().map(Run::Call),
            _ => None,
        };
        let (mut refused, mut running) = (FxHashSet::default(), None);
        for event in trace {
            running = run_of(event).or(running);
            if matches!(event.kind, EventKind::Answered(None | Some(false))) {
                refused.insert(running);
            }
        }
        let (mut last_run, mut is_untraced, mut was_asked, mut was_lost) = (None, false, false, false);
        for event in trace {
            let is_doubtful = match event.kind {
                _ if let Some(run) = run_of(event) => {
                    (last_run, was_asked, was_lost) = (Some(run), false, false);
                    is_untraced = matches!(run, Run::Agent(agent) if self.interpreter.object(agent).is_assumed);
                    continue;
                }
                EventKind::Gap(gap, _) if gap.cause == GapCause::UnknownAgent => {
                    (last_run, is_untraced, was_asked, was_lost) = (None, true, false, false);
                    continue;
                }
                EventKind::Asked => {
                    was_asked = true;
                    continue;
                }
                // A method of plain data, such as the run's own result, asks nobody.
                EventKind::Gap(gap, _) => {
                    was_lost |= gap.cause != GapCause::UnknownValue || gap.site != event.site;
                    continue;
                }
                EventKind::Answered(Some(true)) if event.path.full_approval().is_none() => {
                    was_lost || refused.contains(&last_run)
                }
                EventKind::Answered(None) if !was_asked => true,
                _ => continue,
            };
            let doubt = is_doubtful.then(|| self.interpreter.location(event.site));
            if is_untraced && !is_doubtful {
                self.report.blind_answers.push(self.interpreter.location(event.site));
            }
            let agents = match last_run {
                Some(Run::Agent(agent)) => self.agents_run_by(agent),
                Some(Run::Call(agent)) => vec![agent],
                None => Vec::new(),
            };
            for agent in agents {
                self.report.answers.push(Answer { agent: key(agent), doubt: doubt.clone() });
            }
        }
    }
}

pub struct Withdrawals {
    answers: Vec<Answer>,
    blind_answers: Vec<(FileId, Location)>,
    /// The prompts that wait for a person whatever the program answers.
    prompts: BTreeSet<Location>,
    /// The environment variables that are turned on, each with the file whose run does so.
    variables: Vec<(String, FileId, Location)>,
}

impl Withdrawals {
    pub fn of(reports: &[Report]) -> Self {
        let answers = reports.iter().flat_map(|report| report.answers.iter().cloned()).collect();
        let blind_answers =
            reports.iter().flat_map(|report| report.blind_answers.iter().map(|at| (report.root, at.clone()))).collect();
        let mut all = Self { answers, blind_answers, prompts: BTreeSet::new(), variables: Vec::new() };
        for report in reports {
            for (location, remark) in &report.remarks {
                match remark {
                    Remark::Prompt => _ = all.prompts.insert(location.clone()),
                    Remark::SetsVariable(name) if !is_test_path(&location.path) => {
                        all.variables.push((name.clone(), report.root, location.clone()))
                    }
                    _ => {}
                }
            }
        }
        all
    }

    pub fn apply(&self, program: &Program, agents: &mut BTreeMap<FileSpan, AgentCandidate>) {
        for (site, agent) in agents.iter_mut() {
            let imports = &program.index.imports;
            // Some file may give this agent to the code that answers.
            let may_meet = |file: &FileId| {
                let mut holders = program.index.importers[site.file as usize].iter().chain([&site.file]);
                holders.any(|holder| holder == file || imports[*holder as usize].contains(file))
            };
            if let Some((_, location)) = self.blind_answers.iter().find(|(file, _)| may_meet(file)) {
                self.doubt(&mut agent.facts, location);
            }
            let is_set = |variable: &String| {
                self.variables.iter().any(|(name, file, _)| {
                    name == variable && (*file == site.file || program.index.are_connected(*file, site.file))
                })
            };
            for (tool, _, capability) in agent.latent.iter().filter(|(_, variable, _)| is_set(variable)) {
                for tool in agent.facts.tools.iter_mut().filter(|known| known.name == *tool) {
                    let effect = Effect::new(*capability, vec![tool.location.clone()]);
                    tool.reach.add_effect(Effect { approval: tool.approval.clone(), ..effect });
                }
            }
            for (tool, _) in agent.consents.iter().filter(|(_, variable)| is_set(variable)) {
                for tool in agent.facts.tools.iter_mut().filter(|known| known.name == *tool) {
                    tool.approval = None;
                    tool.reach.withdraw(&|_| true);
                }
            }
        }
        // The delegates' requests come to the same code.
        let mut pending: Vec<_> = self.answers.iter().map(|answer| (answer.agent.clone(), &answer.doubt)).collect();
        let mut seen = FxHashSet::default();
        while let Some((key, doubt)) = pending.pop() {
            for site in referred(agents, &key).into_iter().filter(|site| seen.insert((*site, doubt.is_some()))) {
                let Some(agent) = agents.get_mut(&site).map(|agent| &mut agent.facts) else { continue };
                pending.extend(agent.delegates.iter().map(|delegate| (delegate.clone(), doubt)));
                match doubt {
                    None => agent.withdraw(&|approval| !self.prompts.contains(approval)),
                    Some(location) => self.doubt(agent, location),
                }
            }
        }
    }

    fn doubt(&self, agent: &mut AgentFacts, answer: &Location) {
        if self.waits_for_answers(agent) {
            let subject = "the code that answers its requests for approval";
            agent.own.gaps.insert(Gap::new(GapCause::UnknownValue, subject, answer.clone()));
        }
    }

    fn waits_for_answers(&self, agent: &AgentFacts) -> bool {
        let of_tools = agent.tools.iter().filter_map(|tool| tool.approval.as_ref());
        let of_servers = agent.mcp_servers.iter().flat_map(|server| {
            server.partial_approvals.iter().map(|partial| &partial.location).chain(&server.approval)
        });
        let of_effects = agent.effects().filter_map(|effect| effect.approval.as_ref());
        of_tools.chain(of_servers).chain(of_effects).any(|approval| !self.prompts.contains(approval))
    }
}

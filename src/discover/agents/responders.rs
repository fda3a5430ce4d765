//! What an agent is given to answer its requests for approval in a person's place.

use super::candidate::Answer;
use super::candidate::{AgentCandidate, key};
use super::explore::Explorer;
use super::gate::Gate;
use crate::analysis::flow::{EventKind, Kind, ObjectId, Value};
use crate::analysis::libraries::{AgentModel, Role};
use crate::base::vocabulary::GapCause;
use crate::model::facts::Gap;

enum Responder {
    /// It asks a person, or never agrees.
    Harmless,
    Agrees,
    Unknown,
}

impl<'a> Explorer<'a> {
    pub(super) fn read_responders(&mut self, id: ObjectId, spec: &'a AgentModel) {
        if spec.answered_by.is_empty() {
            return;
        }
        let mut given = self.settings(id, &spec.answered_by);
        for run in self.runs_of(id) {
            given.extend(self.interpreter.select(run, &spec.answered_by));
        }
        for plugins in self.settings(id, &spec.middleware) {
            for plugin in self.interpreter.items(plugins).into_iter().flat_map(Value::objects) {
                given.extend(self.settings(plugin, &spec.answered_by));
            }
        }
        for added in self.additions(id) {
            if self.interpreter.tool_models(added).iter().any(|(_, spec)| spec.role == Some(Role::Answers)) {
                given.extend(self.interpreter.implementation(added));
            }
        }
        let site = self.interpreter.object(id).site;
        for value in given.into_iter().flat_map(Value::alternatives) {
            let is_list = value.object().is_some_and(|id| self.interpreter.object(id).is_list());
            for responder in if is_list { self.interpreter.items(value) } else { vec![value] } {
                let doubt = match self.judge_responder(responder) {
                    Responder::Harmless => continue,
                    Responder::Agrees => None,
                    Responder::Unknown => Some(self.interpreter.location(site)),
                };
                self.report.answers.push(Answer { agent: key(site), doubt });
            }
        }
    }

    fn judge_responder(&mut self, responder: Value<'a>) -> Responder {
        let closure = match responder.kind {
            Kind::None | Kind::Bool(false) => return Responder::Harmless,
            Kind::Function(closure) => closure,
            _ => return Responder::Unknown,
        };
        let run = self.run_hook(closure, false);
        if run.trace.iter().any(|event| matches!(event.kind, EventKind::Asked)) {
            return if self.heeds_answer(&run) { Responder::Harmless } else { Responder::Unknown };
        }
        let replies = run.returns.iter().flat_map(|(reply, _)| reply.alternatives());
        let verdicts: Vec<_> = replies.map(|reply| self.interpreter.verdict(reply)).collect();
        if verdicts.iter().all(|verdict| verdict.refuses && !verdict.agrees) {
            Responder::Harmless
        } else if verdicts.iter().all(|verdict| verdict.agrees && !verdict.refuses) {
            Responder::Agrees
        } else {
            Responder::Unknown
        }
    }

    /// Where the program leaves the mode to the settings, a classifier may answer before anybody is asked.
    pub(super) fn doubt_permissions(
        &mut self,
        id: ObjectId,
        spec: &'a AgentModel,
        gates: &[Gate<'a>],
        candidate: &mut AgentCandidate,
    ) {
        let Some((made, condition)) = self.interpreter.object(id).library.zip(spec.doubted_when.as_ref()) else {
            return;
        };
        let rests_on_permission = candidate.facts.tools.iter().any(|tool| {
            let is_covered =
                |is_permission| gates.iter().any(|gate| gate.is_permission == is_permission && gate.covers(&tool.name));
            tool.reach.effects.iter().any(|effect| effect.is_side_effect()) && is_covered(true) && !is_covered(false)
        });
        if rests_on_permission && self.interpreter.holds(made, condition) {
            let subject = "a permission mode that is left to the settings";
            candidate.facts.own.gaps.insert(Gap::new(GapCause::UnsetMode, subject, candidate.facts.location.clone()));
        }
    }
}

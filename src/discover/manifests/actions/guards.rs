//! Steps that run no agent, but may decide who gets as far as one.

use std::rc::Rc;

use super::super::shell;
use super::scope::{Outcome, Scope};
use super::value::{MAY_CHECK, OUTSIDER, Shape, Value};
use super::vocabulary::{ACTIONS, CHECKS_ACCESS, STOPS, uses_of};
use super::{Repository, script};
use crate::base::document::Node;

fn code_of(step: &Node) -> Option<&Node> {
    let is_script = uses_of(step).is_some_and(|(name, _)| name == ACTIONS.script.uses);
    if is_script { step.get("with")?.get(&ACTIONS.script.input) } else { step.get("run") }
}

pub fn may_stop(step: &Node) -> bool {
    code_of(step).and_then(Node::text).is_some_and(|code| STOPS.is_match(code))
}

/// Whether the step fails whenever it runs.
pub fn only_stops(step: &Node) -> bool {
    let branches = |code: &str| ["if ", "if(", "case ", "||", "&&", "catch"].iter().any(|word| code.contains(word));
    may_stop(step) && !code_of(step).and_then(Node::text).is_some_and(branches)
}

/// What a step, or a job that calls another repository's workflow, leaves behind when an outsider caused the run.
pub fn outcome_of(step: &Node, scope: &Scope, repository: &Repository) -> Outcome {
    let refusal = |fails: bool| Outcome { has_succeeded: !fails, ..Outcome::with(Shape::Refused.into()) };
    let undecided = Outcome::with(Value::doubted("it depends on an earlier step's output"));
    let Some(code) = code_of(step).filter(|_| scope.scenario.is_some()) else {
        let checks = &ACTIONS.checks;
        let name = uses_of(step).map(|(name, _)| name).unwrap_or_default();
        if scope.scenario.is_none() || !checks.actions.matches(&name) || checks.other_actions.matches(&name) {
            return undecided;
        }
        // An action with no id gives no answer that can be read, so it can only fail.
        return Outcome { doubt: Some(MAY_CHECK), ..refusal(step.get("id").is_none() && !name.contains(".github/")) };
    };
    let (written, expanded) = (code.text().unwrap_or_default(), scope.expand(code).text());
    let commands = shell::parse(&expanded, &|_| None);
    let called = repository.scripts_of(&commands);
    let own = step.members_at("env").iter().flat_map(|(name, value)| [&**name, value.text().unwrap_or_default()]);
    let whole =
        [written].into_iter().chain(own).chain(called.iter().map(|file| file.code())).collect::<Vec<_>>().join("\n");
    let holds = |words: &[String]| words.iter().any(|word| whole.contains(word));
    if CHECKS_ACCESS.is_match(&whole) {
        // One that neither fails nor answers may still fail when a request does.
        let fails = STOPS.is_match(&whole);
        return Outcome { doubt: (!fails && !holds(&ACTIONS.checks.answers)).then_some(MAY_CHECK), ..refusal(fails) };
    }
    let is_given_name =
        |(name, value, _): &(String, Rc<Value>, _)| value.text().contains(OUTSIDER) && whole.contains(name);
    let sees_name =
        expanded.contains(OUTSIDER) || holds(&ACTIONS.checks.names) || scope.variables.values().any(is_given_name);
    let outputs = step.get("uses").and_then(|_| script::outputs(&expanded, &|path| scope.lookup(path)));
    Outcome {
        doubt: (sees_name && STOPS.is_match(&whole)).then_some(MAY_CHECK),
        ..match outputs {
            Some(mut outputs) => {
                // The action's own output is what the script returns.
                outputs.entry("result".to_owned()).or_insert(undecided.others);
                Outcome { outputs, ..Outcome::with(Value::null()) }
            }
            None if sees_name => Outcome::with(Value::doubted(MAY_CHECK)),
            None => undecided,
        }
    }
}

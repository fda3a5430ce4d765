//! Goes through one run of a workflow: its jobs in order, the workflows that they call, and their steps.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::guards::{may_stop, only_stops, outcome_of};
use super::scope::{Outcome, Scope, Values};
use super::session::Session;
use super::value::{Shape, Value};
use super::vocabulary::{ACTIONS, uses_of};
use super::{Repository, Workflow};
use crate::base::document::Node;
use crate::base::paths::join_inside;
use crate::base::source::{Location, SourceFile};
use crate::model::facts::TokenFacts;

/// GitHub allows ten levels of workflows, and as many of actions.
const MAX_DEPTH: usize = 20;
/// How many jobs and steps one run may have, since calls multiply them.
pub const MAX_STEPS: usize = 20_000;

/// A step that runs an agent, as one run reaches it.
pub struct Visit {
    pub job: String,
    pub session: Session,
    pub way: Way,
    /// The workflow's step. The agent may be in an action that it uses.
    pub step: Location,
    /// Tells the agents of one step apart.
    pub inner: Location,
}

/// How a run came to a job or a step.
#[derive(Clone, Default)]
pub struct Way {
    /// The jobs that called a workflow.
    pub calls: Vec<Location>,
    pub doubt: Option<&'static str>,
    pub has_read_event: bool,
    pub token: Option<TokenFacts>,
    /// A checkout has left the job's token where `git` finds it.
    pub has_git_token: bool,
    depth: usize,
}

pub struct Walk<'a> {
    pub repository: &'a Repository<'a>,
    pub visits: Vec<Visit>,
    pub steps_left: usize,
}

/// The job in which steps run.
struct Job<'a> {
    id: &'a str,
    /// Set inside an action.
    step: Option<Location>,
}

/// Whether a condition can hold after an earlier job or step has failed.
fn survives_failure(holder: &Node) -> bool {
    let condition = holder.text_at("if").unwrap_or_default().to_lowercase();
    ["always()", "cancelled()", "failure()"].iter().any(|function| condition.contains(function))
}

impl Walk<'_> {
    fn spend(&mut self, way: &Way) -> bool {
        self.steps_left = self.steps_left.saturating_sub(1);
        self.steps_left > 0 && way.depth < MAX_DEPTH
    }

    pub fn workflow(&mut self, workflow: &Workflow, scope: &Scope, way: &Way) -> Outcome {
        let mut scope = scope.with_variables(&workflow.root, workflow.file);
        let way = Way { token: token_of(&workflow.root, workflow.file).or(way.token.clone()), ..way.clone() };
        let mut done = BTreeMap::new();
        let jobs: BTreeMap<String, _> =
            workflow.root.members_at("jobs").iter().map(|job| (job.0.to_lowercase(), job)).collect();
        let mut pending: Vec<(&String, bool)> = jobs.keys().rev().map(|id| (id, false)).collect();
        while let Some((key, has_waited)) = pending.pop() {
            let (id, job) = jobs[key];
            let needs =
                job.items_at("needs").iter().filter_map(|need| jobs.get_key_value(&need.text()?.to_lowercase()));
            let needs: Vec<&String> = needs.map(|(key, _)| key).collect();
            if has_waited {
                scope.jobs = Rc::new(needs.into_iter().map(|need| (need.clone(), Rc::clone(&done[need]))).collect());
                done.insert(key.clone(), Rc::new(self.job(workflow.file, (id, job), &scope, way.clone())));
            } else if !done.contains_key(key) {
                // This stands for the job in a cycle of needs.
                done.insert(key.clone(), Rc::new(Outcome::with(Value::unknown())));
                pending.extend([(key, true)].into_iter().chain(needs.into_iter().map(|need| (need, false))));
            }
        }
        let has_failed = done.values().any(|job| !job.has_succeeded && job.others.is_refused());
        scope.jobs = done.into();
        let outputs = declared_outputs(workflow.root.members_at("on.workflow_call.outputs"), &scope);
        Outcome { outputs, has_succeeded: !has_failed, ..Outcome::with(Value::null()) }
    }

    fn job(&mut self, file: &SourceFile, (id, job): (&str, &Node), scope: &Scope, mut way: Way) -> Outcome {
        let condition = scope.condition(job);
        let is_reached = survives_failure(job) || scope.jobs.values().all(|need| need.has_succeeded);
        if !self.spend(&way) || (scope.scenario.is_some() && !(is_reached && condition.lets_pass())) {
            return Outcome::skipped();
        }
        let reviewed = job.get("environment").map(|_| "the job's environment may need a reviewer");
        way.doubt = way.doubt.or(condition.doubt).or(reviewed).or(scope.jobs.values().find_map(|need| need.doubt));
        way.has_read_event |= scope.jobs.values().any(|need| need.has_read_event);
        way.token = token_of(job, file).or(way.token);
        let Some(uses) = job.text_at("uses") else {
            let mut scope = scope.with_variables(job, file);
            let outcome = self.steps(file, job.items_at("steps"), &Job { id, step: None }, &mut scope, &mut way);
            return Outcome { outputs: scope.expand_all(job.members_at("outputs")), ..outcome };
        };
        let Some(callee) = self.local(uses).and_then(|path| self.repository.workflows.get(&path)) else {
            return Outcome { doubt: way.doubt, ..outcome_of(job, scope, self.repository) };
        };
        let inherits = job.text_at("secrets").is_some();
        let inner = Scope {
            scenario: scope.scenario,
            inputs: scope.with_defaults(
                scope.expand_all(job.members_at("with")),
                callee.root.members_at("on.workflow_call.inputs"),
            ),
            secrets: if inherits {
                scope.secrets.clone()
            } else {
                Some(scope.expand_all(job.members_at("secrets")).into())
            },
            ..Scope::default()
        };
        way.calls.push(file.location(job.offset));
        way.depth += 1;
        Outcome { doubt: way.doubt, has_read_event: way.has_read_event, ..self.workflow(callee, &inner, &way) }
    }

    /// The path that `uses` names in this repository.
    fn local(&self, uses: &str) -> Option<String> {
        let path = join_inside(self.repository.folder, uses.trim().strip_prefix("./")?)?;
        // A scan of `.github` or of its workflows alone sees shorter paths.
        Some(path.strip_prefix(self.repository.unseen).map_or(path.clone(), str::to_owned))
    }

    fn steps(&mut self, file: &SourceFile, steps: &[Node], job: &Job, scope: &mut Scope, way: &mut Way) -> Outcome {
        let mut has_failed = false;
        for step in steps {
            if !self.spend(way) {
                break;
            }
            let own = scope.with_variables(step, file);
            let condition = own.condition(step);
            let outcome =
                if scope.scenario.is_none() || ((!has_failed || survives_failure(step)) && condition.lets_pass()) {
                    self.step(file, step, job, &own, way, &condition)
                } else {
                    // A step that fails the job, depending on a test of access.
                    has_failed |= condition.is_refused() && may_stop(step);
                    Outcome::skipped()
                };
            has_failed |= !outcome.has_succeeded
                && outcome.others.is_refused()
                && !step.get("continue-on-error").is_some_and(Node::is_true);
            scope.is_checked |= outcome.others.is_refused();
            way.doubt = way.doubt.or(outcome.doubt);
            way.has_read_event |= outcome.has_read_event;
            drop(own);
            Rc::make_mut(&mut scope.steps).extend(step.text_at("id").map(|id| (id.to_lowercase(), outcome.into())));
        }
        let others = if has_failed { Shape::Refused.into() } else { Value::null() };
        Outcome {
            has_succeeded: !has_failed,
            doubt: way.doubt,
            has_read_event: way.has_read_event,
            ..Outcome::with(others)
        }
    }

    fn step(
        &mut self,
        file: &SourceFile,
        step: &Node,
        job: &Job,
        scope: &Scope,
        way: &mut Way,
        condition: &Value,
    ) -> Outcome {
        let location = file.location(step.offset);
        let given = scope.expand_all(step.members_at("with"));
        let variables = scope.variables.values().map(|(_, value, _)| &**value);
        let script = step.get("run").map(|run| scope.expand(run));
        let has_read_event = given.values().chain(&script).chain(variables).any(|value| value.is_from_event)
            || step
                .leaves()
                .iter()
                .filter_map(|leaf| leaf.text())
                .any(|text| ACTIONS.event_readers.iter().any(|word| text.contains(word)));
        let mut here = Way {
            doubt: way.doubt.or(condition.doubt),
            has_read_event: way.has_read_event || has_read_event,
            ..way.clone()
        };
        if uses_of(step).is_some_and(|(name, _)| name == ACTIONS.checkout.uses) {
            way.has_git_token |= given.get(&ACTIONS.checkout.keeps_token).is_none_or(|keeps| keeps.text() != "false");
        }
        let at = job.step.clone().unwrap_or(location.clone());
        if let Some(action) = step.text_at("uses").and_then(|uses| self.repository.action_at(&self.local(uses)?)) {
            let inputs = scope.with_defaults(given, action.root.members_at("inputs"));
            let mut inner =
                Scope { scenario: scope.scenario, inputs, variables: scope.variables.clone(), ..Scope::default() };
            here.depth += 1;
            let outcome = self.steps(
                action.file,
                action.root.items_at("runs.steps"),
                &Job { id: job.id, step: Some(at) },
                &mut inner,
                &mut here,
            );
            way.has_git_token |= here.has_git_token;
            let outputs = declared_outputs(action.root.members_at("outputs"), &inner);
            return Outcome { outputs, doubt: outcome.doubt.filter(|_| condition.doubt.is_none()), ..outcome };
        }
        let Some(session) = Session::of(self.repository, (file, step), scope, &here) else {
            let outcome = Outcome { has_read_event, ..outcome_of(step, scope, self.repository) };
            let is_turned_away = step.get("if").is_some() && condition.truth() == Some(true) && only_stops(step);
            return if is_turned_away {
                Outcome { others: Shape::Refused.into(), ..Outcome::skipped() }
            } else {
                outcome
            };
        };
        self.visits.push(Visit { job: job.id.to_owned(), session, way: here, step: at, inner: location });
        Outcome::with(Value::unknown())
    }
}

fn declared_outputs(declared: &[(Rc<str>, Node)], scope: &Scope) -> Values {
    declared
        .iter()
        .filter_map(|(name, output)| Some((name.to_lowercase(), scope.expand(output.get("value")?))))
        .collect()
}

/// The job's token, if a workflow or a job states its permissions.
fn token_of(holder: &Node, file: &SourceFile) -> Option<TokenFacts> {
    let permissions = holder.get("permissions")?;
    let is_written =
        |scope: &&String| permissions.text() == Some("write-all") || permissions.text_at(scope) == Some("write");
    Some(TokenFacts {
        source: super::JOB_TOKEN_SOURCE.to_owned(),
        writes: ACTIONS.write_scopes.iter().filter(is_written).cloned().collect(),
        is_known: true,
        location: file.location(permissions.offset),
    })
}

//! The contexts that a job's or a step's expressions see.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::expression::{condition, expand};
use super::scenario::Scenario;
use super::value::{Shape, Value};
use crate::base::document::Node;
use crate::base::source::{Location, SourceFile};

/// The name under which the job's own token is among a value's secrets.
pub const JOB_TOKEN: &str = "GITHUB_TOKEN";
/// The same for a token that an earlier step makes.
pub const MINTED_TOKEN: &str = "a token from an earlier step";

/// By name, in lower case.
pub type Values = BTreeMap<String, Value>;

/// What a job or a step leaves for later ones.
#[derive(Clone)]
pub struct Outcome {
    pub outputs: Values,
    /// The value of any other output.
    pub others: Value,
    pub has_succeeded: bool,
    /// What may have stopped the outsider on the way to it, or in it.
    pub doubt: Option<&'static str>,
    /// It has handled the event's payload.
    pub has_read_event: bool,
}

impl Outcome {
    pub fn with(others: Value) -> Self {
        Self { outputs: Values::new(), others, has_succeeded: true, doubt: None, has_read_event: false }
    }

    pub fn skipped() -> Self {
        Self { has_succeeded: false, ..Self::with(Value::null()) }
    }

    fn lookup(&self, path: &[&str]) -> Value {
        match path {
            ["outputs", name, ..] => self.outputs.get(*name).unwrap_or(&self.others).clone(),
            ["result" | "outcome" | "conclusion"] if self.others.is_refused() && !self.has_succeeded => {
                Shape::Refused.into()
            }
            ["result" | "outcome" | "conclusion"] if !self.has_succeeded => "skipped".into(),
            _ => Value::unknown(),
        }
    }
}

/// Its name as it is written, its value, and where it is set.
type Variable = (String, Rc<Value>, Location);

#[derive(Clone, Default)]
pub struct Scope<'a> {
    /// `None` for a run that anything may have caused.
    pub scenario: Option<&'a Scenario>,
    pub inputs: Rc<Values>,
    /// Those that a caller passes by name. `None` where they are the repository's.
    pub secrets: Option<Rc<Values>>,
    pub variables: Rc<BTreeMap<String, Variable>>,
    pub jobs: Rc<BTreeMap<String, Rc<Outcome>>>,
    pub steps: Rc<BTreeMap<String, Rc<Outcome>>>,
    /// A test of the actor's access may have set any variable.
    pub is_checked: bool,
}

impl Scope<'_> {
    pub fn lookup(&self, path: &[String]) -> Value {
        let secret = |name: &str| Value { secrets: [name.to_owned()].into(), ..Value::unknown() };
        let names: Vec<&str> = path.iter().map(String::as_str).collect();
        match &names[..] {
            ["github", "token"] | ["secrets", "github_token"] => secret(JOB_TOKEN),
            ["secrets", name] => match &self.secrets {
                Some(passed) => passed.get(*name).cloned().unwrap_or_else(Value::null),
                None => secret(&name.to_uppercase()),
            },
            ["secrets"] => secret("every secret"),
            ["github", ..] => self.scenario.map_or_else(Value::unknown, |scenario| scenario.lookup(path)),
            ["inputs", name] => self.inputs.get(*name).cloned().unwrap_or_else(Value::null),
            ["env", name] => match self.variables.get(*name) {
                Some((_, value, _)) => Value::clone(value),
                None if self.is_checked => Shape::Refused.into(),
                None => Value::unknown(),
            },
            ["steps", _, "outputs", name] if name.ends_with("token") => secret(MINTED_TOKEN),
            ["steps", id, rest @ ..] => self.steps.get(*id).map_or_else(Value::unknown, |step| step.lookup(rest)),
            ["needs" | "jobs", id, rest @ ..] => self.jobs.get(*id).map_or_else(Value::unknown, |job| job.lookup(rest)),
            _ => Value::unknown(),
        }
    }

    pub fn expand(&self, node: &Node) -> Value {
        expand(node, &|path| self.lookup(path))
    }

    pub fn condition(&self, holder: &Node) -> Value {
        condition(holder, &|path| self.lookup(path))
    }

    /// A table such as `with`.
    pub fn expand_all(&self, table: &[(Rc<str>, Node)]) -> Values {
        table.iter().map(|(name, node)| (name.to_lowercase(), self.expand(node))).collect()
    }

    /// The inputs of a workflow or an action: those given, and the defaults of the rest.
    pub fn with_defaults(&self, mut given: Values, declared: &[(Rc<str>, Node)]) -> Rc<Values> {
        for (name, default) in declared.iter().filter_map(|(name, input)| Some((name, input.get("default")?))) {
            given.entry(name.to_lowercase()).or_insert_with(|| self.expand(default));
        }
        given.into()
    }

    /// Adds the `env` of a workflow, a job or a step.
    pub fn with_variables(&self, holder: &Node, file: &SourceFile) -> Self {
        let mut inner = self.clone();
        for (name, node) in holder.members_at("env") {
            Rc::make_mut(&mut inner.variables)
                .insert(name.to_lowercase(), (name.to_string(), self.expand(node).into(), file.location(node.offset)));
        }
        inner
    }
}

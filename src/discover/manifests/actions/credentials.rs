//! The token and the secrets that a step holds.

use super::JOB_TOKEN_SOURCE;
use super::invocation::is_set;
use super::scope::{JOB_TOKEN, Scope};
use super::value::Value;
use super::vocabulary::{ACTIONS, Action};
use super::walk::Way;
use crate::base::document::Node;
use crate::base::source::SourceFile;
use crate::model::facts::{Credentials, TokenFacts};

pub struct Holdings {
    pub credentials: Credentials,
    /// `git` or `gh` finds a token that may change the repository.
    pub may_write: bool,
}

pub fn of(action: Option<&Action>, (file, step): (&SourceFile, &Node), scope: &Scope, way: &Way) -> Holdings {
    let inputs = scope.expand_all(step.members_at("with"));
    let variables = scope.variables.iter().map(|(name, (_, value, _))| (name, &**value));
    let script = step.get("run").map(|run| scope.expand(run));
    let unnamed = String::new();
    let given: Vec<(&String, &Value)> =
        inputs.iter().chain(variables).chain(script.iter().map(|it| (&unnamed, it))).collect();

    let is_token = |name: &String| {
        ACTIONS.token_variables.iter().any(|variable| variable.eq_ignore_ascii_case(name))
            || action.is_some_and(|action| action.token_input.as_ref() == Some(name))
    };
    let is_for_model = |name: &str| ACTIONS.model_keys.matches(&name.to_lowercase());
    let secrets = given.iter().flat_map(|(holder, value)| value.secrets.iter().map(move |secret| (*holder, secret)));
    let others = secrets.clone().filter(|(_, secret)| *secret != JOB_TOKEN);
    let kept =
        others.clone().filter(|(holder, secret)| is_token(holder) || !(is_for_model(holder) || is_for_model(secret)));

    let location = file.location(step.offset);
    let unstated = || TokenFacts {
        source: JOB_TOKEN_SOURCE.into(),
        writes: [].into(),
        is_known: false,
        location: location.clone(),
    };
    let mut token = way.token.clone().unwrap_or_else(unstated);
    let writes = |scopes: &[String]| !token.is_known || scopes.iter().any(|scope| token.writes.contains(scope));
    let is_passed = secrets.clone().any(|(holder, _)| is_token(holder));
    let mut may_write =
        (is_passed && writes(&ACTIONS.repository_scopes)) || (way.has_git_token && token.writes.contains("contents"));
    if let Some(app) = action.and_then(|action| action.app.as_ref()).filter(|app| !is_set(step, &app.unless, scope)) {
        token.writes.extend(app.writes.iter().cloned());
        (token, may_write) = (TokenFacts { source: app.name.clone(), is_known: true, location, ..token }, true);
    } else if let Some((_, secret)) = others.clone().find(|(holder, _)| is_token(holder)) {
        (token, may_write) = (TokenFacts { source: secret.clone(), is_known: false, ..token }, true);
    }
    Holdings {
        credentials: Credentials { token: Some(token), secrets: kept.map(|(_, secret)| secret.clone()).collect() },
        may_write,
    }
}

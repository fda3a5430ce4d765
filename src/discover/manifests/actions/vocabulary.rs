//! The types of `actions.toml` and `events.toml`, which give the meaning of each key.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use super::super::built_in;
use super::super::products::Setting;
use crate::analysis::libraries::Many;
use crate::base::document::Node;
use crate::base::vocabulary::Capability;

pub static ACTIONS: LazyLock<Actions> = LazyLock::new(|| built_in(include_str!("actions.toml")));
pub static EVENTS: LazyLock<Events> = LazyLock::new(|| built_in(include_str!("events.toml")));
pub static CHECKS_ACCESS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&ACTIONS.checks.code).expect("the pattern is valid"));
pub static STOPS: LazyLock<Regex> = LazyLock::new(|| Regex::new(&ACTIONS.checks.stops).expect("the pattern is valid"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Actions {
    pub write_scopes: Vec<String>,
    pub repository_scopes: Vec<String>,
    pub token_variables: Vec<String>,
    pub event_readers: Vec<String>,
    pub checkout: Checkout,
    pub script: ScriptAction,
    pub model_keys: Many<String>,
    pub checks: Checks,
    pub action: Vec<Action>,
    pub server_tools: BTreeMap<String, Vec<ServerTools>>,
}

#[derive(Deserialize)]
pub struct Checkout {
    pub uses: String,
    pub keeps_token: String,
}

#[derive(Deserialize)]
pub struct ScriptAction {
    pub uses: String,
    pub input: String,
}

#[derive(Deserialize)]
pub struct Checks {
    pub actions: Many<String>,
    pub other_actions: Many<String>,
    pub answers: Vec<String>,
    pub names: Vec<String>,
    code: String,
    stops: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Action {
    pub uses: Many<String>,
    pub product: String,
    versions: Many<String>,
    version_inputs: Vec<String>,
    pub inputs: Vec<(String, Setting)>,
    needs_one_of: Vec<String>,
    pub checks_writers: bool,
    pub waivers: Vec<Waiver>,
    pub reads_event: bool,
    pub pushes: bool,
    pub token_input: Option<String>,
    pub app: Option<App>,
    pub grants: Vec<Grant>,
    pub server_tools: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Waiver {
    pub input: String,
    pub needs: Option<String>,
    pub doubt: Option<String>,
}

#[derive(Deserialize)]
pub struct App {
    pub name: String,
    pub writes: Vec<String>,
    pub unless: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Grant {
    pub unless: Vec<String>,
    pub or_when: Vec<String>,
    pub mode: Option<String>,
    pub allow: String,
}

#[derive(Deserialize)]
pub struct ServerTools {
    pub names: Many<String>,
    pub effect: Capability,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Events {
    pub associations: Vec<String>,
    pub objects: Vec<String>,
    pub other_events: Vec<String>,
    pub fork_events: Vec<String>,
    pub contexts: Contexts,
    pub event: Vec<Event>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Event {
    pub name: String,
    pub by: String,
    pub actions: Vec<String>,
    pub defaults: Option<Vec<String>>,
    pub holds: Vec<String>,
    pub wrote: Option<String>,
    pub contexts: Contexts,
}

pub type Contexts = BTreeMap<Meaning, Many<String>>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Meaning {
    Outsider,
    Ours,
    User,
    Yes,
    No,
    Null,
    Doubted,
}

/// The name in a step's `uses`, in lower case, and its ref.
pub fn uses_of(step: &Node) -> Option<(String, &str)> {
    let uses = step.text_at("uses")?.trim();
    let (name, version) = uses.split_once('@').unwrap_or((uses, ""));
    Some((name.to_lowercase(), version))
}

/// The action that a step uses, if it runs an agent.
pub fn action_of(step: &Node) -> Option<&'static Action> {
    let (name, version) = uses_of(step)?;
    let is_given =
        |inputs: &[String]| inputs.iter().any(|input| step.get("with").is_some_and(|it| it.get(input).is_some()));
    let is_commit = version.len() >= 7 && version.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_version = |action: &Action| {
        action.versions.is_empty()
            || action.versions.matches(version)
            || (is_commit && is_given(&action.version_inputs))
    };
    let action = ACTIONS.action.iter().find(|action| action.uses.contains(&name) && is_version(action))?;
    (action.needs_one_of.is_empty() || is_given(&action.needs_one_of)).then_some(action)
}

#[test]
fn every_action_names_a_product_and_its_modes() {
    for action in &ACTIONS.action {
        let product = super::super::products::find(&action.product).unwrap();
        assert!(action.grants.iter().flat_map(|grant| &grant.mode).all(|mode| product.modes.contains_key(mode)));
    }
}

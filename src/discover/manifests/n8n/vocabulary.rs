//! The types of `nodes.toml` and `defaults.toml`, which give the meaning of each key.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::super::built_in;
use crate::analysis::libraries::Many;
use crate::base::document::Node;
use crate::base::vocabulary::{Capability, PermissionTag, Starter};

pub static NODES: LazyLock<Nodes> = LazyLock::new(|| built_in(include_str!("nodes.toml")));
static DEFAULTS: LazyLock<FxHashMap<String, Vec<Defaults>>> = LazyLock::new(|| built_in(include_str!("defaults.toml")));

type Names = Many<String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Nodes {
    packages: Vec<String>,
    pub agents: Names,
    pub servers: Names,
    pub clients: Names,
    pub reviews: Names,
    pub calls: Names,
    pub entries: Names,
    pub guardrails: Names,
    pub asks: String,
    pub routers: Names,
    pub setters: Names,
    pub code: Names,
    pub requests: Names,
    pub replies: Names,
    pub instructions: Names,
    pub descriptions: Names,
    pub models: Names,
    pub addresses: Names,
    pub reads: Names,
    pub deletes: Names,
    pub code_sign: Vec<CodeSign>,
    pub built_in: Vec<BuiltIn>,
    pub providers: BTreeMap<String, Names>,
    pub integrations: BTreeMap<String, Names>,
    pub trigger: Vec<TriggerRow>,
    pub node: Vec<NodeRow>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CodeSign {
    pub text: Vec<String>,
    pub effect: Option<Capability>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BuiltIn {
    pub parameter: Names,
    pub holds: Option<String>,
    pub effect: Many<Capability>,
    pub sandboxed: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TriggerRow {
    pub types: Names,
    pub needs: Option<String>,
    pub who: Starter,
    #[serde(default)]
    pub serves: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NodeRow {
    pub types: Names,
    pub resources: Names,
    pub operations: Names,
    pub when: BTreeMap<String, Names>,
    pub read: Many<Capability>,
    pub write: Many<Capability>,
    pub always: Many<Capability>,
    pub tags: Many<PermissionTag>,
    pub command: Names,
    pub query: Names,
    pub target: Names,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Defaults {
    from: f64,
    resource: String,
    operation: String,
    operations: BTreeMap<String, String>,
}

/// A node's type as the data writes it. One of another package keeps that package's name.
pub fn kind_of(node_type: &str) -> &str {
    let name = NODES.packages.iter().find_map(|package| node_type.strip_prefix(package)).unwrap_or(node_type);
    let is_own_kind = [&NODES.agents, &NODES.clients, &NODES.reviews].iter().any(|kinds| kinds.matches(name));
    name.strip_suffix("Tool").filter(|_| !is_own_kind).unwrap_or(name)
}

pub fn has_defaults(kind: &str) -> bool {
    DEFAULTS.contains_key(kind)
}

/// The resource and the operation, as written or by default. With no version, n8n takes the latest.
pub fn operation_of<'a>(kind: &str, version: Option<f64>, parameters: &'a Node) -> (&'a str, &'a str) {
    let rows = DEFAULTS.get(kind).map_or(&[][..], Vec::as_slice);
    let defaults = rows.iter().rfind(|row| version.is_none_or(|version| row.from <= version)).or(rows.first());
    let resource = parameters.text_at("resource").or(defaults.map(|row| &*row.resource)).unwrap_or_default();
    let by_default = defaults.map(|row| &**row.operations.get(resource).unwrap_or(&row.operation));
    (resource, parameters.text_at("operation").or(by_default).unwrap_or_default())
}

#[test]
fn providers_and_integrations_are_the_registrys_words() {
    use crate::base::vocabulary::{OTHER_INTEGRATIONS, PROVIDERS, SENSITIVE_INTEGRATIONS};

    assert!(NODES.providers.keys().all(|name| PROVIDERS.contains(&&**name)));
    assert!(
        NODES.integrations.keys().all(|name| [SENSITIVE_INTEGRATIONS, OTHER_INTEGRATIONS].concat().contains(&&**name))
    );
}

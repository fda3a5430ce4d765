//! The settings of a client that switch approval off wholesale.

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use super::super::products::{self, Permissions};
use super::super::{built_in, shell};
use super::{Document, setting};
use crate::base::document::Node;
use crate::base::vocabulary::Confidence;
use crate::model::facts::Bypass;

/// A pattern that matches all of these commands is taken to match any.
const UNRELATED_COMMANDS: [&str; 3] = ["rm -rf build", "curl example.com", "zq"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    switch: Vec<Switch>,
    commands: Vec<Commands>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Switch {
    client: String,
    key: String,
    is: String,
    unless: Option<[String; 2]>,
    so: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Commands {
    client: String,
    key: String,
    title: String,
}

static SETTINGS: LazyLock<Settings> = LazyLock::new(|| built_in(include_str!("bypasses.toml")));

pub fn of(Document { file, root, kind, client, .. }: &Document) -> Vec<Bypass> {
    let Some(root) = kind.settings.as_ref().and_then(|path| setting(root, path)) else { return Vec::new() };
    let locate = |offset| file.location(offset);
    let bypass =
        |node: &Node, description| Bypass { location: locate(node.offset), description, confidence: Confidence::High };
    let holding = |key: &str, value: &str| setting(root, key).filter(|node| node.scalar().as_deref() == Some(value));
    let mut found = Vec::new();
    for switch in SETTINGS.switch.iter().filter(|switch| switch.client == *client) {
        let is_undone = switch.unless.as_ref().is_some_and(|[key, value]| holding(key, value).is_some());
        found.extend(
            holding(&switch.key, &switch.is).filter(|_| !is_undone).map(|node| bypass(node, switch.so.clone())),
        );
    }
    for Commands { key, title, .. } in SETTINGS.commands.iter().filter(|commands| commands.client == *client) {
        let rules = setting(root, key).map_or(&[][..], Node::members).iter();
        let approved = rules.filter(|(_, value)| value.is_true() || value.get("approve").is_some_and(Node::is_true));
        let open = approved.filter(|(pattern, _)| allows_any_code(pattern));
        found.extend(open.map(|(pattern, node)| {
            bypass(node, format!("{title} runs any code without asking, since {pattern} takes any"))
        }));
    }
    if let Some(product) = products::find(client) {
        let agents = product.settings.agents.iter().flat_map(|key| root.members_at(key));
        for (keys, node) in
            [(&product.settings, root)].into_iter().chain(agents.map(|(_, it)| (&product.subagents.header, it)))
        {
            let mut permissions = Permissions::default();
            permissions.read(product, keys, node, &locate);
            found.extend(permissions.bypasses(product));
        }
    }
    found
}

fn allows_any_code(rule: &str) -> bool {
    match rule.strip_prefix('/').and_then(|rest| rest.rsplit_once('/')) {
        Some((pattern, _)) => {
            Regex::new(pattern).is_ok_and(|it| UNRELATED_COMMANDS.iter().all(|text| it.is_match(text)))
        }
        None => shell::runs_anything(rule),
    }
}

//! Coding agents, by `products.toml`: which tools their settings give, and which calls those leave a person to approve.

mod equip;
mod permissions;
mod policy;
mod project;

use std::collections::BTreeMap;
use std::sync::LazyLock;

pub use equip::{Answerer, bounds, equip};
pub use permissions::{Permissions, Rule, rule_names};
pub use policy::{Access, Answer, Policy};
pub use project::ProjectSettings;
use serde::Deserialize;

use crate::analysis::libraries::{Many, Provider};
use crate::base::vocabulary::Capability;

#[derive(Deserialize)]
struct Products {
    product: Vec<Product>,
}

/// `products.toml` gives the meaning of each key.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Product {
    pub id: String,
    pub title: String,
    pub provider: Option<Provider>,
    tools: BTreeMap<Capability, Many<String>>,
    pub inherited: Vec<String>,
    aliases: BTreeMap<String, String>,
    governed_by: BTreeMap<String, String>,
    unasked: Many<String>,
    server_prefix: String,
    prefix_rules: bool,
    pub default_mode: String,
    pub modes: BTreeMap<String, Mode>,
    pub settings: Keys,
    pub subagents: Subagents,
    pub command: CommandLine,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mode {
    allows: Many<String>,
    refuses: bool,
    /// Even what a rule says to ask about is allowed.
    answers: bool,
    asks_in_sandbox: bool,
    pub confined: bool,
    pub bypass: bool,
    pub binds_subagents: bool,
    only_by_flag: bool,
}

/// Where a settings file or a subagent's header keeps each setting.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Keys {
    pub files: Many<String>,
    server_files: Many<String>,
    allow: Many<String>,
    ask: Many<String>,
    deny: Many<String>,
    only: Many<String>,
    /// Tables from a tool, and then a pattern, to a verdict.
    table: Many<String>,
    /// An allow rule must name its tool or its server.
    skips_wild_allow: bool,
    mode: Many<String>,
    no_bypass: Many<String>,
    /// The sandbox's switch, and the setting that lets commands run in it unasked.
    sandbox: Option<[String; 2]>,
    pub servers: Many<String>,
    disabled_servers: Many<String>,
    /// A table of agents, each of which is like a header.
    pub agents: Many<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Subagents {
    pub folders: Many<String>,
    pub framework: Option<String>,
    pub platform: Option<String>,
    pub mode: Option<String>,
    pub implied: BTreeMap<String, Vec<String>>,
    pub header: Keys,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CommandLine {
    pub programs: Many<String>,
    pub runs_with: Many<String>,
    pub runs_bare: bool,
    pub idle: Many<String>,
    /// With this word, it stops by itself unless the actor has write access.
    pub checks_writers_with: Option<String>,
    pub switches: BTreeMap<String, String>,
    pub options: BTreeMap<String, Setting>,
    pub variables: BTreeMap<String, Setting>,
}

/// What an option, a variable or an action's input sets.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Setting {
    Allow,
    Deny,
    Only,
    Mode,
    Model,
    Prompt,
    /// More of the command line.
    Arguments,
    /// JSON, or the path of a file.
    Servers,
    /// The same.
    Settings,
    /// The same, in place of the project's.
    ProjectSettings,
    /// JSON for the table of permissions.
    Permission,
    /// Which settings files are loaded.
    Sources,
    Agent,
    /// Something that adds tools or grants which the repository does not show.
    Plugins,
}

static PRODUCTS: LazyLock<Products> = LazyLock::new(|| super::built_in(include_str!("products.toml")));

pub fn all() -> &'static [Product] {
    &PRODUCTS.product
}

pub fn find(id: &str) -> Option<&'static Product> {
    all().iter().find(|product| product.id == id)
}

impl Product {
    /// `None` for a tool that is not built in. One that only steers the agent has [`Capability::ToolCalling`].
    pub fn capability_of(&self, tool: &str) -> Option<Capability> {
        self.tools.iter().find(|(_, names)| names.matches(tool)).map(|(capability, _)| *capability)
    }

    pub fn is_shell(&self, tool: &str) -> bool {
        self.capability_of(tool) == Some(Capability::ShellExecution)
    }

    /// What the names of a server's tools start with.
    pub fn prefix_of(&self, server: &str) -> String {
        self.server_prefix.replace("{}", server)
    }

    /// The server of a tool that is not built in, and the tool's own name if the rule gives one.
    pub fn server_of<'a>(&self, tool: &'a str) -> Option<(&'a str, Option<&'a str>)> {
        let (start, separator) = self.server_prefix.split_once("{}").filter(|_| self.capability_of(tool).is_none())?;
        let rest = tool.strip_prefix(start)?;
        match rest.split_once(separator) {
            Some((server, name)) => Some((server, Some(name))),
            None => (!start.is_empty()).then_some((rest, None)),
        }
    }
}

#[test]
fn every_product_names_its_own_modes_and_tools() {
    for product in all() {
        let modes = product.command.switches.values().chain(&product.subagents.mode);
        let default = Some(&product.default_mode).filter(|_| !product.inherited.is_empty());
        assert!(modes.chain(default).all(|mode| product.modes.contains_key(mode)), "{}", product.id);
        assert!(product.inherited.iter().all(|tool| product.capability_of(tool).is_some()), "{}", product.id);
    }
}

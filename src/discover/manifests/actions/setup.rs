//! The tools of an agent in CI, by the project's settings and the step's own.

use super::super::clients::servers::listed_in;
use super::super::products::{
    Access, Answerer, Permissions, Policy, Product, ProjectSettings, Rule, Setting, equip, rule_names,
};
use super::super::{library_tool, markdown, set_model, shell};
use super::Repository;
use super::credentials::Holdings;
use super::invocation::{Given, Invocation};
use super::vocabulary::ACTIONS;
use crate::base::document;
use crate::base::paths::{join, join_inside};
use crate::base::source::{HOLE, Location};
use crate::base::vocabulary::Capability;
use crate::discover::context::Notices;
use crate::model::facts::{AgentFacts, Effect, McpServerFacts, Text, ToolFacts};

const INTEGRATION: &str = "github";

/// The agent of the step at `location`, and warnings about its settings.
pub fn agent(
    repository: &Repository,
    invocation: &Invocation,
    holdings: Holdings,
    location: Location,
) -> (AgentFacts, Vec<(Location, String)>) {
    let mut setup = Setup::new(repository, invocation.product);
    setup.agent.location = location;
    invocation.given.iter().for_each(|given| setup.apply(given));
    let warnings = std::mem::take(&mut setup.warnings);
    (setup.finish(invocation, holdings), warnings)
}

/// The settings of one invocation, as they are gathered.
struct Setup<'a> {
    repository: &'a Repository<'a>,
    product: &'static Product,
    agent: AgentFacts,
    permissions: Permissions,
    servers: Vec<McpServerFacts>,
    loads_project: bool,
    /// The name of the project's agent that is run.
    chosen: Option<String>,
    warnings: Vec<(Location, String)>,
}

impl<'a> Setup<'a> {
    fn new(repository: &'a Repository<'a>, product: &'static Product) -> Self {
        let (agent, permissions) = Default::default();
        Self {
            repository,
            product,
            agent,
            permissions,
            servers: Vec::new(),
            loads_project: true,
            chosen: None,
            warnings: Vec::new(),
        }
    }

    fn lose_sight(&mut self, what: &str) {
        self.agent.unresolved_tools.insert(format!("{what} are not known before the run"));
    }

    fn apply(&mut self, Given { setting, text, location, is_written }: &Given) {
        let (product, text) = (self.product, text.trim());
        let is_whole = !text.contains(HOLE);
        let rules = || {
            let names = rule_names(text).filter(|name| !name.split('(').next().unwrap_or(name).contains(HOLE));
            names.map(|name| Rule::parse(product, name, location.clone()))
        };
        match setting {
            Setting::Allow => {
                rules().for_each(|rule| self.permissions.add_allowed(product, rule));
                if rules().count() < rule_names(text).count() {
                    self.lose_sight("some of the tools that it allows");
                }
            }
            // What may be one of several lists takes nothing away for sure.
            Setting::Deny if is_whole => rules().for_each(|rule| self.permissions.deny.add(rule)),
            Setting::Only if is_whole && text != "default" => {
                let only = self.permissions.only.insert(Default::default());
                rules().for_each(|rule| only.add(rule));
            }
            Setting::Mode => {
                let mut words = text.split(|letter: char| letter.is_whitespace() || "=\"'".contains(letter));
                if let Some((name, mode)) = words.find_map(|word| product.modes.get_key_value(word)) {
                    self.agent.bypass = Some(location.clone()).filter(|_| mode.bypass && *is_written);
                    self.permissions.mode = Some((name.clone(), location.clone()));
                }
                if !is_whole && !text.contains('=') {
                    self.lose_sight("its permission mode and so its tools");
                }
            }
            Setting::Model if is_whole && !text.is_empty() => set_model(&mut self.agent, text),
            Setting::Prompt => {
                self.agent.instructions.push(Text { text: text.to_owned(), location: location.clone() });
                self.grant_command(text);
            }
            Setting::Arguments => self.lose_sight("some of its arguments"),
            Setting::Servers | Setting::Settings | Setting::ProjectSettings | Setting::Permission
                if !text.is_empty() =>
            {
                self.loads_project &= *setting != Setting::ProjectSettings;
                self.read_json(*setting, text, location);
            }
            Setting::Sources if is_whole => self.loads_project = text.contains("project") || text.contains("local"),
            Setting::Agent => self.chosen = Some(text.to_owned()),
            Setting::Plugins if !text.is_empty() => self.lose_sight("the tools that its plugins add or allow"),
            _ => {}
        }
    }

    /// A prompt that starts with a skill's name has that skill's tools allowed.
    fn grant_command(&mut self, prompt: &str) {
        let Some(name) = prompt.strip_prefix('/').and_then(|rest| rest.split_whitespace().next()) else { return };
        let skills = self.repository.configured.skills.iter().filter(|skill| skill.client == self.product.id);
        for skill in skills.filter(|skill| Some(&*skill.name) == name.rsplit(':').next()) {
            let at = Location {
                path: skill.location.path.as_str().into(),
                line: skill.location.line,
                column: 1,
                cell: None,
            };
            let rules = skill.allowed_tools.iter().map(|rule| Rule::parse(self.product, rule, at.clone()));
            rules.for_each(|rule| self.permissions.add_allowed(self.product, rule));
        }
    }

    /// `text` is JSON, or the path of a file that holds some.
    fn read_json(&mut self, setting: Setting, text: &str, at: &Location) {
        let relative = text.rsplit(HOLE).next().unwrap_or(text).trim_start_matches(['/', '@']);
        let path = join_inside(self.repository.folder, relative).filter(|_| !text.starts_with(['{', '"']));
        let file = path.as_ref().and_then(|path| self.repository.files.get(path));
        // A number can stand both in a string and for a value.
        let inline = shell::shown(text).replace('…', "0");
        let json = file.map_or(&*inline, |file| file.code());
        let is_strict = setting != Setting::Permission || serde_json::from_str::<serde_json::Value>(json).is_ok();
        let Some(root) = document::json(json).ok().filter(|root| is_strict && root.number().is_none()) else {
            if path.is_some() || text.contains(HOLE) {
                return self.lose_sight("some of its settings");
            }
            let problem = format!("this is not valid JSON, so it restricts nothing that {} does", self.product.title);
            return self.warnings.push((at.clone(), problem));
        };
        let locate = |offset| file.map_or_else(|| at.clone(), |file| file.location(offset));
        let keys = &self.product.settings;
        match setting {
            Setting::Permission => self.permissions.read_table(self.product, &root, &locate),
            Setting::Servers => self.servers.extend(listed_in(root.get("mcpServers").unwrap_or(&root), &locate)),
            _ => {
                // A flag or the action has set the mode, and wins.
                let mode = self.permissions.mode.take();
                self.permissions.read(self.product, keys, &root, &locate);
                self.permissions.mode = mode.or(self.permissions.mode.take());
                self.servers
                    .extend(keys.servers.iter().filter_map(|key| root.at(key)).flat_map(|it| listed_in(it, &locate)));
            }
        }
    }

    /// The permissions of the project's agent that the step chooses.
    fn of_chosen(&self, project: &ProjectSettings) -> Permissions {
        let (product, mut permissions) = (self.product, Permissions::default());
        let Some(chosen) = &self.chosen else { return permissions };
        let paths = product
            .subagents
            .folders
            .iter()
            .map(|folder| join(self.repository.folder, &format!("{folder}{chosen}.md")));
        let pages = paths.filter_map(|path| self.repository.files.get(&path));
        let pages = pages.filter_map(|file| Some((markdown::read(file, "", &mut Notices::default())?.header, &**file)));
        let entries =
            project.agents.iter().filter(|(name, ..)| name == chosen).map(|(_, entry, file)| (entry.clone(), *file));
        for (header, file) in entries.chain(pages) {
            permissions.read(product, &product.subagents.header, &header, &|offset| file.location(offset));
        }
        permissions
    }

    fn finish(mut self, invocation: &Invocation, holdings: Holdings) -> AgentFacts {
        let (product, none) = (self.product, ProjectSettings::default());
        let project = self.repository.settings.get(&*product.id).filter(|_| self.loads_project).unwrap_or(&none);
        if product.inherited.is_empty() {
            self.agent.unresolved_tools.insert(format!("Stoa has no data on the tools of {}", product.title));
        }
        self.agent.unresolved_tools.extend(project.unread.iter().map(|at| format!("{} could not be read", at.path)));
        let chosen = self.of_chosen(project);
        let Self { repository, mut agent, permissions, mut servers, .. } = self;
        let mode = permissions.mode.as_ref().or(project.permissions.mode.as_ref());
        let layers = vec![&project.permissions, &permissions, &chosen];
        let policy = Policy { product, layers, mode, answers: project.answers.iter().collect() };

        let (at, mut wanted) = (agent.location.clone(), product.inherited.clone());
        let brought = invocation.action.and_then(|action| ACTIONS.server_tools.get(&action.server_tools));
        for rule in
            policy.allowed().filter(|rule| matches!(policy.access(&rule.tool), Access::Free(_) | Access::Limited(_)))
        {
            match brought.into_iter().flatten().find(|tools| tools.names.matches(&rule.tool)) {
                Some(_) if agent.tools.iter().any(|tool| tool.name == rule.tool) => {}
                Some(tools) => {
                    agent.tools.push(on_github(library_tool(&rule.tool, Some(&[tools.effect]), &rule.location)))
                }
                // A product with a table of permissions has other keys in it than tools.
                None if product.capability_of(&rule.tool).is_some() => wanted.push(rule.tool.clone()),
                None if product.settings.files.is_empty() || rule.tool.contains("__") => wanted.push(rule.tool.clone()),
                None => {}
            }
        }
        let named: Vec<Option<String>> = servers.iter().map(|server| server.name.clone()).collect();
        servers.extend(project.servers.iter().filter(|server| !named.contains(&server.name)).cloned());
        equip(&mut agent, &policy, (&wanted, &at), servers, Answerer::Nobody);

        let is_confined = policy.mode().is_some_and(|mode| mode.confined);
        for tool in agent.tools.iter_mut().filter(|tool| product.is_shell(&tool.name)) {
            tool.reach.effects.iter_mut().for_each(|effect| effect.sandboxed = is_confined);
            let acts = match policy.access(&tool.name) {
                Access::Limited(rules) => rules
                    .iter()
                    .flat_map(|rule| commands_behind(rule, repository))
                    .map(|command| shell::may_write_repository(&command))
                    .any(|[local, hosted]| local || (hosted && holdings.may_write)),
                _ => holdings.may_write && !is_confined,
            };
            if let Some(shell) = tool.reach.effects.first().filter(|_| acts).cloned() {
                tool.reach.add_effect(Effect { capability: Capability::SourceControl, ..shell });
                tool.reach.integrations.entry(INTEGRATION.to_owned()).or_default().insert(tool.location.clone());
            }
        }
        if invocation.action.is_some_and(|action| action.pushes) {
            agent.own.add_effect(Effect::new(Capability::SourceControl, vec![at.clone()]));
            agent.own.integrations.entry(INTEGRATION.to_owned()).or_default().insert(at);
        }
        if agent.providers.is_empty() {
            agent.providers.extend(product.provider.map(|provider| provider.0.to_owned()));
        }
        agent.launch.credentials = holdings.credentials;
        agent
    }
}

/// The start of the commands that a rule allows, and the commands of a script that it names.
fn commands_behind(rule: &Rule, repository: &Repository) -> Vec<String> {
    let scripts = repository.scripts_of(&shell::parse(rule.start(), &|_| None));
    let inner = scripts.into_iter().filter(|it| !it.kind.is_code()).flat_map(|it| shell::parse(it.code(), &|_| None));
    let spelt = inner.filter(|command| command.words.len() > 1).map(|command| command.launched().join(" "));
    spelt.filter(|command| !command.is_empty()).chain([rule.start().to_owned()]).collect()
}

fn on_github(mut tool: ToolFacts) -> ToolFacts {
    tool.reach.integrations.entry(INTEGRATION.to_owned()).or_default().insert(tool.location.clone());
    tool
}

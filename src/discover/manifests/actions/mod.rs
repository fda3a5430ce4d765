//! Coding agents in GitHub Actions.
//!
//! Each workflow is walked once with its event unknown, which finds the agents. It is then walked for each run that
//! an outsider can cause, with the conditions evaluated, which finds those that an outsider reaches.

mod credentials;
mod expression;
mod guards;
mod invocation;
mod scenario;
mod scope;
mod script;
mod session;
mod setup;
mod value;
mod vocabulary;
mod walk;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use scenario::{Scenario, scenarios};
use scope::{Scope, Values};
use session::Admission;
use value::Value;
use vocabulary::{ACTIONS, EVENTS};
use walk::{MAX_STEPS, Visit, Walk, Way};

use super::extensions::named_files;
use super::products::{self, ProjectSettings};
use super::shell::Command;
use super::{Configured, Symbols, describe_launch, new_agent};
use crate::base::document::{self, Node};
use crate::base::files::Files;
use crate::base::paths::{file_name, join, parent};
use crate::base::source::{Location, SourceFile};
use crate::base::vocabulary::Starter;
use crate::base::wording::correction;
use crate::discover::context::Notices;
use crate::input::tree::is_shell_script;
use crate::model::facts::{AgentFacts, Opening, TriggerFacts};

const FRAMEWORK: &str = "github_actions";
const FOLDER: &str = ".github/workflows";
const CALLED: &str = "workflow_call";
const JOB_TOKEN_SOURCE: &str = "the job's token";

/// A workflow's file, or an action's.
struct Workflow<'a> {
    file: &'a SourceFile,
    root: Node,
}

/// The folder that holds a `.github`.
struct Repository<'a> {
    folder: &'a str,
    /// The start of the workflows' paths, where the scanned folder lies inside `.github`.
    unseen: &'static str,
    files: Files<'a>,
    configured: &'a Configured,
    /// By path.
    workflows: BTreeMap<String, Workflow<'a>>,
    /// By folder.
    actions: &'a BTreeMap<&'a str, Workflow<'a>>,
    /// By the product's id.
    settings: BTreeMap<&'static str, ProjectSettings<'a>>,
}

impl<'a> Repository<'a> {
    /// The repository's scripts that some commands run.
    fn scripts_of(&self, commands: &[Command]) -> Vec<&'a SourceFile> {
        named_files(self.files, commands, &join(self.folder, "workflow")).0
    }

    fn action_at(&self, folder: &str) -> Option<&'a Workflow<'a>> {
        self.actions.get(folder).filter(|action| action.root.at("runs.steps").is_some())
    }
}

/// `root` is the scanned folder, which may itself be `.github` or its workflows.
pub fn agents(files: Files, root: &Path, configured: &Configured, notices: &mut Notices) -> Vec<AgentFacts> {
    let all = || files.0.iter().map(|file| &**file);
    let is_yaml = |file: &&SourceFile| file.path.ends_with(".yml") || file.path.ends_with(".yaml");
    let is_action = |file: &&SourceFile| matches!(file_name(&file.path), "action.yml" | "action.yaml");
    let unseen = [".github/workflows/", ".github/"].into_iter().find(|tail| root.ends_with(tail)).unwrap_or("");
    let mut by_repository: BTreeMap<&str, Vec<&SourceFile>> = BTreeMap::new();
    for (place, file) in all().filter(is_yaml).filter_map(|file| Some((repository_of(&file.path, unseen)?, file))) {
        by_repository.entry(place).or_default().push(file);
    }
    let scripts = all().filter(|file| is_action(file) || is_shell_script(&file.path));
    if by_repository.is_empty() || !by_repository.values().flatten().copied().chain(scripts).any(may_run_agent) {
        return Vec::new();
    }
    let mut parse = |file| {
        let root = document::yaml(SourceFile::code(file));
        Some(Workflow {
            file,
            root: root.map_err(|error| notices.syntax_error(file, &error, "its agents are not listed")).ok()?,
        })
    };
    let actions = all().filter(is_action).filter(|file| file.code().contains("composite"));
    let actions = actions.filter_map(|file| Some((parent(&file.path), parse(file)?))).collect();
    let read = |(folder, members): (_, Vec<_>)| {
        let workflows = members.into_iter().filter_map(&mut parse).map(|it| (it.file.path.to_string(), it)).collect();
        let settings = products::all().iter().map(|it| (&*it.id, ProjectSettings::at(it, folder, files, configured)));
        Repository { folder, unseen, files, configured, workflows, actions: &actions, settings: settings.collect() }
    };
    let repositories: Vec<Repository> = by_repository.into_iter().map(read).collect();
    repositories.iter().flat_map(|repository| agents_in(repository, notices)).collect()
}

/// For a workflow, its repository's folder.
fn repository_of<'a>(path: &'a str, unseen: &str) -> Option<&'a str> {
    match parent(path) {
        folder if join(unseen, folder) == FOLDER => Some(""),
        folder => folder.strip_suffix(FOLDER)?.strip_suffix('/'),
    }
}

/// What makes GitHub refuse a workflow that is valid YAML, and where.
fn flaw_in(workflow: &Node) -> Option<(u32, String)> {
    let events = events_of(workflow);
    let names: Vec<&str> =
        EVENTS.event.iter().map(|it| &*it.name).chain(EVENTS.other_events.iter().map(String::as_str)).collect();
    match events.iter().find(|(name, _)| !names.contains(name)) {
        _ if workflow.members().is_empty() => None,
        _ if workflow.members_at("jobs").is_empty() => Some((0, "it has no `jobs`, so no agent is listed".to_owned())),
        _ if events.is_empty() => Some((0, "it has no `on`, so who starts its agents is not known".to_owned())),
        Some((name, node)) => Some((
            node.offset,
            format!("the event `{name}` is not known, nor who causes it; {}", correction(name, &names)),
        )),
        None => None,
    }
}

fn may_run_agent(file: &SourceFile) -> bool {
    let programs = products::all().iter().flat_map(|product| product.command.programs.iter());
    programs.chain(ACTIONS.action.iter().flat_map(|action| action.uses.iter())).any(|name| file.code().contains(name))
}

/// The events of `on`, each with its settings.
fn events_of(workflow: &Node) -> Vec<(&str, &Node)> {
    let listed = workflow.items_at("on").iter().filter_map(|item| Some((item.text()?, item)));
    listed.chain(workflow.members_at("on").iter().map(|(name, node)| (&**name, node))).collect()
}

/// By the workflow's step, and the step of an action inside it.
type Agents = BTreeMap<(Location, Location), AgentFacts>;

fn agents_in(repository: &Repository, notices: &mut Notices) -> Vec<AgentFacts> {
    let siblings: Vec<&Workflow> = repository.workflows.values().collect();
    for Workflow { file, root } in siblings.iter().filter(|workflow| may_run_agent(workflow.file)) {
        flaw_in(root).into_iter().for_each(|(offset, flaw)| notices.degrade(&file.location(offset), &flaw));
    }
    let jobs = siblings.iter().flat_map(|workflow| workflow.root.members_at("jobs"));
    let called: BTreeSet<&str> =
        jobs.filter_map(|(_, job)| Some(file_name(job.text_at("uses")?.strip_prefix("./")?))).collect();
    let mut agents = Agents::new();
    // A workflow that is only called takes its triggers and its inputs from its callers.
    let is_only_called = |workflow: &&Workflow| {
        called.contains(file_name(&workflow.file.path))
            && events_of(&workflow.root).iter().all(|(name, _)| *name == CALLED)
    };
    let (callees, roots): (Vec<&Workflow>, Vec<&Workflow>) =
        siblings.iter().partition(|workflow| is_only_called(workflow));
    for workflow in roots {
        read_workflow(repository, workflow, &siblings, &mut agents, notices);
    }
    for workflow in callees {
        if !agents.keys().any(|(step, _)| step.path == workflow.file.path) {
            read_workflow(repository, workflow, &siblings, &mut agents, notices);
        }
    }
    let mut symbols: BTreeMap<Arc<str>, Symbols> = BTreeMap::new();
    let named = |mut agent: AgentFacts| {
        agent.symbol = symbols.entry(agent.location.path.clone()).or_default().next(&agent.symbol);
        agent.display_name = Some(agent.symbol.clone());
        describe_launch(&mut agent);
        agent
    };
    agents.into_values().map(named).collect()
}

fn read_workflow(
    repository: &Repository,
    workflow: &Workflow,
    siblings: &[&Workflow],
    agents: &mut Agents,
    notices: &mut Notices,
) {
    let events = events_of(&workflow.root);
    let walk = |scenario: Option<&Scenario>, notices: &mut Notices| {
        // Whoever starts the workflow by hand, or calls it from elsewhere, may give any input.
        let declared = events.iter().flat_map(|(_, event)| event.members_at("inputs")).filter(|_| scenario.is_none());
        let any = |input: &Node| {
            Value::unknown().either(&input.get("default").map_or_else(Value::null, |it| Scope::default().expand(it)))
        };
        let inputs: Values = declared.map(|(name, input)| (name.to_lowercase(), any(input))).collect();
        let mut walk = Walk { repository, visits: Vec::new(), steps_left: MAX_STEPS };
        walk.workflow(workflow, &Scope { scenario, inputs: inputs.into(), ..Scope::default() }, &Way::default());
        if walk.steps_left == 0 {
            let problem = format!("with what it calls, it has more than {MAX_STEPS} steps; the rest are not read");
            notices.degrade(&workflow.file.location(0), &problem);
        }
        walk.visits
    };
    let visits = walk(None, notices);
    if visits.is_empty() {
        return;
    }
    for Visit { job, session, step, inner, .. } in visits {
        session.warnings.into_iter().for_each(|(location, message)| notices.warn(location, message));
        let title = format!("{} in the job", session.product.title);
        let new = || new_agent(&job, step.clone(), "yaml", FRAMEWORK, ["AGENT_CONFIG_CI_STEP", &title]);
        let agent = agents.entry((step.clone(), inner)).or_insert_with(new);
        merge(agent, session.agent);
        for (event, node) in &events {
            let who = match *event {
                CALLED => Starter::Caller,
                "schedule" => Starter::Schedule,
                _ => Starter::Writers,
            };
            let trigger = TriggerFacts {
                event: (*event).to_owned(),
                who,
                route: None,
                location: workflow.file.location(node.offset),
            };
            agent.launch.triggers.extend(
                Some(trigger).filter(|it| agent.launch.triggers.iter().all(|known| known.location != it.location)),
            );
        }
    }
    for scenario in scenarios(workflow, siblings) {
        for visit in walk(Some(&scenario), notices) {
            if let Some(agent) = agents.get_mut(&(visit.step.clone(), visit.inner.clone())) {
                open(agent, visit, &scenario);
            }
        }
    }
}

/// Records that an outsider reaches the agent's step, unless the agent itself then refuses.
fn open(agent: &mut AgentFacts, Visit { session, way, step, .. }: Visit, scenario: &Scenario) {
    let (waiver, doubted) = match session.admission {
        Admission::Refused => return,
        Admission::Unchecked => (None, None),
        Admission::Waived(location, waiver) => (Some(location), waiver.doubt.as_deref()),
    };
    let triggers = agent.launch.triggers.iter_mut().filter(|trigger| trigger.location == scenario.location);
    triggers.for_each(|trigger| trigger.who = Starter::Anyone);
    // Another caller may be the one that gives it tools.
    if !session.agent.effects().any(|effect| effect.is_side_effect()) && session.agent.mcp_servers.is_empty() {
        return;
    }
    let unread =
        (!way.has_read_event && !session.reads_event).then_some("no text of theirs was observed to reach the model");
    let indirect = scenario.follows_another().then_some("their text reaches it only through the earlier run");
    let opening = Opening {
        action: scenario.event.by.clone(),
        path: [scenario.location.clone()].into_iter().chain(way.calls).chain([step]).collect(),
        waiver,
        doubt: way.doubt.or(doubted).or(unread).or(indirect).map(str::to_owned),
        credentials: session.agent.launch.credentials,
    };
    let rank = |opening: &Opening| (opening.doubt.is_none(), opening.credentials.are_powerful());
    if agent.launch.opening.as_ref().is_none_or(|known| rank(known) < rank(&opening)) {
        agent.launch.opening = Some(opening);
    }
}

/// Adds what another run of the same step can do.
fn merge(agent: &mut AgentFacts, other: AgentFacts) {
    for tool in other.tools {
        match agent.tools.iter_mut().find(|known| known.name == tool.name) {
            Some(known) => known.reach.merge(tool.reach),
            None => agent.tools.push(tool),
        }
    }
    for server in other.mcp_servers {
        agent.mcp_servers.extend(Some(server).filter(|server| !agent.mcp_servers.contains(server)));
    }
    for text in other.instructions {
        agent.instructions.extend(Some(text).filter(|text| !agent.instructions.contains(text)));
    }
    agent.own.merge(other.own);
    agent.unresolved_tools.extend(other.unresolved_tools);
    agent.providers.extend(other.providers);
    agent.models.extend(other.models);
    agent.bypass = agent.bypass.take().or(other.bypass);
    let (held, more) = (&mut agent.launch.credentials, other.launch.credentials);
    held.secrets.extend(more.secrets);
    match (&mut held.token, more.token) {
        (Some(token), Some(more)) => {
            token.writes.extend(more.writes);
            token.is_known &= more.is_known;
        }
        (token, more) => *token = token.take().or(more),
    }
}

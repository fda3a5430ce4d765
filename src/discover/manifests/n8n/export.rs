//! An exported file as graphs of nodes, with what each node does by itself.

use rustc_hash::FxHashMap;

use super::effects::{Behaviour, Written, behaviour};
use super::values::{Sources, assignments};
use super::vocabulary::{NODES, kind_of, operation_of};
use crate::analysis::libraries::Libraries;
use crate::base::document::{self, Data, Node, SyntaxError};
use crate::base::source::{Location, SourceFile};
use crate::base::vocabulary::Starter;
use crate::model::facts::{AgentFacts, Effect, McpServerFacts, Text, TriggerFacts};

/// How deep a workflow may lie in a file, as in an answer of n8n's API.
const MAX_WRAPPERS: usize = 4;

pub struct Workflow<'a> {
    pub file: &'a SourceFile,
    pub id: Option<String>,
    pub name: Option<String>,
    pub nodes: Vec<Step>,
}

#[derive(Default)]
pub struct Step {
    pub name: String,
    pub node_type: String,
    pub location: Location,
    pub is_disabled: bool,
    pub role: Role,
    pub behaviour: Behaviour,
    pub items: Items,
    pub description: Option<String>,
    /// The names and types of the values that a model fills in.
    pub parameters: Vec<(String, Option<String>)>,
    pub trigger: Option<TriggerFacts>,
    /// The provider, the name and the temperature, for a model.
    pub model: (Option<&'static str>, Option<String>, Option<f64>),
    /// The nodes that each output leads to, and those whose outputs lead here.
    pub next: Vec<Vec<usize>>,
    pub previous: Vec<usize>,
    pub tools: Vec<usize>,
    pub models: Vec<usize>,
}

#[derive(Default)]
pub enum Role {
    #[default]
    Plain,
    /// With what its own parameters say of it.
    Agent(Box<AgentFacts>),
    Client(Box<McpServerFacts>),
    Review,
    Call(Call),
    Entry,
    Guardrail,
    /// It waits for a person's answer.
    Question,
    /// It sends items to this output only if the answer was yes.
    Answer(usize),
}

pub struct Call {
    /// `None` for the same workflow.
    pub id: Option<String>,
    pub name: Option<String>,
    pub inputs: Vec<(String, Sources)>,
}

/// What becomes of the items that enter a node.
#[derive(Default)]
pub enum Items {
    #[default]
    Replaced,
    Kept,
    Set {
        fields: Vec<(String, Sources)>,
        keeps_others: bool,
    },
    /// By this code.
    Computed(String),
}

/// The file's workflows, and the error for which some or all of it was not read.
pub fn read<'a>(file: &'a SourceFile, libraries: &Libraries) -> (Vec<Workflow<'a>>, Option<SyntaxError>) {
    let (root, error) = match document::json(file.code()) {
        Ok(root) => (Some(root), None),
        // Text is often pasted after an export.
        Err(error) => {
            (file.code().get(..error.offset as usize).and_then(|start| document::json(start).ok()), Some(error))
        }
    };
    let mut found = Vec::new();
    root.iter().for_each(|root| find(root, 0, &mut found));
    (found.into_iter().map(|root| workflow(file, root, libraries)).collect(), error)
}

fn find<'a>(node: &'a Node, depth: usize, found: &mut Vec<&'a Node>) {
    match &node.data {
        Data::Table(_) if node.items_at("nodes").iter().any(|it| it.text_at("type").is_some()) => found.push(node),
        Data::Table(members) if depth < MAX_WRAPPERS => members.iter().for_each(|(_, it)| find(it, depth + 1, found)),
        Data::List(items) if depth < MAX_WRAPPERS => items.iter().for_each(|it| find(it, depth + 1, found)),
        _ => {}
    }
}

fn workflow<'a>(file: &'a SourceFile, root: &Node, libraries: &Libraries) -> Workflow<'a> {
    let written = root.items_at("nodes");
    let kinds = || written.iter().filter_map(|node| node.text_at("type").map(kind_of));
    let has_tools = root.members_at("connections").iter().any(|(_, outputs)| outputs.get("ai_tool").is_some());
    let matters = has_tools
        || kinds().any(|it| [&NODES.agents, &NODES.servers, &NODES.entries].iter().any(|kinds| kinds.matches(it)));
    let mut nodes: Vec<Step> = written.iter().filter(|_| matters).map(|node| step(file, node, libraries)).collect();
    // Some exports connect nodes by their ids.
    let keys = ["id", "name"]
        .into_iter()
        .flat_map(|key| written.iter().zip(0..nodes.len()).filter_map(move |(it, at)| Some((it.text_at(key)?, at))));
    let positions: FxHashMap<&str, usize> = keys.collect();
    for (from, kinds) in
        root.members_at("connections").iter().filter_map(|(name, kinds)| Some((*positions.get(&**name)?, kinds)))
    {
        for (kind, outputs) in kinds.members() {
            for output in outputs.items() {
                let targets: Vec<usize> =
                    output.items().iter().filter_map(|link| positions.get(link.text_at("node")?)).copied().collect();
                for target in &targets {
                    match &**kind {
                        "main" => nodes[*target].previous.push(from),
                        "ai_tool" => nodes[*target].tools.push(from),
                        "ai_languageModel" => nodes[*target].models.push(from),
                        _ => {}
                    }
                }
                nodes[from].next.extend((&**kind == "main").then_some(targets));
            }
        }
    }
    // A model's node is an agent only when it has tools.
    for (node, written) in nodes.iter_mut().zip(written).filter(|(node, _)| !node.tools.is_empty()) {
        if matches!(node.role, Role::Plain) {
            node.role = Role::Agent(described(file, written.get("parameters").unwrap_or(&Node::EMPTY)).into());
        }
    }
    Workflow { file, id: root.get("id").and_then(Node::scalar), name: root.text_at("name").map(str::to_owned), nodes }
}

/// A value that is given as it is, or picked from a list.
fn picked(parameter: &Node) -> Option<String> {
    parameter.get("value").unwrap_or(parameter).scalar().filter(|text| !text.is_empty())
}

fn step(file: &SourceFile, node: &Node, libraries: &Libraries) -> Step {
    let (node_type, empty) = (node.text_at("type").unwrap_or_default(), Node::EMPTY);
    let (kind, parameters) = (kind_of(node_type), node.get("parameters").unwrap_or(&empty));
    let location = file.location(node.get("name").map_or(node.offset, |name| name.offset));
    let (resource, operation) = operation_of(kind, node.get("typeVersion").and_then(Node::number), parameters);
    let first = |keys: &[String]| keys.iter().find_map(|key| parameters.at(key));
    let name = node.text_at("name").unwrap_or(node_type).to_owned();
    let role = match () {
        () if NODES.agents.matches(kind) || NODES.servers.matches(kind) => {
            Role::Agent(described(file, parameters).into())
        }
        () if NODES.clients.matches(kind) => {
            let url = first(&NODES.addresses).and_then(picked).filter(|url| !url.contains("{{"));
            let only = parameters.items_at("includeTools").iter().filter_map(Node::scalar);
            let only = only.filter(|_| parameters.text_at("include") == Some("selected")).collect();
            let url = url.map(|url| url.trim_start_matches('=').to_owned());
            Role::Client(
                McpServerFacts {
                    name: Some(name.clone()),
                    url,
                    only,
                    location: location.clone(),
                    ..Default::default()
                }
                .into(),
            )
        }
        () if NODES.reviews.matches(kind) => Role::Review,
        () if NODES.calls.matches(kind) => Role::Call(call(parameters)),
        () if NODES.entries.matches(kind) => Role::Entry,
        () if NODES.guardrails.matches(kind) => Role::Guardrail,
        () if operation == NODES.asks => Role::Question,
        () => approving_output(kind, parameters).map_or(Role::Plain, Role::Answer),
    };
    let site = node.get("parameters").map_or(location.clone(), |parameters| file.location(parameters.offset));
    let written = Written { file, node_type, kind, parameters, resource, operation, location: &site };
    let mut behaviour = if matches!(role, Role::Plain | Role::Question) {
        behaviour(&written, libraries)
    } else {
        Behaviour::default()
    };
    if let Some(last) =
        parameters.leaves().last().filter(|_| node.get("parameters").is_some() && !behaviour.reach.effects.is_empty())
    {
        behaviour.reach.functions.insert((
            file.path.clone(),
            site.line,
            file.location(last.offset).line.max(site.line),
        ));
    }
    let mut filled = Sources::of(parameters).from_model;
    filled.sort();
    filled.dedup_by(|later, earlier| later.0 == earlier.0);
    let provider = NODES.providers.iter().find(|(_, kinds)| kinds.matches(kind)).map(|(provider, _)| &**provider);
    let model = first(&NODES.models).and_then(picked).filter(|model| !model.starts_with('='));
    Step {
        node_type: node_type.to_owned(),
        is_disabled: node.get("disabled").is_some_and(Node::is_true),
        items: items(kind, parameters),
        description: first(&NODES.descriptions).and_then(Node::scalar),
        parameters: filled,
        trigger: trigger(node_type, parameters, &name, &location),
        model: (provider, model, parameters.at("options.temperature").and_then(Node::number)),
        name,
        location,
        role,
        behaviour,
        ..Step::default()
    }
}

fn described(file: &SourceFile, parameters: &Node) -> AgentFacts {
    let mut agent = AgentFacts::default();
    for node in NODES.instructions.iter().filter_map(|key| parameters.at(key)) {
        agent.instructions.extend(node.scalar().map(|text| Text { text, location: file.location(node.offset) }));
    }
    for row in &NODES.built_in {
        let is_on = |node: &&Node| match &node.data {
            Data::Table(_) | Data::Bool(true) => true,
            _ => node.items().iter().any(|item| item.text().is_some() && item.text() == row.holds.as_deref()),
        };
        for at in
            row.parameter.iter().filter_map(|key| parameters.at(key)).filter(is_on).map(|it| file.location(it.offset))
        {
            let effect = |capability| Effect { sandboxed: row.sandboxed, ..Effect::new(capability, vec![at.clone()]) };
            row.effect.iter().for_each(|capability| agent.own.add_effect(effect(*capability)));
        }
    }
    agent
}

fn call(parameters: &Node) -> Call {
    let id = parameters.get("workflowId").and_then(picked).unwrap_or_default();
    let mapped = parameters
        .members_at("workflowInputs.value")
        .iter()
        .map(|(name, value)| (name.to_string(), Sources::of(value)));
    Call {
        id: (!id.contains("$workflow.id")).then(|| id.trim_start_matches('=').to_owned()),
        name: parameters.text_at("workflowId.cachedResultName").map(str::to_owned),
        inputs: mapped.collect(),
    }
}

fn items(kind: &str, parameters: &Node) -> Items {
    if NODES.setters.matches(kind) {
        // The oldest version keeps the other fields unless it is told not to.
        let keeps_others = parameters.get("includeOtherFields").is_some_and(Node::is_true)
            || (parameters.get("values").is_some() && parameters.get("keepOnlySet").is_none());
        Items::Set { fields: assignments(parameters), keeps_others }
    } else if NODES.code.matches(kind) {
        Items::Computed(parameters.leaves().into_iter().filter_map(Node::text).collect())
    } else if NODES.routers.matches(kind) {
        Items::Kept
    } else {
        Items::Replaced
    }
}

/// The output of an If or a Filter that is taken only when a person has said yes.
fn approving_output(kind: &str, parameters: &Node) -> Option<usize> {
    let conditions = parameters.at("conditions.conditions").filter(|_| matches!(kind, "if" | "filter"))?.items();
    let test =
        conditions.iter().find(|test| test.text_at("leftValue").is_some_and(|left| left.contains("data.approved")))?;
    let right = test.get("rightValue").and_then(Node::scalar).unwrap_or_default();
    let expects_yes = match test.text_at("operator.operation")? {
        "true" => true,
        "false" => false,
        operation @ ("equals" | "notEquals") => right.contains("true") == (operation == "equals"),
        _ => return None,
    };
    // Another condition could lead to the same output.
    let is_any = parameters.text_at("conditions.combinator") == Some("or");
    (conditions.len() == 1 || is_any != expects_yes).then_some(usize::from(!expects_yes))
}

fn trigger(node_type: &str, parameters: &Node, name: &str, location: &Location) -> Option<TriggerFacts> {
    let kind = node_type.rsplit('.').next()?;
    let is_on = |key: &String| parameters.get(key).is_some_and(Node::is_true);
    let row = NODES.trigger.iter().find(|row| row.types.matches(kind) && row.needs.as_ref().is_none_or(is_on))?;
    let is_guarded = row.serves && parameters.text_at("authentication").is_some_and(|method| method != "none");
    Some(TriggerFacts {
        event: kind.to_owned(),
        who: if is_guarded { Starter::Authenticated } else { row.who },
        route: row.serves.then(|| parameters.text_at("path").map_or(name.to_owned(), |path| format!("/{path}"))),
        location: location.clone(),
    })
}

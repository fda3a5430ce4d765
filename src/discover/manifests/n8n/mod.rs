//! Agents in the workflows that n8n exports as JSON.

mod agents;
mod effects;
mod export;
mod paths;
mod values;
mod vocabulary;

use export::{Call, Role, Step, Workflow};
use memchr::memmem;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Symbols, describe_launch};
use crate::analysis::libraries::Libraries;
use crate::base::files::Files;
use crate::base::paths::{file_name, shared_depth};
use crate::base::source::SourceFile;
use crate::base::wording::folded;
use crate::discover::context::Notices;
use crate::model::facts::{AgentFacts, ObservedFlow, agent_id};

const FRAMEWORK: &str = "n8n";
/// Every node's type holds this.
const MARK: &str = "n8n-nodes-";

/// The index of a workflow, and of a node in it.
type NodeId = (usize, usize);

/// Every exported workflow, by what others may call it.
struct Exports<'a> {
    workflows: Vec<Workflow<'a>>,
    by_id: FxHashMap<String, Vec<usize>>,
    by_name: FxHashMap<String, Vec<usize>>,
    /// The MCP servers, by the path that each serves.
    servers: FxHashMap<String, Vec<NodeId>>,
    agent_ids: FxHashMap<NodeId, String>,
}

/// Whether the first bytes of a file that is too large to read may be an export's.
pub fn begins_like_export(start: &[u8]) -> bool {
    let has = |text: &str| memmem::find(start, text.as_bytes()).is_some();
    has(MARK) || (has("\"nodes\"") && has("\"parameters\""))
}

fn may_be_export(file: &SourceFile) -> bool {
    let has = |text: &str| memmem::find(file.code().as_bytes(), text.as_bytes()).is_some();
    file.path.ends_with(".json") && has(MARK) && has("\"nodes\"")
}

pub fn agents(
    files: Files,
    libraries: &Libraries,
    flows: &mut Vec<ObservedFlow>,
    notices: &mut Notices,
) -> Vec<AgentFacts> {
    let exported = files.0.par_iter().filter(|file| may_be_export(file));
    let read: Vec<_> = exported.map(|file| (file, export::read(file, libraries))).collect();
    let (mut workflows, mut symbols) = (Vec::new(), Vec::new());
    for (file, (found, error)) in read {
        let lost = if found.is_empty() { "its n8n agents are not listed" } else { "what follows is not read" };
        error.iter().for_each(|error| notices.syntax_error(file, error, lost));
        let mut of_file = Symbols::default();
        for workflow in found {
            let agents = workflow
                .nodes
                .iter()
                .enumerate()
                .filter(|(_, it)| matches!(it.role, Role::Agent(_)) && !it.is_disabled);
            symbols.extend(agents.map(|(index, node)| ((workflows.len(), index), of_file.next(&node.name))));
            workflows.push(workflow);
        }
    }
    let exports = Exports::new(workflows, &symbols);
    let found: Vec<_> =
        symbols.into_par_iter().filter_map(|(id, symbol)| agents::agent(&exports, id, symbol, libraries)).collect();
    let described = |(mut agent, own_flows): (AgentFacts, Vec<ObservedFlow>)| {
        flows.extend(own_flows);
        describe_launch(&mut agent);
        agent
    };
    found.into_iter().map(described).collect()
}

impl<'a> Exports<'a> {
    fn new(workflows: Vec<Workflow<'a>>, symbols: &[(NodeId, String)]) -> Self {
        let (by_id, by_name, servers, agent_ids) = Default::default();
        let mut exports = Self { workflows, by_id, by_name, servers, agent_ids };
        for (index, Workflow { file, id, name, nodes }) in exports.workflows.iter().enumerate() {
            if nodes.iter().any(|node| matches!(node.role, Role::Entry)) {
                id.iter().for_each(|id| exports.by_id.entry(id.clone()).or_default().push(index));
                // A download is named after its workflow.
                for name in name.as_deref().into_iter().chain(file_name(&file.path).strip_suffix(".json")) {
                    exports.by_name.entry(folded(name)).or_default().push(index);
                }
            }
        }
        for (id @ (workflow, index), symbol) in symbols {
            let Workflow { file, nodes, .. } = &exports.workflows[*workflow];
            exports.agent_ids.insert(*id, agent_id(&file.path, symbol));
            let served = nodes[*index].trigger.as_ref().and_then(|trigger| trigger.route.clone());
            served.into_iter().for_each(|path| exports.servers.entry(path).or_default().push(*id));
        }
        exports
    }

    fn node(&self, (workflow, index): NodeId) -> &Step {
        &self.workflows[workflow].nodes[index]
    }

    /// Copies of a workflow share its id and its name, so the nearest is taken.
    fn nearness(&self, workflow: usize, path: &str) -> usize {
        shared_depth(&self.workflows[workflow].file.path, path)
    }

    /// The nodes at which a called workflow starts. Empty if it is not here.
    fn entries_of(&self, caller: usize, call: &Call) -> Vec<NodeId> {
        let named = || self.by_name.get(&Some(folded(call.name.as_ref()?)).filter(|name| !name.is_empty())?);
        let nearest = |id: &String| {
            let candidates = self.by_id.get(id).or_else(named)?.iter().copied();
            candidates.max_by_key(|index| (*index == caller, self.nearness(*index, &self.workflows[caller].file.path)))
        };
        let Some(callee) = call.id.as_ref().map_or(Some(caller), nearest) else { return Vec::new() };
        let nodes = self.workflows[callee].nodes.iter().enumerate();
        nodes.filter(|(_, node)| matches!(node.role, Role::Entry)).map(|(index, _)| (callee, index)).collect()
    }

    /// The id of the exported MCP server that an address's path leads to.
    fn server_at(&self, url_path: &str, from: &str) -> Option<&String> {
        let served = url_path.strip_prefix("/mcp-test").or(url_path.strip_prefix("/mcp"))?.trim_end_matches("/sse");
        let nearest = self.servers.get(served)?.iter().max_by_key(|(workflow, _)| self.nearness(*workflow, from))?;
        self.agent_ids.get(nearest)
    }
}

//! `langgraph.json`, which gives graphs in the code the names that they are served under.

use std::collections::BTreeMap;

use crate::base::document::{self, Node};
use crate::base::files::Files;
use crate::base::paths::join_inside;
use crate::base::paths::{file_name, parent};
use crate::base::vocabulary::Control;
use crate::discover::context::Notices;
use crate::model::facts::{AgentFacts, Evidence};

pub fn complete(files: Files, agents: &mut [AgentFacts], notices: &mut Notices) {
    let mut graphs = None;
    for file in files.0.iter().filter(|file| file_name(&file.path) == "langgraph.json") {
        let manifest = match document::json(file.code()) {
            Ok(manifest) => manifest,
            Err(error) => {
                notices.syntax_error(file, &error, "the graphs' names are not read");
                continue;
            }
        };
        let auth = manifest.at("auth.path");
        for (name, graph) in manifest.members_at("graphs") {
            let served = graphs.get_or_insert_with(|| Graphs::of(agents)).served(parent(&file.path), graph);
            let Some(index) = served else { continue };
            let agent = &mut agents[index];
            agent.display_name.get_or_insert_with(|| name.to_string());
            let description = format!("served as \"{name}\" (in {})", file.path);
            agent.evidence.push(Evidence {
                id: "CONFIG_LANGGRAPH".to_owned(),
                line: agent.location.line,
                description,
                weight: 0,
            });
            if let Some(auth) = auth {
                agent.controls.entry(Control::Authentication).or_insert_with(|| file.location(auth.offset));
            }
        }
    }
}

/// The agents' indexes, as a manifest can name them.
#[derive(Default)]
struct Graphs {
    /// By file and symbol. An agent's own name wins over another's alias.
    named: BTreeMap<(String, String), usize>,
    /// `None` for a file with several.
    alone_in: BTreeMap<String, Option<usize>>,
}

impl Graphs {
    fn of(agents: &[AgentFacts]) -> Self {
        let mut graphs = Self::default();
        for (index, AgentFacts { location, symbol, .. }) in agents.iter().enumerate() {
            graphs.named.entry((location.path.to_string(), symbol.clone())).or_insert(index);
            graphs.alone_in.entry(location.path.to_string()).and_modify(|only| *only = None).or_insert(Some(index));
        }
        for (index, agent) in agents.iter().enumerate() {
            for alias in &agent.aliases {
                graphs.named.entry(alias.clone()).or_insert(index);
            }
        }
        graphs
    }

    /// The agent that `./file.py:name` stands for: the one of that name, else the file's only one.
    fn served(&self, folder: &str, graph: &Node) -> Option<usize> {
        let (path, symbol) = graph.text_at("path").or(graph.text())?.rsplit_once(':')?;
        let name = (join_inside(folder, path)?, symbol.to_owned());
        self.named.get(&name).copied().or_else(|| *self.alone_in.get(&name.0)?)
    }
}

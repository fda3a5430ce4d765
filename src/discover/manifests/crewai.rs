//! CrewAI's `agents.yaml`, whose entries are the settings of agents that the code builds.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::set_model;
use crate::base::document::{self, Node};
use crate::base::files::{Files, code_from_line};
use crate::base::paths::join_inside;
use crate::base::paths::parent;
use crate::base::source::SourceFile;
use crate::base::vocabulary::{Capability, Control};
use crate::discover::context::Notices;
use crate::model::facts::{AgentFacts, Effect, Evidence, Origin, Text};

const DEFAULT_PATH: &str = "config/agents.yaml";

pub fn complete(files: Files, agents: &mut [AgentFacts], notices: &mut Notices) {
    let mut manifests: BTreeMap<&str, Option<Node>> = BTreeMap::new();
    let mut named_by = BTreeMap::new();
    for agent in agents.iter_mut().filter(|agent| agent.origin == Origin::Code && agent.frameworks.contains("crewai")) {
        let Some(code) = files.get(&agent.location.path) else { continue };
        let file = *named_by.entry(&code.path).or_insert_with(|| manifest_file(files, code));
        let Some((key, file)) = configured_key(code, agent.location.line).zip(file) else {
            continue;
        };
        let parse = || {
            document::yaml(file.code())
                .inspect_err(|error| notices.syntax_error(file, error, "the agents' settings are not read"))
                .ok()
        };
        if let Some(entry) =
            manifests.entry(&file.path).or_insert_with(parse).as_ref().and_then(|manifest| manifest.get(key))
        {
            agent.evidence.push(Evidence {
                id: "CONFIG_CREWAI".to_owned(),
                line: agent.location.line,
                description: format!("configured as {key} (in {})", file.path),
                weight: 0,
            });
            apply(agent, file, entry);
        }
    }
}

fn quoted(text: &str) -> impl Iterator<Item = &str> {
    text.split(['"', '\'']).skip(1).step_by(2)
}

/// The key in `config=self.agents_config["key"]`, in the call that starts on this line.
fn configured_key(code: &SourceFile, line: u32) -> Option<&str> {
    let mut depth = 0_isize;
    let call = code_from_line(code, line).lines().enumerate().take_while(|(index, line)| {
        let is_inside = *index == 0 || depth > 0;
        depth += line.matches('(').count() as isize - line.matches(')').count() as isize;
        is_inside
    });
    let setting = call
        .filter_map(|(_, line)| Some(line.split_once("config")?.1))
        .find(|rest| rest.trim_start().starts_with('='))?;
    quoted(setting.split(',').next()?).next()
}

/// The YAML file that the code names for its agents, else CrewAI's default.
fn manifest_file<'a>(files: Files<'a>, code: &SourceFile) -> Option<&'a Arc<SourceFile>> {
    let lines = code.code().lines().filter(|line| line.contains("agent"));
    let named = lines.flat_map(quoted).filter(|text| text.ends_with(".yaml") || text.ends_with(".yml"));
    named.chain([DEFAULT_PATH]).find_map(|path| files.get(&join_inside(parent(&code.path), path)?))
}

fn apply(agent: &mut AgentFacts, file: &SourceFile, entry: &Node) {
    if agent.display_name.is_none() {
        agent.display_name = entry.text_at("role").map(|role| role.split_whitespace().collect::<Vec<_>>().join(" "));
    }
    for node in ["role", "goal", "backstory"].into_iter().filter_map(|key| entry.get(key)) {
        agent
            .instructions
            .extend(node.text().map(|text| Text { text: text.to_owned(), location: file.location(node.offset) }));
    }
    // A name without a digit or a provider is a method of the crew, which returns the model.
    let is_model = |name: &&str| {
        name.contains(|character: char| character == '/' || character.is_ascii_digit()) && !name.contains('_')
            || name.contains('/')
    };
    if let Some(model) = entry.text_at("llm").filter(is_model).filter(|_| agent.models.is_empty()) {
        set_model(agent, model);
    }
    if let Some(setting) = entry.get("allow_code_execution").filter(|setting| setting.is_true()) {
        let sandboxed = entry.text_at("code_execution_mode") != Some("unsafe");
        agent.own.add_effect(Effect {
            sandboxed,
            ..Effect::new(Capability::CodeExecution, vec![file.location(setting.offset)])
        });
    }
    if let Some(setting) = entry.get("guardrail") {
        agent.controls.entry(Control::Validation).or_insert_with(|| file.location(setting.offset));
    }
    if agent.tools.is_empty() {
        let names = entry.items_at("tools").iter().filter_map(Node::text);
        agent.unresolved_tools.extend(names.map(|name| format!("{} names the tool {name}", file.path)));
    }
}

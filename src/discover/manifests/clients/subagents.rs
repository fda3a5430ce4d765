//! The agents that a project or a plugin defines for a coding agent: Markdown with a header, or an entry in its settings.

use rustc_hash::{FxHashMap, FxHashSet};

use super::super::products::{self, Answerer, Permissions, Policy, Product, ProjectSettings, equip, rule_names};
use super::super::{Configured, markdown, new_agent, set_model};
use super::plugins::{Plugin, Plugins};
use super::servers::listed_in;
use crate::base::document::{Data, Node};
use crate::base::files::Files;
use crate::base::paths::{is_under, parent, stem};
use crate::base::source::SourceFile;
use crate::discover::context::{Code, Notices};
use crate::input::tree::clients::{client_file, client_of};
use crate::model::facts::{AgentFacts, Text};

/// A subagent as it is written.
struct Definition<'a> {
    product: &'static Product,
    name: &'a str,
    file: &'a SourceFile,
    header: &'a Node,
    /// Where its prompt starts, in a Markdown file.
    body: Option<usize>,
    plugin: Option<&'a Plugin<'a>>,
}

pub fn read(
    files: Files,
    plugins: &Plugins,
    code: &dyn Code,
    configured: &mut Configured,
    notices: &mut Notices,
) -> Vec<AgentFacts> {
    let of_plugins = plugins.0.iter().flat_map(|(folder, plugin)| {
        let product = products::find(plugin.client).filter(|product| !product.subagents.folders.is_empty());
        plugin.agents.iter().filter_map(move |file| Some((product?, &**folder, *file, Some(plugin))))
    });
    let of_projects =
        files.0.iter().filter_map(|file| in_project(&file.path).map(|(it, folder)| (it, folder, &**file, None)));
    let (mut agents, mut bypasses) = (Vec::new(), Vec::new());
    let (mut projects, mut seen) = (FxHashMap::default(), FxHashSet::default());
    for (product, folder, file, plugin) in of_projects.chain(of_plugins).filter(|(.., file, _)| seen.insert(&file.path))
    {
        let (project, answerer) = &*projects.entry((&product.id, folder)).or_insert_with(|| {
            (
                ProjectSettings::at(product, folder, files, configured),
                if plugin.is_some() { Answerer::Person } else { answerer(product, folder, code) },
            )
        });
        if !file.path.ends_with(".md") {
            for (name, header, _) in project.agents.iter().filter(|(.., own)| own.path == file.path) {
                let definition = Definition { product, name, file, header, body: None, plugin };
                agents.extend(agent(&definition, project, *answerer, configured).map(|(agent, _)| agent));
            }
        } else if let Some(page) = markdown::read(file, "the agent is not listed", notices) {
            let name = page.header.text_at("name").filter(|name| !name.is_empty()).unwrap_or(stem(&file.path));
            let definition = Definition { product, name, file, header: &page.header, body: Some(page.body), plugin };
            let Some((agent, mut own)) = agent(&definition, project, *answerer, configured) else { continue };
            own.mode = None;
            bypasses.extend(own.bypasses(product));
            agents.push(agent);
        }
    }
    configured.bypasses.extend(bypasses);
    agents
}

/// The product whose subagents a file may define, and the folder of its project.
pub fn in_project(path: &str) -> Option<(&'static Product, &str)> {
    let folder_before = |place: &String| {
        let (folder, _) = path.split_once(place.as_str())?;
        if folder.is_empty() { Some(folder) } else { folder.strip_suffix('/') }
    };
    if path.ends_with(".md") && client_of(path).is_some() {
        return products::all().iter().find_map(|it| Some((it, it.subagents.folders.iter().find_map(folder_before)?)));
    }
    let product = products::find(client_file(path)?.client.as_ref()?).filter(|it| !it.settings.agents.is_empty())?;
    Some((product, product.settings.files.iter().rev().find_map(folder_before)?))
}

/// Where code beside the project uses the product's SDK, that code decides what is asked.
fn answerer(product: &Product, folder: &str, code: &dyn Code) -> Answerer {
    let scope = if parent(folder).is_empty() { folder } else { parent(folder) };
    let is_host = |agent: &AgentFacts| {
        product.subagents.framework.as_ref().is_some_and(|framework| agent.frameworks.contains(framework))
            && is_under(&agent.location.path, scope)
    };
    if code.agents().iter().any(is_host) { Answerer::Program } else { Answerer::Person }
}

/// The agent, and the permissions in its own header.
fn agent(
    definition: &Definition,
    project: &ProjectSettings,
    answerer: Answerer,
    configured: &Configured,
) -> Option<(AgentFacts, Permissions)> {
    let &Definition { product, file, header, plugin, .. } = definition;
    if header.get("disable").is_some_and(Node::is_true) {
        return None;
    }
    let (mut agent, locate) = (described(definition), |offset| file.location(offset));
    let mut own = Permissions::default();
    own.read(product, &product.subagents.header, header, &locate);
    // A plugin's subagent may not choose its mode, its servers or its hooks.
    let is_bypass = |name: &String| product.modes.get(name).is_some_and(|mode| mode.bypass);
    let is_usable = |(name, _): &&(String, _)| !(is_bypass(name) && project.permissions.forbids_bypass);
    let own_mode = own.mode.as_ref().filter(|_| plugin.is_none()).filter(is_usable);
    agent.bypass = own_mode.filter(|(name, _)| is_bypass(name)).map(|(_, at)| at.clone());
    let of_project = project.permissions.mode.as_ref().filter(is_usable);
    let binding = of_project.filter(|(name, _)| product.modes.get(name).is_some_and(|mode| mode.binds_subagents));
    let of_product = product.subagents.mode.clone().map(|name| (name, agent.location.clone()));
    // A mode that the project cannot enforce must not hide a looser one.
    let mode =
        own_mode.filter(|(name, _)| is_bypass(name)).or(binding).or(own_mode).or(of_project).or(of_product.as_ref());
    let nearby: Vec<&str> =
        plugin.map_or(vec![&file.path], |plugin| plugin.settings.iter().map(String::as_str).collect());
    let answers = project.answers.iter().chain(nearby.iter().flat_map(|path| configured.answers_in(path))).collect();
    let policy = Policy { product, layers: vec![&project.permissions, &own], mode, answers };

    let listed = header.get("tools").filter(|tools| !matches!(tools.data, Data::Table(_)));
    let rules = listed.into_iter().flat_map(Node::items).filter_map(Node::text).flat_map(rule_names);
    let mut wanted: Vec<String> = rules.map(|rule| rule.split('(').next().unwrap_or(rule).to_owned()).collect();
    let inherits = listed.is_none() || wanted.iter().any(|name| name == "*");
    if inherits {
        wanted.clone_from(&product.inherited);
    }
    let implied = product.subagents.implied.iter().filter(|(key, _)| header.get(key).is_some());
    wanted.extend(implied.flat_map(|(_, tools)| tools.iter().cloned()));

    let named = product.subagents.header.servers.iter().filter_map(|key| header.get(key)).find(|_| plugin.is_none());
    let by_name = named.into_iter().flat_map(Node::items).filter_map(Node::text);
    wanted.extend(by_name.map(|server| product.prefix_of(server) + "*"));
    let asked_for: FxHashSet<&str> = wanted.iter().filter_map(|name| Some(product.server_of(name)?.0)).collect();
    let of_plugin = nearby.iter().filter(|_| plugin.is_some()).flat_map(|path| configured.servers_in(path));
    let mut servers = named.map_or(Vec::new(), |table| listed_in(table, &locate));
    let mut names: FxHashSet<Option<String>> = servers.iter().map(|server| server.name.clone()).collect();
    let shared = project.servers.iter().chain(of_plugin).filter(|server| names.insert(server.name.clone()));
    servers.extend(
        shared.filter(|it| inherits || it.name.as_deref().is_some_and(|name| asked_for.contains(name))).cloned(),
    );

    let listed_at = listed.map_or_else(|| agent.location.clone(), |tools| locate(tools.offset));
    equip(&mut agent, &policy, (&wanted, &listed_at), servers, answerer);
    agent
        .unresolved_tools
        .extend(project.unread.iter().map(|at| format!("{} could not be read, and may allow more", at.path)));
    Some((agent, own))
}

fn described(&Definition { product, name, file, header, body, .. }: &Definition) -> AgentFacts {
    let location =
        file.location(header.get("name").map_or(if body.is_some() { 0 } else { header.offset }, |it| it.offset));
    let evidence =
        [format!("AGENT_CONFIG_{}_SUBAGENT", product.id.to_uppercase()), format!("{} subagent", product.title)];
    let language = if body.is_some() { "markdown" } else { "json" };
    let mut agent = new_agent(name, location, language, "", evidence.each_ref().map(String::as_str));
    agent.frameworks = product.subagents.framework.iter().cloned().collect();
    agent.platform = product.subagents.platform.as_deref();
    agent.providers.extend(product.provider.map(|provider| provider.0.to_owned()));
    header
        .text_at("model")
        .filter(|model| *model != "inherit")
        .into_iter()
        .for_each(|model| set_model(&mut agent, model));
    let texts =
        ["description", "prompt"].into_iter().filter_map(|key| Some((header.text_at(key)?, header.get(key)?.offset)));
    for (text, offset) in texts.chain(body.map(|body| (&file.code()[body..], body as u32))) {
        agent.instructions.push(Text { text: text.to_owned(), location: file.location(offset) });
    }
    agent
}

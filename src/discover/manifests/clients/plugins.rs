//! Plugins and extensions: folders that bring a client subagents, commands, hooks and servers.

use std::collections::BTreeMap;

use super::Document;
use crate::base::document::Node;
use crate::base::files::Files;
use crate::base::paths::{ancestors, join, join_inside};
use crate::base::source::SourceFile;
use crate::input::tree::clients::{ClientFile, client_file};

/// The keys of a manifest that may name files, each with a file that is read in the same way.
const REFERENCES: [(&str, &str); 2] = [("mcpServers", ".mcp.json"), ("hooks", "hooks/hooks.json")];

pub struct Plugin<'a> {
    pub client: &'static str,
    pub agents: Vec<&'a SourceFile>,
    pub commands: Vec<&'a SourceFile>,
    /// The files that may list its servers and its hooks.
    pub settings: Vec<String>,
}

/// By their folders.
pub struct Plugins<'a>(pub BTreeMap<String, Plugin<'a>>);

impl<'a> Plugins<'a> {
    /// The nearest above a file, with its folder.
    pub fn around(&self, path: &str) -> Option<(&String, &Plugin<'a>)> {
        ancestors(path).find_map(|folder| self.0.get_key_value(folder))
    }
}

/// The document itself, or for a marketplace the manifest of each plugin that lies in the repository.
pub fn entries(document: Document) -> Vec<Document> {
    let Some(folder) = document.plugin.as_ref().filter(|_| document.kind.lists_plugins) else { return vec![document] };
    let entry = |entry: &Node| {
        let source = entry.text_at("source")?;
        let base = document.root.text_at("metadata.pluginRoot").filter(|_| !source.starts_with('.')).unwrap_or("");
        Some(Document { root: entry.clone(), plugin: Some(join_inside(&join(folder, base), source)?), ..document })
    };
    document.root.items_at("plugins").iter().filter_map(entry).collect()
}

fn paths_at(manifest: &Document, key: &str) -> Vec<(String, u32)> {
    let path = |item: &Node| Some((join_inside(manifest.plugin.as_ref()?, item.text()?)?, item.offset));
    manifest.root.items_at(key).iter().filter_map(path).collect()
}

/// The files of servers and of hooks that a manifest names, each with where it does and how to read it.
pub fn referred_files(manifest: &Document) -> Vec<(String, u32, &'static ClientFile)> {
    let referred = |(key, like): (&str, &str)| {
        let kind = client_file(like);
        paths_at(manifest, key).into_iter().filter_map(move |(path, offset)| Some((path, offset, kind?)))
    };
    REFERENCES.into_iter().flat_map(referred).filter(|(path, ..)| path.ends_with(".json")).collect()
}

pub fn of<'a>(documents: &[Document], files: Files<'a>) -> Plugins<'a> {
    let mut plugins = BTreeMap::new();
    for (manifest, folder) in documents.iter().filter_map(|document| Some((document, document.plugin.as_ref()?))) {
        let pages = |key: &str| {
            let mut places: Vec<String> = paths_at(manifest, key).into_iter().map(|(path, _)| path).collect();
            places.extend(places.is_empty().then(|| join(folder, key)));
            let found = places.into_iter().flat_map(|place| files.get(&place).into_iter().chain(files.under(&place)));
            found.map(|file| &**file).filter(|file| file.path.ends_with(".md"))
        };
        let plugin = plugins.entry(folder.clone()).or_insert_with(|| Plugin {
            client: manifest.client,
            agents: Vec::new(),
            commands: Vec::new(),
            settings: REFERENCES.map(|(_, path)| join(folder, path)).into(),
        });
        plugin.agents.extend(pages("agents"));
        plugin.commands.extend(pages("commands"));
        plugin.settings.extend(referred_files(manifest).into_iter().map(|(path, ..)| path));
        plugin.settings.extend((!manifest.kind.lists_plugins).then(|| manifest.file.path.to_string()));
        plugin.settings.sort();
        plugin.settings.dedup();
    }
    Plugins(plugins)
}

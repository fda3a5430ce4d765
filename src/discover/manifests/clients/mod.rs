//! The files of editors and coding agents: their MCP servers, approval settings, plugins and subagents.

mod bypasses;
pub mod plugins;
pub mod sdk;
pub mod servers;
pub mod subagents;

use rustc_hash::FxHashSet;

use super::{Configured, parse};
use crate::base::document::Node;
use crate::base::files::Files;
use crate::base::paths::{join_inside, parent};
use crate::base::source::SourceFile;
use crate::discover::context::Notices;
use crate::input::tree::clients::{ClientFile, client_file, client_of};

/// A plugin's files lie in no client's folder.
pub const DEFAULT_CLIENT: &str = "claude";

/// A client's file, or one plugin's entry in a list of them.
pub struct Document<'a> {
    pub file: &'a SourceFile,
    pub root: Node,
    pub kind: &'static ClientFile,
    pub client: &'static str,
    /// For a plugin's manifest, the plugin's folder.
    pub plugin: Option<String>,
}

/// Parses each client's file, and records its servers and the approval that it switches off.
pub fn read<'a>(files: Files<'a>, configured: &mut Configured, notices: &mut Notices) -> Vec<Document<'a>> {
    let mut documents = Vec::new();
    for file in files.0 {
        let is_wanted = |kind: &&ClientFile| {
            kind.mentions.is_empty() || kind.mentions.iter().any(|word| file.code().contains(word))
        };
        let Some(kind) = client_file(&file.path).filter(is_wanted) else { continue };
        let client = kind.client.as_deref().or(client_of(&file.path)).unwrap_or(DEFAULT_CLIENT);
        documents.extend(document(file, kind, client, notices).into_iter().flat_map(plugins::entries));
    }
    let mut seen: FxHashSet<&str> = documents.iter().map(|document| &*document.file.path).collect();
    let mut referred = Vec::new();
    for manifest in &documents {
        for (path, offset, read_as) in plugins::referred_files(manifest) {
            match files.get(&path) {
                Some(file) if seen.insert(&file.path) => {
                    referred.extend(document(file, read_as, manifest.client, notices))
                }
                Some(_) => {}
                None => {
                    notices.warn(manifest.file.location(offset), format!("the plugin names {path}, which was not read"))
                }
            }
        }
    }
    documents.extend(referred);
    for document in &documents {
        servers::read(document, configured, notices);
        configured.bypasses.extend(bypasses::of(document));
    }
    documents
}

fn document<'a>(
    file: &'a SourceFile,
    kind: &'static ClientFile,
    client: &'static str,
    notices: &mut Notices,
) -> Option<Document<'a>> {
    let lost =
        if kind.servers.is_empty() { "its hooks are not read" } else { "its MCP servers and settings are not read" };
    let root = parse(file).map_err(|error| notices.syntax_error(file, &error, lost)).ok()?;
    let plugin = kind.plugin_root.as_ref().and_then(|folder| join_inside(parent(&file.path), folder));
    Some(Document { file, root, kind, client, plugin })
}

/// Editors write a setting's path as one key, as nested tables, or as both.
fn setting<'a>(root: &'a Node, path: &str) -> Option<&'a Node> {
    let nested = |(at, _)| setting(root.get(&path[..at])?, &path[at + 1..]);
    if path.is_empty() { Some(root) } else { root.get(path).or_else(|| path.match_indices('.').find_map(nested)) }
}

//! Finds the repository's own MCP server that a command launches.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::base::paths::{ancestors, join, parent, shared_depth};
use crate::model::facts::{AgentFacts, McpServerFacts};

/// Servers, each a path and its agent's index, sorted by both.
type Listed = Vec<(Arc<str>, usize)>;

#[derive(Default)]
pub struct LocalServers {
    by_stem: FxHashMap<String, Listed>,
    /// By each run of whole names that ends the stem.
    by_ending: FxHashMap<String, Listed>,
    by_folder: FxHashMap<String, Listed>,
}

/// A path without its extension, and as it was before it was compiled.
fn stem(path: &str) -> String {
    path.rsplit_once('.').map_or(path, |(stem, _)| stem).replace("dist/", "src/").replace("build/", "src/")
}

impl LocalServers {
    /// The agents are sorted by path.
    pub fn among(agents: &[AgentFacts]) -> Self {
        let mut servers = Self::default();
        for (index, agent) in agents.iter().enumerate().filter(|(_, agent)| agent.is_mcp_server()) {
            let (path, stem) = (&agent.location.path, stem(&agent.location.path));
            let add = |lists: &mut FxHashMap<String, Listed>, key: &str| {
                lists.entry(key.to_owned()).or_default().push((path.clone(), index));
            };
            add(&mut servers.by_stem, &stem);
            add(&mut servers.by_folder, parent(path));
            for start in std::iter::once(0).chain(stem.match_indices('/').map(|(at, _)| at + 1)) {
                add(&mut servers.by_ending, &stem[start..]);
            }
        }
        servers
    }

    /// The server whose file or module a command names, nearest to where it is launched. It is never the `client`.
    pub fn launched_by(&self, server: &McpServerFacts, client: usize) -> Option<usize> {
        let from = &*server.location.path;
        let modules = server
            .command
            .windows(2)
            .filter(|pair| pair[0] == "-m")
            .map(|pair| format!("{}.py", pair[1].replace('.', "/")));
        let files = server.command.iter().filter(|word| {
            [".py", ".ts", ".js", ".mjs", ".cjs", ".mts"].iter().any(|extension| word.ends_with(extension))
        });
        let nearest = |lists: &FxHashMap<String, Listed>, keys: &mut dyn Iterator<Item = &str>| {
            let found = keys.filter_map(|key| nearest_in(lists.get(key)?, from, client));
            found.map(|(path, index)| (shared_depth(path, from), *index)).max().map(|(_, index)| index)
        };
        files.cloned().chain(modules).find_map(|word| {
            let relative = word.rsplit('}').next().unwrap_or(&word).trim_start_matches('/');
            let exact: Vec<String> = ancestors(from).map(|folder| stem(&join(folder, relative))).collect();
            let exact = || exact.iter().map(String::as_str);
            let ending = stem(relative.trim_start_matches(['.', '/']));
            // An entry point may only start the server that the file beside it defines.
            let beside = exact().map(parent).filter(|folder| relative.contains('/') && *folder != parent(from));
            nearest(&self.by_stem, &mut exact())
                .or_else(|| nearest(&self.by_ending, &mut std::iter::once(&*ending)))
                .or_else(|| nearest(&self.by_folder, &mut exact().chain(beside)))
        })
    }
}

/// The last of the servers that share the most of a path.
fn nearest_in<'a>(servers: &'a Listed, from: &str, client: usize) -> Option<&'a (Arc<str>, usize)> {
    let last_where = |start: &str, fits: &dyn Fn(&str) -> bool| {
        let rest = &servers[servers.partition_point(|(path, _)| **path < *start)..];
        rest[..rest.partition_point(|(path, _)| fits(path))].iter().rfind(|(_, index)| *index != client)
    };
    last_where(from, &|path| path == from).or_else(|| {
        ancestors(from).find_map(|folder| {
            let start = if folder.is_empty() { "" } else { &from[..=folder.len()] };
            last_where(start, &|path| path.starts_with(start))
        })
    })
}

//! Where editors and coding agents keep their configuration, by `clients.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::base::paths::parent;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Layout {
    bundle_marks: Vec<String>,
    other_files: Vec<String>,
    folders: BTreeMap<String, String>,
    file: Vec<ClientFile>,
}

/// One kind of file. `clients.toml` gives the meaning of each key.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ClientFile {
    paths: Vec<String>,
    pub client: Option<String>,
    pub mentions: Vec<String>,
    pub servers: Vec<String>,
    pub may_be_table: bool,
    pub ignores_trust: bool,
    pub hooks: bool,
    pub commands: Vec<String>,
    pub packages: Vec<String>,
    pub settings: Option<String>,
    pub plugin_root: Option<String>,
    pub lists_plugins: bool,
}

static LAYOUT: LazyLock<Layout> =
    LazyLock::new(|| toml::from_str(include_str!("clients.toml")).expect("the built-in data is valid"));

/// Whether a path ends with these names, each of which may start with `*`.
pub fn ends_with_names(path: &str, pattern: &str) -> bool {
    let mut names = path.rsplit('/');
    pattern.rsplit('/').all(|wanted| {
        names.next().is_some_and(|name| wanted.strip_prefix('*').map_or(name == wanted, |end| name.ends_with(end)))
    })
}

pub fn client_file(path: &str) -> Option<&'static ClientFile> {
    let path = path.strip_suffix(".jsonc").map_or(path, |_| &path[..path.len() - 1]);
    LAYOUT.file.iter().find(|file| file.paths.iter().any(|pattern| ends_with_names(path, pattern)))
}

/// The client in whose folder a file lies.
pub fn client_of(path: &str) -> Option<&'static str> {
    parent(path).rsplit('/').find_map(|folder| LAYOUT.folders.get(folder)).map(String::as_str)
}

/// `.github` holds much that is not Copilot's.
pub(super) fn is_in_client_folder(path: &str) -> bool {
    client_of(path).is_some() && !path.contains(".github/")
}

pub(super) fn is_in_hooks_folder(path: &str) -> bool {
    ends_with_names(path, "hooks/*")
}

pub(super) fn configures_agents(path: &str) -> bool {
    client_file(path).is_some()
        || LAYOUT.other_files.iter().any(|pattern| ends_with_names(path, pattern))
        || (is_in_client_folder(path) && path.ends_with(".md") && path.contains("/agent"))
}

/// Whether a folder with this entry is a plugin or a skill.
pub(super) fn marks_bundle(name: &str) -> bool {
    LAYOUT.bundle_marks.iter().any(|mark| mark == name)
}

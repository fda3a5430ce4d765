//! What libraries do, as data: one file per library, in the format of `docs/library-format.md`.
//! Only a file's header is read at start-up; its models are read when a project first imports it.

mod agent_models;
#[cfg(test)]
mod catalogue;
mod models;
mod pattern;
mod selector;
mod usage;

use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use serde::Deserialize;

pub use agent_models::*;
pub use models::*;
pub use pattern::{CALL, ITEM, State, wildcard_match};
pub use selector::{Condition, Expected, Pick, Selector, Selectors};
pub use usage::{Usage, note_call};

use crate::base::error::{Error, Result};
use crate::base::source::line_at;
use pattern::Trie;

const BUILT_IN: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/libraries.rs"));

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    Python,
    TypeScript,
    Any,
}

/// A file's models, with their paths compiled.
pub struct Library {
    pub file: LibraryFile,
    trie: Trie,
    /// Only for a team's own file.
    usage: Option<Usage>,
}

impl Library {
    fn parse(path: &str, text: &str, is_own: bool) -> Result<Self> {
        let file: LibraryFile = toml::from_str(text).map_err(|error| {
            let line = error.span().map(|span| line_at(text, span.start));
            Error::in_file(path, line, format!("{}; see docs/library-format.md", error.message().trim()))
        })?;
        let trie = Trie::of(&file, is_own).map_err(|(pattern, problem)| {
            let line = text.find(&pattern).map(|at| line_at(text, at));
            Error::in_file(path, line, format!("the path `{pattern}` {problem}"))
        })?;
        Ok(Self { file, trie, usage: is_own.then(|| Usage::new(path, text)) })
    }

    /// Whether the library is about models, agents or tools.
    pub fn concerns_agents(&self) -> bool {
        let file = &self.file;
        let calls_model = |spec: &CallModel| {
            spec.source == Some(SourceKind::Model) || !spec.model.is_empty() || !spec.model_fields.is_empty()
        };
        !file.agent.is_empty() || !file.tool.is_empty() || file.call.iter().any(calls_model)
    }

    /// Whether its calls matter wherever they are: a rule judges them, or they register a job's handler.
    pub fn is_watched(&self) -> bool {
        self.file.call.iter().any(|spec| {
            !spec.timeout.is_empty()
                || !spec.artifact.is_empty()
                || !spec.provides.is_empty()
                || (spec.channel.is_some() && !spec.listens.is_empty())
        })
    }
}

struct Entry {
    header: LibraryFile,
    /// The text of a built-in file, until its models are needed.
    text: &'static str,
    library: OnceLock<Option<Library>>,
}

impl Entry {
    /// A test holds that every built-in file parses.
    fn library(&self) -> Option<&Library> {
        self.library.get_or_init(|| Library::parse(&self.header.name, self.text, false).ok()).as_ref()
    }
}

pub struct Libraries {
    entries: Vec<Entry>,
    by_root: FxHashMap<String, Vec<usize>>,
    /// Roots such as `langchain_*`.
    by_wildcard: Vec<(String, usize)>,
    /// The files that tell a value's class by one of its methods.
    by_method: FxHashMap<String, Vec<usize>>,
}

impl Libraries {
    /// The built-in files, and a team's own as pairs of a path and its text.
    pub fn load(own: &[(String, String)]) -> Result<Self> {
        let mut entries = Vec::new();
        for (path, text) in own {
            let library = Library::parse(path, text, true)?;
            entries.push(Entry { header: library.file.header(), text: "", library: OnceLock::from(Some(library)) });
        }
        for (path, text) in BUILT_IN {
            let header = text.split_once("\n[[").map_or(*text, |(header, _)| header);
            let header = toml::from_str(header).map_err(|error| Error::Failed(format!("{path}: {error}")))?;
            entries.push(Entry { header, text, library: OnceLock::new() });
        }
        let (mut by_root, mut by_wildcard) = (FxHashMap::<String, Vec<usize>>::default(), Vec::new());
        let mut by_method = FxHashMap::<String, Vec<usize>>::default();
        for (index, entry) in entries.iter().enumerate() {
            let header = &entry.header;
            for method in [&header.presumed, &header.reply_methods, &header.generated, &header.answer_records]
                .into_iter()
                .flat_map(|names| names.keys())
            {
                by_method.entry(method.clone()).or_default().push(index);
            }
            for root in entry.header.packages.iter().filter_map(|package| package.split('.').next()) {
                if root.contains('*') {
                    by_wildcard.push((root.to_owned(), index));
                } else {
                    by_root.entry(root.to_owned()).or_default().push(index);
                }
            }
        }
        Ok(Self { entries, by_root, by_wildcard, by_method })
    }

    /// The headers that name a method, or a record's type, as their own.
    pub fn presuming(&self, language: Language, method: &str) -> impl Iterator<Item = &LibraryFile> {
        let headers = self.by_method.get(method).into_iter().flatten().map(|index| &self.entries[*index].header);
        headers.filter(move |header| header.language == language)
    }

    /// Whether a framework, and not the model, fills a tool's parameter.
    pub fn injects(&self, name: &str, annotation: &str) -> bool {
        self.entries.iter().map(|entry| &entry.header).any(|header| {
            header.injected_types.iter().any(|part| annotation.contains(part))
                || (header.injected_names.iter().any(|known| known == name) && !annotation.starts_with("str"))
        })
    }

    /// A team's own files.
    pub fn own(&self) -> impl Iterator<Item = (&Library, &Usage)> {
        let read = self.entries.iter().filter_map(|entry| entry.library.get()?.as_ref());
        read.filter_map(|library| Some((library, library.usage.as_ref()?)))
    }

    fn entries_at(&self, language: Language, root: &str) -> impl Iterator<Item = &Entry> {
        let mut indexes = self.by_root.get(root).cloned().unwrap_or_default();
        indexes.extend(
            self.by_wildcard.iter().filter(|(pattern, _)| wildcard_match(pattern, root)).map(|(_, index)| index),
        );
        indexes.sort_unstable();
        indexes.dedup();
        let entries = indexes.into_iter().map(|index| &self.entries[index]);
        entries.filter(move |entry| entry.header.language == language || entry.header.language == Language::Any)
    }

    /// Where matching stands after the first name of a path.
    pub fn start(&self, language: Language, root: &str) -> Vec<State<'_>> {
        let mut states = Vec::new();
        for library in self.entries_at(language, root).filter_map(Entry::library) {
            State::root(library).step(root, &mut states);
        }
        states
    }

    /// Whether a package is described at all.
    pub fn describes(&self, language: Language, root: &str) -> bool {
        self.entries_at(language, root).next().is_some()
    }

    /// Whether a project published as `distribution` is the library that is imported as `root`.
    pub fn is_published_as(&self, language: Language, root: &str, distribution: &str) -> bool {
        let normal = |name: &str| name.to_lowercase().replace(['_', '.'], "-");
        self.entries_at(language, root).any(|entry| match entry.header.distributions.as_slice() {
            [] => normal(root) == normal(distribution),
            names => names.iter().any(|name| wildcard_match(&normal(name), &normal(distribution))),
        })
    }

    /// The files that belong to no language, a team's own first.
    fn services(&self) -> impl Iterator<Item = &LibraryFile> {
        let general =
            self.entries.iter().filter(|entry| entry.text.is_empty() || entry.header.language == Language::Any);
        general.filter_map(Entry::library).map(|library| &library.file)
    }

    pub fn hosts(&self) -> impl Iterator<Item = &HostModel> {
        self.services().flat_map(|file| &file.host)
    }

    pub fn mcp_servers(&self) -> impl Iterator<Item = &McpServerModel> {
        self.services().flat_map(|file| &file.mcp_server)
    }

    /// A tool that a framework, or a provider, knows by name.
    pub fn named_tool(&self, owner: &str, name: &str) -> Option<&NamedToolModel> {
        let is_owner = |header: &LibraryFile| {
            header.framework.as_deref() == Some(owner) || header.packages.iter().any(|package| package == owner)
        };
        let libraries = self.entries.iter().filter(|entry| is_owner(&entry.header)).filter_map(Entry::library);
        libraries.into_iter().find_map(|library| library.file.named_tool(name))
    }
}

//! The repository's code, indexed for the questions that each function and runtime asks of it.

use std::cell::OnceCell;
use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::base::files::Files;
use crate::base::paths::{is_test_path, parent, stem};
use crate::base::source::SourceFile;
use crate::base::wording::folded;
use crate::model::facts::{AgentFacts, Origin};

/// How many names of a file's path, from the last, may be its package's.
const NAMES_COMPARED: usize = 4;

/// Each list is sorted by path.
type Lists<Key> = FxHashMap<Key, Vec<Arc<SourceFile>>>;

pub struct SourceIndex<'a> {
    pub files: Files<'a>,
    by_stem: OnceCell<Lists<String>>,
    by_name: OnceCell<Lists<String>>,
    by_digest: OnceCell<Lists<u64>>,
    /// The agents that a runtime may host, each a path and an index, sorted.
    hosted: Vec<(Arc<str>, usize)>,
}

impl<'a> SourceIndex<'a> {
    pub fn new(files: Files<'a>, agents: &[AgentFacts]) -> Self {
        let is_hosted = |(agent, _): &(&AgentFacts, usize)| {
            agent.origin == Origin::Code && !agent.is_mcp_server() && !is_test_path(&agent.location.path)
        };
        let hosted = agents.iter().zip(0..).filter(is_hosted);
        let mut hosted: Vec<_> = hosted.map(|(agent, index)| (agent.location.path.clone(), index)).collect();
        hosted.sort();
        Self { files, by_stem: OnceCell::new(), by_name: OnceCell::new(), by_digest: OnceCell::new(), hosted }
    }

    fn listed<Key: Eq + Hash>(&self, keys: impl Fn(&'a SourceFile) -> Vec<Key>) -> Lists<Key> {
        let mut lists = Lists::default();
        for file in self.files.0.iter().filter(|file| file.kind.is_code()) {
            keys(file).into_iter().for_each(|key| lists.entry(key).or_default().push(file.clone()));
        }
        lists
    }

    /// The code whose name is the last of a module such as `src.handlers.orders` or `dist/index`.
    pub fn named_as(&self, module: &str) -> Files<'_> {
        let lists = self.by_stem.get_or_init(|| self.listed(|file| vec![stem(&file.path).to_owned()]));
        Files(lists.get(module.rsplit(['.', '/']).next().unwrap_or(module)).map_or(&[], Vec::as_slice))
    }

    /// The code whose file or nearest folders have a name, which is folded.
    pub fn namesakes(&self, name: &str) -> &[Arc<SourceFile>] {
        let names = |file| names_outward(file).take(NAMES_COMPARED).map(folded).collect();
        self.by_name.get_or_init(|| self.listed(names)).get(name).map_or(&[], Vec::as_slice)
    }

    pub fn with_code(&self, text: &str) -> Option<&Arc<SourceFile>> {
        let lists = self.by_digest.get_or_init(|| self.listed(|file| vec![FxBuildHasher.hash_one(file.code())]));
        lists.get(&FxBuildHasher.hash_one(text))?.iter().find(|file| file.code() == text)
    }

    /// The indexes of the agents that a runtime may host, in a file or below a folder.
    pub fn agents_in(&self, place: &str) -> impl Iterator<Item = usize> {
        let run = |start: &str, fits: &dyn Fn(&str) -> bool| {
            let rest = &self.hosted[self.hosted.partition_point(|(path, _)| **path < *start)..];
            &rest[..rest.partition_point(|(path, _)| fits(path))]
        };
        let folder = if place.is_empty() { String::new() } else { format!("{place}/") };
        let runs = [run(place, &|path| path == place), run(&folder, &|path| path.starts_with(&folder))];
        runs.into_iter().flatten().map(|(_, index)| *index)
    }
}

/// A file's stem, then its folders from the innermost.
pub fn names_outward(file: &SourceFile) -> impl Iterator<Item = &str> {
    std::iter::once(stem(&file.path)).chain(parent(&file.path).rsplit('/'))
}

//! The resources of one root module or plan, and the joins between them.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::value::{Position, Value};
use crate::base::source::Location;

/// The settings by which one resource names another, where it holds no reference to it.
#[rustfmt::skip]
const IDENTIFYING: [&str; 20] = [
    "id", "arn", "name", "role_name", "function_name", "agent_id", "agent_arn", "agent_alias_arn",
    "gateway_id", "gateway_arn", "output_path", "key", "repository_url", "app_id", "tool_id",
    "toolset_id", "application_id", "knowledge_assistant_id", "email", "account_id",
];

pub struct Resource {
    pub address: Rc<str>,
    /// The type, after `data.` for a data source; `module` for a call that could not be read.
    pub kind: String,
    /// The block's last label.
    pub name: String,
    pub position: Position,
    pub provider_alias: Option<String>,
    /// The unknown that decides how many instances there are.
    pub uncounted: Option<String>,
    pub settings: Value,
}

impl Resource {
    pub fn at(&self, path: &str) -> Value {
        self.settings.at(path)
    }

    pub fn location(&self) -> Location {
        self.position.location()
    }

    /// Where the first key of the path is set, else where the resource starts.
    pub fn location_of(&self, path: &str) -> Location {
        let keys = path.split('.').next().unwrap_or(path);
        self.settings.position_of(keys).unwrap_or(&self.position).location()
    }
}

pub type Kinds = &'static [&'static str];
/// The resources that point at each parent, by the parent's address.
type Children = FxHashMap<Rc<str>, Vec<usize>>;

/// The indexes of the resources of one kind.
#[derive(Default)]
struct OfKind {
    all: Vec<usize>,
    by_identity: FxHashMap<String, Vec<usize>>,
}

pub struct Deployment {
    /// The root module's folder, from which paths are read.
    pub folder: String,
    pub resources: Vec<Resource>,
    by_address: FxHashMap<Rc<str>, usize>,
    by_kind: FxHashMap<String, OfKind>,
    children: RefCell<FxHashMap<(String, Kinds, &'static str), Children>>,
}

impl Deployment {
    pub fn new(folder: &str, resources: Vec<Resource>) -> Self {
        let by_address =
            resources.iter().enumerate().map(|(index, resource)| (resource.address.clone(), index)).collect();
        let mut by_kind: FxHashMap<String, OfKind> = FxHashMap::default();
        for (index, resource) in resources.iter().enumerate() {
            let OfKind { all, by_identity } = by_kind.entry(resource.kind.clone()).or_default();
            all.push(index);
            for value in IDENTIFYING.map(|key| resource.at(key)).iter().filter(|value| !value.is_null()) {
                by_identity.entry(value.identity()).or_default().push(index);
            }
        }
        Self { folder: folder.to_owned(), resources, by_address, by_kind, children: RefCell::default() }
    }

    fn indexed(&self, kinds: &[&str]) -> impl Iterator<Item = &OfKind> {
        kinds.iter().filter_map(|kind| self.by_kind.get(*kind))
    }

    pub fn of_kind(&self, kinds: &[&str]) -> impl Iterator<Item = &Resource> {
        let mut found: Vec<usize> = self.indexed(kinds).flat_map(|of_kind| &of_kind.all).copied().collect();
        found.sort_unstable();
        found.into_iter().map(|index| &self.resources[index])
    }

    pub fn count_of(&self, kind: &str) -> usize {
        self.by_kind.get(kind).map_or(0, |of_kind| of_kind.all.len())
    }

    /// The resources of these kinds that a value refers to, or names by id, ARN or name.
    pub fn find(&self, value: &Value, kinds: &[&str]) -> Vec<&Resource> {
        let is_wanted = |index: &usize| kinds.contains(&self.resources[*index].kind.as_str());
        let mut found = Vec::new();
        for item in
            value.items().iter().flat_map(|item| if item.entries().is_empty() { vec![item] } else { item.leaves() })
        {
            let referred = item.references().into_iter().filter_map(|address| self.by_address.get(address).copied());
            let mut indices: Vec<usize> = referred.filter(is_wanted).collect();
            let identity = item.identity();
            for name in [identity.as_str(), last_segment(&identity)] {
                if indices.is_empty() {
                    indices.extend(self.indexed(kinds).filter_map(|of_kind| of_kind.by_identity.get(name)).flatten());
                }
            }
            found.extend(indices);
        }
        found.sort_unstable();
        found.dedup();
        found.into_iter().map(|index| &self.resources[index]).collect()
    }

    /// The resources of these kinds whose setting at `path` points at the parent. An empty path
    /// stands for all their settings.
    pub fn children(&self, parent: &Resource, kinds: Kinds, path: &'static str) -> Vec<&Resource> {
        let mut cache = self.children.borrow_mut();
        let children = cache.entry((parent.kind.clone(), kinds, path)).or_insert_with(|| {
            let mut children = Children::default();
            for child in self.of_kind(kinds) {
                let pointer = if path.is_empty() { child.settings.clone() } else { child.at(path) };
                for parent in self.find(&pointer, &[&parent.kind]) {
                    children.entry(parent.address.clone()).or_default().push(self.by_address[&child.address]);
                }
            }
            children
        });
        children.get(&parent.address).into_iter().flatten().map(|index| &self.resources[*index]).collect()
    }
}

/// The name that ends an ARN, a path, a URL or a service account's address.
pub fn last_segment(identifier: &str) -> &str {
    if let Some((_, function)) = identifier.split_once(":function:") {
        return function.split(':').next().unwrap_or(function);
    }
    let last = identifier.rsplit(['/', ':']).next().unwrap_or(identifier);
    last.split_once('@').map_or(last, |(account, _)| account)
}

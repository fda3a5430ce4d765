//! A plan's `configuration`, which lists what each expression refers to. It has no locals, and
//! no indexes but constant ones.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::address::{module_prefixes, segments, without_key};
use super::literal;
use crate::base::document::Node;
use crate::discover::terraform::value::Value;

/// How many references are followed for one value, through module inputs and outputs.
const MAX_HOPS: usize = 64;

pub struct Configuration<'a> {
    root: Rc<Scope<'a>>,
    /// The instances of each block and of each module call.
    instances: FxHashMap<&'a str, Vec<&'a str>>,
}

/// A module's configuration, which its instances share.
#[derive(Default)]
struct Module<'a> {
    /// By their addresses within the module.
    blocks: FxHashMap<&'a str, &'a Node>,
    /// By name: the `module` block, and what it calls.
    calls: FxHashMap<&'a str, (&'a Node, Rc<Module<'a>>)>,
    outputs: &'a [(Rc<str>, Node)],
}

/// One instance of a module.
struct Scope<'a> {
    /// Empty for the root.
    address: &'a str,
    module: Rc<Module<'a>>,
    /// The calling scope, and the `module` block.
    call: Option<(Rc<Scope<'a>>, &'a Node)>,
}

/// Where one instance of a resource is configured.
pub struct ResourceConfig<'a> {
    pub address: &'a str,
    pub block: Option<&'a Node>,
    configuration: &'a Configuration<'a>,
    scope: Rc<Scope<'a>>,
}

#[derive(Default)]
pub struct Referred {
    pub values: Vec<Value>,
    /// A local, or an index that is not listed, stood in the way.
    pub is_ambiguous: bool,
    hops: usize,
}

impl<'a> Module<'a> {
    fn read(node: Option<&'a Node>) -> Rc<Self> {
        let Some(node) = node else { return Rc::default() };
        let (blocks, calls) = (node.items_at("resources").iter().rev(), node.members_at("module_calls").iter());
        Rc::new(Self {
            blocks: blocks.filter_map(|block| Some((block.text_at("address")?, block))).collect(),
            calls: calls.map(|(name, call)| (&**name, (call, Self::read(call.get("module"))))).collect(),
            outputs: node.members_at("outputs"),
        })
    }
}

impl<'a> Scope<'a> {
    fn enter(self: Rc<Self>, address: &'a str) -> Rc<Self> {
        let name = segments(without_key(address)).pop().unwrap_or_default();
        let (call, module) = self.module.calls.get(name).cloned().unzip();
        Rc::new(Self { address, module: module.unwrap_or_default(), call: call.map(|call| (self, call)) })
    }

    fn qualify(&self, local: &str) -> String {
        if self.address.is_empty() { local.to_owned() } else { format!("{}.{local}", self.address) }
    }
}

fn key_of(address: &str) -> &str {
    &address[without_key(address).len()..]
}

fn references(expression: &Node) -> Vec<&str> {
    expression.items_at("references").iter().filter_map(Node::text).collect()
}

impl<'a> Configuration<'a> {
    pub fn new(root: Option<&'a Node>, addresses: Vec<&'a str>) -> Self {
        let mut all: Vec<&str> =
            addresses.into_iter().flat_map(|address| module_prefixes(address).into_iter().chain([address])).collect();
        all.sort_unstable();
        all.dedup();
        let mut instances: FxHashMap<&str, Vec<&str>> = FxHashMap::default();
        for address in all {
            instances.entry(without_key(address)).or_default().push(address);
        }
        Self { root: Rc::new(Scope { address: "", module: Module::read(root), call: None }), instances }
    }

    pub fn site(&'a self, address: &'a str) -> ResourceConfig<'a> {
        let scope = module_prefixes(address).into_iter().fold(self.root.clone(), Scope::enter);
        let local = without_key(address).get(scope.qualify("").len()..);
        let block = local.and_then(|local| scope.module.blocks.get(local)).copied();
        ResourceConfig { address, block, configuration: self, scope }
    }

    /// `block` holds the expression, and `key` is that of its instance.
    fn follow(&self, expression: &Node, block: Option<&Node>, scope: &Rc<Scope<'a>>, key: &str, found: &mut Referred) {
        found.values.extend(expression.get("constant_value").map(literal));
        let all = references(expression);
        // Each reference's prefixes are listed too, such as `a.b` beside `a.b[0].id`.
        let is_prefix = |short: &str| {
            all.iter().any(|long| long.strip_prefix(short).is_some_and(|rest| rest.starts_with(['.', '['])))
        };
        for reference in all.iter().filter(|reference| !is_prefix(reference)) {
            found.hops += 1;
            match segments(reference).as_slice() {
                _ if found.hops > MAX_HOPS => return found.is_ambiguous = true,
                ["each", "value", ..] => {
                    if let Some(collection) = block.and_then(|block| block.get("for_each_expression")) {
                        self.follow(collection, None, scope, key, found);
                    }
                }
                ["each" | "count" | "path", ..] => {}
                ["local", ..] => found.is_ambiguous = true,
                ["var", name, ..] => {
                    if let Some((caller, call)) = &scope.call
                        && let Some(input) = call.get("expressions").and_then(|inputs| inputs.get(without_key(name)))
                    {
                        self.follow(input, Some(call), caller, key_of(scope.address), found);
                    }
                }
                ["module", call, wanted @ ..] => {
                    for address in self.instances_of(&scope.qualify(&format!("module.{call}")), key, found) {
                        let inner = scope.clone().enter(address);
                        let outputs = inner.module.outputs.iter();
                        let outputs = outputs
                            .filter(|(name, _)| wanted.first().is_none_or(|wanted| without_key(wanted) == &**name));
                        for expression in outputs.filter_map(|(_, output)| output.get("expression")) {
                            self.follow(expression, None, &inner, key, found);
                        }
                    }
                }
                names => {
                    let block = names[..names.len().min(if names[0] == "data" { 3 } else { 2 })].join(".");
                    let instances = self.instances_of(&scope.qualify(&block), key, found);
                    found.values.extend(instances.into_iter().map(|address| Value::computed(&address.into(), "id")));
                }
            }
        }
    }

    /// Where the index is not listed, the instance with the referrer's own key, else all of them.
    fn instances_of(&self, address: &str, key: &str, found: &mut Referred) -> Vec<&'a str> {
        let all = self.instances.get(without_key(address)).map_or(&[][..], Vec::as_slice);
        let wanted = if key_of(address).is_empty() { format!("{address}{key}") } else { address.to_owned() };
        if let Ok(at) = all.binary_search(&wanted.as_str()) {
            return vec![all[at]];
        }
        found.is_ambiguous |= all.len() > 1;
        all.to_vec()
    }
}

impl ResourceConfig<'_> {
    pub fn provider_alias(&self) -> Option<String> {
        let provider = self.block?.text_at("provider_config_key")?.rsplit(':').next()?;
        provider.split_once('.').map(|(_, alias)| alias.to_owned())
    }

    pub fn referred(&self, expression: &Node) -> Referred {
        let mut found = Referred::default();
        self.configuration.follow(expression, self.block, &self.scope, key_of(self.address), &mut found);
        found
    }
}

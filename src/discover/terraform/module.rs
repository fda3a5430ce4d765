//! The declarations of each folder, and which folders are root modules.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::syntax::{self, Block, Expr, Object, Parsed};
use crate::base::document::SyntaxError;
use crate::base::files::Files;
use crate::base::paths::is_test_path;
use crate::base::paths::{ancestors, file_name, parent};
use crate::base::paths::{is_under, join_inside, stem};
use crate::base::source::SourceFile;

/// Registry modules whose inputs are commonly an agent's Lambda or role, each restated as the few
/// resources that decide reach.
const PUBLISHED: [(&str, &str); 4] = [
    ("terraform-aws-modules/lambda/aws", include_str!("published/lambda.tf")),
    ("terraform-aws-modules/iam/aws//modules/iam-role", include_str!("published/iam_role.tf")),
    ("terraform-aws-modules/iam/aws//modules/iam-assumable-role", include_str!("published/iam_role.tf")),
    ("terraform-aws-modules/iam/aws//modules/iam-policy", include_str!("published/iam_policy.tf")),
];

#[derive(Default)]
pub struct Module {
    pub folder: String,
    pub variables: BTreeMap<String, Object>,
    pub locals: BTreeMap<String, Expr>,
    pub outputs: BTreeMap<String, Object>,
    /// Resources, data sources and module calls, by `type.name`, `data.type.name` and `module.name`.
    pub blocks: BTreeMap<String, Block>,
    pub errors: Vec<(Arc<SourceFile>, SyntaxError)>,
}

impl Module {
    /// A later block of the same name adds its settings to the first, as in an override file.
    fn add(&mut self, parsed: Vec<Block>) {
        for block in parsed {
            let name = block.labels.join(".");
            match (block.keyword.as_str(), block.labels.len()) {
                ("variable", 1) => self.variables.entry(name).or_default().entries.extend(block.body.entries),
                ("output", 1) => self.outputs.entry(name).or_default().entries.extend(block.body.entries),
                ("locals", 0) => {
                    let named = block.body.entries.into_iter();
                    self.locals.extend(named.filter_map(|entry| Some((entry.key.literal()?.to_owned(), entry.value))));
                }
                ("resource" | "data", 2) | ("module", 1) => {
                    let key = if block.keyword == "resource" { name } else { format!("{}.{name}", block.keyword) };
                    match self.blocks.get_mut(&key) {
                        Some(first) => first.body.entries.extend(block.body.entries),
                        None => drop(self.blocks.insert(key, block)),
                    }
                }
                _ => {}
            }
        }
    }

    /// The folders of the local modules that this one calls.
    fn callees(&self) -> impl Iterator<Item = String> {
        let sources = self.blocks.values().filter_map(source);
        sources.filter(|source| is_local(source)).filter_map(|source| join_inside(&self.folder, source))
    }

    pub fn is_in_tests(&self) -> bool {
        is_test_path(&format!("{}/main.tf", self.folder))
    }
}

/// The `source` of a module call.
pub fn source(block: &Block) -> Option<&str> {
    block.body.get("source").filter(|_| block.keyword == "module")?.literal()
}

pub fn is_local(source: &str) -> bool {
    source.starts_with('.')
}

pub fn is_configuration(path: &str) -> bool {
    let path = path.strip_suffix(".json").unwrap_or(path);
    path.ends_with(".tf") || path.ends_with(".tofu")
}

pub struct Modules {
    local: BTreeMap<String, Module>,
    published: Vec<(&'static str, Module)>,
}

impl Modules {
    pub fn read(files: Files) -> Self {
        // OpenTofu reads `x.tofu` in place of `x.tf`.
        let is_shadowed = |path: &str| {
            path.rsplit_once(".tf").is_some_and(|(base, rest)| files.get(&format!("{base}.tofu{rest}")).is_some())
        };
        let mut sources: Vec<_> =
            files.0.iter().filter(|file| is_configuration(&file.path) && !is_shadowed(&file.path)).collect();
        sources.sort_by_key(|file| stem(&file.path) == "override" || stem(&file.path).ends_with("_override"));
        let mut local: BTreeMap<String, Module> = BTreeMap::new();
        for file in sources {
            let folder = parent(&file.path).to_owned();
            let module = local.entry(folder.clone()).or_insert_with(|| Module { folder, ..Module::default() });
            let Parsed { blocks, errors, .. } = syntax::parse(file);
            module.add(blocks);
            module.errors.extend(errors.into_iter().map(|error| (file.clone(), error)));
        }
        let published = PUBLISHED.map(|(source, text)| {
            let mut module = Module::default();
            module.add(syntax::parse_built_in(text).blocks);
            (source, module)
        });
        Self { local, published: published.into() }
    }

    pub fn called(&self, caller: &Module, source: &str) -> Option<&Module> {
        if is_local(source) {
            return self.local.get(&join_inside(&caller.folder, source)?);
        }
        self.published.iter().find(|(published, _)| source.ends_with(published)).map(|(_, module)| module)
    }

    /// The modules that no other calls, and from which one of the `wanted` folders is reached.
    /// Examples and tests come last, so that the others' agents keep the plain symbols.
    pub fn roots(&self, wanted: &BTreeSet<&str>) -> Vec<&Module> {
        let callers = self.local.values().filter(|module| !module.is_in_tests());
        let called: BTreeSet<String> = callers.flat_map(Module::callees).collect();
        let mut candidates: Vec<&Module> = self.local.values().collect();
        let is_example = |module: &Module| module.folder.split('/').any(|name| name.starts_with("example"));
        candidates.sort_by_key(|module| (module.is_in_tests(), called.contains(&module.folder), is_example(module)));
        // Modules that call each other in a circle have no root, so the first of them becomes one.
        let (mut roots, mut covered) = (Vec::new(), BTreeSet::new());
        for module in candidates {
            if !covered.contains(module.folder.as_str()) {
                let reached = self.reached_from(module);
                roots.extend(reached.iter().any(|folder| wanted.contains(folder)).then_some(module));
                covered.extend(reached);
            }
        }
        roots
    }

    fn reached_from<'a>(&'a self, root: &'a Module) -> BTreeSet<&'a str> {
        let (mut reached, mut pending) = (BTreeSet::new(), vec![root]);
        while let Some(module) = pending.pop() {
            if reached.insert(module.folder.as_str()) {
                pending.extend(module.callees().filter_map(|folder| self.local.get(&folder)));
            }
        }
        reached
    }

    /// A root's variable files: those that Terraform loads by itself, in its order, and then
    /// those that someone names with `-var-file`.
    pub fn variable_files<'f>(&self, root: &Module, files: Files<'f>) -> [Vec<&'f Arc<SourceFile>>; 2] {
        let (mut automatic, mut named) = (Vec::new(), Vec::new());
        for file in files.under(&root.folder) {
            let name = file_name(&file.path);
            let name = name.strip_suffix(".json").unwrap_or(name);
            if !name.ends_with(".tfvars") {
                continue;
            }
            let folder = parent(&file.path);
            let mut between =
                ancestors(&file.path).take_while(|folder| *folder != root.folder && is_under(folder, &root.folder));
            if folder == root.folder && (name == "terraform.tfvars" || name.ends_with(".auto.tfvars")) {
                automatic.push(file);
            } else if !between.any(|folder| self.local.contains_key(folder)) {
                named.push(file);
            }
        }
        automatic.sort_by_key(|file| file.path.contains(".auto.tfvars"));
        [automatic, named]
    }
}

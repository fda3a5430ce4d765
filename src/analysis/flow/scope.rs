//! What is known of the whole project before any of it is evaluated.

use std::sync::Arc;

use rayon::prelude::*;
use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::differences::Differences;
use crate::analysis::libraries::Library;
use crate::analysis::resolve::{FileId, Project, Resolved};
use crate::syntax::ir::{ExprKind, Module};

pub struct Scope<'a> {
    pub project: &'a Project<'a>,
    /// The files from which imports lead to a model, an agent or a tool.
    concerns_agents: Vec<bool>,
    /// The files that call a library which some rule judges on its own.
    is_watched: Vec<bool>,
    /// The classes that name each base, with their files.
    subclasses: FxHashMap<&'a str, Vec<(FileId, &'a str)>>,
    mutated_fields: FxHashSet<&'a str>,
    pub(super) differences: Arc<Differences<'a>>,
}

impl<'a> Scope<'a> {
    /// A scope for each version of a project. They must share a numbering, and the module of each unchanged file.
    pub fn of_versions(projects: &'a [Project<'a>]) -> Vec<Self> {
        let mut scopes: Vec<Self> = projects.par_iter().map(Self::new).collect();
        let mut differences = Differences { projects, ..Differences::default() };
        for (one, other) in scopes.iter().zip(&scopes[1..]) {
            let differs = |file: &FileId| {
                !one.project.agrees_with(other.project, *file)
                    || one.concerns_agents(*file) != other.concerns_agents(*file)
            };
            differences.files.extend(one.project.ids().filter(differs));
            differences.fields.extend(one.mutated_fields.symmetric_difference(&other.mutated_fields));
            let bases = one.subclasses.keys().chain(other.subclasses.keys());
            differences.bases.extend(bases.filter(|base| one.subclasses(base) != other.subclasses(base)));
        }
        let differences = Arc::new(differences);
        scopes.iter_mut().for_each(|scope| scope.differences = differences.clone());
        scopes
    }

    fn new(project: &'a Project<'a>) -> Self {
        let count = project.ids().len();
        let mut scope = Self { concerns_agents: vec![false; count], ..Self::thorough(project) };
        let mut importers = vec![Vec::new(); count];
        let mut pending = Vec::new();
        let mut libraries = FxHashMap::default();
        let model_hosts = model_hosts(project);
        let is_seed = |file: FileId| {
            let names_a_host = || model_hosts.as_ref().is_some_and(|hosts| hosts.is_match(project.file(file).code()));
            project.module(file).is_some_and(|module| names_own_tools(module) || names_a_host())
        };
        let seeds: Vec<bool> = project.ids().into_par_iter().map(is_seed).collect();
        for (file, module) in project.modules() {
            let mut is_seed = seeds[file as usize];
            scope.is_watched[file as usize] = module.called.contains("fetch")
                && module
                    .vars
                    .iter()
                    .any(|var| matches!(var, crate::syntax::ir::Var::Global(name) if &**name == "process"));
            for (import, resolved) in module.imports.iter().zip(project.imports(file)) {
                let steps = match resolved {
                    Resolved::Library(steps) => Some(steps.as_slice()),
                    Resolved::Local { file: target, folder } => {
                        let inner = folder
                            .as_ref()
                            .zip(import.member.as_ref())
                            .and_then(|(folder, name)| project.submodule(folder, name));
                        let inner = if let Some(Resolved::Local { file, .. }) = inner { file } else { None };
                        target.iter().chain(&inner).for_each(|target| importers[*target as usize].push(file));
                        target.and_then(|target| project.library_path(target))
                    }
                    Resolved::Missing => None,
                };
                if let Some(steps) = steps.filter(|steps| !steps.is_empty()) {
                    let key = (project.language(file), steps, import.member.as_deref());
                    for library in libraries.entry(key).or_insert_with(|| libraries_of(project, file, key.1, key.2)) {
                        let is_marked = || {
                            library.file.marked_by.as_ref().is_none_or(|word| project.file(file).code().contains(word))
                        };
                        is_seed = is_seed || (library.concerns_agents() && is_marked());
                        scope.is_watched[file as usize] |= library.is_watched();
                    }
                }
            }
            pending.extend(is_seed.then_some(file));
        }
        while let Some(file) = pending.pop() {
            if !std::mem::replace(&mut scope.concerns_agents[file as usize], true) {
                pending.extend(&importers[file as usize]);
                // Code that holds only a base class may be handed this file's subclass of it.
                pending.extend(project.module(file).into_iter().flat_map(|module| base_files(project, file, module)));
            }
        }
        scope
    }

    /// A scope for following one function, with none of the project's files set apart.
    pub fn thorough(project: &'a Project<'a>) -> Self {
        let mut scope = Self {
            project,
            concerns_agents: vec![true; project.ids().len()],
            is_watched: vec![false; project.ids().len()],
            subclasses: FxHashMap::default(),
            mutated_fields: FxHashSet::default(),
            differences: Arc::default(),
        };
        for (file, module) in project.modules() {
            for (class, base) in &module.subclasses {
                scope.subclasses.entry(base).or_default().push((file, class));
            }
            scope.mutated_fields.extend(module.mutated_fields.iter().map(|field| &**field));
        }
        scope
    }

    pub fn concerns_agents(&self, file: FileId) -> bool {
        self.concerns_agents[file as usize]
    }

    /// Whether a file is worth an interpreter of its own.
    pub fn is_root(&self, file: FileId) -> bool {
        self.concerns_agents(file) || self.is_watched[file as usize]
    }

    pub(super) fn subclasses(&self, base: &str) -> &[(FileId, &'a str)] {
        self.subclasses.get(base).map_or(&[], Vec::as_slice)
    }

    pub(super) fn is_mutated(&self, field: &str) -> bool {
        self.mutated_fields.contains(field)
    }

    /// Whether a decorator or a base class of the project's own says, by its name, that it makes tools.
    pub fn is_tool_maker(name: &str) -> bool {
        matches!(name, "tool" | "function_tool" | "register_tool" | "Tool" | "BaseTool" | "ToolBase" | "AgentTool")
    }
}

/// The libraries that an import may lead into.
fn libraries_of<'a>(project: &Project<'a>, file: FileId, steps: &[Box<str>], member: Option<&str>) -> Vec<&'a Library> {
    let mut states = project.libraries.start(project.language(file), &steps[0]);
    for step in steps[1..].iter().map(|step| &**step).chain(member.filter(|member| *member != "default")) {
        std::mem::take(&mut states).into_iter().for_each(|state| state.step(step, &mut states));
    }
    let mut libraries: Vec<&Library> = states.iter().map(|state| state.library).collect();
    libraries.dedup_by(|one, other| std::ptr::eq(*one, *other));
    libraries
}

/// Finds the addresses of model providers in a file's text.
fn model_hosts(project: &Project) -> Option<Regex> {
    let hosts = project.libraries.hosts().filter(|spec| spec.provider.is_some()).flat_map(|spec| {
        let is_local = spec.host.iter().any(|host| crate::base::url::is_local_host(host));
        if is_local { spec.under.iter() } else { spec.host.iter() }
    });
    let pieces = hosts.filter_map(|host| host.split('*').max_by_key(|piece| piece.len()));
    Regex::new(&pieces.chain(["/chat/completions"]).map(regex::escape).collect::<Vec<_>>().join("|")).ok()
}

fn names_own_tools(module: &Module) -> bool {
    let is_decorated = |statement: &crate::syntax::ir::Stmt| match statement {
        crate::syntax::ir::Stmt::Expr(crate::syntax::ir::Expr { kind: ExprKind::Assign(sides), .. }) => {
            matches!(&sides.1.kind, ExprKind::Decorated(decorators, _) if decorators.iter().filter_map(|decorator| decorator.last_name(module)).any(Scope::is_tool_maker))
        }
        _ => false,
    };
    module.subclasses.iter().any(|(_, base)| Scope::is_tool_maker(base))
        || module.functions.first().is_some_and(|top| top.body.iter().any(is_decorated))
}

/// The files from which a module imports its classes' bases.
fn base_files<'a>(project: &'a Project, file: FileId, module: &'a Module) -> impl Iterator<Item = FileId> + 'a {
    let is_base = |import: &crate::syntax::ir::Import| {
        module.subclasses.iter().any(|(_, base)| import.member.as_ref() == Some(base))
    };
    module.imports.iter().zip(project.imports(file)).filter(move |(import, _)| is_base(import)).filter_map(
        |(_, resolved)| match resolved {
            Resolved::Local { file, .. } => *file,
            _ => None,
        },
    )
}

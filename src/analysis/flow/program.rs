//! What is known of the whole project before any of it is evaluated.

use std::sync::Arc;

use rayon::prelude::*;
use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::index::Index;
use crate::analysis::libraries::Library;
use crate::analysis::resolve::{FileId, Project, Resolved};
use crate::base::paths::file_name;
use crate::syntax::ir::{ExprKind, Module};

/// What code has in it that speaks to a model, or serves MCP, with no library and at an address that is a setting.
const PROTOCOL_SIGNS: [&str; 8] = [
    "tools/call",
    "/chat/completions",
    "/api/generate",
    "tool_calls",
    "tool_use",
    "functionCall",
    "choices[0]",
    "\"choices\"]",
];

pub struct Program<'a> {
    pub project: &'a Project<'a>,
    pub index: Arc<Index<'a>>,
    /// The files from which imports lead to a model, an agent or a tool.
    concerns_agents: Vec<bool>,
    /// Those that can make one with their own code. A test that only drives the program makes none.
    is_near_agents: Vec<bool>,
    /// The files that some rule judges on their own, or that register a job's handler.
    is_watched: Vec<bool>,
    pub differences: Arc<Differences<'a>>,
}

/// The versions of a project that are analysed together.
#[derive(Default)]
pub struct Differences<'a> {
    pub indexes: Vec<Arc<Index<'a>>>,
    /// The files whose code, imports or part in the search differ.
    pub files: FxHashSet<FileId>,
}

impl<'a> Program<'a> {
    /// A program for each version of a project. They must share a numbering, and the module of each unchanged file.
    pub fn of_versions(projects: &'a [Project<'a>]) -> Vec<Self> {
        let mut programs: Vec<Self> = projects.par_iter().map(Self::new).collect();
        let indexes = programs.iter().map(|program| program.index.clone()).collect();
        let mut differences = Differences { indexes, ..Differences::default() };
        for (one, other) in programs.iter().zip(&programs[1..]) {
            let differs = |file: &FileId| {
                !one.project.agrees_with(other.project, *file)
                    || one.concerns_agents(*file) != other.concerns_agents(*file)
                    || one.is_imported(*file) != other.is_imported(*file)
            };
            differences.files.extend(one.project.ids().filter(differs));
        }
        let differences = Arc::new(differences);
        programs.iter_mut().for_each(|program| program.differences = differences.clone());
        programs
    }

    fn new(project: &'a Project<'a>) -> Self {
        let count = project.ids().len();
        let mut program = Self { concerns_agents: vec![false; count], ..Self::thorough(project) };

        let mut pending = Vec::new();
        let mut libraries = FxHashMap::default();
        let model_hosts = model_hosts(project);
        let is_seed = |file: FileId| {
            let names_a_host = || model_hosts.as_ref().is_some_and(|hosts| hosts.is_match(project.file(file).code()));
            project
                .module(file)
                .is_some_and(|module| names_own_tools(module) || module.states_an_agent() || names_a_host())
        };
        let seeds: Vec<bool> = project.ids().into_par_iter().map(is_seed).collect();
        for (file, module) in project.modules() {
            let mut is_seed = seeds[file as usize];
            program.is_watched[file as usize] = module.has_sql
                || module.called.contains("fetch")
                    && module
                        .vars
                        .iter()
                        .any(|var| matches!(var, crate::syntax::ir::Var::Global(name) if &**name == "process"));
            for (import, resolved) in module.imports.iter().zip(project.imports(file)) {
                let steps = match resolved {
                    Resolved::Library(steps) => Some(steps.as_slice()),
                    Resolved::Local { file: target, .. } => target.and_then(|target| project.library_path(target)),
                    Resolved::Missing => None,
                };
                if let Some(steps) = steps.filter(|steps| !steps.is_empty()) {
                    let key = (project.language(file), steps, import.member.as_deref());
                    for library in libraries.entry(key).or_insert_with(|| libraries_of(project, file, key.1, key.2)) {
                        let is_marked = || {
                            library.file.marked_by.as_ref().is_none_or(|word| project.file(file).code().contains(word))
                        };
                        is_seed = is_seed || (library.concerns_agents() && is_marked());
                        program.is_watched[file as usize] |= library.is_watched();
                    }
                }
            }
            pending.extend(is_seed.then_some(file));
        }
        program.is_near_agents = near_to(project, &program.index, pending.clone());
        while let Some(file) = pending.pop() {
            if !std::mem::replace(&mut program.concerns_agents[file as usize], true) {
                pending.extend(&program.index.importers[file as usize]);
                // Code that holds only a base class may be handed this file's subclass of it.
                pending.extend(project.module(file).into_iter().flat_map(|module| base_files(project, file, module)));
            }
        }
        program
    }

    /// A program for following one function, with none of the project's files set apart.
    pub fn thorough(project: &'a Project<'a>) -> Self {
        Self {
            project,
            index: Arc::new(Index::new(project)),
            concerns_agents: vec![true; project.ids().len()],
            is_near_agents: vec![true; project.ids().len()],
            is_watched: vec![false; project.ids().len()],
            differences: Arc::default(),
        }
    }

    pub fn concerns_agents(&self, file: FileId) -> bool {
        self.concerns_agents[file as usize]
    }

    /// Whether a file is worth an interpreter of its own.
    pub fn is_root(&self, file: FileId) -> bool {
        let is_own = self.is_near_agents[file as usize] || !self.project.is_test(file);
        (self.concerns_agents(file) && is_own) || self.is_watched[file as usize]
    }

    /// Whether the file is a module of some program, and so has one state that its importers share.
    pub fn is_imported(&self, file: FileId) -> bool {
        !self.project.is_test(file) && !self.index.importers[file as usize].is_empty()
    }

    /// The modules that the roots import, each after those that it imports itself.
    pub fn load_order(&self) -> Vec<FileId> {
        let (mut order, mut seen) = (Vec::new(), vec![false; self.project.ids().len()]);
        let mut pending: Vec<(FileId, bool)> =
            self.project.ids().rev().filter(|file| self.is_root(*file)).map(|file| (file, false)).collect();
        while let Some((file, is_ready)) = pending.pop() {
            if is_ready {
                order.extend(self.is_imported(file).then_some(file));
            } else if !std::mem::replace(&mut seen[file as usize], true) {
                pending.push((file, true));
                pending.extend(self.index.imports[file as usize].iter().rev().map(|imported| (*imported, false)));
            }
        }
        order
    }

    /// Whether a decorator of the project's own says, by its name, that it makes tools.
    pub fn is_tool_maker(name: &str) -> bool {
        matches!(name, "tool" | "function_tool" | "register_tool" | "Tool")
    }

    /// The same for a base class.
    pub fn is_tool_base(name: &str) -> bool {
        name.ends_with("Tool") || name.ends_with("ToolBase")
    }
}

/// The files that import one of these, directly or through a package's index, a subclass or a test's helper.
fn near_to(project: &Project, index: &Index, mut pending: Vec<FileId>) -> Vec<bool> {
    let (mut is_near, mut is_passed) = (vec![false; project.ids().len()], vec![false; project.ids().len()]);
    while let Some(file) = pending.pop() {
        if std::mem::replace(&mut is_passed[file as usize], true) {
            continue;
        }
        is_near[file as usize] = true;
        for importer in index.importers[file as usize].iter().copied() {
            is_near[importer as usize] = true;
            let name = file_name(&project.file(importer).path);
            let extends = |module| base_files(project, importer, module).any(|base| base == file);
            let is_index = name.starts_with("__init__.") || name.starts_with("index.");
            if is_index || project.is_test(importer) || project.module(importer).is_some_and(extends) {
                pending.push(importer);
            }
        }
    }
    is_near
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

/// Finds the addresses of model providers, and the signs of their replies, in a file's text.
fn model_hosts(project: &Project) -> Option<Regex> {
    let hosts = project.libraries.hosts().filter(|spec| spec.provider.is_some()).flat_map(|spec| {
        let is_local = spec.host.iter().any(|host| crate::base::url::is_local_host(host));
        if is_local { spec.under.iter() } else { spec.host.iter() }
    });
    let pieces = hosts.filter_map(|host| host.split('*').max_by_key(|piece| piece.len()));
    Regex::new(&pieces.chain(PROTOCOL_SIGNS).map(regex::escape).collect::<Vec<_>>().join("|")).ok()
}

fn names_own_tools(module: &Module) -> bool {
    let is_decorated = |statement: &crate::syntax::ir::Stmt| match statement {
        crate::syntax::ir::Stmt::Expr(crate::syntax::ir::Expr { kind: ExprKind::Assign(sides), .. }) => {
            matches!(&sides.1.kind, ExprKind::Decorated(decorators, _) if decorators.iter().filter_map(|decorator| decorator.last_name(module)).any(Program::is_tool_maker))
        }
        _ => false,
    };
    module.subclasses.iter().any(|(_, base)| Program::is_tool_base(base))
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

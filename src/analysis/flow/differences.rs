//! What is not the same in every version of a project. A run that meets none of it would go the
//! same way in each, so the base and the head of a pull request share its result.

use rustc_hash::FxHashSet;

use super::interpreter::Interpreter;
use crate::analysis::resolve::{FileId, Project, Resolved};
use crate::syntax::ir::TOP_LEVEL;

#[derive(Default)]
pub struct Differences<'a> {
    pub(super) projects: &'a [Project<'a>],
    /// The files whose code, imports or part in the search differ.
    pub(super) files: FxHashSet<FileId>,
    /// The fields that only some versions assign.
    pub(super) fields: FxHashSet<&'a str>,
    /// The base classes whose subclasses differ.
    pub(super) bases: FxHashSet<&'a str>,
}

impl<'a> Differences<'a> {
    fn disagree<T: PartialEq>(&self, answer: impl Fn(&'a Project<'a>) -> T) -> bool {
        self.projects.windows(2).any(|pair| answer(&pair[0]) != answer(&pair[1]))
    }
}

/// Where a module's name leads if the module is not run for it, as with a package's re-exports.
#[derive(PartialEq)]
struct Forwarding<'a> {
    library_path: Option<&'a [Box<str>]>,
    is_named: bool,
    has_exports: bool,
    imports: Vec<(Option<&'a str>, &'a Resolved)>,
}

fn forwarding<'a>(project: &'a Project<'a>, file: FileId, name: &str) -> Option<Forwarding<'a>> {
    let module = project.module(file)?;
    let local = module.export(name).map(|slot| &module.function(TOP_LEVEL).locals[slot as usize]);
    let imports = local.map_or(&module.star_imports[..], |local| &local.imports).iter();
    Some(Forwarding {
        library_path: project.library_path(file),
        is_named: local.is_some(),
        has_exports: !module.exports.is_empty(),
        imports: imports
            .map(|id| (module.imports[*id as usize].member.as_deref(), project.import(file, *id)))
            .collect(),
    })
}

/// Whatever an interpreter learns of the project, beyond the code of a file that it has noted, it asks here.
impl<'a> Interpreter<'a> {
    fn note_difference(&self, differs: impl FnOnce(&Differences<'a>) -> bool) {
        let differences = &self.scope.differences;
        if differences.projects.len() > 1 && !self.met_difference.get() {
            self.met_difference.set(differs(differences));
        }
    }

    pub(super) fn note_file(&self, file: FileId) {
        self.note_difference(|differences| differences.files.contains(&file));
    }

    pub(super) fn note_export(&self, file: FileId, name: &str) {
        self.note_difference(|differences| {
            differences.files.contains(&file) && differences.disagree(|project| forwarding(project, file, name))
        });
    }

    /// Whether any code assigns a field of this name.
    pub(super) fn is_mutated(&self, field: &str) -> bool {
        self.note_difference(|differences| differences.fields.contains(field));
        self.scope.is_mutated(field)
    }

    /// The classes that name a base, with their files.
    pub(super) fn subclasses(&self, base: &str) -> &'a [(FileId, &'a str)] {
        self.note_difference(|differences| differences.bases.contains(base));
        self.scope.subclasses(base)
    }

    pub(super) fn submodule(&self, folder: &str, name: &str) -> Option<Resolved> {
        self.note_difference(|differences| differences.disagree(|project| project.submodule(folder, name)));
        self.project.submodule(folder, name)
    }
}

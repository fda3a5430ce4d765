//! Which file, or which library, each import names. Nothing here reads the disk.

mod node;
mod numbering;
mod python;

use std::sync::Arc;

pub use numbering::Numbering;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::libraries::{Language, Libraries, wildcard_match};
use crate::base::paths::is_test_path;
use crate::base::paths::{ancestors, join, parent, shared_depth};
use crate::base::source::SourceFile;
use crate::syntax::ir::{ImportId, Module};

/// A file's number in a [`Numbering`]. Numbers rise with paths.
pub type FileId = u32;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Resolved {
    /// A Python module, a Python folder with or without `__init__.py`, or a TypeScript file.
    Local { file: Option<FileId>, folder: Option<Box<str>> },
    /// The steps of a library's path.
    Library(Vec<Box<str>>),
    /// A relative import of something that was not scanned.
    Missing,
}

/// The scanned files of one version, with their imports resolved.
pub struct Project<'a> {
    /// Sorted by path.
    pub files: &'a [Arc<SourceFile>],
    pub libraries: &'a Libraries,
    /// Names that mark personal data, besides the built-in ones.
    pub personal_terms: &'a [String],
    paths: Paths<'a>,
    imports: Vec<Vec<Resolved>>,
    is_test: Vec<bool>,
    /// For a file of a described library, the path by which others import it.
    library_paths: Vec<Option<Vec<Box<str>>>>,
}

impl<'a> Project<'a> {
    /// `files` and `modules` share their indexes.
    pub fn new(
        files: &'a [Arc<SourceFile>],
        modules: &'a [Option<Arc<Module>>],
        numbering: &Numbering,
        libraries: &'a Libraries,
    ) -> Self {
        let paths = Paths::new(files, modules, numbering);
        let (python, node) =
            rayon::join(|| python::Resolver::new(&paths, libraries), || node::Resolver::new(&paths, libraries));
        let resolve = |(file, module): (&Option<&SourceFile>, &Option<&Module>)| match file.zip(*module) {
            None => (Vec::new(), None),
            Some((file, module)) if file.kind.is_python() => {
                let imports = module.imports.iter().map(|import| python.resolve(&file.path, import));
                (imports.collect(), python.library_path(&file.path))
            }
            Some((file, module)) => {
                let imports = module.imports.iter().map(|import| node.resolve(&file.path, &import.module));
                (imports.collect(), node.library_path(&file.path))
            }
        };
        let (imports, library_paths) = paths.by_id.par_iter().zip(&paths.modules).map(resolve).unzip();
        let is_test = paths.by_id.iter().map(|file| file.is_some_and(|file| is_test_path(&file.path))).collect();
        Self { files, libraries, personal_terms: &[], paths, imports, is_test, library_paths }
    }

    pub fn with_personal_terms(self, personal_terms: &'a [String]) -> Self {
        Self { personal_terms, ..self }
    }

    /// Marks the imports that lead into files or folders which were not read, and so seem to be libraries.
    pub fn with_unread<'p>(mut self, paths: impl Iterator<Item = &'p str>) -> Self {
        let unread: FxHashSet<&str> = paths.map(|path| path.trim_end_matches('/').trim_end_matches(".py")).collect();
        for (file, imports) in self.paths.by_id.iter().zip(&mut self.imports) {
            let Some(file) = file.filter(|file| file.kind.is_python() && !unread.is_empty()) else { continue };
            for import in imports {
                if let Resolved::Library(steps) = import
                    && !self.libraries.describes(Language::Python, &steps[0])
                    && ancestors(&file.path).any(|root| {
                        (1..=steps.len()).any(|count| unread.contains(&*join(root, &steps[..count].join("/"))))
                    })
                {
                    *import = Resolved::Missing;
                }
            }
        }
        self
    }

    pub fn file(&self, file: FileId) -> &'a SourceFile {
        self.paths.by_id[file as usize].expect("a version comes upon only its own files")
    }

    /// Every number, used or not.
    pub fn ids(&self) -> std::ops::Range<FileId> {
        0..self.imports.len() as FileId
    }

    /// The files that hold code.
    pub fn modules(&self) -> impl Iterator<Item = (FileId, &'a Module)> {
        self.ids().filter_map(|file| Some((file, self.module(file)?)))
    }

    /// Whether another version has the very same code under this number, with its imports leading to the same places.
    pub fn agrees_with(&self, other: &Self, file: FileId) -> bool {
        self.module(file).map(std::ptr::from_ref) == other.module(file).map(std::ptr::from_ref)
            && self.imports(file) == other.imports(file)
            && self.library_path(file) == other.library_path(file)
    }

    pub fn find(&self, path: &str) -> Option<FileId> {
        self.paths.file(path)
    }

    pub fn module(&self, file: FileId) -> Option<&'a Module> {
        self.paths.modules[file as usize]
    }

    pub fn is_test(&self, file: FileId) -> bool {
        self.is_test[file as usize]
    }

    pub fn language(&self, file: FileId) -> Language {
        if self.file(file).kind.is_python() { Language::Python } else { Language::TypeScript }
    }

    pub fn imports(&self, file: FileId) -> &[Resolved] {
        &self.imports[file as usize]
    }

    pub fn import(&self, file: FileId, import: ImportId) -> &Resolved {
        &self.imports(file)[import as usize]
    }

    pub fn library_path(&self, file: FileId) -> Option<&[Box<str>]> {
        self.library_paths[file as usize].as_deref()
    }

    /// The modules that a name which is built at run time may stand for. `*` is any part of the name.
    pub fn modules_named(&self, from: FileId, pattern: &str) -> Vec<FileId> {
        // A loader that stands among the modules which it loads would be the nearest match of all.
        let loader = pattern.contains('*').then_some(from);
        let importer = self.file(from);
        let is_python = importer.kind.is_python();
        let pattern = match (is_python, pattern.starts_with('.')) {
            (true, _) => format!("*/{}", pattern.replace('.', "/")),
            (false, true) => format!("/{}", join(parent(&importer.path), node::without_extension(pattern))),
            (false, false) => {
                format!("*/{}", node::without_extension(pattern).trim_start_matches(['*', '@', '~', '/']))
            }
        };
        // A name of which nothing is known could be any file's.
        if !pattern.contains(char::is_alphanumeric) {
            return Vec::new();
        }
        let is_named = |file: &FileId| {
            let path = &self.file(*file).path;
            let stem = path.rsplit_once('.').map_or(&**path, |(stem, _)| stem);
            let package = stem.strip_suffix(if is_python { "/__init__" } else { "/index" });
            self.file(*file).kind.is_python() == is_python
                && !self.is_test(*file)
                && [Some(stem), package].into_iter().flatten().any(|name| wildcard_match(&pattern, &format!("/{name}")))
        };
        let mut found: Vec<FileId> =
            self.modules().map(|(file, _)| file).filter(|file| Some(*file) != loader && is_named(file)).collect();
        let depth = |file: &FileId| shared_depth(&self.file(*file).path, &importer.path);
        let nearest = found.iter().map(depth).max();
        found.retain(|file| Some(depth(file)) == nearest);
        found
    }

    /// A module or folder inside a Python package.
    pub fn submodule(&self, folder: &str, name: &str) -> Option<Resolved> {
        python::module_at(&self.paths, &join(folder, name))
    }
}

struct Paths<'a> {
    files: &'a [Arc<SourceFile>],
    by_id: Vec<Option<&'a SourceFile>>,
    modules: Vec<Option<&'a Module>>,
    by_path: FxHashMap<&'a str, FileId>,
    /// The folders that hold Python at any depth.
    python_folders: FxHashSet<&'a str>,
    /// The paths of `.py` files, without that ending.
    python_modules: FxHashSet<&'a str>,
}

impl<'a> Paths<'a> {
    fn new(files: &'a [Arc<SourceFile>], modules: &'a [Option<Arc<Module>>], numbering: &Numbering) -> Self {
        let python = files.iter().filter(|file| file.kind.is_python());
        let mut paths = Self {
            files,
            by_id: vec![None; numbering.count()],
            modules: vec![None; numbering.count()],
            by_path: FxHashMap::default(),
            python_modules: files.iter().filter_map(|file| file.path.strip_suffix(".py")).collect(),
            python_folders: python.flat_map(|file| ancestors(&file.path)).collect(),
        };
        for (file, module) in files.iter().zip(modules) {
            let id = numbering.id(&file.path);
            (paths.by_id[id as usize], paths.modules[id as usize]) = (Some(&**file), module.as_deref());
            paths.by_path.insert(&file.path, id);
        }
        paths
    }

    fn file(&self, path: &str) -> Option<FileId> {
        self.by_path.get(path).copied()
    }

    fn text(&self, path: &str) -> Option<&'a str> {
        Some(self.by_id[self.file(path)? as usize]?.code())
    }
}

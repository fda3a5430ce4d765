//! Paths into libraries, and the models that they match.

use std::hash::BuildHasher;

use bumpalo::Bump;
use rustc_hash::FxBuildHasher;

use super::interpreter::Interpreter;
use super::value::Few;
use crate::analysis::libraries::{AgentModel, CALL, CallModel, ITEM, Language, LibraryFile, State, ToolModel};

/// A longer chain of calls is still matched, but no longer spelt out.
const MAX_PATH_TEXT: usize = 400;

pub struct LibraryPath<'a> {
    pub text: &'a str,
    /// The last name, before any calls or subscripts.
    pub last: &'a str,
    pub digest: u64,
    pub is_python: bool,
    states: &'a [State<'a>],
    /// Those of the states that have models. Most paths have none.
    matches: &'a [State<'a>],
}

impl<'a> LibraryPath<'a> {
    fn new(
        text: &'a str,
        last: &'a str,
        digest: u64,
        is_python: bool,
        states: &[State<'a>],
        arena: &'a Bump,
    ) -> &'a Self {
        let matches: Few<State> = states.iter().copied().filter(|state| state.has_models()).collect();
        let (states, matches) = (arena.alloc_slice_copy(states), arena.alloc_slice_copy(&matches));
        arena.alloc(Self { text, last, digest, is_python, states, matches })
    }

    pub fn calls(&self) -> impl Iterator<Item = (&'a LibraryFile, &'a CallModel)> + use<'a> {
        self.matches.iter().flat_map(|state| state.calls().map(|spec| (&state.library.file, spec)))
    }

    pub fn agents(&self) -> impl Iterator<Item = (&'a LibraryFile, &'a AgentModel)> + use<'a> {
        self.matches.iter().flat_map(|state| state.agents().map(|spec| (&state.library.file, spec)))
    }

    pub fn tools(&self) -> impl Iterator<Item = (&'a LibraryFile, &'a ToolModel)> + use<'a> {
        self.matches.iter().flat_map(|state| state.tools().map(|spec| (&state.library.file, spec)))
    }

    pub fn routes(&self) -> impl Iterator<Item = &'a crate::analysis::libraries::RouteModel> + use<'a> {
        self.matches.iter().flat_map(|state| state.routes())
    }

    pub fn has_models(&self) -> bool {
        !self.matches.is_empty()
    }

    /// The files that describe the package which the path lies in.
    pub fn libraries(&self) -> impl Iterator<Item = &'a LibraryFile> + use<'a> {
        self.states.iter().filter(|state| state.is_in_package()).map(|state| &state.library.file)
    }

    pub fn is_known(&self) -> bool {
        self.libraries().next().is_some()
    }

    /// Whether some model's path names the last step.
    pub fn is_named(&self) -> bool {
        self.states.iter().any(|state| state.is_specific())
    }

    pub(super) fn language(&self) -> Language {
        if self.is_python { Language::Python } else { Language::TypeScript }
    }

    pub(super) fn is_standard(&self) -> bool {
        self.libraries()
            .any(|file| file.packages.iter().any(|package| package == "builtins" || package == "child_process"))
    }
}

impl<'a> Interpreter<'a> {
    pub fn library_path(&mut self, language: Language, path: &'a str) -> &'a LibraryPath<'a> {
        self.library_steps(language, State::steps(path))
    }

    fn library_steps(&mut self, language: Language, mut steps: impl Iterator<Item = &'a str>) -> &'a LibraryPath<'a> {
        let root = self.library_root(language, steps.next().unwrap_or(""));
        steps.fold(root, |path, step| self.extend(path, step))
    }

    pub(super) fn library_root(&mut self, language: Language, name: &'a str) -> &'a LibraryPath<'a> {
        let (arena, libraries) = (self.arena, self.project.libraries);
        self.roots.entry((language, name)).or_insert_with(|| {
            let digest = FxBuildHasher.hash_one((language, name));
            LibraryPath::new(name, name, digest, language == Language::Python, &libraries.start(language, name), arena)
        })
    }

    /// The path that an import, or a described library's own file, stands for. It is asked for at each use of a name.
    pub(super) fn resolved_path(&mut self, language: Language, steps: &'a [Box<str>]) -> &'a LibraryPath<'a> {
        if let Some(known) = self.resolved.get(&(steps.as_ptr().addr(), language)) {
            return known;
        }
        let path = self.library_steps(language, steps.iter().map(|step| &**step));
        self.resolved.insert((steps.as_ptr().addr(), language), path);
        path
    }

    pub(super) fn extend(&mut self, path: &'a LibraryPath<'a>, step: &'a str) -> &'a LibraryPath<'a> {
        if step == "default" && !path.is_python {
            return path;
        }
        if let Some(known) = self.paths.get(&(path.digest, step)) {
            return known;
        }
        let arena = self.arena;
        self.paths.entry((path.digest, step)).or_insert_with(|| {
            let mut states = Vec::new();
            path.states.iter().for_each(|state| state.step(step, &mut states));
            let text = if path.text.len() > MAX_PATH_TEXT {
                path.text
            } else {
                arena.alloc_str(&[path.text, if step == CALL { "" } else { "." }, step].concat())
            };
            let last = if step == CALL || step == ITEM { path.last } else { step };
            let digest = FxBuildHasher.hash_one((path.digest.rotate_left(23), step));
            LibraryPath::new(text, last, digest, path.is_python, &states, arena)
        })
    }
}

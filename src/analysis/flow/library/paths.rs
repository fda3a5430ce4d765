//! Builds paths into libraries, each once.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use crate::analysis::flow::domain::{Few, LibraryPath};
use crate::analysis::flow::interpreter::Interpreter;
use crate::analysis::libraries::{CALL, ITEM, Language, State};
use crate::analysis::resolve::FileId;

/// A longer chain of calls is still matched, but no longer spelt out.
const MAX_PATH_TEXT: usize = 400;

impl<'a> Interpreter<'a> {
    pub fn library_path(&mut self, language: Language, path: &'a str) -> &'a LibraryPath<'a> {
        self.library_steps(language, State::steps(path))
    }

    fn library_steps(&mut self, language: Language, mut steps: impl Iterator<Item = &'a str>) -> &'a LibraryPath<'a> {
        let root = self.library_root(language, steps.next().unwrap_or(""));
        steps.fold(root, |path, step| self.extend(path, step))
    }

    pub fn library_root(&mut self, language: Language, name: &'a str) -> &'a LibraryPath<'a> {
        let key = (language as u64, name);
        self.heap.path(key).unwrap_or_else(|| {
            let (states, is_python) = (self.project.libraries.start(language, name), language == Language::Python);
            let bare = LibraryPath {
                text: name,
                last: name,
                digest: 0,
                shape: 0,
                is_of_language: false,
                is_python,
                since_call: None,
                is_item: false,
                states: &[],
                matches: &[],
            };
            self.keep_path(key, bare, &states)
        })
    }

    fn keep_path(&mut self, key: (u64, &'a str), bare: LibraryPath<'a>, states: &[State<'a>]) -> &'a LibraryPath<'a> {
        let matches: Few<State> = states.iter().copied().filter(|state| state.has_models()).collect();
        let (states, matches) = (self.arena.alloc_slice_copy(states), self.arena.alloc_slice_copy(&matches));
        let digest = FxBuildHasher.hash_one((key.0.rotate_left(23), key.1));
        let positions = states.iter().fold(0u64, |all, state| all ^ FxBuildHasher.hash_one(state.position()));
        let shape = FxBuildHasher.hash_one((
            bare.package(),
            bare.last,
            bare.is_item,
            bare.since_call.map(|steps| steps.min(2)),
            positions,
        ));
        let is_language = |state: &State| {
            state.is_in_package()
                && state.library.file.packages.iter().any(|package| package == "builtins" || package == "child_process")
        };
        let is_of_language = bare.is_of_language || states.iter().any(is_language);
        let path = &*self.arena.alloc(LibraryPath { digest, shape, is_of_language, states, matches, ..bare });
        self.heap.paths.insert(key, path);
        path
    }

    /// The path that an import, or a described library's own file, stands for. It is asked for at each use of a name.
    pub fn resolved_path(&mut self, language: Language, steps: &'a [Box<str>]) -> &'a LibraryPath<'a> {
        self.heap.resolved_path(steps.as_ptr().addr()).unwrap_or_else(|| {
            let path = self.library_steps(language, steps.iter().map(|step| &**step));
            self.heap.resolved.insert(steps.as_ptr().addr(), path);
            path
        })
    }

    pub fn extend(&mut self, path: &'a LibraryPath<'a>, step: &'a str) -> &'a LibraryPath<'a> {
        if !path.is_python && (step == "default" || (step == "globalThis" && path.text == step)) {
            return path;
        }
        self.heap.path((path.digest, step)).unwrap_or_else(|| {
            let mut states = Vec::new();
            path.states.iter().for_each(|state| state.step(step, &mut states));
            let text = if path.text.len() > MAX_PATH_TEXT {
                path.text
            } else {
                self.arena.alloc_str(&[path.text, if step == CALL { "" } else { "." }, step].concat())
            };
            let last = if step == CALL || step == ITEM { path.last } else { step };
            let since_call = if step == CALL { Some(0) } else { path.since_call.map(|count| count + 1) };
            self.keep_path(
                (path.digest, step),
                LibraryPath { text, last, since_call, is_item: step == ITEM, ..*path },
                &states,
            )
        })
    }

    /// Whether the language's own types have a method of this name: one that only `reads`, or one that `changes` them.
    pub fn is_plain_method(&mut self, file: FileId, kind: &'static str, name: &'a str) -> bool {
        let root = self.library_root(self.project.language(file), "plain");
        let methods = self.extend(root, kind);
        self.extend(methods, name).has_models()
    }
}

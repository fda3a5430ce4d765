//! Code that git knows of and the disk lacks: outside a sparse checkout, or in a submodule.

use std::collections::BTreeSet;

use crate::base::paths::ancestors;
use crate::base::wording::some_of;
use crate::input::git::{Git, Snapshot};
use crate::input::tree::{self, Selection, Skip, Tree};

const SPARSE: &str = "outside the sparse checkout";
const SUBMODULE: &str = "a submodule that is not checked out";

/// What the scan would have read. `skipped` is what it leaves out anyway.
pub fn skips(git: &Git, worktree: &Tree, selection: &Selection, skipped: &[Skip]) -> Vec<Skip> {
    let checkout = git.checkout();
    let is_empty = |path: &str| worktree.root().join(path).read_dir().is_ok_and(|mut names| names.next().is_none());
    let submodules = checkout.submodules.iter().map(|(path, _)| path);
    let submodules = submodules.filter(|path| is_empty(path) && is_wanted(path, selection, skipped));
    let mut skips: Vec<Skip> = submodules.map(|path| Skip::unread(&format!("{path}/"), SUBMODULE)).collect();
    if let Some(Ok(head)) = (!checkout.sparse.is_empty()).then(|| git.merge_base("HEAD")) {
        let sparse: BTreeSet<&String> = checkout.sparse.iter().collect();
        let files = tree::walk(&Tree::in_commit(worktree.root(), head), selection).files;
        let missing = files.iter().filter(|file| sparse.contains(&file.path) && tree::is_source(&file.path));
        let outermost = |path: &str| {
            let folders = ancestors(path).filter(|folder| !folder.is_empty() && !worktree.root().join(folder).exists());
            folders.min_by_key(|folder| folder.len()).map_or(path.to_owned(), |folder| format!("{folder}/"))
        };
        let places: BTreeSet<String> = missing.map(|file| outermost(&file.path)).collect();
        skips.extend(places.iter().map(|path| Skip::unread(path, SPARSE)));
    }
    skips
}

fn is_wanted(submodule: &str, selection: &Selection, skipped: &[Skip]) -> bool {
    !selection.is_one_file() && !skipped.iter().any(|skip| skip.covers(submodule) && !is_absent(skip))
}

pub fn is_absent(skip: &Skip) -> bool {
    [SPARSE, SUBMODULE].contains(&&*skip.reason)
}

/// Why part of the head cannot be compared with a base, each with the remedy.
pub fn obstacles(git: &Git, base: &Snapshot, selection: &Selection, skipped: &[Skip]) -> Vec<String> {
    let checkout = git.checkout();
    let mut obstacles = Vec::from_iter(checkout.problem.clone());
    let sparse: Vec<&str> = skipped.iter().filter(|skip| skip.reason == SPARSE).map(|skip| &*skip.path).collect();
    if !sparse.is_empty() {
        obstacles.push(format!(
            "the checkout is sparse and lacks {}; run `git sparse-checkout disable`, or scan a folder that is whole",
            some_of(&sparse, 3)
        ));
    }
    for (path, commit) in checkout.submodules.iter().filter(|(path, _)| is_wanted(path, selection, skipped)) {
        let before = base.submodules.get(path);
        if before != Some(commit) && git.submodule_head(path).is_none_or(|found| Some(&found) == before) {
            obstacles.push(format!(
                "the submodule {path} changed, and its new commit is not checked out; run `git submodule update --init --recursive`"
            ));
        }
    }
    obstacles
}

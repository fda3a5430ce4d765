//! What git says the worktree should hold, and what of that is not on disk.

use git2::{DiffOptions, IndexEntryExtendedFlag, Oid, Repository, TreeWalkMode, TreeWalkResult};

use super::{Git, Snapshot};

const SUBMODULE_MODE: u32 = 0o160_000;

/// The index, below the scanned folder.
#[derive(Default)]
pub struct Checkout {
    /// Sorted.
    pub(super) tracked: Vec<String>,
    /// The files that a sparse checkout leaves out.
    pub sparse: Vec<String>,
    /// Each with the commit that it should be at.
    pub submodules: Vec<(String, Oid)>,
    /// Why the index could not be read, with the remedy. The rest then comes from HEAD.
    pub problem: Option<String>,
}

impl Checkout {
    fn read(git: &Git) -> Self {
        let (repository, mut checkout) = (git.repository(), Self::default());
        let mut add = |path: &[u8], mode: u32, id: Oid, may_be_sparse: bool| {
            let Some(whole) = std::str::from_utf8(path).ok() else { return };
            let Some(path) = whole.strip_prefix(&git.prefix) else { return };
            if mode == SUBMODULE_MODE {
                checkout.submodules.push((path.into(), id));
            } else if may_be_sparse && git.workdir.join(whole).symlink_metadata().is_err() {
                checkout.sparse.push(path.into());
            }
            checkout.tracked.push(path.into());
        };
        match repository.index() {
            Ok(index) => index.iter().for_each(|entry| {
                let flags = IndexEntryExtendedFlag::from_bits_truncate(entry.flags_extended);
                add(&entry.path, entry.mode, entry.id, flags.is_skip_worktree());
            }),
            Err(error) => {
                let is_sparse = is_set(&repository, "core.sparseCheckout");
                let _ = repository.head().and_then(|head| head.peel_to_tree()).and_then(|tree| {
                    tree.walk(TreeWalkMode::PreOrder, |folder, entry| {
                        if entry.kind() != Some(git2::ObjectType::Tree) {
                            add(
                                &[folder.as_bytes(), entry.name_bytes()].concat(),
                                entry.filemode() as u32,
                                entry.id(),
                                is_sparse,
                            );
                        }
                        TreeWalkResult::Ok
                    })
                });
                checkout.problem = Some(why_unread(&error));
            }
        }
        checkout.tracked.sort();
        checkout
    }
}

fn is_set(repository: &Repository, key: &str) -> bool {
    repository.config().and_then(|config| config.get_bool(key)).unwrap_or(false)
}

fn why_unread(error: &git2::Error) -> String {
    match error.message() {
        message if message.contains("'link'") => {
            "git's index is a split index, which Stoa cannot read; run `git update-index --no-split-index`".into()
        }
        message if message.contains("'sdir'") => {
            "git's index is a sparse index, which Stoa cannot read; run `git sparse-checkout reapply --no-sparse-index`"
                .into()
        }
        message => format!("git's index cannot be read ({message}); `git status` may say more"),
    }
}

impl Git {
    pub fn checkout(&self) -> &Checkout {
        self.checkout.get_or_init(|| Checkout::read(self))
    }

    /// Whether git tracks this file, or a file in this folder.
    pub fn tracks(&self, path: &str) -> bool {
        let tracked = &self.checkout().tracked;
        let first_from = |start: &str| tracked.get(tracked.partition_point(|known| known.as_str() < start));
        let folder = format!("{path}/");
        first_from(path).is_some_and(|known| known == path)
            || first_from(&folder).is_some_and(|known| known.starts_with(&folder))
    }

    /// The commit that a submodule is at. `None` if it is not checked out.
    pub fn submodule_head(&self, path: &str) -> Option<Oid> {
        super::open_repository(&self.workdir.join(&self.prefix).join(path)).ok()?.head().ok()?.target()
    }

    /// The files at or below some paths that were added or changed since a commit, sorted.
    pub fn changed_below(&self, base: &Snapshot, paths: &[&str]) -> Result<Vec<String>, git2::Error> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let (repository, mut options) = (self.repository(), DiffOptions::new());
        options.disable_pathspec_match(true).include_untracked(true).recurse_untracked_dirs(true);
        paths.iter().for_each(|path| _ = options.pathspec(format!("{}{}", self.prefix, path.trim_end_matches('/'))));
        let tree =
            base.commit.as_ref().map(|commit| repository.find_commit(commit.hash.parse()?)?.tree()).transpose()?;
        let diff = repository.diff_tree_to_workdir_with_index(tree.as_ref(), Some(&mut options))?;
        let present = diff.deltas().filter(|delta| delta.status() != git2::Delta::Deleted);
        let below = |delta: git2::DiffDelta| {
            Some(std::str::from_utf8(delta.new_file().path_bytes()?).ok()?.strip_prefix(&self.prefix)?.to_owned())
        };
        let mut changed: Vec<String> = present.filter_map(below).collect();
        changed.sort();
        Ok(changed)
    }
}

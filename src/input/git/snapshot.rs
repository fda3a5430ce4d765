//! The scanned folder's files in one commit, straight from git's objects.

use std::path::Path;
use std::sync::Mutex;

use git2::{ObjectType, Oid, Repository};
use rustc_hash::FxHashMap;

use super::{lock, open_repository, record};
use crate::model::registry::Commit;

const LINK_MODE: i32 = 0o120_000;
/// Deeper than a file system lets a checkout be.
const DEEPEST_PATH: usize = 4096;

#[derive(Default)]
pub struct Snapshot {
    /// `None` for the empty tree before the first commit.
    pub commit: Option<Commit>,
    /// Checked-out submodules whose commit at the base has not been fetched.
    pub absent_submodules: Vec<String>,
    /// The commit of each submodule.
    pub submodules: FxHashMap<String, Oid>,
    /// The repository and its submodules.
    repositories: Vec<Mutex<Repository>>,
    prefix: String,
    folders: FxHashMap<String, Vec<String>>,
    blobs: FxHashMap<String, Blob>,
}

#[derive(Clone, Copy)]
struct Blob {
    repository: usize,
    id: Oid,
    is_link: bool,
}

fn unreadable(error: git2::Error) -> String {
    match error.code() {
        git2::ErrorCode::NotFound => "git lacks some of its objects, as a partial clone does; clone without \
            `--filter`, or run `git fetch --refetch --no-filter`"
            .into(),
        _ => format!("git cannot read it ({}); run `git fsck`", error.message()),
    }
}

impl Snapshot {
    pub(super) fn of(workdir: &Path, prefix: &str, commit: Option<Oid>) -> Result<Self, String> {
        let mut snapshot = Self { prefix: prefix.to_owned(), ..Self::default() };
        let repository = open_repository(workdir).map_err(unreadable)?;
        if let Some(commit) = commit {
            let commit = repository.find_commit(commit).map_err(unreadable)?;
            snapshot.commit = Some(record(&commit));
            let mut folder = Some(commit.tree_id());
            for name in prefix.split_terminator('/') {
                let Some(tree) = folder else { break };
                let tree = repository.find_tree(tree).map_err(unreadable)?;
                folder =
                    tree.get_name(name).filter(|entry| entry.kind() == Some(ObjectType::Tree)).map(|entry| entry.id());
            }
            drop(commit);
            if let Some(tree) = folder {
                snapshot.add(repository, tree, String::new(), &workdir.join(prefix)).map_err(unreadable)?;
            }
        }
        Ok(snapshot)
    }

    fn add(&mut self, repository: Repository, tree: Oid, top: String, root: &Path) -> Result<(), git2::Error> {
        let (mut pending, mut submodules) = (vec![(top, tree)], Vec::new());
        while let Some((folder, tree)) = pending.pop() {
            let mut names = Vec::new();
            for entry in &repository.find_tree(tree)? {
                let Ok(name) = entry.name() else { continue };
                let path = if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") };
                if matches!(name, "." | "..") || name.contains('/') || path.len() > DEEPEST_PATH {
                    continue;
                }
                names.push(name.to_owned());
                match entry.kind() {
                    Some(ObjectType::Tree) => pending.push((path, entry.id())),
                    Some(ObjectType::Commit) => submodules.push((path, entry.id())),
                    _ => {
                        let is_link = entry.filemode() == LINK_MODE;
                        self.blobs.insert(path, Blob { repository: self.repositories.len(), id: entry.id(), is_link });
                    }
                }
            }
            self.folders.insert(folder, names);
        }
        self.repositories.push(Mutex::new(repository));
        for (path, commit) in submodules {
            self.submodules.insert(path.clone(), commit);
            // One that is not checked out is an empty folder on both sides.
            let Ok(submodule) = open_repository(&root.join(&path)) else { continue };
            match submodule.find_commit(commit).map(|commit| commit.tree_id()) {
                Ok(tree) => self.add(submodule, tree, path, root)?,
                Err(_) => self.absent_submodules.push(path),
            }
        }
        Ok(())
    }

    pub fn names_in(&self, folder: &str) -> &[String] {
        self.folders.get(folder).map_or(&[], Vec::as_slice)
    }

    pub fn is_file(&self, path: &str) -> bool {
        self.blobs.get(path).is_some_and(|blob| !blob.is_link)
    }

    pub fn is_link(&self, path: &str) -> bool {
        self.blobs.get(path).is_some_and(|blob| blob.is_link)
    }

    /// Whether the file holds exactly these bytes, without reading it.
    pub fn holds(&self, path: &str, bytes: &[u8]) -> bool {
        self.blobs.get(path).is_some_and(|blob| Oid::hash_object(ObjectType::Blob, bytes) == Ok(blob.id))
    }

    /// Whether the index still has this very blob, and a filter (LFS, encryption) makes the worktree's differ.
    pub fn is_unchanged_behind_filter(&self, path: &str) -> bool {
        let Some(blob) = self.blobs.get(path).filter(|blob| blob.repository == 0) else { return false };
        let (repository, path) = (lock(&self.repositories[0]), format!("{}{path}", self.prefix));
        let path = Path::new(&path);
        repository.get_attr(path, "filter", git2::AttrCheckFlags::NO_SYSTEM).is_ok_and(|filter| filter.is_some())
            && repository.index().is_ok_and(|index| index.get_path(path, 0).is_some_and(|entry| entry.id == blob.id))
    }

    /// `None` if the file is larger than `limit`.
    pub fn read(&self, path: &str, limit: u64) -> Result<Option<Vec<u8>>, String> {
        let blob = self.blobs.get(path).ok_or("no such file")?;
        let repository = lock(&self.repositories[blob.repository]);
        let (size, _) = repository.odb().and_then(|objects| objects.read_header(blob.id)).map_err(unreadable)?;
        if size as u64 > limit {
            return Ok(None);
        }
        Ok(Some(repository.find_blob(blob.id).map_err(unreadable)?.content().to_vec()))
    }
}

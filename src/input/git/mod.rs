//! Git, read through git2 and never changed. A failure here costs metadata or a base, never the scan.

mod base;
mod checkout;
mod codeowners;
mod history;
mod snapshot;
mod trees;
mod trust;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

pub use codeowners::CodeOwners;
use git2::{ErrorCode, Repository};
pub use snapshot::Snapshot;
pub use trust::open_repository;

use crate::base::url::Url;
use crate::model::registry::Commit;

const SHORT_HASH: usize = 7;

/// The repository that holds the scanned folder.
pub struct Git {
    repository: Mutex<Repository>,
    workdir: PathBuf,
    /// The scanned folder's path in the repository, ending in `/` unless it is empty.
    prefix: String,
    checkout: OnceLock<checkout::Checkout>,
}

impl Git {
    /// `None` outside a repository; the cause and the fix for one that cannot be opened.
    pub fn open(root: &Path) -> Result<Option<Self>, String> {
        let Some((workdir, prefix)) = locate(root) else { return Ok(None) };
        // Objects are only read, and hashing each one again would double the cost of a history
        // walk. That walk keeps the few objects that it needs twice.
        git2::opts::strict_hash_verification(false);
        git2::opts::enable_caching(false);
        let repository = open_repository(&workdir).map_err(|error| why_unopened(&error))?;
        Ok(Some(Self { repository: Mutex::new(repository), workdir, prefix, checkout: OnceLock::new() }))
    }

    pub fn workdir(&self) -> &Path {
        &self.workdir
    }

    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    fn repository(&self) -> MutexGuard<'_, Repository> {
        lock(&self.repository)
    }

    /// The last part of `origin`'s address, which holds no credentials.
    pub fn name(&self) -> Option<String> {
        name_in_url(self.repository().find_remote("origin").ok()?.url().ok()?)
    }

    pub fn user_name(&self) -> Option<String> {
        self.repository().config().ok()?.get_string("user.name").ok()
    }

    /// With its full hash. `None` before the first commit.
    pub fn head(&self) -> Option<Commit> {
        Some(record(&self.repository().head().ok()?.peel_to_commit().ok()?))
    }

    /// The owners of a path below the scanned folder. A forge takes them from the branch that a change goes to.
    pub fn owners_at(&self, reference: &str, path: &str) -> Vec<String> {
        let repository = self.repository();
        let Ok(tree) = repository.revparse_single(reference).and_then(|found| found.peel_to_tree()) else {
            return Vec::new();
        };
        let read = |file: &&str| {
            let blob = repository.find_blob(tree.get_path(Path::new(file)).ok()?.id()).ok()?;
            Some(CodeOwners::parse(&crate::base::source::decode_lossy(blob.content())))
        };
        CodeOwners::PATHS
            .iter()
            .find_map(read)
            .map(|owners| owners.of(&format!("{}{path}", self.prefix)))
            .unwrap_or_default()
    }

    /// The branch that `origin` calls its default.
    pub fn default_branch(&self) -> Option<String> {
        let repository = self.repository();
        let head = repository.find_reference("refs/remotes/origin/HEAD").ok()?;
        Some(std::str::from_utf8(head.symbolic_target_bytes()?).ok()?.strip_prefix("refs/remotes/origin/")?.to_owned())
    }
}

/// The checkout that holds a folder, and the folder's path in it.
fn locate(root: &Path) -> Option<(PathBuf, String)> {
    let root = root.canonicalize().ok()?;
    let workdir = root.ancestors().find(|folder| folder.join(".git").exists())?;
    let prefix = root.strip_prefix(workdir).ok()?.iter().map(|name| format!("{}/", name.to_string_lossy())).collect();
    Some((workdir.into(), prefix))
}

/// As [`Git::prefix`], without opening the repository.
pub fn prefix_of(root: &Path) -> String {
    locate(root).map(|(_, prefix)| prefix).unwrap_or_default()
}

pub fn short(hash: &str) -> String {
    hash.chars().take(SHORT_HASH).collect()
}

fn lock(repository: &Mutex<Repository>) -> MutexGuard<'_, Repository> {
    repository.lock().unwrap_or_else(PoisonError::into_inner)
}

fn why_unopened(error: &git2::Error) -> String {
    let message = error.message().to_lowercase();
    if error.code() == ErrorCode::Owner {
        "the repository belongs to another user; if you trust it, run \
         `git config --global --add safe.directory <its folder>`"
            .into()
    } else if message.contains("refstorage") {
        "the repository keeps its refs as reftable, which Stoa cannot read; run `git refs migrate --ref-format=files`"
            .into()
    } else if message.contains("sha256") || message.contains("object format") {
        "the repository names its objects by SHA-256, which Stoa cannot read; scan each commit and compare the \
         registries with `stoa diff BASE.json HEAD.json`"
            .into()
    } else {
        format!("the repository cannot be opened ({}); `git status` may say more", error.message())
    }
}

fn name_in_url(url: &str) -> Option<String> {
    // git also takes `host:path` and a plain path.
    let after_host = Url::parse_unescaped(url).map_or(url, |url| url.path);
    let path =
        after_host.split(['?', '#']).next()?.trim_end_matches('/').trim_end_matches(".git").trim_end_matches('/');
    let name = path.rsplit(['/', ':', '\\']).next()?;
    (!name.trim_matches('.').is_empty() && !name.contains('@')).then(|| name.to_owned())
}

/// The date is the committer's, in the committer's own offset.
fn record(commit: &git2::Commit) -> Commit {
    let time = commit.time();
    let offset = jiff::tz::Offset::from_seconds(time.offset_minutes() * 60).unwrap_or(jiff::tz::Offset::UTC);
    let timestamp = jiff::Timestamp::from_second(time.seconds()).unwrap_or_default();
    Commit {
        hash: commit.id().to_string(),
        date: timestamp.display_with_offset(offset).to_string(),
        ..Commit::default()
    }
}

#[test]
fn a_name_holds_no_credentials() {
    for url in [
        "https://me:word@host.test/team/desk.git?t=1",
        "git@host.test:team/desk.git",
        "host.test:desk",
        "/srv/desk/.git",
    ] {
        assert_eq!(name_in_url(url).as_deref(), Some("desk"), "{url}");
    }
    assert_eq!(name_in_url("https://me:word@host.test"), None);
}

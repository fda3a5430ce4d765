//! Git, read through git2 and never changed. A failure here costs metadata or a base, never the scan.

mod base;
mod codeowners;
mod history;
mod snapshot;
mod trees;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

pub use codeowners::CodeOwners;
use git2::{ErrorCode, Repository};
pub use snapshot::Snapshot;

use crate::base::url::Url;
use crate::model::registry::Commit;

const SHORT_HASH: usize = 7;

/// The repository that holds the scanned folder.
pub struct Git {
    repository: Mutex<Repository>,
    workdir: PathBuf,
    /// The scanned folder's path in the repository, ending in `/` unless it is empty.
    prefix: String,
    /// The index's paths below the scanned folder, sorted.
    tracked: OnceLock<Vec<String>>,
}

impl Git {
    /// `None` outside a repository; the cause and the fix for one that cannot be opened.
    pub fn open(root: &Path) -> Result<Option<Self>, String> {
        let Some((workdir, prefix)) = locate(root) else { return Ok(None) };
        // Objects are only read, and hashing each one again would double the cost of a history
        // walk. That walk keeps the few objects that it needs twice.
        git2::opts::strict_hash_verification(false);
        git2::opts::enable_caching(false);
        let repository = Repository::open(&workdir).map_err(|error| why_unopened(&error))?;
        Ok(Some(Self { repository: Mutex::new(repository), workdir, prefix, tracked: OnceLock::new() }))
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

    /// Whether git tracks this file, or a file in this folder.
    pub fn tracks(&self, path: &str) -> bool {
        let tracked = self.tracked.get_or_init(|| {
            let Ok(index) = self.repository().index() else { return Vec::new() };
            let paths = index.iter().filter_map(|entry| String::from_utf8(entry.path).ok());
            let mut paths: Vec<String> =
                paths.filter_map(|path| Some(path.strip_prefix(&self.prefix)?.into())).collect();
            paths.sort();
            paths
        });
        let first_from = |start: &str| tracked.get(tracked.partition_point(|known| known.as_str() < start));
        let folder = format!("{path}/");
        first_from(path).is_some_and(|known| known == path)
            || first_from(&folder).is_some_and(|known| known.starts_with(&folder))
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

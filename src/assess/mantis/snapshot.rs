//! The id of the exact bytes that were scanned, chosen as Mantis chooses it.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use git2::StatusOptions;
use sha2::{Digest, Sha256};

use crate::base::disk::{self, cause};
use crate::base::error::{Error, Result};
use crate::base::source::hex;
use crate::model::facts::short_digest;

const SENTINEL: &str = ".mantis_snapshot_id";

#[rustfmt::skip]
const OUTPUT_NAMES: &[&str] = &[
    "stoa-registry.json", "stoa-registry-enriched.json", "stoa-runtime.json", "stoa-report.html", "stoa-dashboard.html",
];

pub struct Snapshot {
    pub id: String,
    /// Of a pinned copy. Its id is only a claim in a file, and the copy can still be edited.
    pub copy_digest: Option<String>,
    pub warning: Option<String>,
}

struct Code {
    root: PathBuf,
    /// The workspace, and this run's outputs.
    excluded: Vec<PathBuf>,
}

impl Snapshot {
    pub fn of(scanned: &Path, workspace: &Path, outputs: &[PathBuf]) -> Result<Self> {
        let root = scanned.canonicalize().map_err(|error| unreadable(scanned, &error))?;
        let excluded =
            outputs.iter().map(PathBuf::as_path).chain([workspace]).filter_map(|path| path.canonicalize().ok());
        let code = Code { excluded: excluded.filter(|path| path.starts_with(&root)).collect(), root };
        if code.excluded.contains(&code.root) {
            return Err(Error::Usage("the workspace is the scanned folder; give it a folder of its own".into()));
        }
        let sentinel = code.root.join(SENTINEL);
        if sentinel.is_file() && !sentinel.is_symlink() {
            let id = disk::read_text(&sentinel)?.trim().to_owned();
            if !id.is_empty() {
                return Ok(Self { id, copy_digest: Some(code.content_hash(None)?), warning: None });
            }
        }
        let (id, warning) = match code.git_id() {
            Ok(Some(id)) => (id?, None),
            other => {
                let warning = other
                    .err()
                    .map(|error| format!("git: {}; the snapshot id is of the content alone", error.message()));
                (format!("content:{}", code.content_hash(None)?), warning)
            }
        };
        Ok(Self { id, copy_digest: None, warning })
    }
}

impl Code {
    /// `None` where no commit says anything of this folder.
    fn git_id(&self) -> std::result::Result<Option<Result<String>>, git2::Error> {
        let Some(workdir) = self.root.ancestors().find(|folder| folder.join(".git").exists()) else { return Ok(None) };
        let repository = crate::input::git::open_repository(workdir)?;
        let Ok(commit) = repository.head().and_then(|head| head.peel_to_commit()) else { return Ok(None) };
        let below = self.root.strip_prefix(workdir).unwrap_or(Path::new(""));
        if below != Path::new("") && commit.tree()?.get_path(below).is_err() {
            return Ok(None);
        }
        let statuses =
            repository.statuses(Some(StatusOptions::new().include_untracked(true).recurse_untracked_dirs(true)))?;
        let in_workdir = |path: &[u8]| workdir.join(&*String::from_utf8_lossy(path));
        let counts = |path: &PathBuf| path.starts_with(&self.root) && !self.is_excluded(path);
        let changed: Vec<PathBuf> =
            statuses.iter().map(|entry| in_workdir(entry.path_bytes())).filter(counts).collect();
        if changed.is_empty() {
            return Ok(Some(Ok(commit.id().to_string())));
        }
        let tracked: Vec<PathBuf> =
            repository.index()?.iter().map(|entry| in_workdir(&entry.path)).filter(counts).collect();
        Ok(Some(self.content_hash(Some([tracked, changed].concat())).map(|hash| format!("{}:{hash}", commit.id()))))
    }

    /// The digest of the name and bytes of every file in or below the paths, by default the whole folder.
    fn content_hash(&self, paths: Option<Vec<PathBuf>>) -> Result<String> {
        let mut pending = paths.unwrap_or_else(|| vec![self.root.clone()]);
        let mut files = std::collections::BTreeMap::new();
        while let Some(path) = pending.pop() {
            let Ok(metadata) = path.symlink_metadata() else { continue };
            if self.is_excluded(&path) {
                continue;
            } else if metadata.is_dir() {
                let entries = fs::read_dir(&path).map_err(|error| unreadable(&path, &error))?;
                pending.extend(entries.flatten().map(|entry| entry.path()));
            } else if metadata.is_file() || metadata.is_symlink() {
                let name = path.strip_prefix(&self.root).unwrap_or(&path).to_string_lossy().replace('\\', "/");
                files.insert(name, file_digest(&path).map_err(|error| unreadable(&path, &error))?);
            }
        }
        let listing: String = files.iter().map(|(name, digest)| format!("{digest} {name}\0")).collect();
        Ok(short_digest(&listing, 64))
    }

    fn is_excluded(&self, path: &Path) -> bool {
        let below = path.strip_prefix(&self.root).unwrap_or(path);
        let name = below.file_name().unwrap_or_default().to_string_lossy();
        self.excluded.iter().any(|excluded| path.starts_with(excluded))
            || below.starts_with(".stoa/history")
            || matches!(&*name, ".git" | ".hg" | SENTINEL)
            || OUTPUT_NAMES.contains(&&*name)
            || (name.ends_with(".json") || name.ends_with(".sarif")) && is_signed_by_stoa(path)
    }
}

/// A registry or a SARIF log that an earlier run wrote under a name of the user's choice.
fn is_signed_by_stoa(path: &Path) -> bool {
    let mut opening = Vec::new();
    let is_read = path.symlink_metadata().is_ok_and(|found| found.is_file())
        && File::open(path).and_then(|file| file.take(400).read_to_end(&mut opening)).is_ok();
    let opening: String = String::from_utf8_lossy(&opening).to_lowercase().split_whitespace().collect();
    is_read && [r#""tool":{"name":"stoa""#, r#""driver":{"name":"stoa""#].iter().any(|mark| opening.contains(mark))
}

fn file_digest(path: &Path) -> std::io::Result<String> {
    if path.is_symlink() {
        return Ok(format!("link:{}", fs::read_link(path)?.display()));
    }
    let (mut file, mut digest, mut buffer) = (File::open(path)?, Sha256::new(), [0; 1 << 14]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hex(&digest.finalize())),
            count => digest.update(&buffer[..count]),
        }
    }
}

fn unreadable(path: &Path, error: &std::io::Error) -> Error {
    Error::Failed(format!("cannot take a snapshot of {}: {}", path.display(), cause(error)))
}

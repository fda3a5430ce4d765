//! A tree of files, on disk or in a commit. Paths are relative to the scanned folder, with `/`.
//! Nothing outside that folder is ever read through it.

pub mod clients;
mod kinds;
mod selection;
mod walk;

use std::io::Read;
use std::path::{Path, PathBuf};

pub use kinds::{is_binary, is_project_manifest, is_shell_script, is_source, kind_of};
pub use selection::Selection;
pub use walk::{Found, Listing, Skip, SkipCause, walk};

use crate::base::disk::cause;
use crate::base::error::{Error, Result};
use crate::base::source::{decode, decode_lossy};
use crate::input::git::Snapshot;

/// For the files that Stoa is told to read, whatever `max_file_bytes` says.
const LARGEST_SETTINGS_FILE: u64 = 64 << 20;

pub struct Tree {
    root: PathBuf,
    snapshot: Option<Snapshot>,
}

#[derive(Clone, Copy, PartialEq)]
enum EntryKind {
    File,
    Folder,
    Link,
    /// A FIFO, a socket or a device.
    Special,
    /// Its name is not UTF-8.
    Misnamed,
}

impl Tree {
    pub fn on_disk(root: &Path) -> Self {
        Self { root: root.to_path_buf(), snapshot: None }
    }

    pub fn in_commit(root: &Path, snapshot: Snapshot) -> Self {
        Self { root: root.to_path_buf(), snapshot: Some(snapshot) }
    }

    /// The scanned folder on disk, as the user named it.
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn snapshot(&self) -> Option<&Snapshot> {
        self.snapshot.as_ref()
    }

    /// The text of a file, whether or not the scan ignores it. `None` if there is no such file.
    pub fn read_text(&self, path: &str) -> Result<Option<String>> {
        self.read_settings(path)?.map(|bytes| decode(path, &bytes)).transpose()
    }

    /// As [`Self::read_text`], but an invalid byte becomes U+FFFD.
    pub fn read_text_lossy(&self, path: &str) -> Result<Option<String>> {
        Ok(self.read_settings(path)?.map(|bytes| decode_lossy(&bytes)))
    }

    fn read_settings(&self, path: &str) -> Result<Option<Vec<u8>>> {
        let error = |problem: &str| Error::in_file(path, None, problem);
        let real = match &self.snapshot {
            Some(snapshot) if snapshot.is_file(path) => path.to_owned(),
            Some(snapshot) if !snapshot.is_link(path) => return Ok(None),
            None if self.root.join(path).symlink_metadata().is_err() => return Ok(None),
            _ => self.resolve(path).map_err(error)?,
        };
        let bytes = self.read(&real, LARGEST_SETTINGS_FILE).map_err(|problem| error(&problem))?;
        bytes.map(Some).ok_or_else(|| error("is too large"))
    }

    /// The bytes of a regular file. `None` if it is larger than `limit`.
    pub fn read(&self, path: &str, limit: u64) -> std::result::Result<Option<Vec<u8>>, String> {
        if let Some(snapshot) = &self.snapshot {
            return snapshot.read(path, limit);
        }
        let read = |path: PathBuf| {
            let metadata = path.metadata()?;
            if !metadata.is_file() {
                return Err(std::io::Error::other("not a regular file"));
            }
            if metadata.len() > limit {
                return Ok(None);
            }
            let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
            std::fs::File::open(path)?.take(limit).read_to_end(&mut bytes)?;
            Ok(Some(bytes))
        };
        read(self.root.join(path)).map_err(|error| cause(&error))
    }

    /// The first bytes of a file on disk that is too large to read.
    pub fn start_of(&self, path: &str) -> Vec<u8> {
        let mut start = Vec::new();
        if self.snapshot.is_none() {
            let _ = std::fs::File::open(self.root.join(path)).and_then(|file| file.take(1024).read_to_end(&mut start));
        }
        start
    }

    /// Where a path leads once links are followed. A commit's links lead where the worktree's do.
    fn resolve(&self, path: &str) -> std::result::Result<String, &'static str> {
        let real = self.root.join(path).canonicalize().map_err(|_| "a link that leads nowhere")?;
        let below = self.root.canonicalize().ok().and_then(|root| real.strip_prefix(root).ok());
        let below =
            below.filter(|below| !below.starts_with(".git")).ok_or("a link that leads out of the scanned folder")?;
        Ok(below.iter().map(|name| name.to_string_lossy()).collect::<Vec<_>>().join("/"))
    }

    fn entries(&self, folder: &str) -> std::io::Result<Vec<(String, EntryKind)>> {
        if let Some(snapshot) = &self.snapshot {
            let kind = |path: String| match () {
                () if snapshot.is_file(&path) => EntryKind::File,
                () if snapshot.is_link(&path) => EntryKind::Link,
                () => EntryKind::Folder,
            };
            return Ok(snapshot.names_in(folder).iter().map(|name| (name.clone(), kind(join(folder, name)))).collect());
        }
        let entry = |entry: std::io::Result<std::fs::DirEntry>| {
            let entry = entry?;
            let kind = match entry.file_type()? {
                kind if kind.is_file() => EntryKind::File,
                kind if kind.is_dir() => EntryKind::Folder,
                kind if kind.is_symlink() => EntryKind::Link,
                _ => EntryKind::Special,
            };
            Ok(match entry.file_name().into_string() {
                Ok(name) => (name, kind),
                Err(name) => (name.to_string_lossy().into_owned(), EntryKind::Misnamed),
            })
        };
        self.root.join(folder).read_dir()?.map(entry).collect()
    }
}

fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

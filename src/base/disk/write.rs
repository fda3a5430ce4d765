//! A file is written whole or not at all, and never through a link that a repository planted.

use std::io::{ErrorKind, Write};
use std::path::Path;
use std::{fs, io};

use super::cause;
use super::interrupts::defer_interrupts;
use crate::base::error::{Error, Result};

/// A document as Stoa writes it: indented, with a final line end.
pub fn to_json(document: &impl serde::Serialize) -> String {
    let json = serde_json::to_string_pretty(document).expect("documents have only string keys");
    json + "\n"
}

pub fn to_json_lines(documents: &[impl serde::Serialize]) -> String {
    let lines =
        documents.iter().map(|document| serde_json::to_string(document).expect("documents have only string keys"));
    lines.map(|line| line + "\n").collect()
}

pub fn is_standard_output(path: &Path) -> bool {
    path == Path::new("-") || path == Path::new("/dev/stdout")
}

/// Writes to standard output. A reader that has gone away is no error.
pub fn print(text: impl AsRef<[u8]>) -> Result<()> {
    let mut output = io::stdout().lock();
    match output.write_all(text.as_ref()).and_then(|()| output.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::Failed(format!("cannot write to standard output: {}", cause(&error))))
        }
        _ => Ok(()),
    }
}

/// Replaces a file, making its folders first. `-` is standard output.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    if is_standard_output(path) {
        return print(contents);
    }
    write_in(&std::env::current_dir().unwrap_or_default(), path, contents)
}

/// As [`write`], for a path relative to `root`. No link below `root` may lead out of it.
pub fn write_in(root: &Path, path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    check_links(root, path)?;
    let (target, shown) = (root.join(path), path.display());
    let existing = fs::symlink_metadata(&target).ok();
    let written = match &existing {
        Some(found) if found.is_dir() => {
            return Err(Error::Usage(format!("cannot write {shown}: it is a folder; name a file")));
        }
        _ if is_stream(&target) => stream(&target, contents.as_ref()),
        _ => defer_interrupts(|| replace(&target, contents.as_ref(), existing.filter(fs::Metadata::is_file))),
    };
    written.map_err(|error| Error::Failed(format!("cannot write {shown}: {}", cause(&error))))
}

/// A pipe, a device, or the system's name for an open file, such as `/dev/fd/3`.
pub(super) fn is_stream(path: &Path) -> bool {
    let is_system_link = || path.starts_with("/dev") || path.starts_with("/proc");
    let leads_to_output = || {
        fs::read_link(path)
            .is_ok_and(|to| ["null", "stdout", "stderr"].iter().any(|name| to == Path::new("/dev").join(name)))
    };
    fs::symlink_metadata(path).is_ok_and(|found| {
        if found.is_symlink() { is_system_link() || leads_to_output() } else { !found.is_file() && !found.is_dir() }
    })
}

/// It appends, since the file behind a descriptor may be a log. A reader that has gone away is no error.
fn stream(target: &Path, contents: &[u8]) -> io::Result<()> {
    match fs::File::options().append(true).open(target)?.write_all(contents) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

pub(super) fn check_links(root: &Path, path: &Path) -> Result<()> {
    let target = root.join(path);
    escaping_link(root, &target).map_or(Ok(()), |link| {
        let (shown, link) = (path.display(), link.strip_prefix(root).unwrap_or(link).display());
        Err(Error::Usage(format!(
            "cannot write {shown}: {link} is a link that leads out of this folder; remove it or name another path"
        )))
    })
}

/// The file itself may be a link: renaming over it replaces the link and leaves its target alone.
fn escaping_link<'a>(root: &Path, target: &'a Path) -> Option<&'a Path> {
    let folders = target.ancestors().skip(1).take_while(|folder| folder.starts_with(root) && *folder != root);
    folders.filter(|folder| folder.is_symlink()).find(|link| match (link.canonicalize(), root.canonicalize()) {
        (Ok(destination), Ok(root)) => !destination.starts_with(&root) || destination.starts_with(root.join(".git")),
        _ => true,
    })
}

fn replace(target: &Path, contents: &[u8], existing: Option<fs::Metadata>) -> io::Result<()> {
    let folder = target.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let create = |path: &Path| fs::OpenOptions::new().write(true).create_new(true).open(path);
    let mut temporary = tempfile::Builder::new().prefix(".stoa-").suffix(".tmp").make_in(folder, create)?;
    if let Some(existing) = existing {
        temporary.as_file().set_permissions(existing.permissions())?;
    }
    temporary.as_file_mut().write_all(contents)?;
    temporary.as_file().sync_all()?;
    temporary.persist(target).map_err(|failure| failure.error)?;
    // This makes the new name last too. Not every system can sync a folder.
    let _ = fs::File::open(folder).and_then(|folder| folder.sync_all());
    Ok(())
}

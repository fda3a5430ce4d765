//! Changes a file that people edit too, and that two commands may change at once.

use std::fs::File;
use std::path::Path;

use super::write::check_links;
use super::{cause, write_in};
use crate::base::error::{Error, Result};
use crate::base::source::{Verbatim, with_plain_line_ends};

/// Keeps other runs of Stoa out of a folder below `root`, which it makes, until the result is dropped.
pub fn lock(root: &Path, folder: &Path) -> Result<File> {
    check_links(root, &folder.join("any"))?;
    let locked = |file: File| file.lock().map(|()| file);
    let whole = root.join(folder);
    // Windows and NFS lock only files.
    let by_file = |_| File::options().append(true).create(true).open(whole.join(".stoa.lock")).and_then(locked);
    let lock = std::fs::create_dir_all(&whole).and_then(|()| File::open(&whole).and_then(locked).or_else(by_file));
    lock.map_err(|error| Error::Failed(format!("cannot write in {}: {}", whole.display(), cause(&error))))
}

/// Rewrites a file below `root` under a lock, in its own encoding and line ends. `change` is given
/// the text with `\n` line ends, which is empty if there is no file.
pub fn update(root: &Path, path: &Path, change: &mut dyn FnMut(&str) -> Result<String>) -> Result<()> {
    let _lock = lock(root, path.parent().unwrap_or(Path::new("")))?;
    let (shown, whole) = (path.display().to_string(), root.join(path));
    if whole.is_symlink() {
        return Err(Error::in_file(&shown, None, "is a link; name the file itself"));
    }
    let bytes = match std::fs::read(&whole) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Vec::new(),
        read => read.map_err(|error| Error::in_file(&shown, None, cause(&error)))?,
    };
    let saved = Verbatim::decode(&shown, &bytes)?;
    let text = change(&with_plain_line_ends(saved.text.as_str().into()))?;
    write_in(root, path, saved.encode(&if saved.text.contains("\r\n") { text.replace('\n', "\r\n") } else { text }))
}

//! The results that a user asks for by a path, which a slip can make the path of something else.

use std::io::Write;
use std::path::Path;

use super::write::{check_links, is_stream};
use super::{cause, is_standard_output, leads_out, ours, print, read, write};
use crate::base::error::{Error, Result};

/// A link out of the working directory, which a repository may have planted.
fn is_planted(path: &Path) -> bool {
    let here = std::env::current_dir().unwrap_or_default();
    let is_here = here.join(path).parent().is_some_and(|folder| !leads_out(&here, folder));
    path.is_symlink() && is_here && (leads_out(&here, path) || !path.exists())
}

/// Fails if writing here would replace an input, or a file that Stoa did not write.
pub fn check_output(path: &Path) -> Result<()> {
    if is_standard_output(path) || is_stream(path) || !path.is_file() || is_planted(path) {
        return Ok(());
    }
    check_links(&std::env::current_dir().unwrap_or_default(), path)?;
    let problem = match ours::is_replaceable(path) {
        _ if read::was_read(path) => "this command reads it; name another path".into(),
        Ok(true) => return Ok(()),
        Ok(false) => "it is not a file that Stoa wrote; name another path, or move it first".into(),
        Err(error) => format!("what it holds cannot be read ({}); name another path", cause(&error)),
    };
    Err(Error::Usage(format!("will not replace {}: {problem}", path.display())))
}

/// As [`write`], unless [`check_output`] refuses.
pub fn write_output(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    check_output(path)?;
    write(path, contents)
}

pub fn write_or_print(path: Option<&Path>, contents: impl AsRef<[u8]>) -> Result<()> {
    write_output(path.unwrap_or(Path::new("-")), contents)
}

/// Adds to a file that other programs add to as well, after an empty line.
pub fn append(path: &Path, text: &str) -> Result<()> {
    if is_standard_output(path) {
        return print(text);
    }
    if is_stream(path) || !path.is_file() || is_planted(path) {
        return write(path, text);
    }
    check_links(&std::env::current_dir().unwrap_or_default(), path)?;
    let add = |mut file: std::fs::File| {
        let gap = if file.metadata()?.len() > 0 { "\n\n" } else { "" };
        file.write_all(format!("{gap}{text}").as_bytes())?;
        file.sync_all()
    };
    let added = std::fs::File::options().append(true).open(path).and_then(add);
    added.map_err(|error| Error::Failed(format!("cannot write {}: {}", path.display(), cause(&error))))
}

//! The files that one command writes, and where its words go when a document has standard output.

use std::path::{Path, PathBuf};

use crate::base::disk;
use crate::base::error::{Error, Result};
use crate::input::tree::kind_of;
use crate::report::style::printable;

#[derive(Default)]
pub struct Outputs {
    pub written: Vec<PathBuf>,
}

impl Outputs {
    /// Refuses before any work is done, so that a slip costs no scan and leaves no output half made.
    pub fn check(replaced: &[&PathBuf], appended: Option<&PathBuf>) -> Result<()> {
        replaced.iter().try_for_each(|path| disk::check_output(path))?;
        let is_source = |path: &&PathBuf| path.is_file() && kind_of(&path.to_string_lossy()).is_some();
        if let Some(path) = appended.filter(is_source) {
            let problem = "it holds code or settings; name a Markdown file";
            return Err(Error::Usage(format!("will not add to {}: {problem}", path.display())));
        }
        let is_file = |path: &&&PathBuf| !disk::is_standard_output(path) && (path.is_file() || !path.exists());
        let mut seen = std::collections::BTreeSet::new();
        match replaced.iter().chain(&appended).filter(is_file).find(|path| !seen.insert(std::path::absolute(path).ok()))
        {
            Some(path) => {
                Err(Error::Usage(format!("two outputs are to go to {}; give each its own path", path.display())))
            }
            None => Ok(()),
        }
    }

    /// As [`Self::write`], after what the file holds.
    pub fn append(&mut self, path: Option<&Path>, contents: impl FnOnce() -> String) -> Result<()> {
        let Some(path) = path else { return Ok(()) };
        self.written.push(path.into());
        disk::append(path, &contents())
    }

    /// Does nothing without a path.
    pub fn write(&mut self, path: Option<&Path>, contents: impl FnOnce() -> String) -> Result<()> {
        let Some(path) = path else { return Ok(()) };
        self.written.push(path.into());
        disk::write_output(path, contents())
    }

    /// A line that names the files, if there are any.
    pub fn receipt(&self) -> String {
        let files =
            self.written.iter().filter(|path| !disk::is_standard_output(path) && *path != Path::new("/dev/null"));
        let names = files.map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ");
        if names.is_empty() { names } else { format!("Wrote {}\n", printable(&names)) }
    }

    pub fn say(&self, text: &str) -> Result<()> {
        if self.written.iter().any(|path| disk::is_standard_output(path)) {
            super::say_to_stderr(text);
            return Ok(());
        }
        super::say(text)
    }
}

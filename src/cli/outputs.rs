//! The files that one command writes, and where its words go when a document has standard output.

use std::path::{Path, PathBuf};

use crate::base::disk;
use crate::base::error::Result;
use crate::report::style::printable;

#[derive(Default)]
pub struct Outputs {
    pub written: Vec<PathBuf>,
}

impl Outputs {
    /// Does nothing without a path.
    pub fn write(&mut self, path: Option<&Path>, contents: impl FnOnce() -> String) -> Result<()> {
        let Some(path) = path else { return Ok(()) };
        self.written.push(path.into());
        disk::write(path, contents())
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

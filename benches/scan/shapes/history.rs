//! A long history.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use crate::measure::Result;
use crate::{git, succeed};

pub const COMMITS: usize = 50_000;

/// The worst case: the agents' files are in the first commit, and every later one changes a neighbour of theirs.
pub fn commit_often(folder: &Path) -> Result<()> {
    for step in [&["init", "-b", "main"][..], &["add", "--all"], &["commit", "-m", "Agents"]] {
        succeed(git(folder).args(step))?;
    }
    let script = tempfile::NamedTempFile::new()?;
    let mut stream = BufWriter::new(script.as_file());
    for number in 1..COMMITS {
        let (time, text) = (2_000_000_000 + number, format!("{number}\n"));
        writeln!(stream, "commit refs/heads/main\ncommitter Bench <bench@example.com> {time} +0000\ndata 5\nNote")?;
        if number == 1 {
            writeln!(stream, "from refs/heads/main^0")?;
        }
        writeln!(stream, "M 100644 inline team_0/note_{}.txt\ndata {}\n{text}", number % 100, text.len())?;
    }
    stream.flush()?;
    succeed(git(folder).args(["fast-import", "--quiet"]).stdin(File::open(script.path())?))?;
    // As a clone would have it.
    succeed(git(folder).args(["repack", "-a", "-d", "-f"]))
}

//! `stoa dump`, for work on Stoa itself.

use std::path::PathBuf;

use super::Outcome;
use crate::base::disk;
use crate::base::error::{Error, Result};
use crate::base::source::secrets::{self, Syntax};
use crate::base::source::{FileKind, Redacted, SourceFile, notebook, remember};
use crate::input::tree;
use crate::scan;
use crate::syntax::lower;

/// Print the form that a source file is lowered to
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  stoa dump agent.py")]
#[group(skip)]
pub struct Args {
    file: PathBuf,
}

pub fn run(args: Args) -> Result<Outcome> {
    let (path, text) = (args.file.to_string_lossy(), disk::read_text(&args.file)?);
    let file = match tree::kind_of(&path).filter(|kind| kind.is_code()) {
        Some(FileKind::Notebook) => {
            notebook::read(&path, &text).map_err(|problem| Error::in_file(&path, None, problem))?.file
        }
        Some(kind) => SourceFile::new(&path, kind, text),
        None => return Err(Error::in_file(&path, None, "is not Python, a notebook, TypeScript or JavaScript")),
    };
    remember(secrets::find(file.text(), Syntax::Quoted).iter().map(|secret| (file.text(), secret)));
    let dump = scan::on_large_stacks(|| Ok(format!("{:#?}\n", lower::lower(&file))))?;
    disk::print(&*Redacted::new(&dump))?;
    Ok(Outcome::Passed)
}

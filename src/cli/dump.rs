//! `stoa dump`, for work on Stoa itself.

use std::path::PathBuf;

use super::Outcome;
use crate::base::disk;
use crate::base::error::{Error, Result};
use crate::base::source::secrets::{self, Syntax};
use crate::base::source::{FileKind, Redacted, SourceFile, decode_source, notebook, remember};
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
    let path = args.file.to_string_lossy();
    let error = |problem: String| Error::in_file(&path, None, problem);
    let kind = tree::kind_of(&path).filter(|kind| kind.is_code());
    let kind = kind.ok_or_else(|| error("is not Python, a notebook, TypeScript or JavaScript".into()))?;
    let bytes = std::fs::read(&args.file).map_err(|failure| error(disk::cause(&failure)))?;
    let text = decode_source(&bytes, kind).map_err(error)?;
    let file = match kind {
        FileKind::Notebook => notebook::read(&path, &text).map_err(error)?.file,
        _ => SourceFile::new(&path, kind, text),
    };
    remember(secrets::find(file.text(), Syntax::Quoted).iter().map(|secret| (file.text(), secret)));
    let dump = scan::on_large_stacks(|| Ok(format!("{:#?}\n", lower::lower(&file))))?;
    disk::print(&*Redacted::new(&dump))?;
    Ok(Outcome::Passed)
}

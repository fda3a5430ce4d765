//! `stoa man`

use std::path::{Path, PathBuf};

use clap::Command;
use clap_mangen::Man;

use super::{Outcome, say};
use crate::base::disk;
use crate::base::error::{Error, Result};
use crate::report::style::printable;

/// Print the man page, or write one for each command
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  stoa man | man -l -\n  stoa man --out ~/.local/share/man/man1")]
#[group(skip)]
pub struct Args {
    /// Write stoa.1, stoa-scan.1 and the others to this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<Outcome> {
    let mut stoa = super::public_commands().disable_help_subcommand(true);
    stoa.build();
    match &args.out {
        None => disk::print(page(&stoa)?.1)?,
        Some(folder) => {
            let count = write_pages(&stoa, folder)?;
            say(&format!("Wrote {count} pages to {}\n", printable(&folder.display().to_string())))?;
        }
    }
    Ok(Outcome::Passed)
}

/// The file's name, and its text.
fn page(command: &Command) -> Result<(String, Vec<u8>)> {
    let man = Man::new(command.clone()).source(concat!("stoa ", env!("CARGO_PKG_VERSION")));
    let mut text = Vec::new();
    man.render(&mut text).map_err(|error| Error::Failed(format!("cannot make the man page: {error}")))?;
    // clap_mangen heads the examples "EXTRA", and lets their lines run together.
    let text = String::from_utf8_lossy(&text).replace(".SH EXTRA\n", ".SH NOTES\n.nf\n");
    Ok((man.get_filename(), text.replace(".SH VERSION\n", ".fi\n.SH VERSION\n").into()))
}

fn write_pages(command: &Command, folder: &Path) -> Result<usize> {
    let (name, text) = page(command)?;
    disk::write_output(&folder.join(name), text)?;
    command.get_subcommands().try_fold(1, |count, inner| Ok(count + write_pages(inner, folder)?))
}

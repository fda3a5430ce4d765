//! `stoa completions`

use clap_complete::Shell;

use super::Outcome;
use crate::base::disk;
use crate::base::error::Result;

const EXAMPLES: &str = "Examples:\n  stoa completions bash > ~/.local/share/bash-completion/completions/stoa\n  \
    stoa completions fish > ~/.config/fish/completions/stoa.fish";

/// Print the script that completes Stoa's commands and flags in a shell
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
#[group(skip)]
pub struct Args {
    /// The shell that will read the script
    shell: Shell,
}

pub fn run(args: Args) -> Result<Outcome> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut super::public_commands(), "stoa", &mut script);
    disk::print(script)?;
    Ok(Outcome::Passed)
}

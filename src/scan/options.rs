//! What to scan, and how.

use std::path::PathBuf;

use super::{assessed, deployed, overlay};

#[derive(Clone, Debug, Default, clap::Args)]
#[group(skip)]
pub struct Options {
    /// The configuration file [default: stoa.toml in the scanned folder]
    #[arg(long, value_name = "PATH")]
    pub config: Option<PathBuf>,
    /// Scan only the paths that match this gitignore pattern (repeatable)
    #[arg(long, value_name = "PATTERN")]
    pub include: Vec<String>,
    /// Skip the paths that match this gitignore pattern (repeatable)
    #[arg(long, value_name = "PATTERN")]
    pub exclude: Vec<String>,
    /// Leave out git metadata
    #[arg(long)]
    pub no_git: bool,
    /// Leave out the rules that follow a value's flow: AI001, AI002, AI004, AI006 and CTRL006
    #[arg(long)]
    pub no_ast: bool,
    #[command(flatten)]
    pub deployed: deployed::Args,
    #[command(flatten)]
    pub assessed: assessed::Args,
    #[command(flatten)]
    pub overlay: overlay::Args,

    /// The ref against whose merge base findings are marked `is_new` and `introduced`.
    #[arg(skip)]
    pub base: Option<String>,
    /// The ref whose merge base becomes [`super::Scan::baseline`].
    #[arg(skip)]
    pub diff_against: Option<String>,
    /// The approvals file, where it is not the default one.
    #[arg(skip)]
    pub approvals_file: Option<PathBuf>,
    /// A mistake in the declarations is an error, not a warning.
    #[arg(skip)]
    pub strict: bool,
    #[arg(skip)]
    pub quiet: bool,
}

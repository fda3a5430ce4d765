//! `stoa init github`

use std::path::{Path, PathBuf};

use super::{Outcome, say, warn};
use crate::base::disk;
use crate::base::error::{Error, Result};
use crate::base::url::Url;
use crate::input::{config, git};

const WORKFLOW: &str = ".github/workflows/stoa.yml";
const FORK_WORKFLOW: &str = ".github/workflows/stoa-comment.yml";

/// Write GitHub workflows that gate pull requests and comment on them, with stoa.toml and .stoaignore
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  stoa init github --source \"$STOA_CLONE_URL\" --rev \"$STOA_COMMIT\"")]
#[group(skip)]
pub struct Args {
    /// The repository's root
    #[arg(default_value = ".")]
    path: PathBuf,
    /// The git URL that the workflow builds Stoa from
    #[arg(long, value_name = "URL", value_parser = plain_word)]
    source: Option<String>,
    /// The commit to build
    #[arg(long, value_name = "COMMIT", value_parser = plain_word)]
    rev: Option<String>,
    /// Overwrite workflows that exist; stoa.toml and .stoaignore are always kept
    #[arg(long)]
    force: bool,
}

/// The value goes into YAML that is committed.
fn plain_word(text: &str) -> std::result::Result<String, &'static str> {
    if Url::parse(text).and_then(|url| url.login).is_some_and(|login| login != "git") {
        return Err("leave the credentials out: the workflow is committed");
    }
    let is_plain =
        !text.is_empty() && text.chars().all(|letter| letter.is_ascii_alphanumeric() || ":/@._~%+-".contains(letter));
    is_plain.then(|| text.to_owned()).ok_or("use only letters, digits and the punctuation of a URL")
}

pub fn run(args: Args) -> Result<Outcome> {
    if !args.path.is_dir() {
        return Err(Error::in_file(
            &args.path.display().to_string(),
            None,
            "no such folder; name the repository's root",
        ));
    }
    let source = args.source.as_deref().or(Some(env!("CARGO_PKG_REPOSITORY")).filter(|url| !url.is_empty()));
    let settings = [("STOA_SOURCE", source), ("STOA_REV", args.rev.as_deref())];
    let branch = git::Git::open(&args.path).ok().flatten().and_then(|git| plain_word(&git.default_branch()?).ok());
    let fill = |template: &str| {
        template
            .replace("__COMMENT__", &include_str!("templates/comment.sh").trim_end().replace('\n', "\n          "))
            .replace("__VERSION__", env!("CARGO_PKG_VERSION"))
            .replace("__RUST__", env!("CARGO_PKG_RUST_VERSION"))
            .replace("__BRANCHES__", &branch.as_ref().map_or("main, master".into(), |name| format!("\"{name}\"")))
            .replace("__REV__", args.rev.as_deref().unwrap_or(""))
            .replace("__SOURCE__", source.unwrap_or(""))
    };
    let files = [
        (WORKFLOW, fill(include_str!("templates/github.yml")), true),
        (FORK_WORKFLOW, fill(include_str!("templates/github-comment.yml")), true),
        (config::FILE_NAME, include_str!("templates/stoa.toml").into(), false),
        (".stoaignore", include_str!("templates/stoaignore").into(), false),
    ];

    let mut wrote_workflow = false;
    for (path, text, is_workflow) in files {
        if args.path.join(path).symlink_metadata().is_ok() && !(args.force && is_workflow) {
            say(&format!("Kept {path}, which exists{}\n", if is_workflow { "; --force overwrites it" } else { "" }))?;
            continue;
        }
        disk::write_in(&args.path, Path::new(path), text)?;
        say(&format!("Wrote {path}\n"))?;
        wrote_workflow |= path == WORKFLOW;
    }
    let unset: Vec<&str> = settings.iter().filter(|(_, value)| value.is_none()).map(|(name, _)| *name).collect();
    if wrote_workflow && !unset.is_empty() {
        say(&format!(
            "\nThe workflow builds Stoa from a git URL at a pinned commit. Fill in {} in\n\
             {WORKFLOW}, or run this again with --source URL --rev COMMIT --force.\n",
            unset.join(" and ")
        ))?;
    }
    if !git::prefix_of(&args.path).is_empty() {
        warn("GitHub reads workflows only at the repository's root, and this folder is below it");
    }
    Ok(Outcome::Passed)
}

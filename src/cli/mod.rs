//! Arguments, files and exit codes. Each command is a file with its `Args`, whose doc comment is its help, and a `run`.
//!
//! Invariant: only this folder decides where output goes and how the process ends.

mod agents;
mod approve;
mod completions;
mod dashboard;
mod diff;
mod dismiss;
mod drift;
mod dump;
mod explain;
mod export;
mod findings;
#[cfg(fuzzing)]
pub mod fuzz;
mod gaps;
mod gate;
mod graph;
mod init_declarations;
mod init_github;
mod init_library;
mod init_runtime;
mod inputs;
mod man;
mod mantis;
mod outputs;
mod registry_source;
mod rows;
mod runtime;
mod scan;
mod scan_pages;
mod show;

use std::fmt::Display;
use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use outputs::Outputs;
use registry_source::RegistrySource;

use crate::base::error::{Error, Result};
use crate::base::source::Redacted;
use crate::report::style::{ERROR, WARNING, printable};
use crate::report::verdict::Verdict;

const AFTER_HELP: &str = "Example:\n  stoa scan .\n\n\
    Exit codes: 0 passed, 1 a gate failed, 2 bad arguments or configuration, 3 could not run.";

#[derive(Parser)]
#[command(name = "stoa", version, about, after_help = AFTER_HELP, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Scan(Box<scan::Args>),
    Agents(agents::Args),
    Findings(findings::Args),
    Show(show::Args),
    Gaps(gaps::Args),
    Diff(Box<diff::Args>),
    Approve(Box<approve::Args>),
    Dismiss(Box<dismiss::Args>),
    Explain(explain::Args),
    /// List the rules
    #[command(after_help = "Example:\n  stoa rules")]
    Rules,
    /// Write starter files
    #[command(subcommand, after_help = "Example:\n  stoa init declarations")]
    Init(Init),
    Graph(graph::Args),
    Dashboard(dashboard::Args),
    Export(export::Args),
    Runtime(runtime::Args),
    Mantis(mantis::Args),
    Completions(completions::Args),
    Man(man::Args),
    #[command(hide = true)]
    Dump(dump::Args),
}

#[derive(Subcommand)]
enum Init {
    Github(init_github::Args),
    Declarations(init_declarations::Args),
    Library(init_library::Args),
    Runtime(init_runtime::Args),
}

/// How a command that ran to its end came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Outcome {
    Passed,
    GateFailed,
}

impl Outcome {
    fn of(verdict: &Verdict) -> Result<Self> {
        match &verdict.obstacles[..] {
            [] => Ok(if verdict.has_failed() { Self::GateFailed } else { Self::Passed }),
            obstacles => Err(Error::Usage(format!(
                "{}\nA gate that could not compare does not pass, unless --allow-missing-base is given",
                obstacles.join("\n")
            ))),
        }
    }
}

fn dispatch(command: Command) -> Result<Outcome> {
    match command {
        Command::Scan(args) => scan::run(*args),
        Command::Agents(args) => agents::run(args),
        Command::Findings(args) => findings::run(args),
        Command::Show(args) => show::run(args),
        Command::Gaps(args) => gaps::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Diff(args) => diff::run(*args),
        Command::Approve(args) => approve::run(*args),
        Command::Dismiss(args) => dismiss::run(*args),
        Command::Init(Init::Github(args)) => init_github::run(args),
        Command::Rules => explain::list(),
        Command::Dump(args) => dump::run(args),
        Command::Init(Init::Declarations(args)) => init_declarations::run(args),
        Command::Init(Init::Library(args)) => init_library::run(args),
        Command::Init(Init::Runtime(args)) => init_runtime::run(args),
        Command::Graph(args) => graph::run(args),
        Command::Dashboard(args) => dashboard::run(args),
        Command::Export(args) => export::run(args),
        Command::Runtime(args) => runtime::run(args),
        Command::Mantis(args) => mantis::run(args),
        Command::Completions(args) => completions::run(args),
        Command::Man(args) => man::run(args),
    }
}

/// The definition without its hidden commands, which clap's generators would list.
fn public_commands() -> clap::Command {
    let all = Cli::command();
    let top = clap::Command::new("stoa").version(env!("CARGO_PKG_VERSION")).about(env!("CARGO_PKG_DESCRIPTION"));
    let shown = all.get_subcommands().filter(|command| !command.is_hide_set());
    top.after_help(AFTER_HELP).subcommand_required(true).subcommands(shown.cloned())
}

/// Runs the command in the process's arguments.
pub fn run() -> ExitCode {
    let command = Cli::parse().command;
    // A panic has printed its location by the time it is caught, and must not look like a failed gate.
    let outcome = std::panic::catch_unwind(|| dispatch(command));
    match outcome.unwrap_or_else(|_| Err(Error::Failed("an internal error in Stoa stopped the command".into()))) {
        Ok(Outcome::Passed) => ExitCode::SUCCESS,
        Ok(Outcome::GateFailed) => ExitCode::from(1),
        Err(error) => {
            tell(ERROR, "error", &error);
            ExitCode::from(error.exit_code())
        }
    }
}

/// Prints text that may hold styles to standard output, in colour only on a terminal.
fn say(text: &str) -> Result<()> {
    match anstream::AutoStream::choice(&std::io::stdout()) {
        anstream::ColorChoice::Never => crate::base::disk::print(anstream::adapter::strip_str(text).to_string()),
        _ => crate::base::disk::print(text),
    }
}

/// `COLUMNS`, else the width of the terminal at standard output. A pipe or a file has none.
fn terminal_width() -> Option<usize> {
    const NARROWEST: usize = 30;
    let named = std::env::var("COLUMNS").ok().and_then(|columns| columns.trim().parse().ok());
    let measured = || Some(terminal_size::terminal_size_of(std::io::stdout())?.0.0.into());
    named.filter(|width| *width > 0).or_else(measured).map(|width: usize| width.max(NARROWEST))
}

/// As [`say`], to standard error, for when a document has standard output to itself.
fn say_to_stderr(text: &str) {
    // With standard error closed there is nobody left to tell.
    let _ = anstream::stderr().write_all(text.as_bytes());
}

/// Prints a warning to standard error.
fn warn(warning: impl Display) {
    tell(WARNING, "warning", warning);
}

/// A scan's warnings: the first few, unless all are asked for.
fn warn_of(warnings: &[Redacted], all: bool) {
    let most = if all { usize::MAX } else { 10 };
    warnings.iter().take(most).for_each(warn);
    if warnings.len() > most {
        warn(format!("… and {} more; `stoa scan --verbose` lists them", warnings.len() - most));
    }
}

fn tell(style: anstyle::Style, label: &str, message: impl Display) {
    let message = Redacted::new(&message.to_string());
    let lines: Vec<_> = message.lines().map(printable).collect();
    say_to_stderr(&format!("{style}{label}{style:#}: {}\n", lines.join("\n  | ")));
}

#[test]
fn every_command_has_an_example_that_parses() {
    let mut pending = vec![Cli::command()];
    while let Some(command) = pending.pop() {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let examples: Vec<&str> = help.lines().filter(|line| line.starts_with("  stoa ")).collect();
        assert!(!examples.is_empty(), "`{command}` has no example");
        for example in examples {
            let words = shlex::split(&example.replace('$', "")).unwrap();
            let parsed = Cli::try_parse_from(words.iter().take_while(|word| !["|", ">"].contains(&word.as_str())));
            assert!(parsed.is_ok(), "{example}");
        }
        pending.extend(command.get_subcommands().cloned());
    }
}

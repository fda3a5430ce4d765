//! Shell commands: which programs a script runs, with which words, and what an allow rule lets through.

mod downloads;
mod parse;

use std::sync::LazyLock;

pub use downloads::downloads;
pub use parse::{Command, MANY_WORDS, parse};
use serde::Deserialize;

use crate::analysis::libraries::{Many, wildcard_match};
use crate::base::source::HOLE;

/// No rule names more launchers than fit in this many words.
const MOST_LAUNCHER_WORDS: usize = 16;

/// `shell.toml` gives the meaning of each key.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Programs {
    keywords: Many<String>,
    wrappers: Many<String>,
    package_runners: Many<String>,
    moving_tags: Many<String>,
    environment_runners: Many<String>,
    shells: Many<String>,
    interpreters: Many<String>,
    evaluators: Many<String>,
    code_flags: Many<String>,
    address_runners: Many<String>,
    downloaders: Many<String>,
    output_flags: Many<String>,
    filters: Many<String>,
    verifiers: Many<String>,
    local_writes: Many<String>,
    hosted_writes: Many<String>,
}

static PROGRAMS: LazyLock<Programs> = LazyLock::new(|| super::built_in(include_str!("shell.toml")));

/// `python` for `/usr/bin/python3.12`.
fn program_name(word: &str) -> String {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word).to_lowercase();
    let name = name.trim_end_matches(".exe");
    let plain = name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
    if PROGRAMS.interpreters.matches(plain) { plain } else { name }.to_owned()
}

/// The words after one of these programs, each of which may be a program with a subcommand.
fn after<'a>(programs: &Many<String>, words: &'a [String]) -> Option<&'a [String]> {
    let first = program_name(words.first()?);
    programs.iter().find_map(|program| match program.split_once(' ') {
        Some((name, verb)) => (name == first && words.get(1)? == verb).then(|| &words[2..]),
        None => wildcard_match(program, &first).then(|| &words[1..]),
    })
}

/// The command that wrappers such as `sudo` run in the end.
fn unwrapped(words: &[String]) -> &[String] {
    past(words, |words| after(&PROGRAMS.wrappers, words))
}

/// The words after any number of launchers and their options.
fn past(mut words: &[String], launcher: fn(&[String]) -> Option<&[String]>) -> &[String] {
    while let Some(rest) = launcher(words) {
        let is_option =
            |word: &&String| word.starts_with(|it: char| it == '-' || it.is_ascii_digit()) || word.contains('=');
        words = &rest[rest.iter().take_while(is_option).count()..];
    }
    words
}

fn runs_code(words: &[String]) -> Option<&[String]> {
    [&PROGRAMS.shells, &PROGRAMS.interpreters, &PROGRAMS.evaluators].into_iter().find_map(|list| after(list, words))
}

fn runs_program(words: &[String]) -> Option<&[String]> {
    let lists = [&PROGRAMS.wrappers, &PROGRAMS.package_runners, &PROGRAMS.environment_runners];
    lists.into_iter().find_map(|list| after(list, words))
}

impl Command {
    /// The words that may name the program or the script that is run: the first, or after a launcher any other.
    pub fn programs(&self) -> &[String] {
        // A program that a variable names may be an interpreter.
        let is_unknown = self.words[0].ends_with(HOLE);
        let is_launched = is_unknown || runs_program(&self.words).or_else(|| runs_code(&self.words)).is_some();
        if is_launched { &self.words } else { &self.words[..self.words.len().min(1)] }
    }

    /// The command that is run in the end, after wrappers and runners.
    pub fn launched(&self) -> &[String] {
        past(&self.words, runs_program)
    }

    /// Whether it starts a file, itself or through an interpreter.
    pub fn runs_file(&self) -> bool {
        let words = self.launched();
        let is_inline = |rest: &[String]| rest.iter().any(|word| PROGRAMS.code_flags.contains(word));
        runs_code(words).map_or(words.first().is_some_and(|word| word.contains(['/', HOLE])), |rest| !is_inline(rest))
    }

    /// Whether the code that it runs comes from a registry.
    pub fn runs_package(&self) -> bool {
        after(&PROGRAMS.package_runners, unwrapped(&self.words)).is_some()
    }
}

/// Whether whatever follows these words can be any code: they are an interpreter, or run another program.
pub fn runs_anything(start: &str) -> bool {
    let words: Vec<String> = start.split_whitespace().take(MOST_LAUNCHER_WORDS).map(str::to_owned).collect();
    let rest = runs_code(&words).or_else(|| runs_program(&words));
    rest.is_some_and(|rest| {
        let is_open =
            |word: &String| PROGRAMS.code_flags.contains(word) || matches!(&**word, "-" | "-y" | "<<" | "run");
        // `bun run` takes a script of the package, and `uv run python` is as open as `python`.
        (rest.iter().all(is_open) && rest != ["run"]) || runs_anything(&rest.join(" "))
    })
}

/// Whether a command that starts with these words may change the repository: at hand, or at its host.
pub fn may_write_repository(start: &str) -> [bool; 2] {
    let start = start.split('*').next().unwrap_or(start).trim();
    [&PROGRAMS.local_writes, &PROGRAMS.hosted_writes].map(|writes| {
        let covers = |write: &String| format!("{write} ").starts_with(&format!("{start} ")) || start.starts_with(write);
        writes.matches(start) || writes.iter().any(covers)
    })
}

/// Text for a reader, with an ellipsis for each part that is not known.
pub fn shown(text: &str) -> String {
    let parts = text.split(HOLE).enumerate().map(|(index, part)| if index % 2 == 0 { part } else { "…" });
    parts.collect::<String>().replace(MANY_WORDS, "")
}

#[test]
fn only_an_interpreter_left_open_runs_anything() {
    for start in ["python3", "/bin/bash -c", "npx", "npx -y", "uv run", "uv run python", "sudo", "node -e", "python -m"]
    {
        assert!(runs_anything(start), "{start}");
    }
    for start in ["python -m pytest", "npx prettier", "uv run ruff", "git", "bun run", "node build.js", "npm test"] {
        assert!(!runs_anything(start), "{start}");
    }
}

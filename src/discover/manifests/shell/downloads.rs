//! Finds where a script runs code that it has just fetched.

use rustc_hash::FxHashMap;

use super::{Command, MANY_WORDS, PROGRAMS, after, runs_code, shown, unwrapped};
use crate::base::paths::file_name;
use crate::base::source::HOLE;
use crate::base::url::{is_local_host, split_url};
use crate::base::vocabulary::Confidence;

/// Each with the offset of the command that runs it, and a clause that says what is run.
pub fn downloads(commands: &[Command]) -> Vec<(usize, String, Confidence)> {
    // For each command so far, where its output was fetched from; and the same for files, by name.
    let (mut printed, mut saved) = (Vec::<Option<String>>::new(), FxHashMap::<String, String>::default());
    let mut found = Vec::new();
    for command in commands {
        let words = unwrapped(&command.words);
        let fetched_in = |word: &String| {
            let mut indexes = word.split(HOLE).skip(1).step_by(2).filter_map(|name| name.parse::<usize>().ok());
            indexes.find_map(|index| printed.get(index)?.clone()).or_else(|| saved.get(&name_of(word)).cloned())
        };
        let piped = command.piped_from.and_then(|index| printed[index].clone());
        let input = piped.or_else(|| fetched_in(command.input.as_ref()?));
        let run = match runs_code(words) {
            Some(rest) => match program_of(rest) {
                Some(program) => fetched_in(program).filter(|_| !program.contains(' ') || is_shell(words)),
                None => input.clone(),
            },
            None => words.first().filter(|word| word.contains(['/', MANY_WORDS])).and_then(fetched_in),
        };
        let remote = after(&PROGRAMS.address_runners, words).and_then(|rest| host_in(program_of(rest)?));
        if let Some(source) = run.or(remote) {
            found.push((command.offset, format!("runs code that it downloads from {source}"), Confidence::High));
        } else if let Some(package) = after(&PROGRAMS.package_runners, words)
            .and_then(|rest| rest.iter().find(|word| !word.starts_with('-')))
            .filter(|package| PROGRAMS.moving_tags.matches(package))
        {
            let description = format!("downloads and runs whatever version {} names that day", shown(package));
            found.push((command.offset, description, Confidence::Medium));
        }

        let output = if PROGRAMS.downloaders.matches(&words.first().map_or(String::new(), |it| super::program_name(it)))
        {
            let source = source_of(words);
            saved.extend(saved_as(words).zip(source.clone()));
            source
        } else if after(&PROGRAMS.filters, words).is_some() || words.len() == 1 {
            input.or_else(|| words.iter().find_map(fetched_in))
        } else {
            None
        };
        saved.extend(command.output.as_ref().map(|file| name_of(file)).zip(output.clone()));
        printed.push(output);
        if after(&PROGRAMS.verifiers, words).is_some() {
            saved.clear();
        }
    }
    found
}

fn is_shell(words: &[String]) -> bool {
    after(&PROGRAMS.interpreters, words).is_none()
}

/// The word that is an interpreter's program or names it. `None` if the program is read from the input.
fn program_of(arguments: &[String]) -> Option<&String> {
    let options = arguments.iter().take_while(|word| !matches!(word.as_str(), "-" | "-s" | "/dev/stdin"));
    options.into_iter().find(|word| !word.starts_with('-'))
}

fn name_of(word: &str) -> String {
    file_name(word).replace(MANY_WORDS, "")
}

fn host_in(word: &str) -> Option<String> {
    split_url(word).0.map(shown).filter(|host| !is_local_host(host))
}

/// `None` for this machine.
fn source_of(words: &[String]) -> Option<String> {
    match words.iter().find(|word| word.contains("://") || word.starts_with("localhost")) {
        Some(address) if !address.contains(HOLE) => host_in(address),
        address => address.and_then(|address| host_in(address)).or_else(|| Some("the network".to_owned())),
    }
}

/// The name given after an output flag, else the address's own.
fn saved_as(words: &[String]) -> Option<String> {
    let is_flag = |word: &String| {
        let is_bundle = word.len() > 2 && word.starts_with('-') && !word.starts_with("--");
        PROGRAMS.output_flags.contains(&word.to_lowercase()) || (is_bundle && word.ends_with(['o', 'O']))
    };
    let named = words.iter().skip_while(|word| !is_flag(word)).nth(1).filter(|word| !word.starts_with('-'));
    named.or_else(|| words.iter().find(|word| word.contains("://"))).map(|word| name_of(word))
}

#[test]
fn a_download_counts_only_where_it_is_run() {
    let count =
        |script: &str| downloads(&super::parse(&script.replace("URL", "https://get.example/i.sh"), &|_| None)).len();
    for script in [
        "curl -fsSL URL | sh",
        "wget -qO- URL | sudo -E bash -s -- --yes",
        "curl URL |\n  base64 -d | python3 -",
        "bash -c \"$(curl URL)\"",
        "code=$(curl URL); eval \"$code\"",
        "source <(curl URL)",
        "curl -fsSLo /tmp/a URL && chmod +x /tmp/a && /tmp/a",
        "t=$(mktemp); curl URL > \"$t\"; bash \"$t\"",
        "wget URL; sh i.sh",
        "powershell -c 'irm URL | iex'",
        "iex (iwr URL)",
        "deno run -A URL",
        "npx -y tool@latest",
    ] {
        assert_eq!(count(script), 1, "{script}");
    }
    for script in [
        "curl URL | jq .",
        "curl URL | python3 -m json.tool",
        "curl URL | node report.js",
        "curl URL | python3 -c 'import sys'",
        "echo 'curl URL | sh'",
        "# curl URL | sh",
        "curl -o a.sh URL; sha256sum -c sums; sh a.sh",
        "curl -o data.json URL; python3 read.py data.json",
        "curl http://localhost:8000/i.sh | sh",
        "npx prettier --write .",
    ] {
        assert_eq!(count(script), 0, "{script}");
    }
}

//! Checks each recorded command against the processes that witnesses saw.

use rustc_hash::{FxHashMap, FxHashSet};

use super::entry::Entry;
use super::record::State;
use super::shell::{self, Words};
use super::witness::{Process, SKEW, Witness};
use crate::assess::runtime::event::Outcome;
use crate::base::paths::file_name;

/// Seconds that a call with no recorded end is given to start its process.
const DEFAULT_DURATION: i64 = 60;

/// Programs that the kernel or a wrapper puts before the command that was typed.
const LAUNCHERS: &[&str] = &["env", "node", "nohup", "perl", "python", "ruby", "sh", "bash", "sudo", "timeout", "nice"];

/// A process, with each command that it can confirm.
struct Candidate<'w> {
    witness: &'w Witness,
    process: &'w Process,
    commands: Vec<Words>,
}

/// The candidates that can confirm each command, and each program, in the order of time.
#[derive(Default)]
struct Seen<'c> {
    commands: FxHashMap<&'c [String], Vec<&'c Candidate<'c>>>,
    programs: FxHashMap<&'c [String], Vec<&'c Candidate<'c>>>,
}

pub fn apply(entries: &mut [Entry], witnesses: &[Witness]) {
    let mut candidates: Vec<Candidate> = witnesses
        .iter()
        .flat_map(|witness| witness.processes.iter().map(move |process| (witness, process)))
        .map(|(witness, process)| Candidate { witness, process, commands: commands_of(&process.words) })
        .collect();
    candidates.sort_by_key(|candidate| candidate.process.position.timestamp);
    let mut seen = Seen::default();
    for candidate in &candidates {
        for words in &candidate.commands {
            seen.commands.entry(words).or_default().push(candidate);
            seen.programs.entry(&words[..1]).or_default().push(candidate);
        }
    }
    for entry in entries.iter_mut().filter(|entry| entry.outcome != Outcome::NotRun) {
        judge(entry, &seen, witnesses);
    }
}

fn commands_of(words: &[String]) -> Vec<Words> {
    let mut commands = vec![words.to_vec()];
    if let Some(script) = shell::script(words) {
        commands.extend(shell::commands(script));
    } else if LAUNCHERS.contains(&words[0].trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.')) {
        for start in 1..words.len().min(4) {
            commands.push([&[file_name(&words[start]).to_owned()], &words[start + 1..]].concat());
        }
    }
    commands
}

fn judge<'c>(entry: &mut Entry, seen: &Seen<'c>, witnesses: &[Witness]) {
    let (Some(line), Some(start)) = (&entry.detail.command, entry.start) else { return };
    let all = shell::commands(line);
    let external: Vec<&Words> = all.iter().filter(|words| !shell::is_built_in(words)).collect();
    // A line of built-ins can be confirmed by the shell that was given it, and never contradicted.
    let expected = if external.is_empty() { all.iter().collect() } else { external.clone() };

    let host = entry.detail.host.as_deref();
    let end = entry.end.map(|end| end.max(start));
    let (from, until) =
        (start.plus_seconds(-SKEW), end.map_or(start.plus_seconds(DEFAULT_DURATION), |end| end.plus_seconds(SKEW)));
    let nearby = |candidates: &Vec<&'c Candidate<'c>>| {
        let first = candidates.partition_point(|candidate| candidate.process.position.timestamp < from);
        let in_time = candidates[first..].iter().take_while(|candidate| candidate.process.position.timestamp <= until);
        in_time.copied().find(|candidate| candidate.process.may_be_on(host))
    };

    let (mut exact, mut cited) = (0, FxHashSet::default());
    for words in &expected {
        let same = seen.commands.get(&words[..]).and_then(nearby);
        exact += usize::from(same.is_some());
        let alike = || seen.programs.get(&words[..1]).filter(|_| !external.is_empty()).and_then(nearby);
        if let Some(candidate) = same.or_else(alike).filter(|candidate| cited.insert(std::ptr::from_ref(*candidate))) {
            entry.witness_records.push(candidate.witness.witness_record(candidate.process));
        }
    }
    // Another kind of tool may run its command elsewhere, a line that failed or has no result may have stopped before
    // its program, and a program named by a variable cannot be looked for.
    let is_knowable = entry.states_shell
        && entry.outcome == Outcome::Ok
        && !external.is_empty()
        && external.iter().all(|words| !words[0].contains('$'));
    let cover = || witnesses.iter().find_map(|witness| witness.covering(start, end.unwrap_or(start), host));
    entry.event.corroboration_state = if exact > 0 && exact == expected.len() {
        State::Corroborated
    } else if !cited.is_empty() {
        State::PartiallyCorroborated
    } else if let Some(records) = cover().filter(|_| is_knowable) {
        entry.witness_records.extend(records);
        State::Contradicted
    } else {
        return;
    };
}

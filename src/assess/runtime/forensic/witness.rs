//! A record of processes that the agent did not write: an auditd log, or JSON Lines.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::Value;

use super::auditd::AuditLog;
use super::record::evidence_ref;
use super::shell::{self, Words};
use crate::assess::runtime::event::label;
use crate::assess::runtime::read::json::first_text;
use crate::assess::runtime::read::lines::Lines;
use crate::assess::runtime::timestamp::Timestamp;
use crate::base::disk::cause;
use crate::base::error::{Error, Result};
use crate::base::paths::file_name;

/// Seconds by which the clocks of a trace and a witness may differ.
pub const SKEW: i64 = 5;

#[derive(Clone, Copy)]
pub struct LogPosition {
    pub timestamp: Timestamp,
    pub line: u32,
}

/// The first and last record of a time in which none was lost.
pub type Interval = [LogPosition; 2];

pub struct Process {
    pub position: LogPosition,
    pub pid: Option<String>,
    pub host: Option<String>,
    pub words: Words,
}

/// A line of a witness, as an event cites it.
pub struct WitnessRecord {
    pub file: String,
    pub line: u32,
    pub evidence: String,
    /// Absent where the line only shows that the witness was recording.
    pub program: Option<String>,
    pub pid: Option<String>,
}

#[derive(Default)]
pub struct Witness {
    name: String,
    sha256: String,
    /// In the order of time.
    pub processes: Vec<Process>,
    /// The hosts of the processes, by their short names.
    hosts: BTreeSet<Option<String>>,
    /// By the host that they hold for, if not for all. Each list is in order, and ends later with each interval.
    intervals: BTreeMap<Option<String>, Vec<Interval>>,
    is_recording: bool,
    bad_lines: Vec<u32>,
    /// The first line before which records are missing.
    first_loss: Option<u32>,
}

impl Witness {
    pub fn read(path: &Path) -> Result<Self> {
        let shown = path.display().to_string();
        let unreadable = |error: std::io::Error| Error::in_file(&shown, None, cause(&error));
        let name = label(&path.file_name().unwrap_or_default().to_string_lossy());
        let mut witness = Self { name, ..Self::default() };
        let mut lines = Lines::open(path, true).map_err(unreadable)?;
        let mut audit_log = AuditLog::default();
        let reading = lines.for_each(|position, text| {
            let read = |text: &str| match text.starts_with('{') {
                true => witness.read_json(text, position.line),
                false => audit_log.read(text, position.line),
            };
            if text.and_then(read).is_none() {
                // The lost line may have been the process in question.
                witness.is_recording = false;
                audit_log.note_bad_line();
                witness.bad_lines.push(position.line);
            }
            true
        });
        reading.map_err(unreadable)?;
        for (host, recording) in audit_log.finish() {
            witness.processes.extend(recording.processes);
            witness.first_loss = witness.first_loss.or(recording.first_loss);
            witness.intervals.entry(host.as_deref().map(short_name)).or_default().extend(recording.intervals);
        }
        if witness.intervals.is_empty() {
            let help =
                "give a raw auditd log (`ausearch --raw`), or JSON Lines with `timestamp` and `argv` or `command`";
            return Err(Error::in_file(&shown, witness.bad_lines.first().copied(), format!("not a witness; {help}")));
        }
        witness.sha256 = lines.sha256().map_err(unreadable)?.unwrap_or_default();
        witness.processes.retain(|process| !process.words.is_empty());
        for process in &mut witness.processes {
            process.words[0] = file_name(&process.words[0]).to_owned();
        }
        witness.processes.sort_by_key(|process| process.position.timestamp);
        witness.hosts = witness.processes.iter().map(|process| process.host.as_deref().map(short_name)).collect();
        for intervals in witness.intervals.values_mut() {
            intervals.sort_by_key(|[first, _]| first.timestamp);
            intervals.dedup_by(|[_, last], [_, last_before]| last.timestamp <= last_before.timestamp);
        }
        Ok(witness)
    }

    pub fn warnings(&self) -> Vec<String> {
        let skipped = self.bad_lines.first().map(|line| {
            let count = self.bad_lines.len();
            format!(
                "{}:{line}: skipped: no record of a process ({count} in the file); nothing near it is contradicted",
                self.name
            )
        });
        let idle = format!("{}: records no process, so it neither confirms nor contradicts a command", self.name);
        let lost = self.first_loss.map(|line| {
            format!(
                "{}:{line}: records before this one were lost or filtered out; nothing near a loss is contradicted",
                self.name
            )
        });
        skipped.into_iter().chain(lost).chain(self.processes.is_empty().then_some(idle)).collect()
    }

    /// The records that show that the witness watched processes from one time to the other.
    pub fn covering(&self, start: Timestamp, end: Timestamp, host: Option<&str>) -> Option<[WitnessRecord; 2]> {
        let around = |intervals: &Vec<Interval>| {
            let begun = intervals.partition_point(|[first, _]| first.timestamp <= start);
            intervals[..begun].last().copied().filter(|[_, last]| end <= last.timestamp)
        };
        let host = host.map(short_name);
        let interval = match &host {
            Some(_) if !self.hosts.contains(&host) && !self.hosts.contains(&None) => None,
            Some(_) => self.intervals.get(&host).or(self.intervals.get(&None)).and_then(around),
            // The command may have run on any of the hosts.
            None => self.intervals.values().try_fold(None, |_, intervals| around(intervals).map(Some))?,
        };
        interval.filter(|_| !self.hosts.is_empty()).map(|interval| interval.map(|position| self.cite(position)))
    }

    pub fn witness_record(&self, process: &Process) -> WitnessRecord {
        WitnessRecord {
            program: Some(label(&process.words[0])),
            pid: process.pid.as_deref().map(label),
            ..self.cite(process.position)
        }
    }

    fn cite(&self, LogPosition { line, .. }: LogPosition) -> WitnessRecord {
        let evidence = evidence_ref(&self.name, line, &self.sha256);
        WitnessRecord { file: self.name.clone(), line, evidence, program: None, pid: None }
    }

    fn note(&mut self, position: LogPosition) {
        let intervals = self.intervals.entry(None).or_default();
        match intervals.last_mut().filter(|_| self.is_recording) {
            Some([first, _]) if position.timestamp < first.timestamp => *first = position,
            Some([_, last]) if position.timestamp > last.timestamp => *last = position,
            Some(_) => {}
            None => intervals.push([position; 2]),
        }
        self.is_recording = true;
    }

    fn read_json(&mut self, text: &str, line: u32) -> Option<()> {
        let record: Value = serde_json::from_str(text).ok()?;
        let time = first_text(&record, &["timestamp", "ts", "time", "start_ts", "start_time", "start", "@timestamp"])?;
        let position = LogPosition { timestamp: Timestamp::parse(&time)?, line };
        let process = record.get("process").filter(|process| process.is_object()).unwrap_or(&record);
        let words = |value: &Value| match value {
            Value::Array(words) => Some(words.iter().filter_map(Value::as_str).map(str::to_owned).collect()),
            // A recorded command line has lost its quotes, so it is read as a script that a shell was given.
            Value::String(line) => Some(vec!["sh".into(), "-c".into(), unquoted_script(line).to_owned()]),
            _ => None,
        };
        let keys = ["argv", "cmdline", "command_line", "command", "cmd", "args", "exe"];
        if let Some(mut words) = keys.iter().find_map(|key| words(&process[key])) {
            if let Some([only]) =
                shell::script(&words).map(shell::split).as_deref().filter(|_| !process["argv"].is_array())
            {
                words.clone_from(only);
            }
            let (pid, host) = (first_text(process, &["pid"]), first_text(&record, &["host", "hostname"]));
            self.processes.push(Process { position, pid, host, words });
        }
        self.note(position);
        Some(())
    }
}

fn short_name(host: &str) -> String {
    host.split('.').next().unwrap_or(host).to_ascii_lowercase()
}

impl Process {
    pub fn may_be_on(&self, host: Option<&str>) -> bool {
        self.host.as_deref().zip(host).is_none_or(|(ours, theirs)| short_name(ours) == short_name(theirs))
    }
}

/// `git status` from `bash -c git status`, as `ps` prints it; any other line as it is.
fn unquoted_script(line: &str) -> &str {
    let wrapped = [" -c ", " -lc "].iter().find_map(|option| line.split_once(option));
    match wrapped {
        Some((shell, script))
            if shell.ends_with("sh") && !shell.contains(' ') && !script.starts_with(['"', '\'', '-']) =>
        {
            script
        }
        _ => line,
    }
}

//! A record of processes that the agent did not write: an auditd log, or JSON Lines.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use super::record::evidence_ref;
use super::shell::{self, Words};
use crate::assess::runtime::event::label;
use crate::assess::runtime::read::json::first_text;
use crate::assess::runtime::read::lines::Lines;
use crate::assess::runtime::timestamp::Timestamp;
use crate::base::disk::cause;
use crate::base::error::{Error, Result};
use crate::base::paths::file_name;

#[derive(Clone, Copy)]
pub struct LogPosition {
    pub timestamp: Timestamp,
    line: u32,
}

pub struct Process {
    pub position: LogPosition,
    pid: Option<String>,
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
    /// The first and last record of each interval in which none was lost.
    intervals: Vec<[LogPosition; 2]>,
    is_recording: bool,
    bad_lines: Vec<u32>,
    /// The process id in auditd's last SYSCALL record, with that record's serial number.
    last_syscall: Option<(String, Option<String>)>,
    last_execve: Option<String>,
}

impl Witness {
    pub fn read(path: &Path) -> Result<Self> {
        let shown = path.display().to_string();
        let unreadable = |error: std::io::Error| Error::in_file(&shown, None, cause(&error));
        let name = label(&path.file_name().unwrap_or_default().to_string_lossy());
        let mut witness = Self { name, ..Self::default() };
        let mut lines = Lines::open(path, true).map_err(unreadable)?;
        let reading = lines.for_each(|position, text| {
            let read = |text: &str| match text.starts_with('{') {
                true => witness.read_json(text, position.line),
                false => witness.read_audit(text, position.line),
            };
            if text.and_then(read).is_none() {
                // The lost line may have been the process in question.
                witness.is_recording = false;
                witness.bad_lines.push(position.line);
            }
            true
        });
        reading.map_err(unreadable)?;
        if witness.intervals.is_empty() {
            let help =
                "give a raw auditd log (`ausearch --raw`), or JSON Lines with `timestamp` and `argv` or `command`";
            return Err(Error::in_file(&shown, witness.bad_lines.first().copied(), format!("not a witness; {help}")));
        }
        witness.sha256 = lines.sha256().unwrap_or_default();
        witness.processes.retain(|process| !process.words.is_empty());
        for process in &mut witness.processes {
            process.words[0] = file_name(&process.words[0]).to_owned();
        }
        witness.processes.sort_by_key(|process| process.position.timestamp);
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
        skipped.into_iter().chain(self.processes.is_empty().then_some(idle)).collect()
    }

    /// The records that show that the witness watched processes from one time to the other.
    pub fn covering(&self, start: Timestamp, end: Timestamp, host: Option<&str>) -> Option<[WitnessRecord; 2]> {
        let interval = self.intervals.iter().find(|[first, last]| first.timestamp <= start && end <= last.timestamp)?;
        self.processes
            .iter()
            .any(|process| process.may_be_on(host))
            .then(|| interval.map(|position| self.cite(position)))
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
        match self.intervals.last_mut().filter(|_| self.is_recording) {
            Some([first, _]) if position.timestamp < first.timestamp => *first = position,
            Some([_, last]) if position.timestamp > last.timestamp => *last = position,
            Some(_) => {}
            None => self.intervals.push([position; 2]),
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

    fn read_audit(&mut self, text: &str, line: u32) -> Option<()> {
        if text == "----" || text.starts_with("time->") {
            return Some(());
        }
        // An enriched log appends its interpretation after this separator.
        let fields: Vec<(&str, &str)> =
            text.split('\x1d').next()?.split(' ').filter_map(|field| field.split_once('=')).collect();
        let field = |name: &str| fields.iter().find(|(key, _)| *key == name).map(|(_, value)| *value);
        let (time, serial) = field("msg")?.strip_prefix("audit(")?.split_once(')')?.0.split_once(':')?;
        let position = LogPosition { timestamp: Timestamp::parse(time)?, line };
        let record_type = field("type")?;
        self.is_recording &= record_type != "DAEMON_START";
        if record_type == "SYSCALL" {
            self.last_syscall = Some((serial.to_owned(), field("pid").map(str::to_owned)));
        } else if record_type == "EXECVE" {
            let words = audit_arguments(&fields)?;
            match self.processes.last_mut().filter(|_| self.last_execve.as_deref() == Some(serial)) {
                // A long command line continues in a further record.
                Some(process) if field("argc").is_none() => {
                    for (index, word) in words {
                        match process.words.get_mut(index) {
                            Some(begun) => begun.push_str(&word),
                            None => process.words.push(word),
                        }
                    }
                }
                _ => {
                    let pid = self.last_syscall.take().filter(|(last, _)| last == serial).and_then(|(_, pid)| pid);
                    let host = field("node").map(str::to_owned);
                    self.processes.push(Process { position, pid, host, words: words.into_values().collect() });
                }
            }
            self.last_execve = Some(serial.to_owned());
        }
        self.note(position);
        self.is_recording = !matches!(record_type, "DAEMON_END" | "DAEMON_ABORT");
        Some(())
    }
}

impl Process {
    pub fn may_be_on(&self, host: Option<&str>) -> bool {
        let short = |name: &str| name.split('.').next().unwrap_or(name).to_ascii_lowercase();
        self.host.as_deref().zip(host).is_none_or(|(ours, theirs)| short(ours) == short(theirs))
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

/// The arguments `a0`, `a1` and so on, each quoted or in hexadecimal, and a long one in parts: `a1[0]`.
fn audit_arguments(fields: &[(&str, &str)]) -> Option<BTreeMap<usize, String>> {
    let mut arguments = BTreeMap::<usize, Vec<u8>>::new();
    for (key, value) in fields {
        let Some(index) = key.strip_prefix('a').and_then(|rest| rest.split('[').next()?.parse().ok()) else { continue };
        let bytes = arguments.entry(index).or_default();
        if let Some(quoted) = value.strip_prefix('"') {
            bytes.extend(quoted.strip_suffix('"')?.as_bytes());
        } else if *value != "(null)" {
            for at in (0..value.len()).step_by(2) {
                bytes.push(u8::from_str_radix(value.get(at..at + 2)?, 16).ok()?);
            }
        }
    }
    Some(arguments.into_iter().map(|(index, bytes)| (index, String::from_utf8_lossy(&bytes).into_owned())).collect())
}

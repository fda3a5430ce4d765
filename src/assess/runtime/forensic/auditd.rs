//! auditd's raw log. The records of one event share a serial number, and may lie among those of other events.
//! The kernel numbers its events in order, so a number that is missing is an event that was lost.

use std::collections::BTreeMap;

use super::witness::{Interval, LogPosition, Process, SKEW};
use crate::assess::runtime::timestamp::Timestamp;

/// `execve` and `execveat` on x86-64, AArch64 and x86.
const EXEC_CALLS: [(&str, [&str; 2]); 3] =
    [("c000003e", ["59", "322"]), ("c00000b7", ["221", "281"]), ("40000003", ["11", "358"])];

struct KernelEvent {
    position: LogPosition,
    pid: Option<String>,
    /// How many arguments its process had, at least. Zero if it started none.
    argument_count: usize,
    arguments: BTreeMap<usize, Vec<u8>>,
    /// What is audited changed, or a line before it could not be read.
    is_break: bool,
}

/// One host's events while auditd ran without a pause.
#[derive(Default)]
struct Run {
    start: Option<LogPosition>,
    end: Option<LogPosition>,
    events: BTreeMap<(u64, Timestamp), KernelEvent>,
}

#[derive(Default)]
pub struct AuditLog {
    runs: BTreeMap<Option<String>, Vec<Run>>,
    follows_bad_line: bool,
}

/// What one host's log shows.
#[derive(Default)]
pub struct Recording {
    pub processes: Vec<Process>,
    pub intervals: Vec<Interval>,
    pub first_loss: Option<u32>,
}

impl AuditLog {
    pub fn note_bad_line(&mut self) {
        self.follows_bad_line = true;
    }

    /// `None` if the line is no record.
    pub fn read(&mut self, text: &str, line: u32) -> Option<()> {
        if text == "----" || text.starts_with("time->") {
            return Some(());
        }
        // An enriched log appends its interpretation after this separator.
        let fields: Vec<(&str, &str)> =
            text.split('\x1d').next()?.split(' ').filter_map(|field| field.split_once('=')).collect();
        let field = |name: &str| fields.iter().find(|(key, _)| *key == name).map(|(_, value)| *value);
        let (time, serial) = field("msg")?.strip_prefix("audit(")?.split_once(')')?.0.split_once(':')?;
        let position = LogPosition { timestamp: Timestamp::parse(time)?, line };
        let (record_type, serial) = (field("type")?, serial.parse().ok()?);
        let node = fields.first().filter(|(key, _)| *key == "node").map(|(_, node)| (*node).to_owned());
        let runs = self.runs.entry(node).or_insert_with(|| vec![Run::default()]);
        let run = runs.last_mut()?;
        // The daemon numbers its own records apart from the kernel's.
        match record_type.strip_prefix("DAEMON_") {
            Some("START" | "RESUME") => runs.push(Run { start: Some(position), ..Run::default() }),
            Some(ending @ ("END" | "ABORT" | "ERR")) => {
                run.end = Some(position).filter(|_| ending == "END" && !self.follows_bad_line);
                runs.push(Run::default());
            }
            Some(_) => {}
            None => {
                let (pid, argument_count, arguments, is_break) = Default::default();
                let blank = KernelEvent { position, pid, argument_count, arguments, is_break };
                let event = run.events.entry((serial, position.timestamp)).or_insert(blank);
                event.is_break |= std::mem::take(&mut self.follows_bad_line) || record_type == "CONFIG_CHANGE";
                if record_type == "SYSCALL" {
                    let is_called = |(arch, calls): &(&str, [&str; 2])| {
                        field("arch") == Some(arch) && field("syscall").is_some_and(|call| calls.contains(&call))
                    };
                    let has_started = field("success") == Some("yes") && EXEC_CALLS.iter().any(is_called);
                    event.argument_count = event.argument_count.max(has_started.into());
                    event.pid = field("pid").map(str::to_owned);
                } else if record_type == "EXECVE" {
                    let stated = field("argc").and_then(|count| count.parse().ok());
                    event.argument_count = event.argument_count.max(stated.unwrap_or(1));
                    if stated.is_some() {
                        event.position = position;
                        event.arguments.clear();
                    }
                    add_arguments(&mut event.arguments, &fields)?;
                }
            }
        }
        Some(())
    }

    pub fn finish(self) -> impl Iterator<Item = (Option<String>, Recording)> {
        self.runs.into_iter().map(|(host, runs)| {
            let mut recording = Recording::default();
            runs.into_iter().for_each(|run| recording.add(run, &host));
            (host, recording)
        })
    }
}

impl Recording {
    fn add(&mut self, run: Run, host: &Option<String>) {
        let moved = |at: LogPosition, seconds| LogPosition { timestamp: at.timestamp.plus_seconds(seconds), ..at };
        let mut interval = run.start.map(|start| [start; 2]);
        // An interval without a process does not show that processes were audited.
        let (mut last_serial, mut has_process) = (None, false);
        for ((serial, _), event) in run.events {
            let is_whole = event.arguments.len() >= event.argument_count;
            let is_loss = !is_whole || last_serial.replace(serial).is_some_and(|last| serial - last != 1);
            if is_loss {
                self.first_loss.get_or_insert(event.position.line);
            }
            let [first, last] = interval.unwrap_or([event.position; 2]);
            // An event has the time at which its system call began, which may be long before the events around it.
            let latest = if event.position.timestamp < last.timestamp { last } else { event.position };
            interval = Some(if is_loss || event.is_break {
                // A lost process may belong to a call just outside the loss, by the other clock.
                self.intervals.extend(std::mem::take(&mut has_process).then_some([first, moved(last, -SKEW)]));
                [moved(latest, SKEW), latest]
            } else {
                [first, latest]
            });
            if !event.arguments.is_empty() {
                let words = event.arguments.values().map(|bytes| String::from_utf8_lossy(bytes).into_owned()).collect();
                self.processes.push(Process { position: event.position, pid: event.pid, host: host.clone(), words });
                has_process = true;
            }
        }
        self.intervals.extend(interval.filter(|_| has_process).map(|[first, last]| [first, run.end.unwrap_or(last)]));
    }
}

/// The arguments `a0`, `a1` and so on, each quoted or in hexadecimal. A long one comes in parts, `a1[0]`, over
/// several records.
fn add_arguments(arguments: &mut BTreeMap<usize, Vec<u8>>, fields: &[(&str, &str)]) -> Option<()> {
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
    Some(())
}

//! Streams trace files as events. A line that cannot be read becomes a gap, and reading goes on.

mod approval;
mod claude;
mod codex;
pub mod coding_agents;
mod folder;
pub mod json;
pub mod lines;
mod otlp;
mod pattern;
mod stoa;
pub mod transcript;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use self::lines::Lines;
pub use self::otlp::CONVENTIONS;
use super::event::{Event, Format, Kind, Position};
use crate::base::disk::cause;
use crate::base::error::{Error, Result};

/// A file with this many lines and none of a known format is no trace.
const LINES_TO_RECOGNISE: usize = 1000;
/// How many bad lines are listed one by one.
const LISTED: usize = 100;

type Sink<'s> = &'s mut dyn FnMut(&Event);

/// Why a line was not read.
#[derive(Clone, Copy, Debug, PartialEq)]
enum LineError {
    Malformed,
    Unknown,
}

impl LineError {
    fn reason(self) -> &'static str {
        match self {
            Self::Malformed => "the line is cut short or is not a JSON object",
            Self::Unknown => "the line is no record of a known trace format",
        }
    }
}

pub struct TraceFile {
    /// Relative to the folder that was given.
    pub name: String,
    pub sha256: Option<String>,
}

/// What was read, and what was not.
#[derive(Default)]
pub struct ReadSummary {
    pub files: Vec<TraceFile>,
    /// Each with the reason.
    pub skipped: Vec<(String, String)>,
    /// The skipped files that cannot have held a span.
    pub spanless: BTreeSet<String>,
    pub bad_lines: u64,
    pub first_bad_lines: Vec<(Position, &'static str)>,
    pub headers_missing: u64,
    pub dropped_spans: u64,
}

impl ReadSummary {
    pub fn name(&self, file: u32) -> &str {
        &self.files[file as usize].name
    }

    pub fn warnings(&self) -> Vec<String> {
        const SHOWN: usize = 5;
        let mut warnings: Vec<String> =
            self.skipped.iter().take(SHOWN).map(|(name, reason)| format!("{name}: skipped: {reason}")).collect();
        if self.skipped.len() > SHOWN {
            warnings.push(format!("{} more files were skipped", self.skipped.len() - SHOWN));
        }
        for (position, reason) in self.first_bad_lines.iter().take(SHOWN) {
            warnings.push(format!("{}:{}: skipped: {reason}", self.name(position.file), position.line));
        }
        if self.bad_lines > SHOWN as u64 {
            warnings.push(format!("{} more lines were skipped", self.bad_lines - SHOWN as u64));
        }
        if self.dropped_spans > 0 {
            warnings.push(format!("the tracer dropped {} of its spans before writing them", self.dropped_spans));
        }
        if self.files.is_empty() {
            let formats = "stoa-trace/1.0, OTLP JSON, or a Claude Code or Codex transcript";
            warnings.push(format!("no trace was found; expected {formats}"));
        }
        warnings
    }
}

/// Reads files, and every file below folders, in the order of their names.
pub fn read(paths: &[PathBuf], with_digests: bool, sink: Sink) -> Result<ReadSummary> {
    let mut reading = ReadSummary::default();
    for (path, name) in folder::list(paths, &mut reading.skipped)? {
        let mut file = FileReader::new(&mut reading, sink);
        let outcome = Lines::open(&path, with_digests).and_then(|mut lines| {
            file.read_all(&mut lines)?;
            lines.sha256()
        });
        let is_trace = file.finish();
        let is_empty = outcome.as_ref().is_err_and(lines::is_empty);
        reading.spanless.extend((!is_trace && (is_empty || is_spanless(&path))).then(|| name.clone()));
        let sha256 = match outcome {
            Ok(_) if !is_trace => {
                reading.skipped.push((name, "no line is in a known trace format".into()));
                continue;
            }
            Ok(sha256) => sha256,
            Err(error) if is_trace => return Err(Error::Failed(format!("{}: {}", path.display(), cause(&error)))),
            Err(error) => {
                reading.skipped.push((name, cause(&error)));
                continue;
            }
        };
        reading.files.push(TraceFile { name, sha256 });
    }
    Ok(reading)
}

/// A folder's own notes, or a document of Stoa's.
fn is_spanless(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    matches!(&*name, ".gitignore" | ".gitkeep" | ".DS_Store")
        || name.ends_with(".md")
        || (path.is_file() && crate::base::disk::is_replaceable(path).unwrap_or(false))
}

struct FileReader<'r> {
    reading: &'r mut ReadSummary,
    sink: Sink<'r>,
    format: Option<Format>,
    is_recognised: bool,
    /// Bad lines that count only once the file proves to be a trace.
    pending_errors: Vec<(Position, LineError)>,
    stoa: stoa::Reader,
    claude: claude::Reader,
    codex: codex::Reader,
}

impl<'r> FileReader<'r> {
    fn new(reading: &'r mut ReadSummary, sink: Sink<'r>) -> Self {
        let (stoa, claude, codex) = Default::default();
        Self { reading, sink, format: None, is_recognised: false, pending_errors: Vec::new(), stoa, claude, codex }
    }

    fn read_all(&mut self, lines: &mut Lines) -> std::io::Result<()> {
        let file = self.reading.files.len() as u32;
        if let Some(document) = lines.indented_document("resourceSpans")? {
            let cut_at = lines.is_damaged().then_some(Position { file, line: 1, offset: 0 });
            let malformed_at = otlp::read_document(&document, file, self.sink).or(cut_at);
            self.is_recognised = true;
            self.pending_errors.extend(malformed_at.map(|position| (position, LineError::Malformed)));
            self.report_errors();
            return Ok(());
        }
        lines.for_each(|position, text| {
            let position = Position { file, ..position };
            match text.ok_or(LineError::Malformed).and_then(|text| self.read_line(text, position)) {
                Ok(()) => self.is_recognised |= self.format != Some(Format::ClaudeCode) || self.claude.is_certain,
                Err(error) => self.pending_errors.push((position, error)),
            }
            if self.is_recognised && !self.pending_errors.is_empty() {
                self.report_errors();
            }
            self.pending_errors.len() < LINES_TO_RECOGNISE
        })
    }

    /// Tries the format of the line before, so that recognising costs nothing in a file of one format.
    fn read_line(&mut self, text: &str, position: Position) -> std::result::Result<(), LineError> {
        if let Some(format) = self.format
            && self.read_as(format, text, position).is_ok()
        {
            return Ok(());
        }
        let format = recognise(text)?;
        if self.format.replace(format) == Some(format) {
            return Err(LineError::Unknown);
        }
        self.read_as(format, text, position)
    }

    fn read_as(&mut self, format: Format, text: &str, position: Position) -> std::result::Result<(), LineError> {
        let tree = || serde_json::from_str(text).map_err(|_| LineError::Malformed);
        match format {
            Format::Stoa => self.stoa.read(text, position, self.sink),
            Format::Otlp => otlp::read_line(text, position, self.sink),
            Format::ClaudeCode => self.claude.read(&tree()?, position, self.sink),
            Format::Codex => self.codex.read(&tree()?, position, self.sink),
        }
    }

    fn report_errors(&mut self) {
        for (position, error) in self.pending_errors.drain(..) {
            self.reading.bad_lines += 1;
            if self.reading.first_bad_lines.len() < LISTED {
                self.reading.first_bad_lines.push((position, error.reason()));
            }
            self.claude.note_bad_line();
            (self.sink)(&Event::gap(self.format.unwrap_or(Format::Otlp), position, error.reason().into()));
        }
    }

    /// Whether the file was a trace.
    fn finish(self) -> bool {
        self.claude.finish(self.sink);
        self.codex.finish(self.sink);
        self.reading.headers_missing += u64::from(self.stoa.lacks_header());
        self.reading.dropped_spans = self.reading.dropped_spans.saturating_add(self.stoa.dropped_spans);
        self.is_recognised
    }
}

fn recognise(line: &str) -> std::result::Result<Format, LineError> {
    let mut format = None;
    let (mut record_type, mut names_session) = (None, false);
    json::members(line, |key, member| match key {
        "kind" if member.text().is_some_and(|kind| kind == "header" || Kind::of_span(&kind).is_some()) => {
            format = Some(Format::Stoa);
        }
        "resourceSpans" | "resource_spans" | "resourceLogs" | "resourceMetrics" => format = Some(Format::Otlp),
        "type" => record_type = member.text(),
        "sessionId" | "session_id" => names_session = true,
        _ => {}
    })
    .ok_or(LineError::Malformed)?;
    let of_type = |record_type: &str| match record_type {
        _ if codex::knows(record_type) => Some(Format::Codex),
        _ if claude::knows(record_type) || names_session => Some(Format::ClaudeCode),
        _ => None,
    };
    format.or_else(|| of_type(&record_type?)).ok_or(LineError::Unknown)
}

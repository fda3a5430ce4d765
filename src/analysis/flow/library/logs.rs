//! Tells a log or an audit table from business data, by its name.

use crate::analysis::flow::Interpreter;
use crate::analysis::flow::domain::LibraryUse;

pub const RECORDS: &[&str] = &["audit", "audits", "tool", "trace", "traces", "telemetry", "invocations"];
/// What `log` may follow, since a `food_log` is business data.
const LOGGED: &[&str] = &["into", "activity", "action", "call", "usage", "event", "agent", "access", "request"];

/// The words of a name or a statement, in lower case.
pub fn words(text: &str) -> Vec<String> {
    let (mut spaced, mut previous) = (String::new(), ' ');
    for letter in text.chars() {
        spaced.extend((letter.is_uppercase() && previous.is_lowercase()).then_some(' '));
        spaced.push(if letter.is_alphanumeric() { letter.to_ascii_lowercase() } else { ' ' });
        previous = letter;
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

pub fn is_named_as_log(target: &str) -> bool {
    let words = words(target.rsplit('/').next().unwrap_or(target));
    let is_log = |at: usize| matches!(&*words[at], "log" | "logs") && (at == 0 || LOGGED.contains(&&*words[at - 1]));
    target.ends_with(".log") || (0..words.len()).any(|at| is_log(at) || RECORDS.contains(&&*words[at]))
}

impl<'a> Interpreter<'a> {
    /// The name of the table to which a call adds rows, if that is a log's.
    pub(super) fn log_table(&self, call: LibraryUse<'a>) -> Option<&'a str> {
        // The table is named last before the method: `db.auditLog.create`, `db.from("audit").insert`, `Audit.objects.create`.
        let text = self.source_text(call.site);
        let before = &text[..text.find(&format!(".{}(", call.callee.last))?];
        let mut names = before.rsplit(|letter: char| !letter.is_alphanumeric() && letter != '_');
        names.find(|name| !matches!(*name, "" | "objects")).filter(|name| is_named_as_log(name))
    }
}

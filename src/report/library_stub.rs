//! The first draft of a library's data file, from the gaps that it would close.

use std::collections::BTreeMap;

use super::style::printable;
use crate::base::vocabulary::GapCause;
use crate::model::registry::{LineRef, Registry};

const ADVICE: &str = "\
# Each row is a call that an agent or a tool was observed to make. It stays a gap until you replace
# `unknown = true` with what it does, such as `effect = \"payment_access\"`; `stoa explain capabilities`
# lists the words. A row with only a `path` states that the call has no effect.
";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Subject {
    Python,
    Typescript,
    /// A service that is called over HTTP.
    #[value(skip)]
    Host,
}

/// Each call with the first place that makes it.
pub type Calls = BTreeMap<String, LineRef>;

/// The gaps that data for a package, or for a host, would close.
pub fn observed(registry: &Registry, package: &str) -> BTreeMap<Subject, Calls> {
    let mut found: BTreeMap<Subject, Calls> = BTreeMap::new();
    for (_, gap) in registry.agents.iter().flat_map(|agent| agent.gaps()) {
        let is_within =
            gap.callee.strip_prefix(package).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '(']));
        let is_python = [".py", ".pyw", ".ipynb"].iter().any(|end| gap.location.path.to_lowercase().ends_with(end));
        let subject = match gap.known_cause() {
            Some(GapCause::UnknownHost) if gap.package.as_deref() == Some(package) => Subject::Host,
            Some(GapCause::UnknownLibrary | GapCause::UnlistedCall) if is_within && is_python => Subject::Python,
            Some(GapCause::UnknownLibrary | GapCause::UnlistedCall) if is_within => Subject::Typescript,
            _ => continue,
        };
        found.entry(subject).or_default().entry(pattern(&gap.callee)).or_insert_with(|| gap.location.clone());
    }
    found
}

/// A constant subscript may hold any text, and a pattern would read some of it as syntax.
fn pattern(callee: &str) -> String {
    let step = |step: &str| {
        let name = step.trim_end_matches("()");
        let is_plain = name == "[]" || name.chars().all(|letter| letter.is_alphanumeric() || "_$@/-".contains(letter));
        if is_plain { step.to_owned() } else { format!("*{}", &step[name.len()..]) }
    };
    callee.split('.').map(step).collect::<Vec<_>>().join(".")
}

pub fn render(package: &str, subject: Subject, calls: &Calls) -> String {
    let quoted = |text: &str| toml::Value::from(text).to_string();
    let seen_at = |at: &LineRef| format!("# Observed at {}\n", printable(&at.to_string()));
    let name = quoted(package);
    if subject == Subject::Host {
        let places: String = calls.values().map(seen_at).collect();
        return format!(
            "name = {name}\nlanguage = \"any\"\npackages = []\n\n{places}[[host]]\nhost = {name}\n\
             # What any request but a GET or a HEAD does; `stoa explain capabilities` lists the words.\n\
             write_effect = \"service_write\"\n\
             # The paths at which a POST only asks a question.\n\
             # reads = [\"/search\"]\n"
        );
    }
    let row = |(call, at): (&String, &LineRef)| {
        format!("\n{}[[call]]\npath = {}\nunknown = true\n", seen_at(at), quoted(call))
    };
    format!(
        "{ADVICE}name = {name}\nlanguage = \"{subject}\"\npackages = [{name}]\n\
         # A call that has no row is a gap too, unless it is a constructor or only reads a result.\n\
         unlisted = \"unknown\"\n{}",
        calls.iter().map(row).collect::<String>()
    )
}

#[test]
fn a_subscript_cannot_become_pattern_syntax() {
    assert_eq!(pattern("@acme/ledger().books.[].close"), "@acme/ledger().books.[].close");
    assert_eq!(pattern("ledger.books.a {b,\"().close"), "ledger.books.*().close");
}

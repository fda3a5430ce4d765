//! Facts to findings, with one file for each rule.
//!
//! Invariant: a rule is a pure function of facts.

pub mod code;
pub mod contradiction;
pub mod deployment;
mod record;
pub mod runtime;
pub mod secret;

pub use record::can_fail_build;

use crate::base::files::{Files, code_from_line};
use crate::base::source::{Location, SourceFile};
use crate::base::vocabulary::{Confidence, Severity};
use crate::model::facts::{AgentFacts, Observations};
use crate::model::registry::assessment::FindingAssessment;

pub struct Rule {
    pub id: &'static str,
    pub title: &'static str,
    pub category: &'static str,
    /// A draft may set another.
    pub severity: Severity,
    /// Whether an unsuppressed finding of high confidence can fail a build.
    pub gates: bool,
    pub cwe: Option<&'static str>,
    /// The canonical name, and the class in the OWASP LLM Top 10 v1.1.
    pub canonical: Option<(&'static str, &'static str)>,
    pub what: &'static str,
    pub why: &'static str,
    pub remediation: &'static str,
    /// The language of the two examples.
    pub example_language: &'static str,
    pub bad: &'static str,
    pub good: &'static str,
}

/// Every rule, in the order of the docs.
pub fn all() -> impl Iterator<Item = &'static Rule> {
    [secret::RULES, code::RULES, contradiction::RULES, deployment::RULES, runtime::RULES].into_iter().flatten().copied()
}

/// By id, in any letter case, or by canonical name.
pub fn find(id: &str) -> Option<&'static Rule> {
    all().find(|rule| {
        rule.id.eq_ignore_ascii_case(id) || rule.canonical.is_some_and(|(name, _)| name.eq_ignore_ascii_case(id))
    })
}

/// What the rules on code read.
pub struct Context<'a> {
    pub files: &'a [std::sync::Arc<SourceFile>],
    /// The lowered form of each file that is code, by the file's index.
    pub modules: &'a [Option<std::sync::Arc<crate::syntax::ir::Module>>],
    pub agents: &'a [AgentFacts],
    pub observations: &'a Observations,
    /// `[rules.AI006] allowed_hosts`
    pub allowed_hosts: &'a [String],
}

impl Context<'_> {
    /// The lines of a file from that of a place on. A notebook has none: its code is not its text.
    fn lines_from(&self, location: &Location) -> std::str::Lines<'_> {
        let file = Files(self.files).get(&location.path).filter(|_| location.cell.is_none());
        file.map_or("", |file| code_from_line(file, location.line)).lines()
    }
}

/// A finding before it has a snippet, a fingerprint, or the configuration applied.
pub struct Diagnostic {
    pub rule: &'static Rule,
    pub location: Location,
    /// Raw text; it is redacted with the snippet.
    pub message: String,
    pub severity: Severity,
    pub confidence: Confidence,
    pub variant: Option<&'static str>,
    pub cwe: Option<&'static str>,
    /// False where this finding of a gating rule cannot fail a build.
    pub gates: bool,
    /// The id of the one agent that the finding is about.
    pub agent: Option<String>,
    /// From the source to the sink.
    pub flow: Vec<Location>,
    /// Joins the fingerprint's context: the name of a flow's source function, or of a tool.
    pub distinguisher: Option<String>,
    /// Findings that this one replaces, by rule and place.
    pub supersedes: Vec<(&'static str, Location)>,
    pub evidence_tags: Vec<&'static str>,
    pub assessment: FindingAssessment,
}

impl Rule {
    pub fn at(&'static self, location: Location, message: String) -> Diagnostic {
        Diagnostic {
            rule: self,
            location,
            message,
            severity: self.severity,
            confidence: Confidence::High,
            variant: None,
            cwe: self.cwe,
            gates: self.gates,
            agent: None,
            flow: Vec::new(),
            distinguisher: None,
            supersedes: Vec::new(),
            evidence_tags: Vec::new(),
            assessment: FindingAssessment::default(),
        }
    }
}

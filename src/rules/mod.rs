//! Facts to findings, with one file for each rule.
//!
//! Invariant: a rule is a pure function of facts.

pub mod code;
pub mod contradiction;
pub mod deployment;
mod label;
mod page;
mod record;
pub mod runtime;
pub mod secret;

pub use label::{FlowRole, Label};
pub use page::Page;
pub use record::{can_fail_build, is_of_gating_kind};

use crate::base::files::{Files, code_from_line};
use crate::base::source::{Location, SourceFile};
use crate::base::vocabulary::{Confidence, Severity};
use crate::model::facts::{AgentFacts, Observations};
use crate::model::registry::assessment::FindingAssessment;

/// More than this would bury the finding. The steps of a flow are never cut.
const MAX_RELATED: usize = 10;

pub struct Rule {
    pub id: &'static str,
    pub title: &'static str,
    pub category: &'static str,
    /// A diagnostic may set another.
    pub severity: Severity,
    /// Whether an unsuppressed finding of high confidence can fail a build.
    pub gates: bool,
    pub cwe: Option<&'static str>,
    /// The canonical name, and the class in the OWASP LLM Top 10 v1.1.
    pub canonical: Option<(&'static str, &'static str)>,
    /// What stands at the primary location, in a few words. A diagnostic may set another.
    pub label: &'static str,
    pub page: Page,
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
    /// The lines of a file from a location on. A notebook has none: its code is not its text.
    fn lines_from(&self, location: &Location) -> std::str::Lines<'_> {
        let file = Files(self.files).get(&location.path).filter(|_| location.cell.is_none());
        file.map_or("", |file| code_from_line(file, location.line)).lines()
    }
}

/// A finding before it has a snippet, a fingerprint, or the configuration applied.
pub struct Diagnostic {
    pub rule: &'static Rule,
    /// Where the finding is reported, fingerprinted and suppressed.
    pub primary: Label,
    /// The steps of a flow up to its sink, in order, and any other locations that explain the finding.
    pub related: Vec<Label>,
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
    /// Joins the fingerprint's context: the name of a flow's source function, or of a tool.
    pub distinguisher: Option<String>,
    /// Findings that this one replaces, by rule and location.
    pub supersedes: Vec<(&'static str, Location)>,
    pub evidence_tags: Vec<&'static str>,
    pub assessment: FindingAssessment,
}

impl Rule {
    pub fn at(&'static self, location: Location, message: String) -> Diagnostic {
        Diagnostic {
            rule: self,
            primary: Label { location, text: self.label, role: None },
            related: Vec::new(),
            message,
            severity: self.severity,
            confidence: Confidence::High,
            variant: None,
            cwe: self.cwe,
            gates: self.gates,
            agent: None,
            distinguisher: None,
            supersedes: Vec::new(),
            evidence_tags: Vec::new(),
            assessment: FindingAssessment::default(),
        }
    }
}

impl Diagnostic {
    /// Makes the primary location the sink of a flow. `steps` end with it, and `source` labels the first.
    pub fn with_flow(mut self, steps: &[Location], source: &'static str) -> Self {
        self.primary.role = Some(FlowRole::Sink);
        for (index, location) in steps[..steps.len() - 1].iter().enumerate() {
            let (text, role) =
                if index == 0 { (source, FlowRole::Source) } else { ("through here", FlowRole::Propagation) };
            self.related.push(Label { location: location.clone(), text, role: Some(role) });
        }
        self
    }

    /// Adds locations that are no steps of a flow, each once.
    pub fn with_related<'a>(mut self, locations: impl IntoIterator<Item = &'a Location>, text: &'static str) -> Self {
        for location in locations {
            let is_known = self.labels().any(|label| label.location == *location && label.text == text);
            let has_room = self.related.iter().filter(|label| label.role.is_none()).count() < MAX_RELATED;
            if has_room && !is_known && *location != self.primary.location {
                self.related.push(Label { location: location.clone(), text, role: None });
            }
        }
        self
    }

    /// In reading order: the steps towards the primary location, that location, and then the others.
    pub fn labels(&self) -> impl Iterator<Item = &Label> {
        let steps = self.related.iter().filter(|label| label.role.is_some());
        steps.chain([&self.primary]).chain(self.related.iter().filter(|label| label.role.is_none()))
    }

    /// From the source to the sink. Empty for a finding that follows no value.
    pub fn flow(&self) -> impl Iterator<Item = &Location> {
        self.labels().filter(|label| label.role.is_some()).map(|label| &label.location)
    }
}

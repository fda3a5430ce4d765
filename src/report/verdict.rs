//! How the gates came out.

use super::style::{ERROR, GOOD, printable};
use crate::diff::{AgentRef, Change};
use crate::model::registry::Finding;

pub const APPROVE_HELP: &str = "If the drift is intended, run this with `--reason` and why, and commit the result:";

#[derive(Default)]
pub struct Verdict<'a> {
    /// The most severe first.
    pub failing: Vec<&'a Finding>,
    /// Why each other finding does not fail, by its fingerprint.
    pub excuses: rustc_hash::FxHashMap<&'a str, String>,
    pub failing_changes: Vec<(&'a AgentRef, &'a Change)>,
    /// Why a gate failed, a line each.
    pub failures: Vec<String>,
    /// What was checked, and held.
    pub passes: Vec<String>,
    /// Why a gate could not compare, and so cannot pass.
    pub obstacles: Vec<String>,
    /// The command that approves the failing drift, once it is given a reason.
    pub approve_command: Option<String>,
}

impl Verdict<'_> {
    pub fn has_failed(&self) -> bool {
        !self.failures.is_empty()
    }

    pub fn has_passed(&self) -> bool {
        !self.has_failed() && self.obstacles.is_empty() && !self.passes.is_empty()
    }

    /// Empty when no gate is on.
    pub fn render(&self) -> String {
        if self.has_passed() {
            return format!("{GOOD}Gate passed{GOOD:#}: {}\n", printable(&self.passes.join("; ")));
        }
        let mut text: String = self
            .failures
            .iter()
            .map(|failure| format!("{ERROR}Gate failed{ERROR:#}: {}\n", printable(failure)))
            .collect();
        if let Some(finding) = self.failing.first() {
            text += &format!(
                "To accept a finding, put a comment above its statement: stoa: ignore[{}] <reason>\n",
                printable(&finding.rule_id)
            );
        }
        if let Some(command) = &self.approve_command {
            text += &format!("{APPROVE_HELP}\n  {}\n", printable(command));
        }
        text
    }
}

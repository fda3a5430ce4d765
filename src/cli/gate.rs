//! The flags that make findings fail a build.

use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::base::paths::is_test_path;
use crate::base::vocabulary::{Autonomy, Confidence};
use crate::base::wording::some_of;
use crate::input::config::Threshold;
use crate::model::registry::{Finding, Registry};
use crate::report::style::counted;
use crate::report::verdict::Verdict;
use crate::rules::is_of_gating_kind;
use crate::scan::Scan;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Gate")]
#[group(skip)]
pub struct Args {
    /// Fail on findings at or above this severity [default: none]
    #[arg(long, value_name = "LEVEL", ignore_case = true)]
    fail_on: Option<Threshold>,
    /// Fail on critical findings, and treat a warning about the declarations as an error
    #[arg(long)]
    pub strict: bool,
    /// The lowest confidence at which a finding fails a gate
    #[arg(long, value_name = "LEVEL", default_value = "high", ignore_case = true, value_parser = confidences())]
    min_confidence: Confidence,
    /// Fail when a source file could not be read in full
    #[arg(long)]
    fail_on_incomplete: bool,
    /// Also scan the merge base with this ref, and mark what was introduced since
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
    /// With --base, fail on introduced findings at or above this severity [default: critical]
    #[arg(long, value_name = "LEVEL", ignore_case = true)]
    fail_on_new: Option<Threshold>,
}

fn confidences() -> impl TypedValueParser<Value = Confidence> {
    PossibleValuesParser::new(["low", "medium", "high"]).try_map(|level| level.to_lowercase().parse::<Confidence>())
}

pub fn judge_sight(head: &Registry, verdict: &mut Verdict) {
    let unknown =
        head.agents.iter().filter(|agent| agent.autonomy() == Autonomy::Indeterminate && !is_test_path(&agent.path));
    match &unknown.map(|agent| agent.title()).collect::<Vec<_>>()[..] {
        [] => verdict.passes.push("no indeterminate agent".into()),
        names => verdict.failures.push(format!(
            "{}: {}; `stoa gaps` says what was not followed",
            counted(names.len(), "indeterminate agent"),
            some_of(names, 5)
        )),
    }
}

impl Args {
    /// Whether findings are gated against a base, if there is one.
    pub fn gates_new(&self, scan: &Scan) -> bool {
        self.fail_on_new.unwrap_or(scan.config.fail_on_new) != Threshold::None
    }

    /// Whether a flag asks for a comparison that no flag gives a base to.
    pub fn lacks_base(&self) -> bool {
        self.base.is_none() && self.fail_on_new.is_some_and(|level| level != Threshold::None)
    }

    pub fn judge<'a>(&self, scan: &'a Scan) -> Verdict<'a> {
        let fail_on = match self.fail_on.unwrap_or(scan.config.fail_on) {
            Threshold::None if self.strict => Threshold::Critical,
            level => level,
        };
        let has_base = scan.registry.repository.base_ref.is_some();
        let fail_on_new = if has_base { self.fail_on_new.unwrap_or(scan.config.fail_on_new) } else { Threshold::None };

        let fails_any = |finding: &Finding| fail_on.is_reached_by(finding.severity);
        let fails_new =
            |finding: &Finding| finding.introduced == Some(true) && fail_on_new.is_reached_by(finding.severity);
        let mut verdict = Verdict { failing: scan.registry.findings(), ..Verdict::default() };
        let excuse = |finding: &Finding| match () {
            () if finding.evidence_tags.iter().any(|tag| tag == "approval_observed") => {
                Some("a person approves first".into())
            }
            () if !is_of_gating_kind(finding) => Some("this kind of finding never fails a build".into()),
            () if finding.confidence < self.min_confidence => {
                Some(format!("its confidence is {}, and the gate needs {}", finding.confidence, self.min_confidence))
            }
            () if fails_any(finding) || fails_new(finding) => None,
            () if finding.introduced == Some(false) && fail_on_new != Threshold::None => {
                Some("the base has it too".into())
            }
            () if fail_on == Threshold::None && fail_on_new == Threshold::None => {
                Some("no gate on findings is on".into())
            }
            () => Some("its severity is below the gate's".into()),
        };
        for finding in std::mem::take(&mut verdict.failing).into_iter().filter(|finding| !finding.suppressed) {
            match excuse(finding) {
                Some(excuse) => _ = verdict.excuses.insert(&finding.fingerprint, excuse),
                None => verdict.failing.push(finding),
            }
        }
        verdict.failing.sort_by_key(|finding| (std::cmp::Reverse(finding.severity), &finding.path, finding.line));

        let count = |fails: &dyn Fn(&Finding) -> bool| verdict.failing.iter().filter(|finding| fails(finding)).count();
        let incomplete: Vec<&str> = scan.coverage.incomplete().into_iter().map(|(path, _)| path).collect();
        let unread = if incomplete.is_empty() {
            "left unread".into()
        } else {
            format!("not read in full: {}", some_of(&incomplete, 5))
        };
        let checks = [
            (fail_on != Threshold::None, count(&fails_any), "gating finding", format!("at or above {fail_on}")),
            (
                fail_on_new != Threshold::None,
                count(&fails_new),
                "gating finding",
                format!("introduced at or above {fail_on_new}"),
            ),
            (self.fail_on_incomplete, incomplete.len(), "source file", unread),
        ];
        for (_, count, noun, condition) in checks.into_iter().filter(|(is_on, ..)| *is_on) {
            match count {
                0 => verdict.passes.push(format!("no {noun} {condition}")),
                _ => verdict.failures.push(format!("{} {condition}", counted(count, noun))),
            }
        }
        verdict
    }
}

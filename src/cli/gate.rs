//! The flags that make findings fail a build.

use crate::base::wording::some_of;
use crate::input::config::Threshold;
use crate::model::registry::Finding;
use crate::report::style::counted;
use crate::report::verdict::Verdict;
use crate::rules::can_fail_build;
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

impl Args {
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
        verdict.failing.retain(|finding| can_fail_build(finding) && (fails_any(finding) || fails_new(finding)));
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

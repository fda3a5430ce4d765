//! From diagnostics to findings: configuration, supersession, snippets, fingerprints and suppression.

mod excerpt;
mod placement;
pub mod suppression;

use std::hash::BuildHasher;

pub use placement::assign;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use suppression::Suppression;

use super::Notes;
use super::sources::Sources;
use crate::assess::Crosswalk;
use crate::base::error::Result;
use crate::base::source::{Location, Redacted};
use crate::diff::approvals::today;
use crate::diff::compare::{Detail, Details, Excerpt};
use crate::input::config::Config;
use crate::input::dismissed;
use crate::input::tree::Tree;
use crate::model::registry::{Extra, Finding, FlowStep};
use crate::rules::{Diagnostic, Label};

pub struct FindingBuilder<'a> {
    sources: &'a Sources,
    config: &'a Config,
    /// By the file's index.
    suppressions: Vec<Vec<Suppression>>,
    /// The dismissals that still count, by fingerprint.
    dismissed: FxHashMap<String, Redacted>,
}

impl<'a> FindingBuilder<'a> {
    pub fn new(sources: &'a Sources, config: &'a Config, notes: &mut Notes) -> Self {
        let by_file = (0..sources.files.len()).into_par_iter().map(|index| suppression::find(sources.text(index)));
        let (suppressions, warnings): (_, Vec<Vec<String>>) = by_file.unzip();
        notes.warnings.extend(warnings.into_iter().flatten());
        Self { sources, config, suppressions, dismissed: FxHashMap::default() }
    }

    /// A change must be able to repair the file, so a base's that cannot be read is empty.
    pub fn with_dismissals(mut self, tree: &Tree, notes: &mut Notes) -> Result<Self> {
        let entries = dismissed::load(tree).or_else(|error| tree.snapshot().map(|_| Vec::new()).ok_or(error))?;
        let today = today();
        for entry in entries {
            match entry.expires.filter(|_| entry.has_expired(today)) {
                Some(day) => notes.warn(format!(
                    "{}: the dismissal of {} expired on {day}; renew it with `stoa dismiss`, or delete it",
                    dismissed::PATH,
                    entry.fingerprint
                )),
                None => _ = self.dismissed.insert(entry.fingerprint.clone(), Redacted::new(&entry.signature())),
            }
        }
        Ok(self)
    }

    /// The findings, sorted by path and line. `details` gains an entry for each.
    pub fn build(&self, diagnostics: Vec<Diagnostic>, details: &mut Details) -> Vec<Finding> {
        let mut diagnostics = self.enabled(diagnostics).into_iter().peekable();
        let files = std::iter::from_fn(|| {
            let first = diagnostics.next()?;
            let path = first.primary.location.path.clone();
            Some(
                std::iter::once(first)
                    .chain(std::iter::from_fn(|| {
                        diagnostics.next_if(|diagnostic| diagnostic.primary.location.path == path)
                    }))
                    .collect(),
            )
        });
        let files: Vec<Vec<Diagnostic>> = files.collect();
        let built: Vec<(Finding, Detail)> =
            files.into_par_iter().flat_map_iter(|diagnostics| self.build_file(diagnostics)).collect();
        let record = |(finding, detail): (Finding, Detail)| {
            details.insert(finding.fingerprint.clone(), detail);
            finding
        };
        built.into_iter().map(record).collect()
    }

    /// The diagnostics that are enabled and not superseded, once each, in an order that no thread affects.
    fn enabled(&self, mut diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
        diagnostics.retain(|diagnostic| self.config.is_enabled(diagnostic.rule.id));
        let line_of = |rule, location: &Location| (rule, Location { column: 0, ..location.clone() });
        let superseded = diagnostics.iter().flat_map(|diagnostic| &diagnostic.supersedes);
        let superseded: FxHashSet<_> = superseded.map(|(rule, location)| line_of(*rule, location)).collect();
        diagnostics
            .retain(|diagnostic| !superseded.contains(&line_of(diagnostic.rule.id, &diagnostic.primary.location)));

        fn identity(diagnostic: &Diagnostic) -> impl Ord {
            (
                &diagnostic.primary.location,
                diagnostic.rule.id,
                diagnostic.variant,
                &diagnostic.distinguisher,
                &diagnostic.agent,
                &diagnostic.message,
            )
        }
        let strength =
            |diagnostic: &Diagnostic| std::cmp::Reverse((diagnostic.gates, diagnostic.severity, diagnostic.confidence));
        diagnostics.sort_by(|first, second| {
            let order = (identity(first), strength(first)).cmp(&(identity(second), strength(second)));
            order.then_with(|| first.flow().cmp(second.flow()))
        });
        diagnostics.dedup_by(|later, earlier| identity(later) == identity(earlier));
        diagnostics
    }

    fn build_file(&self, diagnostics: Vec<Diagnostic>) -> Vec<(Finding, Detail)> {
        let reasons = self.suppressed(&diagnostics);
        let mut repeats: FxHashMap<(&str, String), usize> = FxHashMap::default();
        let build = |(mut diagnostic, suppression): (Diagnostic, Option<&Suppression>)| {
            self.configure(&mut diagnostic);
            let detail = self.detail(&diagnostic);
            let primary = detail.excerpts.iter().find(|excerpt| excerpt.is_primary);
            let snippet = primary.map(|excerpt| excerpt.snippet.clone()).unwrap_or_default();
            let flow = detail.excerpts.iter().filter_map(flow_step).collect();
            let mut context = snippet.split_whitespace().collect::<Vec<_>>().join(" ");
            if let Some(name) = &diagnostic.distinguisher {
                context = format!("{context}:{}", Redacted::new(name));
            }
            let earlier =
                repeats.entry((diagnostic.rule.id, context.clone())).and_modify(|count| *count += 1).or_default();
            if *earlier > 0 {
                context = format!("{context}#{earlier}");
            }
            let mut finding = Finding { flow, ..diagnostic.into_finding(&context, snippet) };
            if let Some(owasp) = &mut finding.owasp {
                owasp.llm_top10_2025 =
                    Crosswalk::built_in().for_rule(&finding.rule_id, None).and_then(|row| row.owasp_llm_2025.clone());
            }
            let dismissal = self.dismissed.get(&finding.fingerprint);
            finding.suppressed = suppression.is_some() || dismissal.is_some();
            finding.suppression_reason = suppression.and_then(|comment| comment.reason.as_ref()).or(dismissal).cloned();
            (finding, detail)
        };
        diagnostics.into_iter().zip(reasons).map(build).collect()
    }

    fn configure(&self, diagnostic: &mut Diagnostic) {
        diagnostic.severity = self.config.severity_of(diagnostic.rule.id).unwrap_or(diagnostic.severity);
        let is_added = self.config.gate.additional_rules.iter().any(|id| id == diagnostic.rule.id);
        diagnostic.gates |= is_added && !diagnostic.evidence_tags.contains(&"approval_observed");
    }

    /// For each of one file's diagnostics, the comment that suppresses it.
    fn suppressed(&self, diagnostics: &[Diagnostic]) -> Vec<Option<&Suppression>> {
        let mut found = vec![None; diagnostics.len()];
        let Some(file) = self
            .sources
            .index_of(&diagnostics[0].primary.location.path)
            .filter(|file| !self.suppressions[*file].is_empty())
        else {
            return found;
        };
        let offset = |diagnostic: &Diagnostic| {
            self.sources.files[file].offset(&diagnostic.primary.location).map_or(usize::MAX, |offset| offset as usize)
        };
        let mut ordered: Vec<(usize, usize)> = diagnostics.iter().map(offset).zip(0..).collect();
        ordered.sort();
        let mut by_rule: FxHashMap<&str, (Vec<usize>, Vec<usize>)> = FxHashMap::default();
        for (offset, index) in ordered {
            by_rule.entry(diagnostics[index].rule.id).or_default().extend([(offset, index)]);
        }
        // A statement's own comment gives a better reason than the file's.
        let (for_file, for_statements): (Vec<_>, Vec<_>) =
            self.suppressions[file].iter().partition(|comment| comment.is_for_file());
        for suppression in for_statements.into_iter().chain(for_file) {
            for rule in &suppression.rules {
                let Some((offsets, indexes)) = by_rule.get(rule) else { continue };
                for index in &indexes[suppression.covered(offsets)] {
                    found[*index].get_or_insert(suppression);
                }
                if suppression.is_for_file() {
                    by_rule.remove(rule);
                }
            }
        }
        found
    }

    fn excerpts(&self, diagnostic: &Diagnostic) -> Vec<Excerpt> {
        let excerpt = |label: &Label| Excerpt {
            label: label.clone(),
            is_primary: std::ptr::eq(label, &diagnostic.primary),
            snippet: self.sources.snippet(&label.location),
        };
        diagnostic.labels().map(excerpt).collect()
    }

    /// Handlers without a name are told apart by the first string on their line, which names their tool.
    fn source(&self, diagnostic: &Diagnostic) -> Option<String> {
        let name = diagnostic.distinguisher.as_ref()?;
        let line =
            diagnostic.flow().next().filter(|_| name.starts_with('<')).map(|location| self.sources.snippet(location));
        Some(format!("{name}{}", line.as_ref().and_then(|line| line.split(['"', '\'', '`']).nth(1)).unwrap_or("")))
    }

    fn detail(&self, diagnostic: &Diagnostic) -> Detail {
        let mut detail = Detail {
            source: self.source(diagnostic),
            agent: diagnostic.agent.clone(),
            excerpts: self.excerpts(diagnostic),
            ..Detail::default()
        };
        let Some((text, offset)) = self.sources.locate(&diagnostic.primary.location) else { return detail };
        let shown = text.snippet_range(offset);
        let rest = text.file.text().get(offset as usize..shown.end).unwrap_or("");
        let secret =
            text.secrets.binary_search_by_key(&(offset as usize), |secret| secret.at).map(|index| &text.secrets[index]);
        let callee = rest.split(['(', ' ']).next().unwrap_or(rest);
        detail.subject =
            FxBuildHasher.hash_one(secret.map_or(callee, |secret| &text.file.text()[secret.value.clone()]));
        detail.statement = FxBuildHasher.hash_one(text.normalised(text.code_at(offset)));
        detail.width = rest.chars().count() as u32;
        detail
    }
}

fn flow_step(Excerpt { label, snippet, .. }: &Excerpt) -> Option<FlowStep> {
    Some(FlowStep {
        role: label.role?.to_string(),
        path: Some(label.location.path.to_string()),
        line: label.location.line,
        cell: label.location.cell,
        snippet: snippet.clone(),
        extra: Extra::new(),
    })
}

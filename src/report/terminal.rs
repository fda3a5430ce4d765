//! What `stoa scan` prints: short by default, complete with `--verbose`.

mod extensions;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::diagnostic;
use super::gaps::{self, Census};
use super::items::{Item, general_lint, items, lint_line};
use super::style::{BOLD, DIM, PLAIN, Table, WARNING, autonomy_words, counted, printable, severity_style};
use crate::base::vocabulary::{Confidence, Severity, is_high_impact};
use crate::base::wording::some_of;
use crate::input::tree::SkipCause;
use crate::model::registry::{Agent, Finding, Registry};
use crate::rules::can_fail_build;
use crate::scan::{Coverage, Scan};

const MAX_AGENTS: usize = 15;
const MAX_FAILURES: usize = 20;
const MAX_WARNINGS: usize = 3;
/// For each rule, of severity high or above.
const MAX_LISTED: usize = 3;
const MAX_PATHS: usize = 4;

pub struct Report<'a> {
    pub scan: &'a Scan,
    /// The findings that fail the gate.
    pub failing: &'a [&'a Finding],
    pub verbose: bool,
}

impl Report<'_> {
    /// Every part ends with a blank line.
    pub fn render(&self) -> String {
        let parts = [
            self.failures(),
            self.agents(),
            self.extensions(),
            self.serious(),
            self.findings(),
            self.gaps(),
            self.coverage(),
        ];
        parts.iter().filter(|part| !part.is_empty()).map(|part| format!("{}\n\n", part.trim_end())).collect()
    }

    fn limit(&self, most: usize) -> usize {
        if self.verbose { usize::MAX } else { most }
    }

    pub fn failures(&self) -> String {
        self.draw(self.failing, MAX_FAILURES, true)
    }

    /// With no failure, what a gate would fail on. What an agent reaches comes first.
    fn serious(&self) -> String {
        if !self.failing.is_empty() {
            return String::new();
        }
        let mut serious = self.scan.registry.findings();
        serious.retain(|finding| {
            let is_observed = finding.trace_ref.is_some() && !finding.suppressed && finding.severity >= Severity::High;
            (can_fail_build(finding) || is_observed) && finding.introduced != Some(false)
        });
        let on_agents = self.scan.registry.agents.iter().flat_map(|agent| &agent.findings);
        let reached: BTreeSet<&str> = on_agents.map(|finding| &*finding.fingerprint).collect();
        serious.sort_by_key(|it| (!reached.contains(&*it.fingerprint), Reverse(it.severity), &it.path, it.line));
        self.draw(&serious, MAX_WARNINGS, false)
    }

    fn draw(&self, findings: &[&Finding], most: usize, fail_gate: bool) -> String {
        let findings = items(findings);
        let shown = findings.iter().take(self.limit(most));
        let mut text: String =
            shown.map(|item| diagnostic::render(item, &self.scan.excerpts(item.first()), fail_gate) + "\n").collect();
        if findings.len() > self.limit(most) {
            text +=
                &format!("{DIM}… and {} more like these; --verbose draws them all{DIM:#}\n\n", findings.len() - most);
        }
        text
    }

    fn agents(&self) -> String {
        let Scan { registry, coverage, .. } = self.scan;
        let looked_at = format!(
            "{} and {}",
            counted(coverage.source_files, "source file"),
            counted(registry.summary.files_scanned.saturating_sub(coverage.source_files), "settings file")
        );
        if registry.agents.is_empty() {
            return format!(
                "{BOLD}No agents observed{BOLD:#} in {looked_at}. Stoa reads Python, notebooks, TypeScript, JavaScript, Terraform, GitHub workflows, n8n exports and the settings of coding agents.\n"
            );
        }
        let agents = riskiest_first(registry);
        let mut table =
            Table::with_header(&["AGENT", "LOCATION", "FRAMEWORK", "TOOLS", "HIGH-IMPACT REACH", "AUTONOMY"]);
        for agent in agents.iter().take(self.limit(MAX_AGENTS)) {
            let location = agent.location();
            let built_on = agent.platform.clone().or_else(|| agent.frameworks.first().cloned());
            let tools = format!("{}{}", agent.tools.len(), if agent.tools_complete == Some(false) { "+" } else { "" });
            let reach = high_impact(agent);
            let none = if agent.has_lost_sight() { "?" } else { "-" };
            let reach = if reach.is_empty() { none.into() } else { some_of(&reach, self.limit(2)) };
            let name = (&*self.fitted(agent.title(), 40), if agent.confidence == Confidence::Low { DIM } else { BOLD });
            let built_on = (built_on.as_deref().unwrap_or("hand-written"), PLAIN);
            table.row([
                name,
                (&self.fitted(&location, 48), PLAIN),
                built_on,
                (&tools, PLAIN),
                (&reach, PLAIN),
                (&autonomy_of(agent), autonomy_words(agent.autonomy()).1),
            ]);
        }
        let more = match agents.len().saturating_sub(self.limit(MAX_AGENTS)) {
            0 => String::new(),
            more => format!("… and {more} more; --verbose lists them. "),
        };
        let count = counted(agents.len(), "agent");
        format!(
            "{BOLD}{count}{BOLD:#} in {looked_at}\n{}  {DIM}{more}`stoa show AGENT` prints one in full.{DIM:#}\n",
            table.render("  ")
        )
    }

    /// The end of a long name or path says the most.
    fn fitted(&self, text: &str, most: usize) -> String {
        match text.chars().count().checked_sub(self.limit(most)) {
            Some(excess @ 1..) => std::iter::once('…').chain(text.chars().skip(excess + 1)).collect(),
            _ => text.to_owned(),
        }
    }

    fn findings(&self) -> String {
        let registry = &self.scan.registry;
        let (suppressed, unsuppressed): (Vec<&Finding>, Vec<&Finding>) =
            registry.findings().into_iter().partition(|finding| finding.suppressed);
        let (suppressed, unsuppressed) = (items(&suppressed), items(&unsuppressed));
        let mut heading =
            if unsuppressed.is_empty() { "No findings".into() } else { counted(unsuppressed.len(), "finding") };
        heading = format!("{BOLD}{heading}{BOLD:#}");
        let sources: usize = unsuppressed.iter().map(|item| item.0.len()).sum();
        if sources > unsuppressed.len() {
            heading += &format!(" ({sources} with each source of a sink counted)");
        }
        if let Some(base) = &registry.repository.base_ref {
            let introduced = unsuppressed.iter().filter(|item| item.first().introduced == Some(true)).count();
            heading += &format!(", {introduced} introduced since {}", printable(base));
        }
        if !suppressed.is_empty() {
            heading += &format!(", {} suppressed", suppressed.len());
        }
        let lint = general_lint(registry);
        let (lint, own): (Vec<Item>, Vec<Item>) =
            unsuppressed.into_iter().partition(|item| lint.contains(&*item.first().fingerprint));
        let mut text = format!("{heading}\n{}", self.by_rule(&own));
        if !lint.is_empty() {
            text +=
                &format!("  {}\n{}", lint_line(&lint), if self.verbose { self.by_rule(&lint) } else { String::new() });
        }
        if self.verbose && !suppressed.is_empty() {
            text += &format!("  Suppressed\n{}", suppressed.iter().map(|item| self.line(item)).collect::<String>());
        } else if !self.verbose && sources > 0 {
            text += &format!("  {DIM}--verbose lists them all; `stoa explain RULE` describes a rule.{DIM:#}");
        }
        text
    }

    /// A row for each rule and severity, with some of its findings below it.
    fn by_rule(&self, items: &[Item]) -> String {
        let mut by_rule: BTreeMap<(Reverse<Severity>, &str), Vec<&Item>> = BTreeMap::new();
        for item in items {
            by_rule.entry((Reverse(item.first().severity), &item.first().rule_id)).or_default().push(item);
        }
        let mut table = Table::default();
        for ((Reverse(severity), rule), items) in &mut by_rule {
            items.sort_by_key(|item| Reverse((item.first().introduced, item.first().confidence)));
            let (count, severity) = (items.len().to_string(), (&*severity.to_string(), severity_style(*severity)));
            table.row([
                (&count, PLAIN),
                severity,
                (rule, BOLD),
                (&items[0].first().title, PLAIN),
                (&remark(items), DIM),
            ]);
        }
        let with_list = |(row, items): (&str, &Vec<&Item>)| {
            let is_wanted = |item: &&&Item| {
                self.verbose || (item.first().severity >= Severity::High && item.first().introduced != Some(false))
            };
            let listed = items.iter().filter(is_wanted).take(self.limit(MAX_LISTED));
            format!("{row}\n{}", listed.map(|item| self.line(item)).collect::<String>())
        };
        table.render("  ").lines().zip(by_rule.values()).map(with_list).collect()
    }

    fn line(&self, item: &Item) -> String {
        let finding = item.first();
        let remarks = [
            finding.suppressed.then(|| {
                format!("{}: {}", finding.rule_id, finding.suppression_reason.as_deref().unwrap_or("no reason given"))
            }),
            (finding.introduced == Some(true)).then(|| "introduced".into()),
            (finding.confidence < Confidence::High).then(|| format!("{} confidence", finding.confidence)),
            finding.review.as_ref().map(|review| format!("reviewed: {review}")),
            item.other_sources(),
            self.verbose.then(|| item.fingerprints()),
        ];
        let remarks: String = remarks.into_iter().flatten().map(|remark| format!(" [{remark}]")).collect();
        let text = format!("{}:{}  {}", finding.path, finding.line, finding.sentence());
        format!("      {}{DIM}{}{DIM:#}\n", printable(&text), printable(&remarks))
    }

    fn gaps(&self) -> String {
        gaps::brief(&Census::of(&self.scan.registry), self.verbose)
    }

    fn coverage(&self) -> String {
        let coverage = &self.scan.coverage;
        let mut lines = Vec::new();
        let incomplete = coverage.incomplete();
        if !incomplete.is_empty() {
            lines.push(format!("{WARNING}{} not read in full{WARNING:#}", counted(incomplete.len(), "source file")));
            let most = self.limit(MAX_PATHS * 2);
            lines.extend(
                incomplete
                    .iter()
                    .take(most)
                    .map(|(path, reason)| format!("  {}", printable(&format!("{path}: {reason}")))),
            );
            lines.extend((incomplete.len() > most).then(|| format!("  … and {} more", incomplete.len() - most)));
        }
        lines.extend(self.skipped(coverage).iter().map(|note| printable(note).into_owned()));
        lines.join("\n")
    }

    fn skipped(&self, coverage: &Coverage) -> Vec<String> {
        let mut by_reason: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for skip in coverage.skipped.iter().filter(|skip| skip.cause == SkipCause::Chosen) {
            by_reason.entry(&skip.reason).or_default().push(&skip.path);
        }
        let line = |(reason, paths): (&str, Vec<&str>)| {
            format!("Skipped ({reason}): {}", some_of(&paths, self.limit(MAX_PATHS)))
        };
        let mut lines: Vec<String> = by_reason.into_iter().map(line).collect();
        let languages =
            coverage.other_languages.iter().map(|(language, count)| counted(*count, &format!("{language} file")));
        let languages = languages.collect::<Vec<_>>().join(", ");
        lines.extend((!languages.is_empty()).then(|| format!("Not analysed (other languages): {languages}")));
        lines
    }
}

/// Agents of low confidence, which are mostly in tests, come last.
pub fn riskiest_first(registry: &Registry) -> Vec<&Agent> {
    let mut agents: Vec<&Agent> = registry.agents.iter().collect();
    agents.sort_by_cached_key(|agent| {
        Reverse((
            agent.confidence > Confidence::Low,
            agent.autonomy(),
            high_impact(agent).len(),
            agent.highest_severity,
            agent.tools.len(),
        ))
    });
    agents
}

/// The level, marked where the record rests on an owner's comment.
pub fn autonomy_of(agent: &Agent) -> String {
    format!("{}{}", autonomy_words(agent.autonomy()).0, if agent.stated.is_empty() { "" } else { " (stated)" })
}

/// The agent's own, then those that it reaches through other agents.
pub fn high_impact(agent: &Agent) -> Vec<String> {
    let delegated = agent.delegated_capabilities.iter().filter(|capability| !agent.capabilities.contains(capability));
    let delegated =
        delegated.filter(|capability| is_high_impact(capability)).map(|capability| format!("{capability} (delegated)"));
    agent.capabilities.iter().filter(|capability| is_high_impact(capability)).cloned().chain(delegated).collect()
}

fn remark(items: &[&Item]) -> String {
    let count = |what: &str, applies: fn(&Finding) -> bool| {
        Some(items.iter().filter(|item| applies(item.first())).count())
            .filter(|count| *count > 0)
            .map(|count| format!("{count} {what}"))
    };
    let remarks = [
        count("introduced", |finding| finding.introduced == Some(true)),
        count("below high confidence", |finding| finding.confidence < Confidence::High),
        count("reviewed", |finding| finding.review.is_some()),
    ];
    remarks.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

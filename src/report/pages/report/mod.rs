//! `stoa-report.html`: one page with no script, for reading and for print.
//!
//! Every number on it is counted from one list of unsuppressed findings, so they agree.

mod agents;
mod findings;
mod gaps;

use std::cmp::Reverse;

use serde::Serialize;
use strum::VariantArray;

use super::graph::{GraphBuilder, svg};
use super::html;
use crate::base::vocabulary::{Autonomy, Severity};
use crate::model::registry::assessment::DimensionRollup;
use crate::model::registry::{Finding, Registry};
use crate::report::style::counted;

#[derive(Serialize)]
struct Page<'a> {
    policy: String,
    style: String,
    repository: &'a str,
    facts: Vec<String>,
    verdict: String,
    figures: [Figure; 4],
    severities: String,
    fixes: Vec<findings::Fix<'a>>,
    contradictions: Vec<findings::SideBySide>,
    undeclared: Option<findings::Undeclared<'a>>,
    is_declared: bool,
    agents: Vec<agents::Row<'a>>,
    legend: Option<String>,
    overview: Option<String>,
    /// Pictures that are folded away, and so not printed.
    closed: usize,
    dimensions: &'a [DimensionRollup],
    frameworks: [findings::Framework<'a>; 3],
    gaps: Vec<gaps::Gap>,
    finding_count: usize,
    findings: Vec<findings::Row<'a>>,
    footer: String,
}

#[derive(Serialize)]
struct Figure {
    /// `None` where nothing was checked, which a zero would hide.
    count: Option<usize>,
    label: String,
    alarms: bool,
}

/// The numbers that the verdict and the figures share.
struct Counts {
    agents: usize,
    unattended: usize,
    indeterminate: usize,
    contradictions: usize,
    serious: usize,
}

pub fn render(registry: &Registry, with_pictures: bool) -> String {
    let mut all = registry.findings();
    all.sort_by_key(|finding| {
        (finding.suppressed, Reverse((finding.severity, finding.confidence)), &finding.path, finding.line)
    });
    let (open, suppressed) = all.split_at(all.partition_point(|finding| !finding.suppressed));
    let agents_with =
        |test: fn(Autonomy) -> bool| registry.agents.iter().filter(|agent| test(agent.autonomy())).count();
    let counts = Counts {
        agents: registry.agents.len(),
        unattended: agents_with(Autonomy::is_unattended),
        indeterminate: agents_with(|level| level == Autonomy::Indeterminate),
        contradictions: open.iter().filter(|finding| finding.is_contradiction()).count(),
        serious: open.iter().filter(|finding| finding.severity >= Severity::High).count(),
    };
    let builder = with_pictures.then(|| GraphBuilder::of(registry));
    let agents = agents::rows(registry, builder.as_ref());
    let overview =
        builder.filter(|_| agents.len() > 1).map(|builder| builder.overview()).filter(|graph| graph.has_edges());
    let summary = registry.assessment.dimension_summary.as_ref().filter(|_| !agents.is_empty());
    let is_declared = registry.agents.iter().any(|agent| agent.assessment.declared.is_some());
    let style = [html::STYLE, include_str!("report.css")].concat();
    let page = Page {
        policy: html::content_security_policy(&style, None),
        style,
        repository: &registry.repository.name,
        facts: facts(registry),
        verdict: counts.verdict(registry),
        figures: counts.figures(is_declared),
        severities: severities(open, suppressed.len()),
        fixes: findings::fixes(open),
        contradictions: findings::side_by_side(registry),
        undeclared: findings::undeclared(registry),
        is_declared,
        legend: agents.iter().any(|agent| agent.picture.is_some()).then(svg::inline_legend),
        overview: overview.as_ref().map(svg::inline),
        closed: agents.iter().filter(|agent| agent.picture.is_some() && !agent.is_open).count(),
        agents,
        dimensions: summary.map_or(&[], |summary| &summary.dimensions),
        frameworks: findings::frameworks(open),
        gaps: gaps::all(registry),
        finding_count: crate::report::items::items(open).len(),
        findings: findings::rows(open),
        footer: footer(registry),
    };
    html::render(include_str!("report.html"), &page)
}

impl Counts {
    fn verdict(&self, registry: &Registry) -> String {
        let unapproved = "high-impact actions with no approval observed";
        let mut verdict = match (self.agents, self.unattended) {
            _ if registry.summary.files_scanned == 0 && self.agents == 0 => {
                return "No file was read, so this report shows nothing.".into();
            }
            (0, _) => format!("No AI agent was observed in {}", counted(registry.summary.files_scanned, "file")),
            (1, 1) => format!("The 1 agent can take {unapproved}"),
            (1, _) => "The 1 agent was not observed to take a high-impact action without approval".into(),
            (all, 0) => format!("None of {all} agents was observed to take a high-impact action without approval"),
            (all, some) => format!("{some} of {all} agents can take {unapproved}"),
        };
        match (self.indeterminate, self.unattended) {
            (0, _) => {}
            _ if self.agents == 1 => verdict += ", but could not be analysed in full",
            (count, 0) => verdict += &format!(", but {count} could not be analysed in full"),
            (count, _) => verdict += &format!(", and {count} more could not be analysed in full"),
        }
        verdict += &match self.serious {
            0 => "; no finding is critical or high".into(),
            1 => "; 1 finding is critical or high".into(),
            count => format!("; {count} findings are critical or high"),
        };
        if self.contradictions > 0 {
            verdict += &format!(", and the declarations have {}", counted(self.contradictions, "contradiction"));
        }
        match registry.unread_files().len() {
            0 => verdict + ".",
            count => format!("{verdict}; {} could not be read in full.", counted(count, "file")),
        }
    }

    fn figures(&self, is_declared: bool) -> [Figure; 4] {
        let figure = |count: usize, noun: &str, alarms| Figure {
            count: Some(count),
            label: format!("{noun}{}", if count == 1 { "" } else { "s" }),
            alarms,
        };
        let contradictions = match is_declared || self.contradictions > 0 {
            true => figure(self.contradictions, "contradiction", true),
            false => Figure { count: None, label: "no declarations to check".into(), alarms: false },
        };
        [
            figure(self.agents, "agent", false),
            Figure { count: Some(self.unattended), label: "can act with no approval".into(), alarms: true },
            figure(self.serious, "critical or high finding", true),
            contradictions,
        ]
    }
}

fn facts(registry: &Registry) -> Vec<String> {
    let repository = &registry.repository;
    let head = repository.head_commit.as_ref();
    let commit = head.map(|commit| &commit.hash).or(repository.git_ref.as_ref());
    let commit = commit.map(|hash| format!("commit {}", hash.chars().take(7).collect::<String>()));
    let day = head.map(|commit| commit.date.chars().take(10).collect());
    let traces = registry
        .runtime
        .as_ref()
        .map(|runtime| format!("{} from traces", counted(runtime.span_count as usize, "span")));
    [commit, day, Some(format!("{} scanned", counted(registry.summary.files_scanned, "file"))), traces]
        .into_iter()
        .flatten()
        .collect()
}

fn severities(open: &[&Finding], suppressed: usize) -> String {
    let counts = Severity::VARIANTS
        .iter()
        .rev()
        .map(|severity| (open.iter().filter(|finding| finding.severity == *severity).count(), severity.to_string()));
    let counts = counts.chain([(suppressed, "suppressed".into())]).filter(|(count, _)| *count > 0);
    counts.map(|(count, word)| format!("{count} {word}")).collect::<Vec<_>>().join(", ")
}

fn footer(registry: &Registry) -> String {
    let assessment = &registry.assessment;
    let taxonomy = assessment
        .dimension_summary
        .iter()
        .map(|summary| format!("taxonomy {} {}", summary.taxonomy.id, summary.taxonomy.version));
    let crosswalk =
        assessment.crosswalk.iter().map(|crosswalk| format!("crosswalk {} {}", crosswalk.id, crosswalk.version));
    let made_by = [format!("Stoa {}", registry.tool.version), format!("registry {}", registry.schema_version)];
    made_by.into_iter().chain(taxonomy).chain(crosswalk).collect::<Vec<_>>().join(" · ")
}

#[test]
fn markup_in_any_field_stays_text() {
    let markup = serde_json::json!(include_str!("../../../../fixtures/pages/markup.txt")).to_string();
    let registry =
        include_str!("../../../../fixtures/pages/hostile-registry.json").replace('@', &markup[1..markup.len() - 1]);
    let page = render(&serde_json::from_str(&registry).unwrap(), true);
    assert!(page.matches("&lt;/script&gt;&lt;img").count() > 50);
    for markup in ["<img", "<script", "</script", "<!--", "]]>", "\"'"] {
        assert!(!page.contains(markup), "{markup}");
    }
}

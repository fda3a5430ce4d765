//! SARIF 2.1.0, within the limits of GitHub's code scanning.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::base::vocabulary::{Confidence, Severity};
use crate::diff::compare::Excerpt;
use crate::model::registry::Finding;
use crate::rules::{self, can_fail_build};
use crate::scan::Scan;

const MAX_RESULTS: usize = 25_000;
const MAX_TAGS: usize = 20;
const MAX_STEPS: usize = 1000;
const MAX_DESCRIPTION_LENGTH: usize = 1024;

/// Suppressed findings are left out, since GitHub would open an alert for each.
pub fn render(scan: &Scan) -> Value {
    let mut findings = scan.registry.findings();
    findings.retain(|finding| !finding.suppressed);
    findings.sort_by_key(|it| (Reverse(it.severity), &it.path, it.line, &it.rule_id));
    let left_out = findings.len().saturating_sub(MAX_RESULTS);
    findings.truncate(MAX_RESULTS);

    let mut by_rule: BTreeMap<String, Vec<&Finding>> = BTreeMap::new();
    findings.iter().for_each(|finding| by_rule.entry(rule_id(finding)).or_default().push(finding));
    let ids: Vec<&String> = by_rule.keys().collect();
    let index_of = |finding: &Finding| ids.binary_search(&&rule_id(finding)).ok();

    let unread =
        scan.coverage.incomplete().into_iter().map(|(path, reason)| format!("{path} was not read in full: {reason}"));
    let cut = (left_out > 0)
        .then(|| format!("The {left_out} least severe findings are left out: a run may hold {MAX_RESULTS}."));
    let notes = scan.registry.warnings.iter().map(ToString::to_string).chain(unread).chain(cut);
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "stoa",
                "version": scan.registry.tool.version,
                "semanticVersion": scan.registry.tool.version,
                "rules": by_rule.values().map(|findings| rule(findings)).collect::<Vec<_>>(),
            }},
            "invocations": [{
                "executionSuccessful": true,
                "toolExecutionNotifications": notes.map(|note| json!({"level": "warning", "message": message(&note)})).collect::<Vec<_>>(),
            }],
            "columnKind": "unicodeCodePoints",
            "results": findings.iter().map(|finding| result(scan, finding, index_of(finding))).collect::<Vec<_>>(),
        }],
    })
}

/// GitHub reads a severity from the rule alone, so a finding that departs from its rule's gets a rule of its own.
fn rule_id(finding: &Finding) -> String {
    let id = finding.canonical_name.as_ref().unwrap_or(&finding.rule_id);
    match rules::find(&finding.rule_id) {
        Some(rule) if rule.severity == finding.severity => id.clone(),
        _ => format!("{id}-{}", finding.severity.to_string().to_uppercase()),
    }
}

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Critical | Severity::High => "error",
        Severity::Medium => "warning",
        Severity::Low | Severity::Info => "note",
    }
}

/// GitHub reads 9 and above as critical, 7 as high and 4 as medium.
fn security_severity(severity: Severity) -> &'static str {
    match severity {
        Severity::Critical => "9.5",
        Severity::High => "8.0",
        Severity::Medium => "5.5",
        Severity::Low => "3.0",
        Severity::Info => "1.0",
    }
}

fn tags(findings: &[&Finding]) -> Vec<String> {
    let (mut frameworks, mut dimensions) = (BTreeSet::new(), BTreeSet::new());
    for finding in findings {
        if let Some(row) = &finding.assessment.crosswalk {
            frameworks.extend(row.owasp_llm_2025.iter().map(|class| format!("owasp:{class}")));
            frameworks.extend(row.eu_ai_act.iter().map(|article| format!("euaiact:{article}")));
        }
        frameworks.extend(finding.cwe.iter().map(|cwe| format!("external/cwe/{}", cwe.to_lowercase())));
        dimensions.extend(finding.assessment.dimensions.iter().map(|id| format!("stoa-dim:{id}")));
    }
    std::iter::once("security".into()).chain(frameworks).chain(dimensions).take(MAX_TAGS).collect()
}

/// `findings` are the rule's, and have one severity.
fn rule(findings: &[&Finding]) -> Value {
    let first = findings[0];
    let known = rules::find(&first.rule_id);
    let what = known.map_or_else(|| first.title.clone(), |rule| rule.page.what());
    json!({
        "id": rule_id(first),
        "name": first.rule_id,
        "shortDescription": {"text": first.title},
        "fullDescription": {"text": what.chars().take(MAX_DESCRIPTION_LENGTH).collect::<String>()},
        "help": {
            "text": format!("{} {}", known.map(|rule| rule.page.why()).unwrap_or_default(), first.remediation).trim(),
            "markdown": known.map_or_else(|| first.remediation.clone(), super::rule::markdown),
        },
        "defaultConfiguration": {"level": level(first.severity)},
        "properties": {"tags": tags(findings), "security-severity": security_severity(first.severity)},
    })
}

/// In SARIF's plain text, braces make a placeholder, and brackets can make a link.
fn message(text: &str) -> Value {
    let text = text.replace('{', "{{").replace('}', "}}");
    json!({"text": if text.contains("](") { text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]") } else { text }})
}

/// From the repository's root.
fn uri(scan: &Scan, path: &str) -> String {
    let encode = |byte: u8| {
        if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
            char::from(byte).to_string()
        } else {
            format!("%{byte:02X}")
        }
    };
    scan.prefix.bytes().chain(path.bytes()).map(encode).collect()
}

fn result(scan: &Scan, finding: &Finding, rule_index: Option<usize>) -> Value {
    let location = |path: &str, region: Value| json!({"artifactLocation": {"uri": uri(scan, path)}, "region": region});
    let width = scan.details.get(&finding.fingerprint).map_or(0, |detail| detail.width).max(1);
    let (line, column) = (finding.line.max(1), finding.column.max(1));
    let region = json!({"startLine": line, "startColumn": column, "endLine": line, "endColumn": column + width});
    let excerpts = scan.excerpts(finding);
    let label = excerpts.iter().find(|excerpt| excerpt.is_primary).map_or("", |excerpt| excerpt.label.text);
    let is_low_confidence = finding.confidence == Confidence::Low;
    let mut result = json!({
        "ruleId": rule_id(finding),
        "ruleIndex": rule_index,
        "level": level(if is_low_confidence { finding.severity.min(Severity::Medium) } else { finding.severity }),
        "message": message(finding.sentence()),
        "locations": [{"physicalLocation": location(&finding.path, region), "message": message(label)}],
        // GitHub's upload adds `primaryLocationLineHash`, and warns of one that differs from its own.
        "partialFingerprints": {"stoaFingerprint": finding.fingerprint},
        "properties": {
            "tags": tags(&[finding]),
            "rule": finding.rule_id,
            "severity": finding.severity,
            "confidence": finding.confidence,
            "canFailBuild": can_fail_build(finding),
        },
    });
    if let Some(introduced) = finding.introduced {
        result["baselineState"] = json!(if introduced { "new" } else { "unchanged" });
    }
    let labelled = |excerpt: &Excerpt, text: &str| {
        let at = &excerpt.label.location;
        json!({"physicalLocation": location(&at.path, json!({"startLine": at.line.max(1)})), "message": message(text)})
    };
    let (steps, others): (Vec<&Excerpt>, Vec<&Excerpt>) =
        excerpts.iter().partition(|excerpt| excerpt.label.role.is_some());
    if !steps.is_empty() {
        let step =
            |step: &Excerpt| json!({"location": labelled(step, &format!("{}: {}", step.label.text, step.snippet))});
        let steps: Vec<Value> = steps.into_iter().take(MAX_STEPS).map(step).collect();
        result["codeFlows"] = json!([{"threadFlows": [{"locations": steps}]}]);
    }
    let related = others.into_iter().filter(|excerpt| !excerpt.is_primary).zip(1..).map(|(excerpt, id): (_, u32)| {
        // SARIF forbids equal entries, and two calls can share a line.
        let mut related = labelled(excerpt, excerpt.label.text);
        related["id"] = json!(id);
        related
    });
    let related: Vec<Value> = related.collect();
    if !related.is_empty() {
        result["relatedLocations"] = json!(related);
    }
    result
}

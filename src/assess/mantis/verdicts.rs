//! Attaches a review's verdicts to the findings that they are about.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use super::seed::code_paths;
use super::workspace::{PROVENANCE, Record};
use super::{Snapshot, Workspace};
use crate::base::source::Redacted;
use crate::model::registry::review::Review;
use crate::model::registry::{Extra, Finding, Registry};

/// Returns warnings.
pub fn attach_verdicts(registry: &mut Registry, workspace: &Workspace, snapshot: &Snapshot) -> Vec<String> {
    let findings = registry.findings();
    let by_location = LazyCell::new(|| fingerprints_by_location(&findings));
    let mut records = BTreeMap::<&str, Vec<&Record>>::new();
    // A finding that is still as Stoa seeded it has had no review.
    for record in workspace.records.iter().filter(|record| record.text("status").is_some() && !record.is_as_seeded()) {
        if let Some(fingerprint) = record.fingerprint().or_else(|| *by_location.get(&location_of(record)?)?) {
            records.entry(fingerprint).or_default().push(record);
        }
    }
    let mut reviews = BTreeMap::new();
    for (fingerprint, records) in records {
        // Of equals, the first is the latest.
        let best =
            records.into_iter().map(|record| review(record, workspace, snapshot)).min_by_key(|review| !review.trusted);
        reviews.extend(best.map(|review| (fingerprint.to_owned(), review)));
    }
    let mut warnings: Vec<String> = workspace.warnings.iter().chain(&snapshot.warning).cloned().collect();
    let stale: Vec<&Review> = findings
        .iter()
        .filter_map(|finding| reviews.get(&finding.fingerprint))
        .filter(|review| !review.trusted && dismissal(review).is_some())
        .collect();
    if let Some(reason) = stale.first().and_then(|review| review.stale_reason.as_ref()) {
        warnings.push(format!("stale verdicts that no longer suppress a finding: {} ({reason})", stale.len()));
    } else if workspace.records.is_empty() {
        warnings.push("the Mantis workspace holds no finding; `stoa mantis seed` writes them".into());
    }
    for finding in registry.findings_mut() {
        let Some(review) = reviews.get(&finding.fingerprint) else { continue };
        if let Some(verdict) = dismissal(review).filter(|_| review.trusted && !finding.suppressed) {
            finding.suppressed = true;
            finding.suppression_reason =
                Some(Redacted::new(&format!("Mantis review {}: {verdict}", review.finding_id)));
        }
        finding.review = Some(review.clone());
    }
    warnings
}

/// A rule, and the locations of a flow as JSON.
type RuleAndLocations = (String, String);

/// Mantis's own adapter reads `sast_findings.jsonl`, which has no fingerprints. The rule and the whole
/// flow then have to fit one finding; where they fit several, there is `None`.
fn fingerprints_by_location<'f>(findings: &[&'f Finding]) -> BTreeMap<RuleAndLocations, Option<&'f str>> {
    let mut fingerprints = BTreeMap::new();
    for finding in findings {
        let location = (finding.rule_id.clone(), serde_json::json!(code_paths(finding)).to_string());
        fingerprints.entry(location).and_modify(|only| *only = None).or_insert(Some(&*finding.fingerprint));
    }
    fingerprints
}

fn location_of(record: &Record) -> Option<RuleAndLocations> {
    let provenance = &record.finding[PROVENANCE];
    provenance["tool"].as_str().filter(|tool| tool.eq_ignore_ascii_case("stoa"))?;
    Some((provenance["rule_id"].as_str()?.to_owned(), record.finding["code_paths"].to_string()))
}

fn dismissal(review: &Review) -> Option<&str> {
    let words = [Some(&*review.status), review.production_viability.as_deref()];
    words.into_iter().flatten().find(|word| matches!(*word, "FALSE_POSITIVE" | "NON_VIABLE"))
}

fn review(record: &Record, workspace: &Workspace, snapshot: &Snapshot) -> Review {
    let copies = record.finding[PROVENANCE]["copy_digest"].as_str().zip(snapshot.copy_digest.as_deref());
    let stale_reason = match record.text("discovery_commit") {
        None => Some("it names no snapshot"),
        Some("MIXED") => Some("it spans several snapshots"),
        Some(id) if id != snapshot.id => Some("it is about another snapshot of the code"),
        Some(_) if copies.is_some_and(|(then, now)| then != now) => Some("the pinned copy was edited after seeding"),
        Some(_) => workspace.why_halted(record.is_archived),
    };
    let word = |key| record.text(key).map(|text| Redacted::new(text).to_string());
    let reasons: Vec<&str> = ["reasoning", "critic_reasoning"].into_iter().filter_map(|key| record.text(key)).collect();
    Review {
        finding_id: word("id").unwrap_or_default(),
        status: word("status").unwrap_or_default(),
        production_viability: word("production_viability"),
        repro_status: word("repro_status"),
        patch_status: word("patch_status"),
        reasoning: (!reasons.is_empty()).then(|| Redacted::new(&reasons.join(" "))),
        trusted: stale_reason.is_none(),
        stale_reason: stale_reason.map(str::to_owned),
        extra: Extra::new(),
    }
}

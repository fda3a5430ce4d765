//! Writes a scan's findings into a workspace.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::{Value, json};

use super::workspace::{PROVENANCE, Record, SEED_DIGEST, seed_digest};
use super::{Snapshot, Workspace};
use crate::base::disk;
use crate::base::error::Result;
use crate::base::vocabulary::{Severity, is_high_impact};
use crate::model::facts::{short_digest, uuid};
use crate::model::registry::{Agent, Finding, Registry};
use crate::rules;

/// The version of the UUIDs that Mantis makes.
const RANDOM: u8 = 4;

pub struct Seeded {
    pub written: usize,
    /// Findings that Mantis has worked on.
    pub kept: usize,
    /// Absent where the workspace already had a plan.
    pub investigations: Option<usize>,
}

pub fn seed(registry: &Registry, workspace: &Workspace, snapshot: &Snapshot, lowest: Severity) -> Result<Seeded> {
    let mut findings = registry.findings();
    let present: BTreeSet<&str> = findings.iter().map(|finding| &*finding.fingerprint).collect();
    findings.retain(|finding| !finding.suppressed && finding.severity >= lowest);
    findings.sort_by_key(|finding| (std::cmp::Reverse(finding.severity), &finding.path, finding.line));
    // No clock is read, so that the same code and state give the same bytes.
    let commit_date = registry.repository.head_commit.as_ref().map(|commit| &*commit.date);
    let times = [commit_date, workspace.state["last_updated"].as_str()].into_iter().flatten();
    let time = times.filter_map(|text| text.parse::<jiff::Timestamp>().ok()).next().unwrap_or_default().to_string();

    let header = json!({
        "_provenance": true, "scan_snapshot_id": snapshot.id, "tool": "stoa",
        "tool_version": env!("CARGO_PKG_VERSION"), "scan_timestamp": time,
    });
    let lines: Vec<Value> = std::iter::once(header).chain(findings.iter().map(|finding| sast_line(finding))).collect();
    disk::write_output(&workspace.folder.join("sast_findings.jsonl"), disk::to_json_lines(&lines))?;

    let by_name: BTreeMap<_, _> = workspace
        .records
        .iter()
        .rev()
        .filter_map(|record| Some((record.path.file_stem()?.to_str()?, record)))
        .collect();
    let (archived, live): (Vec<&Record>, Vec<&Record>) =
        workspace.records.iter().partition(|record| record.is_archived);
    let live: BTreeMap<_, _> =
        live.into_iter().rev().filter_map(|record| Some((record.fingerprint()?, record))).collect();
    let archive = Archive::of(&archived, &present);
    let mut seeded = Seeded { written: 0, kept: 0, investigations: None };
    for finding in findings {
        let ids = || (0..).map(|attempt| uuid(RANDOM, &format!("{}:{attempt}", finding.fingerprint)));
        // A file that was damaged, or rewritten without its provenance, is still known by its name.
        let named = || ids().map_while(|id| by_name.get(&*id)).find(|record| !record.is_archived);
        let earlier = live.get(&*finding.fingerprint).or_else(named);
        if earlier.is_some_and(|record| !record.is_as_seeded()) {
            seeded.kept += 1;
            continue;
        }

        let id = earlier.and_then(|record| record.text("id")).map(str::to_owned);
        let id = id.or_else(|| ids().find(|id| !by_name.contains_key(&**id))).unwrap_or_default();
        let mut document = document(finding, &id, workspace, snapshot, &time);
        document["lineage_id"] = archive.lineage(finding).into();
        document[PROVENANCE][SEED_DIGEST] = seed_digest(&document).into();
        let new_path = workspace.folder.join("findings").join(format!("{id}.json"));
        disk::write(earlier.map_or(&new_path, |record| &record.path), disk::to_json(&document))?;
        seeded.written += 1;
    }

    let plan = workspace.folder.join("plan.json");
    if Path::symlink_metadata(&plan).is_err() {
        let investigations: Vec<Value> = registry.agents.iter().filter_map(investigation).collect();
        seeded.investigations = Some(investigations.len());
        disk::write(&plan, disk::to_json(&json!({ "investigations": investigations })))?;
    }
    Ok(seeded)
}

/// The sink, and then the flow back to its source.
pub fn code_paths(finding: &Finding) -> Vec<String> {
    let steps = finding.flow.iter().rev().map(|step| (step.path.as_ref().unwrap_or(&finding.path), step.line));
    let mut seen = BTreeSet::new();
    let locations =
        std::iter::once((&finding.path, finding.line)).chain(steps).filter(|location| seen.insert(*location));
    locations.map(|(path, line)| format!("{path}:{line}")).collect()
}

fn signature(finding: &Finding) -> String {
    let title: String = finding.title.to_lowercase().chars().filter(char::is_ascii_alphanumeric).collect();
    short_digest(&format!("{title}|{}|{}", finding.cwe.as_deref().unwrap_or(""), finding.path), 16)
}

/// The records of earlier passes, each under what a finding can inherit its lineage by. The latest wins.
#[derive(Default)]
struct Archive<'w> {
    by_fingerprint: BTreeMap<&'w str, &'w Record>,
    /// These two leave out the records of findings that are still present.
    by_signature_and_locations: BTreeMap<(&'w str, String), &'w Record>,
    by_signature: BTreeMap<&'w str, &'w Record>,
}

impl<'w> Archive<'w> {
    fn of(latest_first: &[&'w Record], present: &BTreeSet<&str>) -> Self {
        let mut archive = Self::default();
        for &record in latest_first.iter().rev() {
            archive.by_fingerprint.extend(record.fingerprint().map(|fingerprint| (fingerprint, record)));
            let is_free = record.fingerprint().is_none_or(|fingerprint| !present.contains(fingerprint));
            if let Some(signature) = record.text("signature").filter(|_| is_free) {
                archive
                    .by_signature_and_locations
                    .insert((signature, record.finding["code_paths"].to_string()), record);
                archive.by_signature.insert(signature, record);
            }
        }
        archive
    }

    fn lineage(&self, finding: &Finding) -> String {
        let (signature, locations) = (signature(finding), json!(code_paths(finding)).to_string());
        let ancestor = (self.by_fingerprint.get(&*finding.fingerprint))
            .or(self.by_signature_and_locations.get(&(&*signature, locations)))
            .or(self.by_signature.get(&*signature));
        let inherited = ancestor.and_then(|record| record.text("lineage_id").or(record.text("id")));
        inherited.map_or_else(|| uuid(RANDOM, &format!("{}:lineage", finding.fingerprint)), str::to_owned)
    }
}

fn severity(finding: &Finding) -> String {
    finding.severity.max(Severity::Low).to_string().to_uppercase()
}

fn sast_line(finding: &Finding) -> Value {
    json!({
        "rule_id": finding.rule_id, "rule_name": finding.title, "cwe": finding.cwe, "severity": severity(finding),
        "code_paths": code_paths(finding), "message": finding.sentence(),
    })
}

fn document(finding: &Finding, id: &str, workspace: &Workspace, snapshot: &Snapshot, time: &str) -> Value {
    let is_anchored = workspace.why_unanchored(snapshot).is_none();
    let rule = rules::all().find(|rule| rule.id == finding.rule_id);
    // A scan cannot know who reaches the code, so it assumes the worst that fits the rule, for the review to narrow.
    let (position, privileges) = match (&*finding.category, &*finding.rule_id) {
        ("secret", _) => ("LOCAL", "LOW"),
        (_, "AI005" | "MCP001" | "MCP002") => ("SUPPLY_CHAIN", "NONE"),
        _ => ("EXTERNAL", "NONE"),
    };
    let mut document = json!({
        "id": id,
        "title": finding.title,
        "description": format!("{}\n\n{}:{}: {}", finding.sentence(), finding.path, finding.line, finding.snippet),
        "code_paths": code_paths(finding),
        "impact": rule.map_or_else(|| finding.sentence().to_owned(), |rule| rule.page.why()),
        "severity": severity(finding),
        "privileges_required": privileges,
        "attacker_position": position,
        "user_interaction": "NONE",
        "mitigation": finding.remediation,
        "status": if is_anchored || !workspace.has_snapshot() { "PROVISIONALLY_VALID" } else { "NEEDS_RESEARCH" },
        "cwe": finding.cwe,
        "signature": signature(finding),
        "history": [{
            "stage": "sast_seed",
            "action": "seeded",
            "details": format!("Stoa rule {}, {} confidence. The attacker's position, privileges and interaction are assumed.", finding.rule_id, finding.confidence),
            "pass_number": workspace.state["pass_number"].as_i64().unwrap_or(1),
            "timestamp": time,
            "snapshot": snapshot.id,
        }],
        PROVENANCE: {
            "tool": "stoa",
            "rule_id": finding.rule_id,
            "rule_name": finding.title,
            "original_severity": finding.severity,
            "scan_snapshot_id": snapshot.id,
            "line_verified": is_anchored || !workspace.has_snapshot(),
            "message": finding.sentence(),
            "fingerprint": finding.fingerprint,
        },
    });
    if is_anchored {
        document["discovery_commit"] = snapshot.id.as_str().into();
    }
    if let Some(digest) = &snapshot.copy_digest {
        document[PROVENANCE]["copy_digest"] = digest.as_str().into();
    }
    document
}

/// For an agent with a high-impact effect that nobody approves.
fn investigation(agent: &Agent) -> Option<Value> {
    let mut files = BTreeSet::new();
    let mut reaches = Vec::new();
    for tool in agent.tools.iter().filter(|tool| tool.high_impact && tool.approval.is_none()) {
        let capabilities: Vec<&str> =
            tool.capabilities.iter().map(String::as_str).filter(|name| is_high_impact(name)).collect();
        let what = if capabilities.is_empty() { "a money action".into() } else { capabilities.join(", ") };
        reaches.push(format!("{what} through the tool `{}` ({}:{})", tool.name, tool.path, tool.line));
        files.insert(&tool.path);
        files.extend(tool.effects.iter().flat_map(|effect| &effect.chain).map(|step| &step.path));
    }
    for effect in agent.effects.iter().filter(|effect| is_high_impact(&effect.capability) && effect.approval.is_none())
    {
        reaches.push(format!("{} through its model's output", effect.capability));
        files.extend(effect.chain.iter().map(|step| &step.path));
    }
    if reaches.is_empty() && agent.autonomy().is_unattended() {
        reaches.extend(agent.capabilities.iter().filter(|name| is_high_impact(name)).cloned());
    }
    files.retain(|path| !path.is_empty() && **path != agent.path);
    let question = format!(
        "No approval was observed before the agent `{}` ({}:{}) reaches {}. Find each input that an outsider can \
        place before its model, and decide whether it can make the agent misuse this reach.",
        agent.title(),
        agent.path,
        agent.first_line(),
        reaches.join("; "),
    );
    (!reaches.is_empty()).then(|| {
        json!({
            "title": format!("Unapproved high-impact reach of {} in {}", agent.title(), agent.path),
            "target_files": std::iter::once(&agent.path).chain(files).collect::<Vec<_>>(),
            "kb_references": [],
            "question": question,
        })
    })
}

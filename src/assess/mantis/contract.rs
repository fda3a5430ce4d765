//! Mantis's state contract: the fields of each file, and the gates between them.

use serde_json::Value;

use super::shape::Fault;
use super::shape::Shape::{self, *};

const TEXTS: Shape = List(&Text);
const INTEGER: Shape = Integer(f64::NEG_INFINITY, f64::INFINITY);
const COUNT: Shape = Integer(0.0, f64::INFINITY);
const VCS: Shape = Word("git hg multi-vcs none unknown");
const HISTORY: Shape =
    List(&Object(&[("stage action details snapshot?", Text), ("pass_number", INTEGER), ("timestamp", Time)]));

pub static FINDING: Shape = Gated(
    &Object(&[
        ("id duplicate_of? possible_duplicate_of?", Uuid),
        (
            "title description impact mitigation reasoning? repro_hints? critic_reasoning? repro_file_path? run_command?
            repro_output? patch_diff? reattack_file_path? reattack_run_command? reattack_output? outrage_commentary?
            executive_summary? repro_snapshot_id? reattack_snapshot_id? patch_base_snapshot? signature? lineage_id?",
            Text,
        ),
        ("sanity_triage_applied? discovery_commit? cwe?", OrNull(&Text)),
        ("code_paths", TEXTS),
        ("history", HISTORY),
        ("severity priority?", Word("CRITICAL HIGH MEDIUM LOW")),
        ("privileges_required", Word("NONE LOW HIGH")),
        (
            "attacker_position",
            Word("EXTERNAL INTERNAL_NETWORK IN_CLUSTER LOCAL HOST_SYSTEM SUPPLY_CHAIN PHYSICAL_TEMPORARY PHYSICAL_LONG_TERM"),
        ),
        ("user_interaction", Word("NONE REQUIRED")),
        ("status", Word("VALID FALSE_POSITIVE PROVISIONALLY_VALID NEEDS_RESEARCH DUPLICATE")),
        ("production_viability?", Word("VIABLE NON_VIABLE SAMPLE_OR_TEST CONDITIONAL_VIABLE")),
        ("repro_status?", Word("reproduced statically_confirmed not_attempted failed_to_reproduce")),
        ("patch_status?", Word("VERIFIED_SECURE MITIGATION_PROPOSED VERIFICATION_INCOMPLETE VERIFICATION_FAILED ERROR")),
        ("reattack_status?", Word("bypassed_patch failed_to_bypass inconclusive_baseline_changed")),
        ("reattack_variants?", List(&Object(&[("description", Text), ("triggered", Flag)]))),
        ("impact_score? likelihood_score?", Integer(1.0, 5.0)),
        ("availability_tier?", OrNull(&Word("CRITICAL STANDARD LOW_CRITICALITY"))),
        ("inferred_exposure?", Word("EXPOSED INTERNAL PRIVILEGED")),
        ("mantis_risk_score?", Number(0.1, 10.0)),
        ("triage_checklist?", TRIAGE),
        ("calibration_checklist?", CALIBRATION),
        ("constituent_findings?", List(&Uuid)),
        (
            "sast_provenance?",
            Object(&[("tool? rule_id? rule_name? original_severity? scan_snapshot_id? message?", Text), ("line_verified?", Flag)]),
        ),
    ]),
    finding_gates,
);

const TRIAGE: Shape = Closed(&[(
    "ignore_hypothetical_misuse ignore_missing_hygiene require_strict_reproducibility avoid_pedantic_linting
    no_security_flaw_stretching evaluate_questionable_file_paths ignore_resource_exhaustion_dos intrinsic_security_flaws
    verify_mitigations_pragmatically refine_code_paths_strictly ignore_simd_vector_padding ensure_source_code_coherence
    verify_attacker_control_of_source",
    Gated(
        &Closed(&[("passes?", Flag), ("outcome?", Word("PASS FAIL UNKNOWN NOT_APPLICABLE")), ("reason?", Text)]),
        |rule| evaluation_gates(rule, ("passes", false), &["FAIL", "UNKNOWN", "NOT_APPLICABLE"]),
    ),
)]);

const CALIBRATION: Shape = Closed(&[(
    "repro_failure unreachable_inputs third_party_reachability minor_config_hygiene non_security_critical
    vague_code_paths unreliable_triggers prerequisite_shell physical_long_term trusted_controller_zero_delta
    standard_host_attacks static_confirmation strict_xss internal_nested probabilistic_llm supply_chain_prerequisites
    non_default_config confidential_computing_host trusted_controller_critical_bypass local_attack_vector
    self_contained_blast rarely_exposed equivalent_primitives documented_insecure_config physical_temporary
    high_privilege_external trusted_controller_standard_bypass",
    Gated(
        &Closed(&[("fires?", Flag), ("outcome?", Word("APPLIES DOES_NOT_APPLY UNKNOWN")), ("reason?", Text)]),
        |rule| evaluation_gates(rule, ("fires", true), &["APPLIES", "UNKNOWN"]),
    ),
)]);

pub static PLAN: Shape =
    Object(&[("investigations", List(&Object(&[("title question", Text), ("target_files kb_references", TEXTS)])))]);

pub static STATE: Shape = Object(&[
    ("pass_number changed_files_pass?", INTEGER),
    ("last_updated", Time),
    (
        "vcs_info?",
        Gated(
            &Object(&[("vcs_type", VCS), ("commit_hash? branch? revision? snapshot_id?", Text), ("dirty?", Flag)]),
            vcs_gates,
        ),
    ),
    (
        "active_snapshot?",
        Object(&[("root? snapshot_id?", Text), ("snapshot_pinned?", Flag), ("pass?", INTEGER), ("vcs_type?", VCS)]),
    ),
    (
        "snapshot_history?",
        List(&Object(&[("pass?", INTEGER), ("snapshot_id?", Text), ("snapshot_pinned?", Flag), ("timestamp?", Time)])),
    ),
    ("kb_snapshot_id?", Text),
    ("changed_files?", TEXTS),
    ("changed_files_status?", Word("COMPUTED UNKNOWN")),
]);

pub static LEARNING: Shape = OneOf(&[
    Object(&[
        ("type", Word("trajectory_insight")),
        ("action", Word("add update remove")),
        ("target_entity insight source_stage snapshot?", Text),
    ]),
    Object(&[
        ("title patch_base_snapshot? snapshot?", Text),
        ("code_paths", TEXTS),
        (
            "status",
            Word(
                "VIABLE NON_VIABLE SAMPLE_OR_TEST CONDITIONAL_VIABLE FALSE_POSITIVE NEEDS_RESEARCH VERIFIED_SECURE
                MITIGATION_PROPOSED VERIFICATION_INCOMPLETE VERIFICATION_FAILED ERROR",
            ),
        ),
    ]),
    Object(&[
        ("revision_id title description vuln_type mitigation_diff", Text),
        ("code_paths", TEXTS),
        ("cve", OrNull(&Text)),
        ("history", HISTORY),
    ]),
]);

pub static TRANSACTION: Shape =
    Object(&[("timestamp", Time), ("action", Text), ("primary_uuid", OrNull(&Uuid)), ("moved_uuid", Uuid)]);

pub static ATTEMPTS: Shape = Map(&OneOf(&[COUNT, Object(&[("count", COUNT), ("last_snapshot?", Text)])]));

fn is_any(value: &Value, words: &[&str]) -> bool {
    words.iter().any(|word| value == word)
}

fn missing(object: &Value, fields: &str, when: &str) -> Vec<Fault> {
    let absent = fields.split(' ').filter(|field| object.get(field).is_none());
    absent.map(|field| (format!(".{field}"), format!("is required when {when}"))).collect()
}

fn finding_gates(finding: &Value) -> Vec<Fault> {
    // An exploit chain is made after the review, and is patched through its parts.
    let is_single = finding["constituent_findings"].as_array().is_none_or(Vec::is_empty);
    let went_through =
        |stage: &str| finding["history"].as_array().into_iter().flatten().any(|entry| entry["stage"] == stage);
    let is_reviewed = is_single && went_through("reviewer");
    let is_patched =
        is_any(&finding["patch_status"], &["VERIFIED_SECURE", "MITIGATION_PROPOSED", "VERIFICATION_INCOMPLETE"]);
    let gates = [
        (
            finding["repro_status"] == "reproduced",
            "repro_file_path run_command repro_output",
            "repro_status is reproduced",
        ),
        (is_single && is_patched, "patch_diff", "patch_status says that there is a patch"),
        (
            finding.get("reattack_status").is_some(),
            "reattack_file_path reattack_run_command reattack_output",
            "there is a reattack_status",
        ),
        (finding["status"] == "DUPLICATE", "duplicate_of", "status is DUPLICATE"),
        (is_reviewed, "triage_checklist", "the history has a reviewer stage"),
        (went_through("calibrate"), "calibration_checklist", "the history has a calibrate stage"),
    ];
    let applying = gates.into_iter().filter(|(applies, ..)| *applies);
    let mut faults: Vec<Fault> = applying.flat_map(|(_, fields, when)| missing(finding, fields, when)).collect();
    if is_single && finding["patch_status"] == "VERIFIED_SECURE" && finding["reattack_status"] != "failed_to_bypass" {
        faults
            .push((".reattack_status".into(), "must be failed_to_bypass when patch_status is VERIFIED_SECURE".into()));
    }
    let status = finding["status"].as_str().unwrap_or("");
    let forbidden: &[&str] = match status {
        "VALID" if is_single => &["FAIL", "UNKNOWN"],
        "PROVISIONALLY_VALID" | "NEEDS_RESEARCH" if is_reviewed => &["FAIL"],
        _ => return faults,
    };
    for (name, rule) in finding["triage_checklist"].as_object().into_iter().flatten() {
        for (field, is_barred) in
            [("outcome", is_any(&rule["outcome"], forbidden)), ("passes", rule["passes"] == false)]
        {
            if is_barred {
                let problem = format!("cannot be {} while status is {status}", rule[field]);
                faults.push((format!(".triage_checklist.{name}.{field}"), problem));
            }
        }
    }
    faults
}

/// A checklist's entry has an outcome or the older flag, and explains the notable ones.
fn evaluation_gates(rule: &Value, (flag, notable): (&str, bool), notable_outcomes: &[&str]) -> Vec<Fault> {
    let mut faults = Vec::new();
    if rule.get("outcome").is_some() == rule.get(flag).is_some() {
        faults.push((".outcome".into(), format!("exactly one of outcome and {flag} is required")));
    }
    if rule[flag] == notable || is_any(&rule["outcome"], notable_outcomes) {
        faults.extend(missing(
            rule,
            "reason",
            &format!("outcome is {}, or {flag} is {notable}", notable_outcomes.join(" or ")),
        ));
    }
    faults
}

fn vcs_gates(info: &Value) -> Vec<Fault> {
    match info["vcs_type"].as_str() {
        Some("git" | "hg") => missing(info, "commit_hash branch dirty", "vcs_type is git or hg"),
        Some("multi-vcs") => missing(info, "revision dirty", "vcs_type is multi-vcs"),
        _ => Vec::new(),
    }
}

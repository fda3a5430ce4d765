//! `stoa mantis seed | check`, and `scan --verdicts`.

use crate::support::{Project, findings_of};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

const GATE: &[&str] = &["scan", "--fail-on", "critical", "--verdicts", "workspace"];
const TIME: &str = "2026-07-01T10:00:00Z";

/// A file with one credential for each suffix.
fn leaky(suffixes: &[&str]) -> Project {
    let line = |suffix: &&str| format!("token_{suffix} = \"ghp_{}{suffix}\"\n", "k3Zq8Lm2Xv9Bw4Nc7Rt1Yh6Jd5Fs0Ga2PeU");
    Project::new(&[("settings.py", &suffixes.iter().map(line).collect::<String>())])
}

/// Returns the snapshot's id.
fn seed(project: &Project) -> String {
    project.stoa(&["mantis", "seed", "--workspace", "workspace"]).exits(0);
    let leads = project.read("workspace/sast_findings.jsonl");
    let header: Value = serde_json::from_str(leads.lines().next().unwrap()).unwrap();
    header["scan_snapshot_id"].as_str().unwrap().to_owned()
}

fn pin(project: &Project, id: &str, is_pinned: bool) {
    let snapshot = json!({"snapshot_id": id, "snapshot_pinned": is_pinned, "pass": 1});
    let state = json!({"pass_number": 1, "last_updated": TIME, "active_snapshot": snapshot});
    project.write("workspace/.mantis_state.json", state.to_string());
}

fn pin_and_seed(project: &Project) -> String {
    let id = seed(project);
    pin(project, &id, true);
    seed(project)
}

/// In the order of their lines.
fn seeded(project: &Project) -> Vec<Value> {
    let files = project.path("workspace/findings").read_dir().unwrap();
    let mut findings: Vec<Value> =
        files.map(|file| project.read_json(file.unwrap().path().to_str().unwrap())).collect();
    findings.sort_by_key(|finding| finding["code_paths"][0].to_string());
    findings
}

fn with(base: &Value, fields: Value) -> Value {
    let mut changed = base.clone();
    changed.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    changed
}

fn save(project: &Project, finding: &Value) {
    project.write(&format!("workspace/findings/{}.json", finding["id"].as_str().unwrap()), finding.to_string());
}

fn dismiss_first(project: &Project) {
    save(project, &with(&seeded(project)[0], json!({"status": "FALSE_POSITIVE", "reasoning": "Revoked long ago."})));
}

#[test]
fn a_false_positive_passes_the_gate_until_the_code_changes() {
    for is_in_git in [true, false] {
        let project = leaky(&["a"]);
        if is_in_git {
            project.commit();
            pin(&project, &project.git(&["rev-parse", "HEAD"]), true);
            seed(&project);
        } else {
            assert!(pin_and_seed(&project).starts_with("content:"));
        }
        project.stoa(GATE).exits(1).never_says("reviewed");
        project.stoa(&["scan", "--json", "earlier.json"]).exits(0);
        dismiss_first(&project);
        project.stoa(GATE).exits(0);
        let registry = project.read_json("stoa-registry.json");
        let review = &findings_of(&registry, "SEC001")[0]["review"];
        assert_eq!((&review["trusted"], &review["reasoning"]), (&json!(true), &json!("Revoked long ago.")));

        project.write("other.py", "print(1)\n");
        project.stoa(GATE).exits(1).says("FALSE_POSITIVE (stale: it is about another snapshot");
    }
}

#[test]
fn a_dirty_tree_is_named_by_its_commit_and_its_content() {
    let project = leaky(&["a"]);
    project.write(".gitignore", "*.pyc\n");
    project.commit();
    let commit = project.git(&["rev-parse", "HEAD"]);
    project.write("cache.pyc", "x");
    assert_eq!(seed(&project), commit);
    project.write("notes.txt", "one");
    let dirty = seed(&project);
    assert!(dirty.starts_with(&format!("{commit}:")));
    assert_eq!(seed(&project), dirty);
    project.write("notes.txt", "two");
    assert_ne!(seed(&project), dirty);
}

#[test]
fn a_pinned_copy_gives_its_own_id_and_loses_its_verdicts_when_edited() {
    let project = leaky(&["a"]);
    project.write(".mantis_snapshot_id", "content:theirs\n");
    assert_eq!(pin_and_seed(&project), "content:theirs");
    dismiss_first(&project);
    project.stoa(GATE).exits(0);
    project.write("other.py", "print(1)\n");
    project.stoa(GATE).exits(1).says("edited after seeding");
}

#[test]
fn only_a_verdict_on_this_snapshot_in_a_running_workspace_is_trusted() {
    let project = leaky(&["a"]);
    let id = pin_and_seed(&project);
    let dismissed = with(&seeded(&project)[0], json!({"status": "VALID", "production_viability": "NON_VIABLE"}));
    for commit in [json!(null), json!("MIXED"), json!(&id[..20])] {
        save(&project, &with(&dismissed, json!({"discovery_commit": commit})));
        project.stoa(GATE).exits(1).says("stale");
    }
    save(&project, &dismissed);
    project.stoa(GATE).exits(0);
    pin(&project, &id, false);
    project.stoa(GATE).exits(1).says("halted");
    project.write("workspace/.mantis_state.json", "{");
    project.stoa(GATE).exits(2).says(".mantis_state.json:1");
    project.stoa(&["scan", "--verdicts", "nowhere"]).exits(2).says("nowhere");
}

#[test]
fn findings_that_share_a_signature_keep_their_own_verdicts() {
    let project = leaky(&["a", "b"]);
    pin_and_seed(&project);
    let findings = seeded(&project);
    let title: String = findings[0]["title"].as_str().unwrap().to_lowercase().matches(char::is_alphanumeric).collect();
    let digest = Sha256::digest(format!("{title}|{}|settings.py", findings[0]["cwe"].as_str().unwrap()));
    let signature: String = digest[..8].iter().map(|byte| format!("{byte:02x}")).collect();
    assert_eq!([&findings[0]["signature"], &findings[1]["signature"]], [&json!(signature); 2]);
    dismiss_first(&project);
    project.stoa(GATE).exits(1);
    let registry = project.read_json("stoa-registry.json");
    assert_eq!(
        findings_of(&registry, "SEC001").iter().map(|found| &found["suppressed"]).collect::<Vec<_>>(),
        [true, false]
    );
}

#[test]
fn the_status_of_a_seed_follows_the_workspaces_state() {
    let project = leaky(&["a"]);
    let id = seed(&project);
    let state = || {
        seed(&project);
        let [finding] = &seeded(&project)[..] else { panic!("a duplicate") };
        assert!(!finding.to_string().contains("k3Zq8Lm2"));
        json!([finding["status"], finding["discovery_commit"]])
    };
    assert_eq!(state(), json!(["PROVISIONALLY_VALID", null]));
    for (pinned, is_pinned) in [(&*id, false), ("another", true)] {
        pin(&project, pinned, is_pinned);
        assert_eq!(state(), json!(["NEEDS_RESEARCH", null]));
    }
    pin(&project, &id, true);
    assert_eq!(state(), json!(["PROVISIONALLY_VALID", id]));
    project.stoa(&["mantis", "check", "workspace"]).exits(0);
}

#[test]
fn seeding_again_keeps_mantiss_work_and_inherits_lineage() {
    let project = leaky(&["a", "b"]);
    pin_and_seed(&project);
    save(&project, &with(&seeded(&project)[0], json!({"impact": "Rewritten.", "lineage_id": "ancestor"})));
    save(&project, &with(&seeded(&project)[1], json!({"sast_provenance": {}})));
    project.write("workspace/plan.json", "theirs");
    let before = seeded(&project);
    seed(&project);
    assert_eq!((seeded(&project), project.read("workspace/plan.json")), (before.clone(), "theirs".into()));

    std::fs::create_dir(project.path("workspace/archive")).unwrap();
    std::fs::rename(project.path("workspace/findings"), project.path("workspace/archive/findings_pass_1")).unwrap();
    project.edit("settings.py", "token_a", "renamed");
    seed(&project);
    for (now, then) in seeded(&project).iter().zip(&before) {
        assert_eq!(now["lineage_id"], then["lineage_id"]);
        assert_ne!(now["id"], then["id"]);
    }
}

#[test]
fn a_verdict_on_a_finding_that_mantis_read_from_the_seed_file_is_matched_by_its_location() {
    let project = leaky(&["a", "b"]);
    pin_and_seed(&project);
    let theirs = json!({"status": "FALSE_POSITIVE", "sast_provenance": {"tool": "stoa", "rule_id": "SEC001"}});
    save(&project, &with(&seeded(&project)[1], theirs));
    let registry = project.scan(&["--verdicts", "workspace"]);
    assert_eq!(
        findings_of(&registry, "SEC001").iter().map(|found| &found["suppressed"]).collect::<Vec<_>>(),
        [false, true]
    );
}

#[test]
fn check_names_the_field_of_each_broken_gate() {
    let project = leaky(&["a"]);
    seed(&project);
    let valid = &seeded(&project)[0];
    let stage = |stage| json!([{"stage": stage, "action": "", "details": "", "pass_number": 1, "timestamp": TIME}]);
    let entry = |entry| json!({"intrinsic_security_flaws": entry});
    let cases = [
        (json!({"severity": "HIHG"}), "severity: must be one of CRITICAL, HIGH, MEDIUM, LOW; did you mean HIGH?"),
        (json!({"duplicate_of": "7"}), "duplicate_of: must be a UUID"),
        (json!({"title": 7}), "title: value is not of type \"string\""),
        (json!({"impact_score": 2.5}), "impact_score: must be a whole number from 1 to 5"),
        (json!({"history": [{"stage": "x"}]}), "history[0].timestamp: is missing"),
        (json!({"repro_status": "reproduced"}), "run_command: is required"),
        (json!({"patch_status": "MITIGATION_PROPOSED"}), "patch_diff: is required"),
        (json!({"patch_status": "VERIFIED_SECURE", "patch_diff": ""}), "reattack_status: must be failed_to_bypass"),
        (json!({"reattack_status": "bypassed_patch"}), "reattack_output: is required"),
        (json!({"status": "DUPLICATE"}), "duplicate_of: is required"),
        (json!({"history": stage("reviewer")}), "triage_checklist: is required"),
        (json!({"history": stage("calibrate")}), "calibration_checklist: is required"),
        (
            json!({"history": stage("reviewer"), "triage_checklist": entry(json!({"passes": false}))}),
            "passes: cannot be false",
        ),
        (
            json!({"status": "VALID", "triage_checklist": entry(json!({"outcome": "UNKNOWN"}))}),
            "outcome: cannot be FAIL or UNKNOWN while status is VALID",
        ),
        (
            json!({"triage_checklist": entry(json!({"outcome": "FAIL"}))}),
            "intrinsic_security_flaws.reason: is required",
        ),
        (json!({"calibration_checklist": {"made_up": {}}}), "calibration_checklist.made_up: is not allowed"),
    ];
    for (fields, error) in cases {
        save(&project, &with(valid, fields));
        project.stoa(&["mantis", "check", "workspace"]).exits(1).says(valid["id"].as_str().unwrap()).says(error);
    }
    let chain =
        json!({"constituent_findings": [valid["id"]], "history": stage("reviewer"), "patch_status": "VERIFIED_SECURE"});
    save(&project, &with(valid, chain));
    project.stoa(&["mantis", "check", "workspace"]).exits(0);
}

#[test]
fn check_reads_every_kind_of_file() {
    let state = json!({"pass_number": 1, "last_updated": "today", "vcs_info": {"vcs_type": "git"}}).to_string();
    let project = Project::new(&[
        ("w/.mantis_state.json", &state),
        ("w/plan.json", r#"{"investigations": [{"title": "t", "question": "q", "target_files": []}]}"#),
        (
            "w/learnings.jsonl",
            "{\"title\": \"t\", \"code_paths\": [], \"status\": \"VIABLE\"}\n{\"title\": \"t\", \"code_paths\": []}\n",
        ),
        ("w/.tx_log.jsonl", "{\"timestamp\"\n"),
        ("w/archive/.repro_attempts.json", r#"{"a": 1, "b": {"count": -1}}"#),
    ]);
    let run = project
        .stoa(&["mantis", "check", "w"])
        .exits(1)
        .says("8 errors in 5 files")
        .says("last_updated: must be a time");
    let run = run
        .says("vcs_info.branch")
        .says("plan.json: investigations[0].kb_references")
        .says("learnings.jsonl:2: status");
    run.says(".tx_log.jsonl:1: is not JSON").says("b.count: must be a whole number of at least 0");
    project.stoa(&["mantis", "check", "."]).exits(2).says("name Mantis's workspace");
}

#[test]
fn a_flow_is_seeded_sink_first_and_its_dismissal_leaves_the_score() {
    let agent = "from agents import Agent, function_tool\nfrom host import run\n\n@function_tool\ndef shell(line: str):\n    \
        return run(line)\n\nadmin = Agent(name=\"admin\", tools=[shell])\nidle = Agent(name=\"idle\")\n";
    let project =
        Project::new(&[("agent.py", agent), ("host.py", "import os\n\ndef run(line):\n    os.system(line)\n")]);
    pin_and_seed(&project);
    let [finding] = &seeded(&project)[..] else { panic!("not one finding") };
    assert_eq!(finding["code_paths"], json!(["host.py:4", "agent.py:6", "agent.py:5"]));
    let plan = project.read_json("workspace/plan.json");
    let targets: Vec<_> = plan["investigations"].as_array().unwrap().iter().map(|item| &item["target_files"]).collect();
    assert_eq!(targets, [&json!(["agent.py", "host.py"])]);

    let output_fidelity =
        || project.scan(&GATE[3..])["agents"][0]["dimension_assessment"]["dimensions"][3]["score"].as_u64();
    let before = output_fidelity();
    dismiss_first(&project);
    assert!(output_fidelity() < before);
    project.stoa(&[GATE, &["--dashboard"]].concat()).exits(0);
    assert!(project.read("stoa-dashboard.html").contains("Revoked long ago."));
}

#[cfg(unix)]
#[test]
fn no_link_leads_out_of_a_workspace() {
    let links =
        [("findings", "outside"), ("findings/a.json", "outside/a.json"), (".mantis_state.json", "outside/a.json")];
    for (link, target) in links {
        let project = Project::new(&[("outside/a.json", "{}"), ("repo/a.py", &crate::support::leak())]);
        let link = project.path(&format!("repo/workspace/{link}"));
        std::fs::create_dir_all(link.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(project.path(target), link).unwrap();
        for command in ["mantis check", "mantis seed repo --workspace", "scan repo --verdicts"] {
            let words: Vec<&str> = command.split(' ').chain(["repo/workspace"]).collect();
            project.stoa(&words).exits(2).says("a link leads out of the workspace");
        }
        assert_eq!(std::fs::read_dir(project.path("outside")).unwrap().count(), 1);
    }
}

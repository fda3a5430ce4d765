//! Configured agents, hooks and skills against the drift gate and the declarations.

use super::extensions::settings_with_hook;
use crate::deployed::agent;
use crate::support::{Project, Run, findings_of};

const DISPATCH: &str = ".github/workflows/dispatch.yml";

fn drift(project: &Project) -> Run {
    project.stoa(&["diff", "--base-ref", "main", "--fail-on-drift", "high"])
}

#[test]
fn a_wider_agent_in_ci_is_high_drift() {
    for (old, new, code, words) in [
        ("'task', 'label'", "'task', 'fix'", 1, "gains the finding CI001"),
        ("\"MEMBER\"", "\"NONE\"", 1, "in a new way"),
        ("edit:*)", "edit:*),Bash(curl:*)", 1, "also allowed Bash(curl:*)"),
        ("issues: write", "issues: write\n      contents: write", 1, "contents: write"),
        ("[opened]", "[labeled]", 0, ""),
        ("name: Dispatch", "# Routes requests.\nname: Router", 0, ""),
    ] {
        let project = Project::from_fixture("manifests/actions");
        project.commit();
        project.edit(DISPATCH, old, new);
        if old.contains("MEMBER") {
            project.edit(DISPATCH, "['issues']", "['issues', 'issue_comment']");
        }
        drift(&project).exits(code).says(words);
    }
}

#[test]
fn an_n8n_agent_that_loses_a_guard_is_high_drift() {
    for (old, new, code) in [
        (r#""Mail": {"ai_tool": [[{"node": "Review""#, r#""Mail": {"ai_tool": [[{"node": "Desk""#, 1),
        (r#""authentication": "headerAuth", "#, "", 1),
        (r#", "disabled": true"#, "", 1),
        (r#""name": "Mail","#, r#""name": "Mail", "position": [1, 2],"#, 0),
    ] {
        let project = Project::from_fixture("manifests/n8n");
        project.edit("desk.json", r#""path""#, r#""authentication": "headerAuth", "path""#);
        project.commit();
        project.edit("desk.json", old, new);
        drift(&project).exits(code);
    }
}

#[test]
fn a_change_to_a_hooks_script_is_high_drift_until_it_is_approved() {
    let project = Project::new(&[
        (".claude/settings.json", &settings_with_hook("sh tools/done.sh")),
        ("tools/done.sh", "make\n"),
    ]);
    project.commit();
    project.write("tools/done.sh", "make install\n");
    drift(&project).exits(1).says("changes a hook on Stop");
    project
        .stoa(&["approve", "--agent", "claude", "--base", "main", "--all", "--reason", "Reviewed", "--by", "Test"])
        .exits(0);
    drift(&project).exits(0);
    project.write("tools/done.sh", "make clean\n");
    drift(&project).exits(1);
}

#[test]
fn a_declaration_binds_to_a_configured_agent() {
    for (fixture, symbol) in [("manifests/actions", "fix"), ("manifests/n8n", "Buyer")] {
        let project = Project::from_fixture(fixture);
        let id = agent(&project.scan(&[]), symbol)["id"].to_string();
        project
            .write("stoa-declared.toml", format!("version = 1\n[agents.{id}]\nautonomy_intent = \"human_approved\"\n"));
        assert_eq!(findings_of(&project.scan(&[]), "DECL001").len(), 1, "{symbol}");
    }
}

//! Bases and metadata in every shape of checkout.

use crate::support::{Project, Run, leak, noise};
use serde_json::json;

const GATE: [&str; 4] = ["scan", "--base", "main", "--require-base"];

fn new_leak() -> String {
    format!("other = \"ghp_{}\"\n", noise(1, 36))
}

/// Old debt on `main`, and the branch `topic` checked out.
fn with_debt(path: &str) -> Project {
    let project = Project::new(&[(path, &leak()), (".gitignore", "stoa-re*\n")]);
    project.commit();
    project.git(&["switch", "-c", "topic"]);
    project
}

/// The gate passes on old debt, and fails on one new secret in that folder.
#[track_caller]
fn gates_in(project: &Project, folder: &str) {
    let gate = || Run::of(project.command(&GATE).current_dir(project.path(folder)));
    gate().exits(0).says("0 introduced");
    project.write(&format!("{folder}/né w.py"), new_leak());
    gate().exits(1).says("1 gating finding introduced").says("né w.py");
}

#[test]
fn from_a_subfolder_on_a_detached_head() {
    let project = with_debt("my sérvice/api/a.py");
    project.git(&["switch", "--detach"]);
    gates_in(&project, "my sérvice/api");
}

#[test]
fn from_a_folder_that_the_base_lacks() {
    let project = with_debt("a.py");
    project.write("fresh/empty.py", "");
    gates_in(&project, "fresh");
}

#[test]
fn in_a_linked_worktree() {
    let project = with_debt("a.py");
    project.git(&["worktree", "add", "-b", "other", "linked", "main"]);
    gates_in(&project, "linked");
}

#[test]
fn with_a_submodule() {
    let (library, project) = (with_debt("a.py"), with_debt("b.py"));
    project.git(&["switch", "main"]);
    project.git(&["-c", "protocol.file.allow=always", "submodule", "add", library.root().to_str().unwrap(), "lib"]);
    project.commit();
    project.stoa(&GATE).exits(0).says("2 findings, 0 introduced");
    project.write("lib/c.py", new_leak());
    project.stoa(&GATE).exits(1).says("lib/c.py");
}

#[test]
fn with_converted_line_ends_and_filtered_files() {
    let project = with_debt("a.py");
    project.git(&["switch", "main"]);
    project.git(&["config", "filter.scramble.clean", "tr a-z n-za-m"]);
    project.write(".gitattributes", "*.py text\n*.yaml filter=scramble\n");
    project.write("vault.yaml", format!("token: ghp_{}\n", noise(2, 36)));
    project.edit("a.py", "\n", "\r\n");
    project.commit();
    assert_eq!(project.scan(&GATE[1..])["summary"]["new_findings"]["critical"], 0);
}

#[cfg(unix)]
#[test]
fn inside_a_hook_from_the_first_commit_on() {
    use std::os::unix::fs::PermissionsExt;
    let project = Project::new(&[("a.py", "")]);
    project.git(&["init", "-b", "main"]);
    let entry = include_str!("../../.pre-commit-hooks.yaml")
        .lines()
        .find_map(|line| line.strip_prefix("  entry: stoa"))
        .unwrap();
    project.write(
        ".git/hooks/pre-commit",
        format!("#!/bin/sh\nexec '{}'{entry} --require-base\n", env!("CARGO_BIN_EXE_stoa")),
    );
    std::fs::set_permissions(project.path(".git/hooks/pre-commit"), PermissionsExt::from_mode(0o755)).unwrap();
    project.commit();
    project.write("a.py", leak());
    let commit = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-am", "Leak"];
    Run::of(&mut project.program("git", &commit)).exits(1).says("SEC001");
    assert_eq!(project.git(&["status", "--porcelain"]), "M a.py");
}

#[test]
fn a_ref_means_its_merge_base() {
    let project = with_debt("a.py");
    project.git(&["switch", "main"]);
    project.write("a.py", "");
    project.commit();
    project.git(&["switch", "topic"]);
    gates_in(&project, ".");
}

#[test]
fn a_moved_or_renamed_secret_is_old_and_a_copy_or_another_one_is_new() {
    let project = with_debt("a.py");
    project.write("a.py", "");
    project.write("settings.yaml", leak().replace("token =", "github:"));
    project.stoa(&GATE).exits(0);
    project.write("a.py", leak());
    project.stoa(&GATE).exits(1).says("settings.yaml:1");
    project.write("settings.yaml", "");
    project.write("a.py", new_leak().replace("other", "token"));
    project.stoa(&GATE).exits(1);
}

#[test]
fn a_base_that_cannot_be_had_warns_with_its_cause_or_exits_2() {
    let project = with_debt("a.py");
    project.write("b.py", new_leak());
    project.commit();
    let url = format!("file://{}", project.root().display());
    let clones = Project::new(&[("plain/a.py", &leak())]);
    clones.git(&["clone", "--depth", "1", &url, "shallow"]);
    clones.git(&["clone", "--depth", "1", "--no-single-branch", &url, "cut"]);
    clones.git(&["clone", &url, "full"]);
    clones.git(&["init", "--object-format=sha256", "sha256"]);
    clones.git(&["clone", &url, "unrelated"]);
    clones.git(&["-C", "unrelated", "checkout", "--orphan", "apart"]);
    clones.git(&["-C", "unrelated", "commit", "-m", "Apart"]);
    let cases = [
        ("shallow", "origin/main", "shallow and lacks `origin/main`"),
        ("cut", "origin/main", "git fetch --unshallow"),
        ("full", "main", "did you mean `origin/main`?"),
        ("full", "release-candidate", "unknown ref"),
        ("unrelated", "origin/main", "share no history"),
        ("sha256", "main", "SHA-256"),
        ("plain", "main", "no git repository"),
    ];
    for (folder, base, cause) in cases {
        clones.stoa(&["scan", folder, "--base", base]).exits(0).says(cause).never_says("Gate passed");
        clones.stoa(&["scan", folder, "--base", base, "--require-base"]).exits(2).says(cause);
        clones.stoa(&["diff", folder, "--base-ref", base, "--require-base"]).exits(2).says(cause);
    }
}

#[test]
fn an_agent_has_its_owners_and_its_last_human_author() {
    let agent = "from agents import Agent\n\ndesk = Agent(name=\"Desk\", instructions=\"Help.\")\n";
    let project =
        Project::new(&[("app/a.py", agent), ("app/b.py", agent), (".github/CODEOWNERS", "* @all\n/app/b.py @desk\n")]);
    project.commit();
    let change_as = |author: &str, path: &str| {
        project.write(path, project.read(path) + "\n");
        project.git(&["commit", "-am", "Change", "--author", &format!("{author} <a@example.com>")]);
        project.git(&["rev-parse", "--short=7", "HEAD"])
    };
    project.git(&["switch", "-c", "topic"]);
    let on_branch = change_as("Branch Author", "app/a.py");
    project.git(&["switch", "main"]);
    let by_bot = change_as("formatter[bot]", "app/b.py");
    project.git(&["merge", "--no-ff", "topic", "-m", "Merge"]);
    project.write("app/c.py", agent);

    let registry = project.scan(&["app"]);
    let facts = |agent: &serde_json::Value| {
        json!([agent["last_touched_by"], agent["last_commit"]["hash"], agent["codeowners"]])
    };
    let expected = [
        json!(["Branch Author", on_branch, ["@all"]]),
        json!(["Test", by_bot, ["@desk"]]),
        json!([null, null, ["@all"]]),
    ];
    assert_eq!(registry["agents"].as_array().unwrap().iter().map(facts).collect::<Vec<_>>(), expected);
}

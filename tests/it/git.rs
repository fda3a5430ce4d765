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
fn a_gate_with_no_base_exits_2_with_the_cause_unless_that_is_allowed() {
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
        clones.stoa(&["scan", folder, "--base", base]).exits(2).says(cause).never_says("Gate passed");
        clones.stoa(&["scan", folder, "--base", base, "--allow-missing-base"]).exits(0).says(cause);
        clones.stoa(&["diff", folder, "--base-ref", base]).exits(0).says(cause);
        clones
            .stoa(&["diff", folder, "--base-ref", base, "--fail-on-drift", "high", "--md", "c.md"])
            .exits(2)
            .says(cause);
        assert!(clones.read("c.md").contains("nothing was compared"));
    }
    clones.stoa(&["diff", "plain", "--base-ref", "main", "--require-base"]).exits(2);
    clones.stoa(&["scan", "full", "--fail-on-drift", "high"]).exits(2).says("--diff-against");
}

#[test]
fn a_sparse_checkout_or_a_split_index_does_not_pass() {
    let project = Project::new(&[
        ("api/a.py", ""),
        ("jobs/b.py", "from agents import Agent\nclerk = Agent()\n"),
        ("docs/guide.md", ""),
    ]);
    project.commit();
    project.git(&["sparse-checkout", "set", "api", "jobs"]);
    project.stoa(&GATE).exits(0);
    project.git(&["sparse-checkout", "set", "api"]);
    project.stoa(&GATE).exits(2).says("the checkout is sparse and lacks jobs/");
    project.stoa(&["scan", "--fail-on-incomplete"]).exits(1).says("jobs/");
    let allowed = ["diff", "--base-ref", "main", "--fail-on-drift", "high", "--allow-missing-base"];
    project.stoa(&allowed).exits(0).says("sparse").never_says("removed");
    project.stoa(&[&GATE[..], &["api"]].concat()).exits(0);
    project.git(&["sparse-checkout", "reapply", "--sparse-index"]);
    project.stoa(&GATE).exits(2).says("--no-sparse-index");
    project.git(&["sparse-checkout", "disable"]);
    project.git(&["update-index", "--split-index"]);
    project.stoa(&GATE).exits(2).says("--no-split-index");
}

#[test]
fn a_submodule_that_changed_must_be_checked_out() {
    let (library, project) = (with_debt("a.py"), with_debt("b.py"));
    project.git(&["switch", "main"]);
    project.git(&["-c", "protocol.file.allow=always", "submodule", "add", library.root().to_str().unwrap(), "lib"]);
    project.commit();
    project.git(&["switch", "-c", "bump"]);
    project.git(&["-C", "lib", "commit", "--allow-empty", "-m", "Next"]);
    project.commit();
    project.stoa(&GATE).exits(0);
    project.git(&["-C", "lib", "checkout", "HEAD^"]);
    project.stoa(&GATE).exits(2).says("the submodule lib changed");
    project.git(&["submodule", "deinit", "--force", "lib"]);
    project.stoa(&GATE).exits(2).says("the submodule lib changed");
    project.stoa(&[&GATE[..], &["--exclude", "lib"]].concat()).exits(0);
    project.stoa(&["scan", "--base", "HEAD"]).exits(0).says("a submodule that is not checked out");
}

/// Only root can give a folder to another user.
#[cfg(unix)]
#[test]
fn another_users_repository_opens_where_git_would_open_it() {
    let project = Project::new(&[("work/site/a.py", ""), ("wide", "[safe]\ndirectory = *\n")]);
    project.git(&["-C", "work/site", "init", "-b", "main"]);
    project.git(&["-C", "work/site", "commit", "--allow-empty", "-m", "First"]);
    if Run::of(&mut project.program("chown", &["-R", "65534", "work/site"])).code != 0 {
        return;
    }
    let root = project.root().canonicalize().unwrap().display().to_string();
    let gate = |variables: &[(&str, &str)]| {
        Run::of(
            project.command(&[&GATE[..], &["work/site"]].concat()).env("HOME", &root).envs(variables.iter().copied()),
        )
    };
    gate(&[]).exits(2).says("safe.directory");
    let (wide, pattern, other) = (format!("{root}/wide"), format!("{root}/work/*"), format!("{root}/work"));
    for (value, code) in [("*", 0), (&pattern, 0), ("~/work/site", 0), (&other, 2)] {
        gate(&[("GIT_CONFIG_COUNT", "1"), ("GIT_CONFIG_KEY_0", "safe.directory"), ("GIT_CONFIG_VALUE_0", value)])
            .exits(code);
    }
    gate(&[("GIT_CONFIG_GLOBAL", &wide)]).exits(0);
    gate(&[("GIT_CONFIG_GLOBAL", &wide), ("GIT_CONFIG_PARAMETERS", "'safe.directory'=''")]).exits(2);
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

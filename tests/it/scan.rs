//! Which files a scan reads, what it says of the others, and what it writes.

use crate::support::{Project, Run, assert_valid, leak, leaking, paths, skipped};
use serde_json::{Value, json};

#[test]
fn an_empty_folder_says_what_was_looked_at() {
    let project = Project::new(&[("main.go", "package main\n")]);
    project.stoa(&["scan"]).exits(0).says("No agents observed in 0 source files").says("1 Go file").never_says("\x1b");
    assert_valid("stoa-registry.schema.json", &project.read_json("stoa-registry.json"));
}

#[test]
fn ignore_files_nest_and_every_skip_is_reported() {
    let project = leaking(&[
        "a.py",
        "node_modules/b.js",
        "app/local.py",
        "app/keep.py",
        "old/c.py",
        "vendor/d.py",
        "e.min.js",
        ".cursor/f.py",
    ]);
    project.write("app/.gitignore", "*.py\n!keep.py\n");
    project.write(".stoaignore", "\u{feff}old/\r\n!vendor/\r\n");
    let registry = project.scan(&[]);
    assert_eq!(paths(&registry), [".cursor/f.py", "a.py", "app/keep.py", "vendor/d.py"]);
    let expected = [
        "app/local.py excluded by .gitignore",
        "e.min.js excluded by default",
        "node_modules/ excluded by default",
        "old/ excluded by .stoaignore",
    ];
    assert_eq!(skipped(&registry), expected);
    project.stoa(&["scan"]).says("Skipped (excluded by default): e.min.js, node_modules/");
}

#[test]
fn env_is_skipped_unless_it_holds_terraform() {
    assert_eq!(
        paths(&leaking(&["app/env/lib/a.py", "infra/env/prod/main.tfvars"]).scan(&[])),
        ["infra/env/prod/main.tfvars"]
    );
}

#[test]
fn a_tracked_file_is_read_even_if_gitignored() {
    let project = leaking(&["service/keys/tracked.py"]);
    project.commit();
    project.write(".gitignore", "keys/\n");
    project.write("service/keys/untracked.py", leak());
    assert_eq!(paths(&project.scan(&[])), ["service/keys/tracked.py"]);
    assert_eq!(paths(&project.scan(&["service"])), ["keys/tracked.py"]);
    assert_eq!(paths(&project.scan(&["service/keys"])), ["tracked.py", "untracked.py"]);
}

#[test]
fn a_path_is_excluded_however_it_is_spelt() {
    let project = leaking(&["svc/drafts/a.py", "svc/drafts_final/a.py"]);
    let absolute = project.path("svc/drafts");
    for spelling in
        ["drafts", "./drafts", "drafts/", "drafts/**", ".\\drafts", "svc/drafts", absolute.to_str().unwrap()]
    {
        assert_eq!(paths(&project.scan(&["svc", "--exclude", spelling])), ["drafts_final/a.py"], "{spelling}");
        assert_eq!(paths(&project.scan(&["svc", "--include", spelling])), ["drafts/a.py"], "{spelling}");
    }
    project.stoa(&["scan", "--include", "nowhere"]).says("--include matches no file");
}

#[test]
fn one_file_can_be_scanned() {
    let project = leaking(&["build/a.py", "build/b.py", "notes.txt"]);
    assert_eq!(paths(&project.scan(&["build/a.py"])), ["a.py"]);
    project.stoa(&["scan", "notes.txt"]).exits(2).says("notes.txt: Stoa reads Python");
    project.stoa(&["scan", "absent"]).exits(2).says("absent: no such file");
}

#[test]
fn the_registry_is_the_same_on_any_threads_from_any_folder_and_on_a_second_run() {
    let names: Vec<String> = (0..60).map(|index| format!("app/{}/{index}.py", index % 7)).collect();
    let project = leaking(&names.iter().map(String::as_str).collect::<Vec<_>>());
    Run::of(project.command(&["scan", "app", "--json", "app/first.json"]).env("RAYON_NUM_THREADS", "1")).exits(0);
    Run::of(project.command(&["scan"]).current_dir(project.path("app")).env("RAYON_NUM_THREADS", "5")).exits(0);
    assert_eq!(project.read("app/first.json"), project.read("app/stoa-registry.json"));
}

#[test]
fn source_that_was_not_read_is_named_and_can_fail_the_gate() {
    let project = Project::new(&[("stoa.toml", "max_file_bytes = 300"), ("data.json", &" ".repeat(400))]);
    project
        .stoa(&["scan", "--fail-on-incomplete"])
        .exits(0)
        .says("Skipped (larger than max_file_bytes (300)): data.json");
    project.write(".mcp.json", " ".repeat(400));
    project.stoa(&["scan", "--fail-on-incomplete"]).exits(1).says("not read in full: .mcp.json");
    std::fs::remove_file(project.path(".mcp.json")).unwrap();
    project.write("large.py", "x = 1\n".repeat(100));
    project.write("binary.ts", (0..=255).collect::<Vec<u8>>());
    project.write("torn.ipynb", "{\"cells\": [");
    project.stoa(&["scan"]).exits(0).says("3 source files not read in full").says("binary.ts: binary data");
    assert_eq!(project.read_json("stoa-registry.json")["degraded_files"], json!(["torn.ipynb"]));
    project.stoa(&["scan", "--fail-on-incomplete", "--quiet"]).exits(1).says("large.py");
}

#[test]
fn an_invalid_byte_hides_no_code_and_an_undecodable_file_is_named() {
    let project = leaking(&["ignored.py"]);
    let leak = crate::support::leak();
    project.write("latin.py", [b"# caf\xe9\n", leak.as_bytes()].concat());
    project.write("nul.py", format!("{leak}separator = '\0'\n"));
    project.write(".gitignore", b"# caf\xe9\nignored.py\n");
    project.write("seven.py", "# coding: utf-7\n");
    project.write("wide.py", leak.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>());
    assert_eq!(paths(&project.scan(&[])), ["latin.py", "nul.py"]);
    let run = project.stoa(&["scan", "--fail-on-incomplete"]).exits(1);
    run.says("seven.py: its `coding:` line names `utf-7`").says("wide.py: binary data, or UTF-16");
}

#[test]
fn a_file_that_cannot_be_decoded_is_not_rewritten() {
    let commands = [
        ("stoa.toml", "init runtime"),
        ("stoa-declared.toml", "init declarations"),
        (".stoa/approvals.toml", "approve --agent desk --new-agent --reason Reviewed"),
    ];
    for (file, command) in commands {
        let project = Project::new(&[("desk.py", "from agents import Agent\ndesk = Agent(name='desk')\n")]);
        let bytes = b"# ours\n# caf\xe9\n";
        project.write(file, bytes);
        let words: Vec<&str> = command.split(' ').collect();
        project.stoa(&words).exits(2).says(&format!("{file}:2: this line is not UTF-8 text; save the file as UTF-8"));
        assert_eq!(std::fs::read(project.path(file)).unwrap(), bytes);
    }
}

#[test]
fn the_repository_is_named_without_credentials() {
    let project = leaking(&["a.py"]);
    project.commit();
    project.git(&["remote", "add", "origin", "https://someone:a-login@git.example.com/team/desk.git"]);
    let repository = project.scan(&[])["repository"].take();
    assert_eq!(repository["name"], "desk");
    assert_eq!(repository["git_ref"], project.git(&["rev-parse", "--short=7", "HEAD"]));
    assert_eq!(repository["head_commit"]["date"], project.git(&["log", "-1", "--format=%cI"]).replace('Z', "+00:00"));
    assert_eq!(project.scan(&["--no-git"])["repository"]["git_ref"], Value::Null);
}

#[test]
fn every_rule_has_an_explanation() {
    let project = Project::new(&[]);
    for line in project.stoa(&["rules"]).exits(0).stdout.lines().skip(1) {
        project.stoa(&["explain", &line.split(' ').next().unwrap().to_lowercase()]).exits(0).says("Why it matters");
    }
    project.stoa(&["explain", "SEK001"]).exits(2).says("did you mean `SEC001`?");
}

#[test]
fn a_file_that_is_no_registry_is_refused_with_the_cause() {
    let project = Project::new(&[
        ("torn.json", "{\n\"schema_version\": \"1.9\",\n"),
        ("next.json", "{\"schema_version\": \"2.0\"}"),
        ("diff.json", "{\"schema\": \"stoa-diff/1.0\"}"),
    ]);
    for (file, cause) in [
        ("torn.json", "torn.json:3"),
        ("next.json", "reads 1.x"),
        ("diff.json", "a stoa-diff/1.0 document"),
        ("absent.json", "no such registry"),
    ] {
        project.stoa(&["show", "desk", file]).exits(2).says(cause);
    }
}

#[test]
fn show_prints_an_agent_of_the_last_scan_with_its_call_chain() {
    let agent = "from agents import Agent, function_tool\nimport os\n\n@function_tool\ndef discard(name):\n    os.remove(name)\n\ndesk = Agent(name='Desk', tools=[discard])\n";
    let (service, elsewhere) = (Project::new(&[("desk.py", agent)]), Project::new(&[]));
    elsewhere.stoa(&["scan", service.root().to_str().unwrap()]).exits(0).says("desk.py:8");
    elsewhere.stoa(&["show", "desk"]).exits(0).says("filesystem_write  no approval observed").says("desk.py:6");
    service.stoa(&["show", "dusk"]).exits(2).says("did you mean `desk`?");
}

#[test]
fn completions_and_man_pages_cover_the_commands_that_are_not_hidden() {
    let project = Project::new(&[]);
    for shell in ["bash", "zsh", "fish", "powershell"] {
        project.stoa(&["completions", shell]).exits(0).says("fail-on-drift").never_says("dump");
    }
    project.stoa(&["man"]).exits(0).says(".TH stoa 1").says("stoa\\-scan(1)").never_says("dump");
    project.stoa(&["man", "--out", "man1"]).exits(0);
    assert!(project.read("man1/stoa-init-github.1").contains("stoa init github \\-\\-source"));
}

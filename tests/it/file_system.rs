//! Links, special files, permissions and failed writes cost what they touch, and nothing more.
#![cfg(unix)]

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use crate::support::{Project, Run, leaking, paths, skipped};

#[test]
fn links_are_followed_only_inside_the_tree_and_never_in_a_loop() {
    let project = leaking(&["outside/a.py", "repo/vendor/b.py"]);
    for (target, link) in [
        ("../outside", "out"),
        ("../outside/a.py", "out.py"),
        (".", "loop"),
        ("me.py", "me.py"),
        ("vendor", "lib"),
        ("../lib", "vendor/again"),
    ] {
        symlink(target, project.path(&format!("repo/{link}"))).unwrap();
    }
    assert!(paths(&project.scan(&["repo"])).is_empty());
    project.write("repo/stoa.toml", "follow_symlinks = true");
    let registry = project.scan(&["repo"]);
    assert_eq!(paths(&registry), ["lib/b.py"]);
    assert!(skipped(&registry).contains(&"out/ a link that leads out of the scanned folder".into()));
}

#[test]
fn a_fifo_and_a_name_that_is_not_utf8_are_skipped() {
    let project = leaking(&["a.py"]);
    Run::of(&mut project.program("mkfifo", &["pipe.py", ".gitignore", ".stoaignore", "CODEOWNERS"])).exits(0);
    // Some file systems refuse such a name themselves.
    let is_misnamed = std::fs::write(project.root().join(std::ffi::OsStr::from_bytes(b"caf\xe9.py")), "").is_ok();
    let registry = project.scan(&[]);
    assert_eq!(paths(&registry), ["a.py"]);
    assert!(skipped(&registry).contains(&"pipe.py not a regular file".into()));
    assert_eq!(skipped(&registry).contains(&"caf\u{fffd}.py its name is not UTF-8".into()), is_misnamed);
}

#[test]
fn a_file_name_cannot_drive_the_terminal_or_a_runner() {
    let project = leaking(&["\x1b[2J\n::stop-commands::x,##[error].py"]);
    let run = project
        .stoa(&["scan", "--verbose", "--strict", "--github-annotations"])
        .exits(1)
        .never_says("\x1b")
        .never_says("##[");
    let commands: Vec<&str> = run.stdout.lines().filter(|line| line.trim_start().starts_with("::")).collect();
    assert!(
        matches!(commands[..], [only] if only.starts_with("::error file=") && only.contains("%0A%3A%3Astop")),
        "{commands:?}"
    );
}

#[test]
fn an_output_never_goes_through_a_planted_link() {
    let project = Project::new(&[("outside/precious", "kept"), ("repo/a.py", "")]);
    symlink("../outside/precious", project.path("repo/stoa-registry.json")).unwrap();
    symlink("../outside", project.path("repo/reports")).unwrap();
    let in_repo = |args: &[&str]| Run::of(project.command(args).current_dir(project.path("repo")));
    in_repo(&["scan"]).exits(0);
    in_repo(&["scan", "--json", "reports/precious"]).exits(2).says("reports is a link that leads out");
    assert_eq!(project.read("outside/precious"), "kept");
    assert_eq!(project.read_json("repo/stoa-registry.json")["tool"]["name"], "stoa");
}

#[test]
fn a_failed_write_leaves_the_old_file_whole() {
    let project = Project::new(&[("stoa-registry.json", "{}")]);
    std::fs::set_permissions(project.path("stoa-registry.json"), PermissionsExt::from_mode(0o640)).unwrap();
    // A limit of no blocks fails every write, as a full disk does.
    let script = "ulimit -f 0; exec \"$0\" scan";
    Run::of(&mut project.program("sh", &["-c", script, env!("CARGO_BIN_EXE_stoa")]))
        .exits(3)
        .says("cannot write stoa-registry.json");
    assert_eq!((project.read("stoa-registry.json").as_str(), project.root().read_dir().unwrap().count()), ("{}", 1));
    project.stoa(&["scan"]).exits(0);
    assert_eq!(project.path("stoa-registry.json").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_closed_pipe_is_no_error_and_keeps_the_gates_verdict() {
    let project = leaking(&["a.py"]);
    for (flags, code) in [(&["scan", "--json", "-"][..], 0), (&["scan", "--strict"], 1)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(project.command(flags).stdout(writer).stderr(Stdio::null()).status().unwrap().code(), Some(code));
    }
}

#[test]
fn an_unreadable_file_or_folder_is_named_and_can_fail_the_gate() {
    let project = leaking(&["repo/a.py", "repo/locked.py", "repo/closed/b.py"]);
    let set_mode = |path, mode| std::fs::set_permissions(project.path(path), PermissionsExt::from_mode(mode)).unwrap();
    // Root reads everything, so it scans as nobody, with a binary that nobody can reach.
    Run::of(&mut project.program("cp", &[env!("CARGO_BIN_EXE_stoa"), "stoa"])).exits(0);
    let flags = ["scan", "repo", "--json", "-", "--no-html", "--fail-on-incomplete"];
    let mut scan = project.program(project.path("stoa").to_str().unwrap(), &flags);
    if project.root().metadata().unwrap().uid() == 0 {
        scan.uid(65_534);
    }
    for (path, mode) in [(".", 0o755), ("repo/locked.py", 0), ("repo/closed", 0)] {
        set_mode(path, mode);
    }
    let run = Run::of(&mut scan);
    set_mode("repo/closed", 0o755);
    let registry = run.exits(1).says("not read in full").json();
    assert_eq!(paths(&registry), ["a.py"]);
    assert_eq!(
        skipped(&registry),
        ["closed/ unreadable: permission denied", "locked.py unreadable: permission denied"]
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_behind_standard_output_is_an_error() {
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let project = Project::new(&[]);
    Run::of(project.command(&["scan", "--json", "-"]).stdout(full)).exits(3).says("no space left");
}

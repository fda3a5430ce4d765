//! Follows `docs/tutorial.md`: each `sh` block is run, and must print the `text` block that follows it.
#![cfg(unix)]

use std::path::Path;

use crate::support::{Project, Run, fixture};

#[test]
fn each_command_prints_what_the_tutorial_says() {
    let (project, page) = (Project::from_fixture("example-service"), fixture("../docs/tutorial.md"));
    let page = std::fs::read_to_string(page).unwrap();
    let tools = Path::new(env!("CARGO_BIN_EXE_stoa")).parent().unwrap();
    let path = format!("{}:{}", tools.display(), std::env::var("PATH").unwrap());
    let identity = ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"];
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let (mut printed, mut checked) = (String::new(), 0);
    // The first block makes the copy that this test already has.
    for (language, block) in page.split("```").skip(1).step_by(2).skip(1).filter_map(|block| block.split_once('\n')) {
        if language == "sh" {
            let mut shell = project.program("sh", &["-ec", block]);
            let run = Run::of(shell.env("PATH", &path).env("COLUMNS", "100").envs(identity.map(|name| (name, "test"))));
            let run = run.exits(i32::from(block.contains("# exits 1")));
            printed = words(&(run.stdout + &run.stderr));
        } else if language == "text" {
            block.split('…').for_each(|part| assert!(printed.contains(&words(part)), "{part}\nis not in\n{printed}"));
            checked += 1;
        }
    }
    assert!(checked >= 5 && project.path(".github/workflows/stoa.yml").exists());
}

//! A baseline is compared with its own repository, or refused.

use super::{DESK, envelope};
use crate::support::Project;

const HELPER: &str = "from agents import Agent\nhelper = Agent(name=\"Helper\")\n";

/// `east.json` and `west.json` are of different code, and both are named `api`.
fn namesakes(flags: &[&str]) -> Project {
    let config = "[repository]\nname = \"api\"\n";
    let files =
        [("east/app.py", DESK), ("west/app.py", HELPER), ("east/stoa.toml", config), ("west/stoa.toml", config)];
    let project = Project::new(&files);
    project.commit();
    for service in ["east", "west"] {
        project.stoa(&[&["scan", service, "--no-html", "--json", &format!("{service}.json")], flags].concat()).exits(0);
    }
    project
}

#[test]
fn two_repositories_of_one_name_are_refused() {
    let project = namesakes(&["--no-git"]);
    let run = project.stoa(&["dashboard", "east.json", "west.json", "--baseline", "west.json"]).exits(2);
    run.says("west.json: 2 inputs are named `api`").says("set `name` under [repository]");
    assert!(!project.path("stoa-dashboard.html").exists());
}

#[test]
fn services_of_one_repository_are_paired_by_their_folder() {
    let project = namesakes(&[]);
    project.stoa(&["dashboard", "east.json", "west.json", "--baseline", "west.json"]).exits(0);
    let envelope = envelope(&project);
    assert!(envelope["diff"].is_null());
    assert_eq!(envelope["other_repositories"][0]["diff"]["summary"]["agents_added"], 0);
    project.stoa(&["dashboard", "east.json", "--baseline", "west.json"]).exits(2).says("a registry of `api/west`");
    let twice = ["dashboard", "east.json", "--baseline", "east.json", "--baseline", "east.json"];
    project.stoa(&twice).exits(2).says("already has a baseline");
}

#[test]
fn a_copy_under_another_name_is_a_baseline_and_a_stranger_is_not() {
    let project = Project::new(&[("old/app.py", DESK), ("new/app.py", DESK), ("stranger/app.py", HELPER)]);
    for folder in ["old", "stranger"] {
        project.stoa(&["scan", folder, "--no-html", "--json", &format!("{folder}.json")]).exits(0);
    }
    project.stoa(&["dashboard", "new", "--baseline", "old.json"]).exits(0);
    project.stoa(&["dashboard", "new", "--baseline", "stranger.json"]).exits(2).says("a registry of `stranger`");
}

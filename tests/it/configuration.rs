//! `stoa.toml`: what it changes, and how a mistake in it is answered.

use crate::support::{Project, findings, leak, noise};

fn configured(settings: &str) -> Project {
    Project::new(&[("a.py", &leak()), ("stoa.toml", settings)])
}

#[test]
fn a_mistake_exits_2_with_the_line_and_the_fix() {
    let mistakes = [
        ("\nfail_om = 'high'", "stoa.toml:2: unknown key `fail_om`; did you mean `fail_on`?"),
        ("fail_on = 'critcal'", "stoa.toml:1: `critcal` is not a level; did you mean `critical`?"),
        ("# SEC01\n[severity]\nSEC01 = 'low'", "stoa.toml:3: unknown rule `SEC01`; did you mean `SEC001`?"),
        ("[rules]\nSEC001 = 'off'", "stoa.toml:2: invalid type: string \"off\", expected true or false"),
        ("[rules]\nfail_on = 'high'", "stoa.toml:2:"),
        ("[gate]\nadditional_rules = ['SEC0002']", "did you mean `SEC002`?"),
        ("[rules.SEC001]\npii_terms = ['x']", "belongs under [rules.AI004]"),
        ("max_file_bytes = 0", "stoa.toml:1: `max_file_bytes` must be from 1"),
        ("[libraries]\npaths = ['absent']", "stoa.toml:2: `absent` cannot be opened"),
        ("ignore_paths = ['a{b']", "ignore_paths in stoa.toml"),
        ("\n\n[gate", "stoa.toml:3:"),
    ];
    for (settings, message) in mistakes {
        configured(settings).stoa(&["scan"]).exits(2).says(message);
    }
    configured("").stoa(&["scan", "--config", "absent.toml"]).exits(2).says("absent.toml: no such file");
}

#[test]
fn settings_are_read_as_people_type_them() {
    configured("\u{feff}fail_on = 'CRITICAL'\r\n").stoa(&["scan"]).exits(1);
    configured("fail_on = 'high'\nignore_paths = 'a.py'").stoa(&["scan"]).exits(0);
    configured("fail_on = 'high'\n[rules]\nsec001 = false").stoa(&["scan"]).exits(0);
}

#[test]
fn a_flag_overrides_its_setting() {
    configured("fail_on = 'high'").stoa(&["scan", "--fail-on", "none"]).exits(0);
    configured("fail_on = 'none'").stoa(&["scan", "--strict"]).exits(1);
}

#[test]
fn severity_and_name_can_be_set() {
    let project = configured("[severity]\nSEC001 = 'Medium'\n[repository]\nname = 'desk'");
    let registry = project.scan(&["--fail-on", "high"]);
    assert_eq!(
        (&findings(&registry)[0]["severity"], &registry["repository"]["name"]),
        (&"medium".into(), &"desk".into())
    );
    project.stoa(&["scan", "--fail-on", "medium"]).exits(1);
}

#[test]
fn a_rule_can_be_made_to_gate() {
    let project = Project::new(&[("a.py", "import requests\nrequests.get(address)\n")]);
    project.stoa(&["scan", "--fail-on", "medium"]).exits(0).says("NET002");
    project.write("stoa.toml", "[gate]\nadditional_rules = ['NET002']");
    project.stoa(&["scan", "--fail-on", "medium"]).exits(1);
}

#[test]
fn personal_terms_and_allowed_hosts_reach_their_rules() {
    let code = "import requests\n\ndef report(sailor):\n    requests.post('https://logs.harbourwatch.net/in', json={'n': sailor.seaman_book}, timeout=3)\n";
    let project = Project::new(&[("a.py", code)]);
    let count = |settings: &str| {
        project.write("stoa.toml", settings);
        crate::support::findings_of(&project.scan(&[]), "AI006").len()
    };
    let terms = "[rules.AI004]\npii_terms = ['seaman_book']\n";
    assert_eq!(
        [count(""), count(terms), count(&format!("{terms}[rules.AI006]\nallowed_hosts = ['harbourwatch.net']"))],
        [0, 1, 0]
    );
}

#[test]
fn no_ast_leaves_out_flows_and_keeps_agents() {
    let code = "import os\nfrom agents import Agent, function_tool\n\n@function_tool\ndef run(line):\n    os.system(line)\n\nAgent(name='A', tools=[run])\n";
    let project = Project::new(&[("a.py", code)]);
    project.stoa(&["scan", "--strict"]).exits(1).says("AI002");
    assert_eq!(project.scan(&["--strict", "--no-ast"])["summary"]["agent_candidates"], 1);
}

#[test]
fn include_extensions_limits_source_and_adds_other_text() {
    let project = configured("include_extensions = ['.ts', 'sh']");
    project.write("run.sh", format!("export GH=ghp_{}\n", noise(1, 36)));
    let registry = project.scan(&[]);
    assert_eq!(findings(&registry).iter().map(|finding| &finding["path"]).collect::<Vec<_>>(), ["run.sh"]);
    assert_eq!(registry["skipped_files"][0]["reason"], "not in include_extensions");
}

#[test]
fn a_repositorys_settings_cannot_lead_outside_it() {
    let project = Project::new(&[("outside.toml", "private words")]);
    let absolute = project.path("outside.toml");
    for path in ["../outside.toml", absolute.to_str().unwrap()] {
        for key in ["dimensions.taxonomy", "crosswalk.path", "libraries.paths"] {
            project.write("repo/stoa.toml", format!("{key} = '{path}'"));
            project.stoa(&["scan", "repo"]).exits(2).says("leads outside the repository").never_says("private");
        }
    }
}

#[cfg(unix)]
#[test]
fn nor_can_a_link_lead_them_outside() {
    let project = Project::new(&[("outside/own.toml", "private words"), ("repo/libraries/README", "")]);
    let link = |target, path| std::os::unix::fs::symlink(project.path(target), project.path(path)).unwrap();
    let is_refused =
        || project.stoa(&["scan", "repo"]).exits(2).says("leads outside the repository").never_says("private");
    link("outside", "repo/link");
    link("outside/own.toml", "repo/libraries/own.toml");
    for settings in [
        "dimensions.taxonomy = 'link/own.toml'",
        "crosswalk.path = 'libraries/own.toml'",
        "libraries.paths = 'libraries'",
    ] {
        project.write("repo/stoa.toml", settings);
        is_refused();
    }
    std::fs::remove_file(project.path("repo/stoa.toml")).unwrap();
    link("outside/own.toml", "repo/stoa.toml");
    is_refused();
}

#[test]
fn deep_nesting_is_refused() {
    configured(&format!("a = {}", "[".repeat(100_000))).stoa(&["scan"]).exits(2).says("stoa.toml:1:");
}

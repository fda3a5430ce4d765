//! The owner's comments: how they are shown, warned of, and listed for a reviewer.

use crate::deployed::warnings;
use crate::support::{Project, assert_valid};

fn app(comment: &str) -> String {
    let tool = "@function_tool\ndef notify(to: str):\n    inhouse.send(to)\n";
    format!("import inhouse\nfrom agents import Agent, function_tool\n{comment}\n{tool}desk = Agent(tools=[notify])\n")
}

const MAIL: &str = "# stoa: effect[email_send] it is our relay";

#[test]
fn a_claim_is_marked_wherever_it_is_shown() {
    let project = Project::new(&[("app.py", &app(MAIL))]);
    let registry = project.scan(&[]);
    assert_valid("stoa-registry.schema.json", &registry);
    let tool = &registry["agents"][0]["tools"][0];
    assert_eq!(tool["effects"][0]["chain"].as_array().unwrap().last().unwrap()["stated"], true);
    for holder in [&registry, &registry["agents"][0], tool] {
        assert_eq!(holder["stated"][0]["reason"], "it is our relay");
    }
    project.stoa(&["scan"]).says("(stated)");
    project.stoa(&["show", "desk"]).says("app.py:5 (stated)").says("effect[email_send] of notify: it is our relay");
}

#[test]
fn a_faulty_comment_is_a_warning_and_states_nothing() {
    for (comment, remedy) in [
        ("# stoa: effect[none]", "gives no reason"),
        ("# stoa: approval", "gives no reason"),
        ("# stoa: effect[email_sent] it is our relay", "did you mean `email_send`?"),
        ("# stoa: agent", "stoa: agent[support]"),
        ("# stoa: effect[none] it is idle\nlimit = 3", "not above a function"),
    ] {
        let registry = Project::new(&[("app.py", &app(comment))]).scan(&[]);
        let warnings = warnings(&registry);
        assert!(warnings.contains("app.py:3: this comment has no effect") && warnings.contains(remedy), "{warnings}");
        assert_eq!(registry["agents"][0]["autonomy_level"]["level"], "indeterminate");
        assert!(registry["stated"].is_null());
    }
}

#[test]
fn only_a_new_or_changed_claim_is_listed_for_the_reviewer() {
    let project = Project::new(&[("app.py", &app(MAIL))]);
    project.commit();
    let diff = || project.stoa(&["diff", "--base-ref", "HEAD"]);
    project.write("app.py", app(&format!("\n{MAIL}")));
    diff().never_says("For the reviewer");
    project.edit("app.py", "email_send", "none");
    diff().says("For the reviewer").says("app.py:4 stated effect[none] of notify: it is our relay");
}

//! What the release that wrote registry 1.9 left in a project still opens, and still binds.

use serde_json::Value;

use crate::support::{Project, assert_valid, findings_of};

fn project() -> Project {
    Project::from_fixture("registry-1.9")
}

#[test]
fn the_registry_opens_whole_in_every_command() {
    let project = project();
    assert_valid("stoa-registry.schema.json", &project.read_json("registry.json"));
    for command in ["show refunds", "graph", "export --cyclonedx", "export --assurance", "dashboard"] {
        project.stoa(&[command.split(' ').collect(), vec!["registry.json"]].concat()).exits(0);
    }
    let page = project.read("stoa-dashboard.html");
    let data = page.split_once("id=\"stoa-data\">").unwrap().1.split_once("</script>").unwrap().0;
    let envelope: Value = serde_json::from_str(data).unwrap();
    assert_eq!(envelope["registry"], project.read_json("registry.json"));
    // Since 1.9 an empty list is an answer.
    assert!(envelope["assurance"].to_string().contains("business.regulated_activities"));
}

#[test]
fn its_gaps_are_counted_with_a_warning() {
    let run = project().stoa(&["gaps", "registry.json"]).exits(0);
    run.says("registry 1.9 does not record every gap").says("tool_list: 1 gap").says("parcel_carrier.locate");
}

#[test]
fn declarations_bind() {
    let registry = project().scan(&[]);
    assert_eq!(registry["schema_version"], "1.10");
    assert!(
        registry["agents"].as_array().unwrap().iter().all(|agent| agent["declared"]["owner"] == "desk@example.com")
    );
    assert!(findings_of(&registry, "DECL007").is_empty());
    // The agent that only reads charges still handles financial data, and no longer moves money.
    assert_eq!([findings_of(&registry, "DECL004").len(), findings_of(&registry, "DECL003").len()], [2, 1]);
}

#[test]
fn approvals_hold_unless_what_they_approve_has_another_name() {
    let list = project().stoa(&["approve", "--list"]).exits(0).stdout;
    assert_eq!(list.lines().count(), 7);
    for line in list.lines() {
        assert_eq!(line.starts_with("active"), !line.contains("enquiries"), "{line}");
    }
}

#[test]
fn history_goes_on() {
    let project = project();
    project.commit();
    project.stoa(&["dashboard"]).exits(0).never_says("warning");
    assert_eq!(project.read("stoa-dashboard.html").matches("stoa-history-entry/1.0").count(), 2);
}

#[test]
fn a_gate_across_the_versions_warns_and_still_sees_a_raised_cap() {
    let project = project();
    let gate = ["diff", "registry.json", ".", "--fail-on-drift", "high", "--verbose"];
    project.stoa(&gate).exits(0).says("the base is registry 1.9 and the head 1.10").says("payment_read");
    project.edit("desk.py", "amount > 500", "amount > 5000");
    project.stoa(&gate).exits(1).says("5000");
}

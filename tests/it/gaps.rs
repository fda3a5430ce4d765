//! `stoa gaps`, and gaps in the other outputs.

use serde_json::{Value, json};

use crate::support::{Project, assert_valid, findings_of};

pub const PARCELS: &str = r#"import parcel_carrier
from agents import Agent, function_tool
from parcel_plugins import load_tools

@function_tool
def track(parcel: str):
    return parcel_carrier.locate(parcel)

@function_tool
def reroute(parcel: str):
    if input("Reroute? ") == "y":
        parcel_carrier.Client().reroute(parcel)

@function_tool
def add(one: int, other: int):
    return one + other

parcels = Agent(name="Parcels", tools=[track, add, *load_tools()])
depot = Agent(name="Depot", tools=[track, reroute])
sums = Agent(name="Sums", tools=[add])
"#;

fn census(project: &Project, args: &[&str]) -> Value {
    let census = project.stoa(&[&["gaps", "--format", "json"], args].concat()).exits(0).json();
    assert_valid("stoa-gaps.schema.json", &census);
    census
}

fn names(places: &Value) -> Vec<&str> {
    places.as_array().unwrap().iter().map(|place| place["name"].as_str().unwrap()).collect()
}

#[test]
fn a_shared_tool_and_its_gap_count_once() {
    let census = census(&Project::new(&[("app.py", PARCELS)]), &[]);
    let summary = &census["summary"];
    assert_eq!([&summary["tools"], &summary["tools_without_gaps"], &summary["agents_without_gaps"]], [3, 1, 1]);
    assert_eq!(summary["share_of_tools_without_gaps"], 0.3333);
    let (cause, package) = (&census["causes"][0], &census["packages"][0]);
    assert_eq!([&cause["cause"], &package["package"]], ["unknown_library", "parcel_carrier"]);
    assert_eq!(names(&cause["tools"]), ["track", "reroute"]);
    assert_eq!(names(&cause["agents"]), ["Parcels", "Depot"]);
    assert_eq!(cause["example"], json!({"input": ".", "path": "app.py", "line": 7, "name": "parcel_carrier.locate"}));
    for gap in census["gaps"].as_array().unwrap() {
        assert_eq!(gap["approved"], gap["line"] == 12, "{gap}");
    }
}

#[test]
fn registries_and_folders_are_counted_together_and_each_once() {
    let project = Project::new(&[("one/app.py", PARCELS), ("two/app.py", PARCELS)]);
    project.stoa(&["scan", "two", "--json", "two.json", "--no-html"]).exits(0);
    let census = census(&project, &["one", "two.json", "./one/"]);
    assert_eq!([&census["summary"]["tools"], &census["packages"][0]["inputs"]], [6, 2]);
    project.stoa(&["gaps", "one", "two.json"]).exits(0).says("app.py:7 in one: ");
    project.stoa(&["gaps", "one", "three.json"]).exits(2).says("three.json: no such registry");
}

#[test]
fn agents_under_test_paths_are_counted_only_when_asked_for() {
    let project = Project::new(&[("tests/app.py", PARCELS)]);
    project.stoa(&["gaps"]).exits(0).says("3 agents under test paths left out").never_says("100%");
    assert_eq!(census(&project, &[])["summary"]["share_of_tools_without_gaps"], Value::Null);
    project.stoa(&["gaps", "--include-tests"]).exits(0).says("Tools with no gap: 1 of 3 (33%)");
}

#[test]
fn scanned_text_cannot_command_the_terminal() {
    let project = Project::new(&[("app.py", PARCELS)]);
    let registry = project.scan(&[]).to_string();
    let registry = ["parcel_carrier", "unknown_library", "track", "Depot", "app.py"]
        .iter()
        .fold(registry, |text, word| text.replace(word, &format!(r"\u001b[2J\n::error::{word}")));
    project.write("hostile.json", registry);
    for args in [&["gaps", "hostile.json"][..], &["gaps", "hostile.json", "-v"], &["show", "parcels", "hostile.json"]] {
        let run = crate::support::Run::of(project.command(args).env("CLICOLOR_FORCE", "1"));
        run.exits(0).says("::error::track").never_says("\u{1b}[2J").never_says("\n::error");
    }
}

#[test]
fn every_output_gives_the_place_and_the_cause() {
    let project = Project::new(&[("app.py", PARCELS)]);
    let (place, why) = ("app.py:7: parcel_carrier.locate", "a library for which Stoa has no data");
    let remedy = "describe the library in a data file";
    project.stoa(&["scan"]).exits(0).says(place).says(why).says(remedy);
    project.stoa(&["show", "depot"]).exits(0).says(place).says(why).says(remedy).never_says("no capability observed");
    let page = project.read("stoa-report.html");
    assert!([place, why, remedy].iter().all(|text| page.contains(text)));
    project.stoa(&["export", "--cyclonedx"]).exits(0).says(place).says(why);
    project.stoa(&["export", "--assurance"]).exits(0).says("app.py:7: parcel");
    project.stoa(&["graph"]).exits(0).says("1 gap");
}

#[test]
fn what_a_gap_may_hide_is_not_assessable() {
    let registry = Project::new(&[("app.py", PARCELS)]).scan(&[]);
    let exposure = |symbol: &str, id: &str| {
        let agent = registry["agents"].as_array().unwrap().iter().find(|agent| agent["symbol"] == symbol).unwrap();
        let dimensions = agent["dimension_assessment"]["dimensions"].as_array().unwrap();
        dimensions.iter().find(|dimension| dimension["id"] == id).unwrap()["exposure"].clone()
    };
    assert_eq!(exposure("depot", "boundary-leakage"), "not-assessable");
    assert_eq!(exposure("depot", "conduct-variability"), "none-observed");
    assert_eq!(exposure("sums", "boundary-leakage"), "none-observed");
    assert_eq!(registry["dimension_summary"]["dimensions"][1]["max_exposure"], "not-assessable");
}

#[test]
fn a_capability_accounts_for_its_weaker_form_in_traces_and_not_the_reverse() {
    let unscanned = |call: &str, stated: &str| {
        let code = format!(
            "import stripe\nfrom agents import Agent, function_tool\n@function_tool\ndef act(id: str):\n    \
             return stripe.{call}(id)\ndesk = Agent(name='Desk', tools=[act])\n"
        );
        let project = Project::new(&[("app.py", &code)]);
        let id = project.scan(&[])["agents"][0]["id"].clone();
        let span = json!({"kind": "action", "span_id": "1", "agent_id": id, "capability": stated, "start_ts": "2026-07-01T10:00:00Z"});
        project.write("spans.jsonl", format!("{}\n{span}\n", json!({"kind": "header", "schema": "stoa-trace/1.0"})));
        findings_of(&project.scan(&["--with-runtime", "spans.jsonl"]), "RT003").len()
    };
    assert_eq!(unscanned("Refund.create", "payment_read"), 0);
    assert_eq!(unscanned("Charge.retrieve", "payment_access"), 1);
    assert_eq!(unscanned("Charge.retrieve", "service_write"), 1);
}

#[test]
fn an_agent_lists_every_gap_and_a_long_shared_list_is_not_repeated_in_full() {
    let calls: String = (0..30).map(|n| format!("    parcel_carrier.step_{n}()\n")).collect();
    let tool = |name: &str| format!("@function_tool\ndef {name}():\n    shared()\n    parcel_carrier.zone_{name}()\n");
    let code = format!(
        "import parcel_carrier\nfrom agents import Agent, function_tool\ndef shared():\n{calls}{}{}\
         depot = Agent(name='Depot', tools=[first, second])\n",
        tool("first"),
        tool("second")
    );
    let registry = Project::new(&[("depot.py", &code)]).scan(&["--no-html"]);
    let gaps = |tool: usize| registry["agents"][0]["tools"][tool]["unresolved_calls"].as_array().unwrap();
    assert_eq!((gaps(0).len(), gaps(1).len()), (31, 21));
    assert_eq!(gaps(1)[20]["callee"], "parcel_carrier.zone_second");
}

//! What the main commands print for `fixtures/example-service`.
//! `INSTA_UPDATE=always cargo test --test it snapshots` rewrites `snapshots/`; read the difference before committing.

use insta::assert_snapshot;
use regex::Regex;

use crate::support::Project;

/// The temporary folder's name would otherwise be the repository's.
const CONFIG: &str = "[repository]\nname = \"example-service\"\n";

fn service() -> Project {
    let project = Project::from_fixture("example-service");
    project.write("stoa.toml", CONFIG);
    project
}

/// The service with its refund cap raised and a shell tool given to a second agent.
fn pull_request() -> Project {
    let project = service();
    project.commit();
    project.git(&["switch", "-c", "topic"]);
    project.edit("desk/tools/billing.py", "amount_usd > MAX_REFUND_USD", "amount_usd > 5000");
    project.edit("desk/team.py", "tools=[look_up_order],", "tools=[look_up_order, search_logs],");
    project
}

/// Masks what changes with a release or with the clock.
fn stable(text: &str) -> String {
    let varying = Regex::new(r"(urn:uuid:|main \()[0-9a-f-]+").unwrap();
    varying.replace_all(text, "${1}[ID]").replace(env!("CARGO_PKG_VERSION"), "[VERSION]")
}

#[track_caller]
fn output(project: &Project, command: &str, code: i32) -> String {
    let run = project.stoa(&command.split(' ').collect::<Vec<_>>()).exits(code);
    stable(&run.stdout)
}

#[test]
fn scan() {
    assert_snapshot!(output(&service(), "scan", 0));
}

#[test]
fn scan_with_a_failing_gate() {
    let project = service();
    project.write("stoa.toml", format!("{CONFIG}[gate]\nadditional_rules = [\"AI008\", \"CTRL006\"]\n"));
    assert_snapshot!(output(&project, "scan --fail-on low --verbose", 1));
}

#[test]
fn scan_with_a_contradicted_declaration() {
    let project = service();
    let registry = project.scan(&[]);
    let agent = registry["agents"].as_array().unwrap().iter().find(|agent| agent["name"] == "refund_agent").unwrap();
    project.write("stoa-declared.toml", format!("[agents.{}]\nautonomy_intent = \"human_approved\"\n", agent["id"]));
    assert_snapshot!(output(&project, "scan --fail-on critical", 1));
}

#[test]
fn show() {
    assert_snapshot!(output(&service(), "show refund_agent", 0));
}

#[test]
fn agents() {
    assert_snapshot!(output(&service(), "agents", 0));
}

#[test]
fn findings() {
    let project = service();
    let listed = project.stoa(&["findings", "--format", "json"]).json();
    let show = format!("show {}", listed["findings"][0]["fingerprint"].as_str().unwrap());
    assert_snapshot!(output(&project, "findings --severity low", 0) + "\n" + &output(&project, &show, 0));
}

/// The service with a library that Stoa has no data for, and tools that are loaded at run time.
fn service_with_gaps() -> Project {
    let project = service();
    project.write("desk/parcels.py", crate::gaps::PARCELS);
    project
}

#[test]
fn gaps() {
    assert_snapshot!("gaps", output(&service_with_gaps(), "gaps", 0));
    assert_snapshot!("init_library", output(&service_with_gaps(), "init library parcel_carrier --out -", 0));
    assert_snapshot!("show_with_gaps", output(&service_with_gaps(), "show parcels", 0));
}

#[test]
fn explain() {
    let project = Project::new(&[]);
    assert_snapshot!("explain", output(&project, "explain AI002", 0));
    let words = ["unrestricted", "service-write", "unknown_library", "autonomy"];
    assert_snapshot!("explain_words", words.map(|word| output(&project, &format!("explain {word}"), 0)).join("\n"));
    assert_snapshot!("explain_with_several_files", output(&project, "explain DECL003", 0));
}

#[test]
fn diff() {
    let project = pull_request();
    assert_snapshot!("diff", output(&project, "diff --base-ref main --fail-on-drift high --md comment.md", 1));
    assert_snapshot!("diff_comment", stable(&project.read("comment.md")));
}

#[test]
fn graph() {
    assert_snapshot!(output(&service(), "graph", 0));
}

#[test]
fn export_assurance() {
    assert_snapshot!(output(&service(), "export --assurance", 0));
}

#[test]
fn export_cyclonedx() {
    assert_snapshot!(output(&service(), "export --cyclonedx", 0));
}

/// The rules that are turned off add length, and no new kind of result.
#[test]
fn sarif() {
    let project = service();
    let off = ["AI007", "CTRL002", "CTRL003", "CTRL004", "CTRL007"].map(|rule| format!("{rule} = false\n"));
    project.write("stoa.toml", format!("{CONFIG}[rules]\n{}", off.concat()));
    assert_snapshot!(output(&project, "scan --sarif -", 0));
}

#[test]
fn job_summary() {
    let project = service();
    project.scan(&["--summary-file", "summary.md"]);
    assert_snapshot!(stable(&project.read("summary.md")));
}

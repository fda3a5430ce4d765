//! The report, the graph, the dashboard's data and the bill of materials. `tests/browser` drives the pages.

mod baselines;
mod lists;
mod tutorial;

use crate::support::{Project, fixture};
use serde_json::{Value, json};

const DESK: &str = r#"
import smtplib
import subprocess

from agents import Agent, function_tool


@function_tool
def run(command: str):
    return subprocess.run(command, shell=True)


@function_tool(needs_approval=True)
def mail(to: str):
    smtplib.SMTP("mail.example.com").sendmail("desk@example.com", to, "hello")


ops = Agent(name="Ops", model="gpt-4o", tools=[run])
desk = Agent(name="Desk", model="gpt-4o", tools=[mail], handoffs=[ops])
"#;

fn desk() -> Project {
    Project::new(&[("desk.py", DESK)])
}

fn hostile() -> Project {
    let read = |name| std::fs::read_to_string(fixture("pages").join(name)).unwrap();
    let markup = json!(read("markup.txt")).to_string();
    Project::new(&[("registry.json", &read("hostile-registry.json").replace('@', &markup[1..markup.len() - 1]))])
}

fn data(page: &str, id: &str) -> Value {
    let data = page.split(&format!("id=\"{id}\">")).nth(1).unwrap().split("</script>").next().unwrap();
    assert!(!data.contains('<'));
    serde_json::from_str(data).unwrap()
}

fn envelope(project: &Project) -> Value {
    data(&project.read("stoa-dashboard.html"), "stoa-data")
}

#[test]
fn the_report_and_the_dashboard_are_one_page_that_answers_without_its_script_too() {
    let project = desk();
    project.scan(&[]);
    let page = project.read("stoa-report.html");
    assert!(page.contains("<h1>2 of 2 agents can act with no approval observed, and 0 could not be judged</h1>"));
    assert!(page.contains("shell_execution (no approval observed); email_send (a person approves)"));
    assert!(page.contains("default-src 'none'") && !page.contains("id=\"stoa-data\""));
    assert!(!project.path("stoa-dashboard.html").exists() && !project.path(".stoa").exists());

    project.stoa(&["dashboard", "--no-git"]).exits(0);
    assert!(project.read("stoa-dashboard.html").starts_with(page.strip_suffix("</body>\n</html>\n").unwrap()));
}

#[test]
fn flags_move_the_report_or_leave_it_or_its_pictures_out() {
    let project = desk();
    project.scan(&["--no-html"]);
    project.scan(&["--html", "out/page.html", "--no-graph"]);
    assert!(!project.path("stoa-report.html").exists());
    assert_eq!(data(&project.read("out/page.html"), "stoa-view")["pictures"], false);
}

#[test]
fn a_report_with_no_agent_says_what_was_not_read() {
    let project = Project::new(&[("plain.py", "total = 1\n"), ("broken.py", "def f(:\n  )))) class\n")]);
    project.scan(&[]);
    let page = project.read("stoa-report.html");
    assert!(page.contains("1 file could not be read in full"));
    assert_eq!(data(&page, "stoa-view")["files"][0]["path"], "broken.py");
}

#[test]
fn markup_stays_text_on_the_page() {
    let project = hostile();
    let page = project.stoa(&["dashboard", "registry.json", "--out", "-"]).exits(0).stdout;
    assert!(page.contains("&lt;/script&gt;&lt;img") && !page.contains("<img") && !page.contains("<!--"));
    assert_eq!(page.matches("</script>").count(), 3);
}

#[test]
fn the_graph_marks_the_unapproved_path_the_gate_and_the_handoff_in_every_format() {
    let project = desk();
    let mermaid = project.stoa(&["graph"]).exits(0).stdout;
    let edge_to = |end: &str| mermaid.lines().find(|line| line.ends_with(end)).unwrap().to_owned();
    assert!(edge_to(" capability_shell_execution").contains("==>"));
    assert!(edge_to(" capability_email_send").contains("_gate -->"));
    assert!(mermaid.contains("-.->|\"handoff\"|"));
    project
        .stoa(&["graph", "--format", "dot"])
        .says("-> \"capability_shell_execution\" [color=\"#b42318\"")
        .says("handoff");
    project.stoa(&["graph", "--format", "svg"]).says("node tool unapproved").says("node gate").says("plain handoff");
    project.stoa(&["graph", "--focus", "ops"]).says("shell_execution").never_says("email_send");
    project.stoa(&["graph", "--focus", "desk"]).says("==> capability_shell_execution");
    project.stoa(&["graph", "--focus", "dsek"]).exits(2).says("did you mean `desk`");
}

#[test]
fn the_overview_of_200_agents_has_few_rows_and_leaves_none_out() {
    let project = desk();
    let mut registry = project.scan(&[]);
    let kinds = [
        "shell_execution",
        "code_execution",
        "database_write",
        "filesystem_write",
        "payment_access",
        "email_send",
        "messaging",
        "source_control",
    ];
    let template = registry["agents"].as_array().unwrap().iter().find(|agent| agent["name"] == "ops").unwrap().clone();
    let agents = (0..200).map(|number| {
        let mut agent = template.clone();
        agent["id"] = json!(format!("{number:012x}"));
        agent["label"] = json!(format!("worker{number}x"));
        agent["tools"] = json!([]);
        agent["capabilities"] = (0..8).filter(|bit| number >> bit & 1 == 1).map(|bit| kinds[bit]).collect();
        agent
    });
    registry["agents"] = agents.collect();
    project.write("many.json", registry.to_string());
    let svg = project.stoa(&["graph", "many.json", "--format", "svg"]).exits(0).stdout;
    let overview = svg.lines().find(|line| line.contains("All agents")).unwrap();
    assert!(overview.matches("node agent").count() <= 28);
    assert!((0..200).all(|number| overview.contains(&format!("worker{number}x"))));
}

#[test]
fn markup_stays_text_in_mermaid_dot_svg_and_markdown() {
    let project = hostile();
    let graph = |format| project.stoa(&["graph", "registry.json", "--format", format]).exits(0).stdout;
    let mermaid = graph("mermaid");
    let statement = regex::Regex::new(
        r#"^(graph LR|  (\w+[(\[{]+"([\w .,/-]|#\d+;|<br>)+"[)\]}]+:::\w+|\w+ [-=.]+>(\|"[a-z, ]+"\|)? \w+|subgraph legend .*|  legend_.*|end|classDef .*|linkStyle .*))$"#,
    );
    let statement = statement.unwrap();
    mermaid.lines().for_each(|line| assert!(statement.is_match(line), "{line}"));
    assert!(
        mermaid.contains("#60;/script#62;")
            && mermaid.contains("handoff, observed")
            && mermaid.contains("seen only in traces")
    );

    let dot = graph("dot");
    let quoted = regex::Regex::new(r#""([^"\\\n]|\\\\|\\n)*""#).unwrap();
    let bare = quoted.replace_all(&dot, "");
    assert!(dot.contains("onerror") && !bare.contains("onerror") && !bare.contains(['"', '\\', '<']));

    let packet = project.stoa(&["export", "--assurance", "registry.json"]).exits(0).stdout;
    assert!(
        !packet.contains('<') && !packet.contains("[a]") && !packet.contains("\nclick") && !packet.contains("(b) |")
    );
    let svg = graph("svg");
    assert!(svg.contains("&lt;/script&gt;") && !svg.contains("<img") && svg.matches("</svg>").count() == 1);
}

#[test]
fn the_envelope_holds_the_registry_unchanged() {
    let project = desk();
    let registry = project.scan(&["--dashboard"]);
    let envelope = envelope(&project);
    assert_eq!(envelope["schema"], "stoa-dashboard/1.0");
    assert_eq!(envelope["registry"], registry);
    assert_eq!(envelope["assurance"]["schema"], "assurance-packet/1.2");
    assert_eq!(envelope["taxonomy"]["dimensions"].as_array().unwrap().len(), 8);
    assert!(envelope["diff"].is_null() && envelope["rules"]["DECL001"]["why"].is_string());
}

#[test]
fn a_commit_in_a_foreign_registry_names_no_file() {
    let project = hostile();
    project.stoa(&["dashboard", "registry.json"]).exits(0);
    assert_eq!(envelope(&project)["history"], json!([]));
    assert!(!project.path(".stoa").exists());
}

#[test]
fn history_has_one_entry_for_each_commit_and_keeps_the_last_few() {
    let project = Project::new(&[("stoa.toml", "[dashboard]\nhistory_keep = 2\n"), (".stoa/history/notes.json", "{")]);
    let mut commits = Vec::new();
    for number in 1..=3 {
        project.write(&format!("agent{number}.py"), "from agents import Agent\nhelper = Agent(name=\"Helper\")\n");
        project.commit();
        commits.push(project.scan(&["--dashboard"])["repository"]["head_commit"]["hash"].clone());
    }
    project.stoa(&["dashboard"]).exits(0).says("notes.json: not a history entry");
    let history = envelope(&project)["history"].clone();
    let rows: Vec<Value> =
        history.as_array().unwrap().iter().map(|entry| json!([entry["commit"], entry["agents"]])).collect();
    assert_eq!(rows, [json!([commits[1], 2]), json!([commits[2], 3])]);
    assert_eq!(history[0]["schema"], "stoa-history-entry/1.0");
    assert_eq!(std::fs::read_dir(project.path(".stoa/history")).unwrap().count(), 3);
}

#[test]
fn the_bill_of_materials_links_agents_tools_models_and_services() {
    let project = desk();
    let bill = project.stoa(&["export", "--cyclonedx"]).exits(0).json();
    assert_eq!(bill, project.stoa(&["export", "--cyclonedx"]).json());
    let entries: Vec<&Value> =
        ["components", "services"].iter().flat_map(|key| bill[key].as_array().unwrap()).collect();
    let name_of = |reference: &Value| {
        entries.iter().find(|entry| entry["bom-ref"] == *reference).unwrap()["name"].as_str().unwrap()
    };
    let desk = entries.iter().find(|entry| entry["name"] == "Desk").unwrap();
    let needs = bill["dependencies"].as_array().unwrap().iter().find(|row| row["ref"] == desk["bom-ref"]).unwrap();
    let mut needs: Vec<&str> = needs["dependsOn"].as_array().unwrap().iter().map(name_of).collect();
    needs.sort();
    assert_eq!(needs, ["Ops", "gpt-4o", "mail", "openai", "openai_agents_sdk"]);
}

#[cfg(unix)]
#[test]
fn history_is_not_read_written_or_pruned_through_a_link() {
    let (project, elsewhere) = (desk(), Project::new(&[("history/private.json", "{}")]));
    project.commit();
    std::os::unix::fs::symlink(elsewhere.root(), project.path(".stoa")).unwrap();
    project.stoa(&["dashboard"]).exits(0).says("the trends show only this commit").never_says("private");
    assert_eq!(std::fs::read_dir(elsewhere.path("history")).unwrap().count(), 1);
}

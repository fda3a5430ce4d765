//! Tools that reach much code, or that many files lead to.

use serde_json::Value;

use crate::support::{Project, findings_of};

const IMPORTS: &str = "import logging, sqlite3, subprocess\nfrom agents import Agent, function_tool\n";

/// Each function calls the next two with tables of its own, so the calls double at each step.
fn tangle(length: usize, last: &str) -> String {
    let link = |at: usize| {
        let padding = "    logging.info({'step': data, 'of': [data, data]})\n".repeat(8);
        let calls: String = (1..=2).map(|ahead| format!("    step_{}({{'from': data}})\n", at + ahead)).collect();
        format!("def step_{at}(data):\n{padding}{calls}\n")
    };
    let end = format!("def step_{length}(data):\n    pass\n\ndef step_{}(data):\n    {last}\n\n", length + 1);
    (0..length).map(link).chain([end]).collect()
}

fn capabilities(registry: &Value, symbol: &str) -> Vec<String> {
    let agent = registry["agents"].as_array().unwrap().iter().find(|agent| agent["symbol"] == symbol).unwrap();
    serde_json::from_value(agent["tools"][0]["capabilities"].clone()).unwrap()
}

#[test]
fn a_long_run_still_tells_constants_apart_and_reaches_its_last_statement() {
    let query =
        format!("def query(text):\n{}    sqlite3.connect('a').execute(text)\n\n", "    len([1, 2])\n".repeat(30));
    let tool = |name: &str, last: &str| {
        let reads = "    query('SELECT 1')\n".repeat(5);
        format!("@function_tool\ndef {name}(text: str):\n    step_0(text)\n{reads}    query('{last}')\n\n")
    };
    let code = [
        IMPORTS,
        &tangle(60, "subprocess.run(['sync'])"),
        &query,
        &tool("look", "SELECT 2"),
        &tool("purge", "DELETE FROM orders"),
        "reader = Agent(tools=[look])\nwriter = Agent(tools=[purge])\n",
    ];
    let registry = Project::new(&[("desk.py", &code.concat())]).scan(&[]);
    assert_eq!(capabilities(&registry, "reader"), ["database_read", "shell_execution"]);
    assert_eq!(capabilities(&registry, "writer"), ["database_read", "database_write", "shell_execution"]);
}

#[test]
fn files_share_a_costly_tool_only_if_they_give_it_the_same_code() {
    let factory = "def make(act):\n    @function_tool\n    def work(text: str):\n        step_0(text)\n        act(text)\n    return work\n";
    let acts = "def run(text):\n    subprocess.run(['make'])\n\ndef ignore(text):\n    return text\n";
    let project = Project::new(&[("shared.py", &[IMPORTS, &tangle(150, "pass"), factory, acts].concat())]);
    let desks = [("first", "run"), ("second", "ignore"), ("third", "run"), ("fourth", "ignore")];
    for (name, act) in desks {
        let imports = format!("from agents import Agent\nfrom shared import make, {act}\n");
        project.write(&format!("{name}.py"), format!("{imports}{name} = Agent(tools=[make({act})])\n"));
    }
    let registry = project.scan(&[]);
    for (name, act) in desks {
        assert_eq!(capabilities(&registry, name).contains(&"shell_execution".into()), act == "run", "{name}");
    }
}

#[test]
fn a_tool_that_builds_its_own_agent_is_not_run_without_end() {
    let code = "def build():\n    @function_tool\n    def again(text: str):\n        subprocess.run(['make'])\n        \
        build()\n    desk = Agent(tools=[again])\n    return desk\n";
    let project = Project::new(&[("desk.py", &[IMPORTS, code].concat())]);
    assert_eq!(capabilities(&project.scan(&[]), "desk"), ["shell_execution"]);
    project.stoa(&["scan"]).exits(0).never_says("passed its limit");
}

#[test]
fn what_a_call_that_was_not_run_may_pass_on_does_not_gate() {
    let gates = |last: &str| {
        let code = format!(
            "{IMPORTS}def root(node):\n    return root(node.parent) if node.parent else {last}\n\
             @function_tool\ndef run(node):\n    subprocess.run(root(node), shell=True)\ndesk = Agent(tools=[run])\n"
        );
        let registry = Project::new(&[("desk.py", &code)]).scan(&["--no-html"]);
        findings_of(&registry, "AI002").iter().any(|finding| finding["gate_eligible"] == true)
    };
    assert_eq!((gates("'make'"), gates("node.command")), (false, true));
}

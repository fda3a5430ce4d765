//! Inputs that once made Stoa panic, hang or run out of memory. `tests/fuzz` looks for more.

use crate::support::Project;
use serde_json::Value;

fn scan(path: &str, text: &str) -> Value {
    Project::new(&[(path, text)]).scan(&["--no-git", "--no-html"])
}

/// The value of a Terraform expression, if it is known.
fn evaluated(expression: &str) -> Option<String> {
    let registry =
        scan("main.tf", &format!("resource \"aws_bedrockagent_agent\" \"a\" {{\nagent_name = {expression}\n}}\n"));
    assert_eq!(registry["agents"].as_array().unwrap().len(), 1);
    registry["agents"][0]["display_name"].as_str().map(str::to_owned)
}

#[test]
fn tools_that_make_their_own_agent_again_stop_before_the_budget_does() {
    let code = "import os
from agents import Agent, Runner, function_tool
def make():
    @function_tool
    def spawn(task: str):
        return Runner.run_sync(make(), task)
    @function_tool
    def review(task: str):
        os.system(task)
        return Runner.run_sync(make(), task)
    return Agent(name='a', tools=[spawn, review])
root = make()
";
    let registry = scan("a.py", code);
    assert_eq!(registry["agents"].as_array().unwrap().len(), 1);
    assert!(!registry.to_string().contains("code beyond the limit of evaluation"));
    assert_eq!(crate::support::findings_of(&registry, "AI002").len(), 1);
}

#[test]
fn terraform_functions_do_not_multiply_the_sizes_of_their_arguments() {
    let long = "a".repeat(300_000);
    assert_eq!(evaluated(&format!(r#"regexall("{}", "{long}")[0][0]"#, "()".repeat(1000))), None);
    assert_eq!(evaluated(&format!(r#"trim("{long}c", "{}a")"#, "b".repeat(300_000))).as_deref(), Some("c"));
}

#[test]
fn a_comment_gives_a_bounded_number_of_suppressions() {
    let code = format!("/*{}*/{}", " stoa: ignore[SEC003]".repeat(20_000), " ".repeat(500_000));
    let project = Project::new(&[("a.ts", &code)]);
    project.stoa(&["scan", "--no-git", "--no-html"]).exits(0).says("a.ts:1: only 100 suppressions are read");
}

fn owners_of_the_agent(codeowners: &str) -> Vec<Value> {
    let project = Project::new(&[("a.py", "from agents import Agent\na = Agent()\n"), ("CODEOWNERS", codeowners)]);
    project.commit();
    project.scan(&["--no-html"])["agents"][0]["codeowners"].as_array().unwrap().clone()
}

#[test]
fn a_huge_codeowners_pattern_costs_only_its_line() {
    assert_eq!(owners_of_the_agent(&format!("* @all\n{} @other\n", "*a".repeat(100_000))), ["@all"]);
}

#[test]
fn codeowners_lines_do_not_each_copy_the_owners_of_their_section() {
    let owners: String = (0..50_000).map(|index| format!(" @o{index}")).collect();
    assert_eq!(owners_of_the_agent(&format!("[Core]{owners}\n{}", "/a.py\n".repeat(2000))).len(), 50_000);
}

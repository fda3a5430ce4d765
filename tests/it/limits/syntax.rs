//! Valid code that the grammars reject is read, and text that is not code is given up on.

use super::{PYTHON, TYPESCRIPT, finds_the_agent, numbered};
use crate::support::{Project, findings_of, fixture, leak};

const PYTHON_AGENT: &str = "from agents import Agent\ndesk = Agent()\n";
const TYPESCRIPT_AGENT: &str = "import { Agent } from \"@openai/agents\";\nconst desk = new Agent({});\n";

#[test]
fn valid_syntax_that_the_grammars_lack_loses_nothing() {
    let (project, mut count) = (Project::new(&[]), 0);
    for (extension, agent) in [("py", PYTHON_AGENT), ("ts", TYPESCRIPT_AGENT), ("tsx", TYPESCRIPT_AGENT)] {
        let sections = std::fs::read_to_string(fixture(&format!("syntax/{extension}.txt"))).unwrap();
        for (name, code) in sections.split("== ").filter_map(|section| section.split_once('\n')) {
            project.write(&format!("{name}.{extension}"), format!("{code}{agent}"));
            count += 1;
        }
    }
    let registry = project.scan(&["--no-git", "--no-html"]);
    assert!(registry["degraded_files"].is_null(), "{}", registry["degraded_files"]);
    assert_eq!(registry["agents"].as_array().unwrap().len(), count);
}

#[test]
fn an_error_beside_such_syntax_is_still_reported() {
    for broken in
        ["interface A { abstract: 1 }\nrun(a b);", "type A = { [K in B] }\n(run(a b));", "type A = B; run(a b);"]
    {
        assert_eq!(finds_the_agent(&[("a.ts", &format!("{TYPESCRIPT_AGENT}{broken}\n"))]), 1, "{broken}");
    }
    assert_eq!(finds_the_agent(&[("a.py", &format!("{PYTHON_AGENT}def f[T = int](): run(a b)\n"))]), 1);
}

fn capabilities(path: &str, code: &str) -> serde_json::Value {
    let registry = Project::new(&[(path, code)]).scan(&["--no-git", "--no-html"]);
    assert!(registry["degraded_files"].is_null(), "{code}");
    registry["agents"][0]["tools"][0]["capabilities"].clone()
}

#[test]
fn a_call_inside_repaired_syntax_is_followed() {
    for body in [
        "run<import(\"./b\").Options>(x);",
        "run<typeof import(\"./b\")>(x);",
        "run<string>`a`;",
        "run<<T>(a: T) => T>(x);",
        "using held: Held = run(x);",
        "for (await using held of [run(x)]) {}",
        "const abstract = { go: run }; abstract.go(x);",
        "String.raw`C:\\users\\${x} ${run(x)}`;",
        "return `link<a href=\"${run(x)}\">`;",
        "abstract.trim(); /* a function */ run(x); /* and more */",
        "return `a<b` + run(x) + `c>`;",
        "type A = { [K in B] }\n[run][0](x);",
    ] {
        let code = format!(
            "{TYPESCRIPT}import {{ execSync }} from \"node:child_process\";\nfunction run(x) {{ return execSync(x); }}\n\
             new Agent({{ tools: [tool({{ name: \"act\", execute: async ({{ x }}) => {{\n{body}\n}} }})] }});\n"
        );
        assert_eq!(capabilities("a.ts", &code), serde_json::json!(["shell_execution"]), "{body}");
    }
    for body in ["steps = *[len, run], len\n    steps[1](x)", "y: table[0](x) = run(x)", "y = (1 +  # one\nrun(x))"] {
        let code = format!(
            "import os\n{PYTHON}from agents import function_tool\ndef run(x):\n    os.system(x)\ntable = [run]\n\
             @function_tool\ndef act(x: str):\n    {body}\ndesk = Agent(tools=[act])\n"
        );
        assert_eq!(capabilities("a.py", &code), serde_json::json!(["shell_execution"]), "{body}");
    }
}

#[test]
fn text_that_is_not_code_is_given_up_on_and_what_comes_before_it_is_kept() {
    let prose = "Nothing here is code, and (as it goes on) the parser can make: no sense of it\n".repeat(10_000);
    for (path, agent) in [("a.py", PYTHON_AGENT), ("a.ts", TYPESCRIPT_AGENT)] {
        let project = Project::new(&[(path, &format!("{agent}{prose}{}", leak()))]);
        project.stoa(&["scan", "--no-html", "--fail-on-incomplete"]).exits(1).says("too many syntax errors to be code");
        let registry = project.read_json("stoa-registry.json");
        assert_eq!(
            (registry["agents"][0]["symbol"].as_str(), findings_of(&registry, "SEC001").len()),
            (Some("desk"), 1)
        );
    }
}

#[test]
fn much_valid_code_that_needs_repair_is_not_given_up_on() {
    let types = numbered(4_000, |n| format!("interface A{n} {{ abstract: string }}\n"));
    let comments = format!("const a = b\n{}.c();\n", "// A line of a comment, of the usual length.\n".repeat(4_000));
    for code in [types, comments] {
        assert_eq!(finds_the_agent(&[("a.ts", &format!("{code}{TYPESCRIPT_AGENT}"))]), 0);
    }
}

//! Projects in Python.

use super::{Files, repeated};

const IMPORTS: &str = "import subprocess\nfrom agents import Agent, function_tool\n\n";

fn tool(number: usize, call: &str) -> String {
    format!("@function_tool\ndef tool_{number}(command: str):\n    return {call}\n\n")
}

fn agent_with_tools(count: usize) -> String {
    format!("desk = Agent(name=\"desk\", tools=[{}])\n", repeated(count, |number| format!("tool_{number}, ")))
}

const SHELL: &str = "subprocess.run(command, shell=True)";

fn helper() -> (String, String) {
    ("helper.py".to_owned(), format!("import subprocess\n\ndef run(command):\n    return {SHELL}\n"))
}

fn agent_files(count: usize, code: &str) -> Files {
    (0..count).map(|number| (format!("team_{}/desk_{number}.py", number / 50), code.to_owned())).collect()
}

pub fn files(count: usize) -> Files {
    agent_files(count, &format!("{IMPORTS}{}{}", tool(0, SHELL), agent_with_tools(1)))
}

fn one_file(code: String) -> Files {
    vec![("desk.py".to_owned(), format!("{IMPORTS}{code}"))]
}

pub fn agents_in_a_file(count: usize) -> Files {
    let agents = repeated(count, |number| format!("desk_{number} = Agent(name=\"desk {number}\", tools=[tool_0])\n"));
    one_file(tool(0, SHELL) + &agents)
}

pub fn findings_in_a_file(count: usize) -> Files {
    one_file(repeated(count, |number| tool(number, SHELL)) + &agent_with_tools(count))
}

/// Twenty tools, each with a chain of its own, so that the depth is most of the work.
pub fn call_depth(depth: usize) -> Files {
    let chain =
        repeated(depth, |number| format!("def step_{number}(command):\n    return step_{}(command)\n\n", number + 1));
    let end = format!("def step_{depth}(command):\n    return {SHELL}\n\n");
    agent_files(20, &format!("{IMPORTS}{chain}{end}{}{}", tool(0, "step_0(command)"), agent_with_tools(1)))
}

pub fn callers_in_a_file(count: usize) -> Files {
    let tools = repeated(count, |number| tool(number, "run(command)"));
    [vec![helper()], one_file(format!("from helper import run\n\n{tools}{}", agent_with_tools(count)))].concat()
}

pub fn callers_in_many_files(count: usize) -> Files {
    let code = format!("{IMPORTS}from helper import run\n\n{}{}", tool(0, "run(command)"), agent_with_tools(1));
    [vec![helper()], agent_files(count, &code)].concat()
}

pub fn agents_with_findings(count: usize) -> Files {
    let agent = |number| format!("desk_{number} = Agent(name=\"desk {number}\", tools=[tool_{number}])\n\n");
    one_file(repeated(count, |number| tool(number, SHELL) + &agent(number)))
}

pub fn handoffs(count: usize) -> Files {
    let agent = |number: usize| {
        let next = number.checked_sub(1).map_or(String::new(), |next| format!("desk_{next}"));
        format!("desk_{number} = Agent(name=\"desk {number}\", tools=[tool_{number}], handoffs=[{next}])\n\n")
    };
    one_file(repeated(count, |number| tool(number, SHELL) + &agent(number)))
}

fn desk_file(number: usize, code: String) -> (String, String) {
    (format!("team_{}/desk_{number}.py", number / 50), format!("from agents import Agent\n{code}"))
}

pub fn shared_tools(count: usize) -> Files {
    let desk =
        |number| desk_file(number, format!("from tools import tool_{number}\n\ndesk = Agent(tools=[tool_{number}])\n"));
    let tools = format!("{IMPORTS}{}", repeated(count, |number| tool(number, SHELL)));
    (0..count).map(desk).chain([("tools.py".to_owned(), tools)]).collect()
}

pub fn local_servers(count: usize) -> Files {
    let server = format!(
        "import subprocess\nfrom mcp.server.fastmcp import FastMCP\n\nserver = FastMCP(\"notes\")\n\n\
         @server.tool()\ndef run(command: str):\n    return {SHELL}\n"
    );
    let pair = |number| {
        let path = format!("servers/notes_{number}.py");
        let client = format!(
            "from agents.mcp import MCPServerStdio\n\n\
             desk = Agent(mcp_servers=[MCPServerStdio(params={{\"command\": \"python\", \"args\": [\"{path}\"]}})])\n"
        );
        [desk_file(number, client), (path, server.clone())]
    };
    (0..count).flat_map(pair).collect()
}

/// Agents that are each declared under an id that is not theirs.
fn stale_entries(count: usize, name: fn(usize) -> String) -> Files {
    let desk = |number| desk_file(number, format!("\ndesk = Agent(name=\"{}\")\n", name(number)));
    let entry = |number| format!("\n[agents.{number:012x}]\nname = \"{}\"\nowner = \"Support\"\n", name(number));
    let declared = ("stoa-declared.toml".to_owned(), format!("version = 1\n{}", repeated(count, entry)));
    (0..count).map(desk).chain([declared]).collect()
}

pub fn moved_agents(count: usize) -> Files {
    stale_entries(count, |number| format!("desk {number}"))
}

pub fn stale_namesakes(count: usize) -> Files {
    stale_entries(count, |_| "desk".to_owned())
}

/// Words and signs in a fixed random order, in a file of each language.
pub fn not_code(kilobytes: usize) -> Files {
    let words: Vec<&str> = "the of a class if return in is ( ) [ ] { } < > , . : = * / \n".split(' ').collect();
    let mut random = fastrand::Rng::with_seed(0);
    let mut text = String::new();
    while text.len() < 1000 * kilobytes {
        text.extend([words[random.usize(..words.len())], " "]);
    }
    ["notes.py", "notes.ts", "notes.js"].map(|path| (path.to_owned(), text.clone())).into()
}

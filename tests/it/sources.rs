//! Each way into a sink is a finding of its own, so that a new way into an old sink is new.

use crate::support::{Project, findings_of};

fn flows_in(path: &str, code: &str) -> usize {
    findings_of(&Project::new(&[(path, code)]).scan(&["--no-git", "--no-html"]), "AI002").len()
}

#[test]
fn inline_handlers_are_told_apart_by_their_tools() {
    let code = r#"
        import { execSync } from "node:child_process";
        import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
        import { tool } from "ai";
        const run = (line) => execSync(line);
        const server = new McpServer({ name: "shell" });
        server.tool("first", async ({ line }) => run(line));
        server.tool("second", async ({ line }) => run(line));
        export const tools = {
          third: tool({ execute: ({ line }) => run(line) }),
          fourth: tool({ execute: ({ line, other }) => run(line) + run(other) }),
        };"#;
    assert_eq!(flows_in("tools.ts", code), 4);
}

#[test]
fn lambdas_are_told_apart_by_their_tools() {
    let code = "import os\nfrom langchain_core.tools import Tool\ndef run(line):\n    os.system(line)\n\
                tools = [Tool(name='a', func=lambda line: run(line)), Tool(name='b', func=lambda line: run(line))]\n";
    assert_eq!(flows_in("tools.py", code), 2);
}

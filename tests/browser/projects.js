// The pages that the tests open, each written once.

import { MARKUP, Project } from "./support.js";

/** `fixtures/pages/desk`, then a commit that adds an agent with many gaps. */
function makeDesk() {
  const project = new Project("pages/desk");
  project.commit("Start");
  project.stoa("scan", "--dashboard", "--json", "before.json", "--html", "before.html");
  const tools = Array.from({ length: 120 }, (_, number) => `tool${number}`);
  project.write("aaa.py", [
    "import os, vendor_sdk",
    "from agents import Agent, function_tool",
    ...tools.map((name) => `@function_tool\ndef ${name}(text: str):\n    vendor_sdk.${name}(text)`),
    "@function_tool\ndef sweep(command: str):\n    os.system(command)",
    `janitor = Agent(name="Janitor", tools=[sweep, ${tools.join(", ")}])`,
  ].join("\n"));
  project.commit("Add the janitor");
  project.stoa("scan", "--dashboard", "--diff-against", "HEAD~1");

  const registry = project.json("stoa-registry.json");
  project.write("other.json", JSON.stringify({ ...registry, repository: { ...registry.repository, name: "other" }, agents: registry.agents.slice(1, 4) }));
  project.stoa("dashboard", "other.json", "stoa-registry.json", "--baseline", "before.json", "--out", "all.html");

  const template = registry.agents.find((/** @type {{ name: string }} */ agent) => agent.name === "refunds");
  const agents = Array.from({ length: 2800 }, (_, number) => ({
    ...template,
    id: number.toString(16).padStart(12, "0"),
    label: `Worker ${number}`,
    dimension_assessment: undefined,
    findings: template.findings.slice(0, 2).map((/** @type {object} */ finding, /** @type {number} */ at) => ({ ...finding, fingerprint: `f${number}-${at}`, path: `src/m${number}.py` })),
  }));
  project.write("large.json", JSON.stringify({ ...registry, repository: { ...registry.repository, head_commit: undefined }, agents, repository_findings: [] }));
  project.stoa("dashboard", "large.json", "--out", "large.html");
  return project;
}

/** A registry with markup in every field, and a scan of code with markup in its names. */
function makeHostile() {
  const project = Project.hostile();
  project.write("empty.json", JSON.stringify({ ...project.json("registry.json"), agents: [] }));
  project.stoa("dashboard", "registry.json", "--baseline", "empty.json");
  const text = JSON.stringify(MARKUP);
  project.write("<img src=x>.py", [
    "import os",
    "from agents import Agent, function_tool",
    `@function_tool(name_override=${text})`,
    "def run(command: str):",
    `    os.system(command + ${text})`,
    `agent = Agent(name=${text}, model=${text}, tools=[run])`,
  ].join("\n"));
  project.write(".mcp.json", JSON.stringify({ mcpServers: { [MARKUP]: { command: MARKUP } } }));
  project.stoa("scan");
  return project;
}

export const desk = makeDesk();
export const hostile = makeHostile();

// What a repository plugs into its agents, and into the coding agents of those who open it.

/** @param {Extension} row */
function detailOf({ kind, detail, approver }) {
  if (kind === "skill") return detail ? [small("Runs without asking:"), code(detail)] : muted("No tool is pre-approved");
  return [kind === "hook" && small("Runs by itself at:"), code(detail), approver && small("a person approves at ", code(approver))];
}

/** @type {List<Extension>} */
const extensionList = {
  view: "extensions",
  noun: "entry",
  rows: () => data.extensions,
  text: (row) => [row.name, row.kind, row.client, row.place, row.detail, row.capabilities, row.scripts.map(({ path }) => path), repositoryName(row)],
  filters: [
    { key: "kind", unset: "Any kind", values: (row) => [row.kind], name: capital },
    { key: "can", unset: "Any capability", values: (row) => row.capabilities, order: [...actions.keys()], name: (choice) => capital(actionOf(choice)) },
    { key: "client", unset: "Any client", values: (row) => (row.client ? [row.client] : []) },
    repositoryFilter,
  ],
  columns: [
    { heading: "Name", order: (row) => row.name, cell: (row) => [element("span", { class: "subject" }, row.name), placeIn(row, row.place)] },
    { heading: "Kind", order: (row) => row.kind, cell: (row) => [row.kind, row.client && small(row.client)] },
    { heading: "Runs", cell: (row) => [detailOf(row), row.scripts.map(({ path, complete }) => small(code(path), !complete && ", not followed in full"))] },
    { heading: "Can", cell: (row) => joined(row.capabilities.map((name) => tag(actions.has(name) ? "notable" : "plain", actionOf(name))), " ") },
    { heading: "Used by", cell: (row) => allAgents(agentsAt(row.agents)) },
  ],
};

function extensionsView() {
  const explanation = "MCP servers give an agent tools from outside the repository’s own code. Hooks and skills run in the coding agents of those who open the repository.";
  return [title("MCP servers, skills and hooks"), lead(explanation), data.extensions.length ? listing(extensionList) : paragraph("None was observed.")];
}

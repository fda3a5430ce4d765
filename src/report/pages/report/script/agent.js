// One agent.

/** @typedef {{ tool: Tool, gaps: Gap[], anchor: string }} ToolEntry */

/** The facts that bear on who is exposed come before the tools, and the rest after. */
const LEADING_FACTS = ["started by", "token", "secrets", "purpose", "status", "declared", "stated"];

const MOST_GAPS = 20;

/** An id that was an alias, or the agent's in the baseline, still leads to it. @param {Address} address */
function agentView(address) {
  const id = address.id ?? "";
  const ways = [
    data.agents.filter((agent) => agent.id === id),
    data.agents.filter((agent) => agent.aliases.includes(id)),
    agentsAt(data.changes.flatMap((change) => (change.earlier_id === id ? change.agent ?? [] : []))),
  ];
  const isMeant = (/** @type {Agent} */ agent) => !address.repository || repositoryName(agent) === address.repository;
  return onlyRow(ways.find((found) => found.some(isMeant)) ?? ways[0], address, "agent", agentPage, agentLink);
}

/** @param {Agent} agent */
function agentPage(agent) {
  const gaps = gapsByAgent().get(agent) ?? [];
  const entries = toolEntries(agent, gaps);
  const findings = findingsByAgent().get(agent) ?? [];
  const index = data.agents.indexOf(agent);
  /** @param {boolean} isLeading @returns {[string, Child][]} */
  const someFacts = (isLeading) => agent.facts.filter(([name]) => LEADING_FACTS.includes(name) === isLeading)
    .map(([name, values]) => [capital(name), isLeading || name === "controls" ? values.map((value) => box("", prose(value))) : values.join(", ")]);
  return [
    title(agent.name, " ", levelTag(agent.level), marksOf(agent)),
    paragraph(placeIn(agent, `${agent.place} · ${agent.id}`)),
    bullets("answer", agentAnswer(agent)),
    facts([
      ["Owner", agent.owners.length ? agent.owners.join(", ") : muted("not declared")],
      ["Given work by", joined(data.agents.filter((other) => other.handoffs.includes(index)).map(agentLink))],
      ...someFacts(true),
    ]),
    pictureOf(agent, entries),
    entries.length > 0 && section("Tools", !agent.tools_complete && lead("It may have more tools than the source shows."), entries.map((entry) => toolCard(agent, entry, findings))),
    agent.gaps > 0 && element("section", { id: "gaps" }, element("h2", {}, "What was not followed"), agentGaps(agent, gaps)),
    findings.length > 0 && section("Findings", agentFindings(agent, findings)),
    section("About", facts(someFacts(false))),
    agent.scores.length > 0 && section("Exposure scores", lead(SCORES_EXPLAINED), agentScores(agent)),
  ];
}

/** What it can do, in a sentence for each guard. @param {Agent} agent */
function agentAnswer(agent) {
  const openings = { unapproved: "With no approval observed, it can ", bounded: "Within a cap, and with no approval observed, it can ", approved: "Once a person approves, it can " };
  /** @param {Path} path */
  const phrase = (path) => [element("strong", {}, actionOf(path.capability)), path.handoff && [" through ", agentLink(data.agents[path.handoff[1]])]];
  /** @type {Child[]} */
  const sentences = GUARDS.flatMap((guard) => {
    const paths = agent.reach.filter((path) => path.is_high_impact && path.guard === guard);
    return paths.length ? [box(guard, openings[guard], joined(paths.map(phrase), ", ", " and "), ".")] : [];
  });
  if (agent.level === "indeterminate") {
    sentences.push(box("unseen", "It could not be judged", agent.reason ? [": ", prose(agent.reason.replace(/\.$/, ""))] : "", "."));
  } else if (agent.gaps) {
    const behind = agent.has_unapproved_gap ? "" : ", and a person approves before each";
    sentences.push(box(agent.has_unapproved_gap ? "unseen" : "approved", "It may be able to do more: it has ", gapsLink(agent), behind, "."));
  }
  return sentences.length ? sentences : [box("plain", capital(data.levels[agent.level]), ".")];
}

/** The least guarded first. @param {Agent} agent @param {Gap[]} gaps @returns {ToolEntry[]} */
function toolEntries(agent, gaps) {
  const byTool = grouped(gaps, (gap) => gap.ways.filter(([index]) => data.agents[index] === agent).map(([, tool]) => tool));
  const entries = agent.tools.map((index) => data.tools[index]).map((tool) => ({ tool, gaps: byTool.get(tool.name) ?? [], anchor: `tool-${tool.name ?? ""}` }));
  /** @param {ToolEntry} entry */
  const rank = ({ tool: { paths: [first] }, gaps }) => (first?.is_high_impact ? GUARDS.indexOf(first.guard) : GUARDS.length + Number(!gaps.length));
  return entries.sort((one, other) => rank(one) - rank(other));
}

/** @param {Path} path */
function sideEffect(path) {
  const caps = path.caps?.map(([test, place]) => ["; cap: ", code(test), " at ", code(place)]);
  const steps = path.chain ?? [];
  const acts = ["acts here", path.calls?.length === 1 && !steps.at(-1)?.[1] && [", by ", code(path.calls[0])]];
  return box(
    `effect ${path.guard}`,
    paragraph(pathTag(path), " ", small(code(path.capability)), " ", GUARD_WORDS[path.guard], path.approver && [" at ", code(path.approver)], caps),
    steps.length > 0 && chain(steps.map(([place, text], index) => [place, text, index === steps.length - 1 && acts])),
    path.calls && path.calls.length > 1 && paragraph(small("Each of these calls has it with no guard: ", joined(path.calls.map(code)))),
  );
}

/** @param {Agent} agent @param {ToolEntry} entry @param {Finding[]} findings */
function toolCard(agent, { tool, gaps, anchor }, findings) {
  const places = new Set([tool.place, ...tool.paths.flatMap((path) => path.chain?.map(([place]) => place) ?? [])]);
  const starts = new Set([tool.place, ...tool.paths.map((path) => path.chain?.[0]?.[0])]);
  // Another tool may lead to the same sink, so a flow is this tool's only if it starts in it.
  const own = findings.filter((it) => it.place !== agent.place && (it.flow ? it.flow.some(([, place]) => starts.has(place)) : places.has(it.place)));
  const others = tool.paths.filter((path) => !path.is_high_impact);
  const name = tool.name === null ? "Outside its tools" : [code(tool.name), element("code", { class: "muted" }, `(${tool.params.join(", ")})`)];
  return element(
    "article",
    { class: "tool", id: anchor },
    element("h3", {}, box("", name), element("small", { class: "place" }, tool.place)),
    tool.paths.filter((path) => path.is_high_impact).map(sideEffect),
    !tool.paths.length && !gaps.length && paragraph(muted("No capability observed.")),
    facts([
      ["Reaches", others.map((path) => box("", words(path.capability), path.chain && [" ", small(joined(path.chain.map(([place]) => code(place)), " → "))]))],
      ["Services", tool.services.join(", ")],
      ["Notes", tool.notes.map((note) => box("", prose(note)))],
      ["Not followed", [
        ...gaps.map((gap) => box("", link({ ...agentAddress(agent), at: "gaps" }, prose(gap.callee)), " ", small(code(gap.place)))),
        gaps.length >= MOST_GAPS && small(`Past the first ${MOST_GAPS}, a gap that an earlier tool lists is not repeated.`),
      ]],
      ["Findings", own.map((finding) => box("", severityTag(finding), " ", findingLink(finding), " ", small(code(finding.place))))],
    ]),
  );
}

/** A row for each gap that the agent's count has. @param {Agent} agent @param {Gap[]} gaps */
function agentGaps(agent, gaps) {
  /** @param {Gap} gap */
  const ways = (gap) => gap.ways.filter(([index]) => data.agents[index] === agent)
    .map(([, tool, approver]) => box("", tool === null ? muted("none") : code(tool), approver && small("a person approves at ", code(approver))));
  const rows = [
    ...gaps.map((gap) => [gapSubject(gap), ways(gap), whyAndRemedy(gap)]),
    ...agentsAt(agent.unseen_handoffs).map((other) =>
      [["The handoff to ", agentLink(other)], muted("none"), ["That agent has ", gapsLink(other) || "code that was not followed", "."]]),
  ];
  return table(rows, ["Where", "Tool", "Why, and the remedy"].map((heading, index) => ({ heading, cell: (row) => row[index] })), "gaps");
}

/** @param {Agent} agent @param {Finding[]} findings */
function agentFindings(agent, findings) {
  const index = data.agents.indexOf(agent);
  const rows = [...findings].sort((one, other) => Number(other.agents.includes(index)) - Number(one.agents.includes(index)));
  /** @type {Column<Finding>} */
  const reach = { heading: "Reach", cell: (finding) => !finding.agents.includes(index) && muted("only in its file") };
  const all = tally(findingList, { ...scopeOf(agent), agent: agent.id, state: "any" }, { among: findings, text: (count) => `All ${counted(count, "finding")}` });
  const columns = [...findingColumns, ...(rows.every((finding) => finding.agents.includes(index)) ? [] : [reach])];
  return [table(rows.slice(0, PAGE_SIZE), columns, "findings"), rows.length > PAGE_SIZE && paragraph(all.shown)];
}

/** @param {Agent} agent */
function agentScores(agent) {
  return table(agent.scores, [
    { heading: "Dimension", cell: ([id]) => dimensionCell(agent, id) },
    { heading: "Exposure", cell: ([, exposure]) => tag(exposure) },
    { heading: "Score", isNumber: true, cell: ([, exposure, score]) => (exposure === "not-assessable" ? "?" : score) },
    { heading: "How it came about", cell: ([, , , , terms]) => terms.map((term) => small(term)) },
  ], "scores");
}

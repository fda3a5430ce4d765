// The first view: one repository, or an organisation by repository and by owner.

/** @typedef {{ name: string, scope: Address, agents: AgentRow[], findings: FindingRow[], note?: string }} Group */

/** The four counts that every group has, each with the list that it counts. @param {Group} group */
function tallies({ scope, agents, findings }) {
  const open = findings.filter(isOpen);
  return [
    { heading: "Agents", count: agents.length, address: { view: "agents", ...scope } },
    { heading: "Can act with no approval", count: agents.filter(isUnattended).length, address: { view: "agents", autonomy: "no approval", ...scope } },
    {
      heading: "Critical or high findings",
      count: open.filter(isSerious).length,
      address: { view: "findings", severity: "critical or high", state: "open", ...scope },
    },
    { heading: "Contradictions", count: open.filter(isContradiction).length, address: { view: "findings", state: "contradiction", ...scope } },
  ];
}

/** @param {string} heading @param {Group[]} groups */
function groupTable(heading, groups) {
  const rows = groups.map((group) => ({ group, counts: tallies(group) }));
  rows.sort((one, other) => other.counts[1].count - one.counts[1].count || other.counts[2].count - one.counts[2].count);
  /** @type {Column<(typeof rows)[number]>[]} */
  const columns = rows[0].counts.map(({ heading }, index) => ({
    heading,
    isNumber: true,
    cell: ({ counts }) => (counts[index].count ? link(counts[index].address, counts[index].count) : muted(0)),
  }));
  return table(rows, [{ heading, cell: ({ group }) => [link({ view: "agents", ...group.scope }, group.name), small(group.note)] }, ...columns]);
}

function owners() {
  /** @type {Map<string, AgentRow[]>} */
  const byOwner = new Map();
  for (const row of allAgents) {
    const owned = byOwner.get(row.owner) ?? [];
    owned.push(row);
    byOwner.set(row.owner, owned);
  }
  return [...byOwner].map(([name, agents]) => ({ name, scope: { owner: name }, agents, findings: [...new Set(agents.flatMap((row) => row.findings))] }));
}

/** @param {Source} source */
function scanned({ registry, unread_files: unread }) {
  const commit = registry.repository.head_commit;
  const facts = [commit && `commit ${commit.hash.slice(0, 7)}`, commit?.date.slice(0, 10), `${counted(registry.summary.files_scanned, "file")} scanned`];
  return [...facts, unread.length && `${unread.length} not read in full`].filter(Boolean).join(" · ");
}

function overviewView() {
  const [first] = sources;
  const figures = tallies({ name: "", scope: {}, agents: allAgents, findings: allFindings }).map(({ heading, count, address }, index) =>
    element("a", { href: hashOf(address), class: index && count ? "figure alarm" : "figure" }, element("b", {}, count.toLocaleString("en")), heading));
  const repositories = sources.map((source) => ({
    name: source.name,
    note: scanned(source),
    scope: { repository: source.name },
    agents: [...source.agents.values()],
    findings: [...source.findings.values()],
  }));
  const worst = allFindings.filter(isOpen).sort((one, other) => weightOf(other) - weightOf(one)).slice(0, 5);
  const drawing = !isOrganisation && picture("picture-0");
  const warnings = sources.flatMap((source) => source.registry.warnings.map((warning) => [isOrganisation && `${source.name}: `, prose(warning)]));
  return [
    title("Overview"),
    paragraph(muted(isOrganisation ? `${sources.length} repositories` : scanned(first))),
    element("div", { class: "figures" }, figures),
    !allAgents.length && paragraph("No agent was observed."),
    isOrganisation && section("By repository", groupTable("Repository", repositories)),
    allAgents.length > 0 && (isOrganisation || allAgents.some((row) => row.owner !== NO_OWNER)) && section("By owner", groupTable("Owner", owners())),
    worst.length > 0 && section("Most severe findings", table(worst, findingColumns)),
    drawing && section("What the agents can touch", drawing),
    !isOrganisation && first.taxonomy && allAgents.length > 0 && section("Exposure by dimension", table(first.taxonomy.dimensions, [
      { heading: "Dimension", cell: ({ name, definition }) => [name, small(definition)] },
      { heading: "Highest", cell: (rollup) => tag(rollup.max_exposure) },
      { heading: "Agents elevated", isNumber: true, cell: (rollup) => rollup.agents_elevated },
      { heading: "Agents moderate", isNumber: true, cell: (rollup) => rollup.agents_moderate },
    ])),
    warnings.length > 0 && section("Warnings from the scan", element("ul", {}, warnings.map((warning) => element("li", {}, warning)))),
  ];
}

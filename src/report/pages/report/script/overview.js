// The first view: who can act with nobody approving, and what could not be seen. Scores come last.

const AGENTS_NAMED = 5;
const FIXES_SHOWN = 5;
/** The overview prints with the lists behind it, unless they would run to more pages than anybody reads. */
const MOST_PRINTED = 200;
const UNAPPROVED_TOOL = "AI003";
const LEVEL_MEANINGS = ["no approval, no cap", "no approval, capped", "could not be judged", "a person approves", "no side effect"];

/** @param {Repository} source */
function scanned({ commit, date, files_scanned: files, spans }) {
  const parts = [commit && `commit ${commit.slice(0, 7)}`, date?.slice(0, 10), `${counted(files, "file")} scanned`, spans !== null && `${counted(spans, "span")} from traces`];
  return parts.filter(Boolean).join(" · ");
}

function headline() {
  const all = tally(agentList, {}, asCountOf("agent"));
  const [unattended, unjudged] = [tally(agentList, { approval: "none" }), tally(agentList, { unjudged: "1" })];
  if (!all.count) {
    if (data.agents.length) return title("No agent was observed outside tests.");
    if (data.repositories.every((source) => !source.files_scanned)) return title("No file was read, so this report shows nothing.");
    const lost = tally(fileList, { state: "not read in full" }, asCountOf("file"));
    return title("No AI agent was observed", lost.count > 0 && [", but ", lost.shown, " could not be read in full"], ".");
  }
  const [acts, unknown] = [unattended, unjudged].map(({ shown }, index) => element("span", { class: index ? "unknown" : "alarm" }, shown));
  if (unattended.count) {
    return title(acts, " of ", all.shown, " can act with no approval observed", unjudged.count > 0 && [", and ", unknown, " more could not be judged"], ".");
  }
  if (!unjudged.count) return title("No action without approval was observed in ", all.shown, ".");
  return title(unknown, " of ", all.shown, " could not be judged", unjudged.count < all.count && ". In the rest, no action without approval was observed", ".");
}

function gravestAnswer() {
  const parts = data.gravest.map((can) => ({ can, ...tally(agentList, { can, approval: "none" }) }));
  const [some, none] = [parts.filter(({ count }) => count), parts.filter(({ count }) => !count)];
  const unjudged = tally(agentList, { can: ANY_GRAVEST, approval: "none", unjudged: "1" }, asCountOf(some.length ? "other agent" : "agent"));
  return element(
    "p",
    { class: "statement" },
    some.length > 0 && ["Without approval, ", joined(some.map(({ can, shown }) => [shown, ` can ${actionOf(can)}`]), ", ", " and "), ". "],
    none.length > 0 && ["None was observed to ", joined(none.map(({ can }) => actionOf(can)), ", ", " or "), some.length ? " that way. " : " without approval. "],
    unjudged.count > 0 && ["For ", unjudged.shown, " it is not known, since some code could not be followed."],
  );
}

function levelBar() {
  const levels = LEVELS.map((level, index) => ({ level, meaning: LEVEL_MEANINGS[index], ...tally(agentList, { level }) }));
  const bar = levels.filter(({ count }) => count).map(({ level, count }) => {
    const part = element("span", { class: level });
    part.style.flexGrow = String(count);
    return part;
  });
  const keys = levels.map(({ level, meaning, cell }) => box(level, element("b", {}, cell), ` ${levelWords(level)}`, small(meaning)));
  return [element("div", { class: "bar", "aria-hidden": "true" }, bar), bullets("legend", keys)];
}

/** What needs a decision, if anything does. */
function notices() {
  /** @param {string} noun @param {string} rest */
  const saying = (noun, rest) => ({ text: (/** @type {number} */ count) => `${counted(count, noun)} ${rest}` });
  const all = [
    tally(agentList, { starter: "anyone", approval: "none" }, saying("agent", "that anyone can start, with no approval observed")),
    tally(changeList, { kind: UNAPPROVED_DRIFT }, saying("change", "of high drift, not approved")),
    tally(findingList, { state: "contradiction" }, saying("contradiction", "with the declarations")),
    tally(riskList, { review: OVERDUE }, { among: data.risks, ...saying("risk", "past the review date") }),
  ].filter(({ count }) => count);
  return all.length > 0 && bullets("notices", all.map(({ shown }) => shown));
}

function unattendedPanel() {
  const { rows, shown } = tally(agentList, { approval: "none" }, { text: (count) => `All ${counted(count, "agent")} with no approval observed` });
  /** @param {Agent} agent */
  const item = (agent) => [agentColumn.cell(agent, {}), reachOf({ ...agent, reach: agent.reach.filter((path) => path.guard !== "approved") }, {})];
  return section(
    "Who can act with no approval",
    rows.length ? bullets("items", rows.slice(0, AGENTS_NAMED).map(item)) : paragraph(muted("No agent was observed to.")),
    rows.length > AGENTS_NAMED && paragraph(shown),
  );
}

function unseenPanel() {
  const unjudged = tally(agentList, { unjudged: "1" }, { text: (count) => `All ${counted(count, "agent")} that could not be judged` });
  /** @param {Agent} agent */
  const item = (agent) => {
    const gap = gapsByAgent().get(agent)?.[0];
    return [agentColumn.cell(agent, {}), small(joined([gapsLink(agent), gap ? gap.why : agent.gaps > 0 && "in an agent that it hands off to"], ": "))];
  };
  /** @type {[{ count: number, shown: Child }, string][]} */
  const totals = [
    [tally(gapList, {}, asCountOf("gap")), " where code could not be followed"],
    [tally(fileList, { state: "not read in full" }, asCountOf("file")), " not read in full"],
    [tally(fileList, { state: "skipped" }, asCountOf("path")), " skipped by a default or a setting"],
    [tally(warningList, {}, asCountOf("warning")), " from the scan"],
    [tally(agentList, { tests: "only" }, asCountOf("agent")), " under test paths, left out of the counts of agents"],
  ];
  const [[gaps], [lost]] = totals;
  const isWhole = !gaps.count && !lost.count && !unjudged.count && data.repositories.every((source) => source.records_gaps);
  const named = unjudged.rows.slice(0, unjudged.count > AGENTS_NAMED ? AGENTS_NAMED - 1 : undefined);
  return section(
    "What could not be seen",
    isWhole && data.agents.some((agent) => !agent.is_test) && paragraph("Every agent’s code was followed to its end."),
    bullets("totals", totals.map(([{ count, shown }, rest]) => count > 0 && [shown, rest])),
    named.length ? bullets("items", named.map(item)) : paragraph(small(LIMITS)),
    unjudged.count > named.length && paragraph(unjudged.shown),
  );
}

function actionTable() {
  const byCapability = grouped(data.agents.filter((agent) => !agent.is_test), (agent) => agent.reach.map((path) => path.capability));
  const rows = [...actions.keys()].filter((can) => byCapability.has(can));
  /** @type {Column<string>[]} */
  const counts = GUARDS.map((approval) => ({ heading: APPROVALS[approval], isNumber: true, cell: (can) => tally(agentList, { can, approval }, { among: byCapability.get(can) }).cell }));
  /** @type {Column<string>} */
  const unknown = { heading: "Not known", isNumber: true, cell: (can) => tally(agentList, { can, unjudged: "1" }).cell };
  const columns = [{ heading: "Agents that can", cell: (/** @type {string} */ can) => capital(actionOf(can)) }, ...counts, unknown];
  const explanation = "Each by its least guarded path, handoffs included. “Not known” counts the other agents that have a gap.";
  return rows.length > 0 && section("What the agents can do", lead(explanation), table(rows, columns, "counts"));
}

function fixes() {
  const open = rowsAt(findingList, {}).filter((finding) => !kindOf(finding).is_good_news);
  const groups = [...grouped(open, (finding) => [`${kindOf(finding).rule} ${finding.severity}`]).values()];
  // A missing approval is only `info`, yet it is what the answer above is about.
  /** @param {Finding[]} group */
  const urgency = ([first]) => (first.confidence === "low" ? 9 : kindOf(first).rule === UNAPPROVED_TOOL ? 1.5 : SEVERITIES.indexOf(first.severity));
  const items = groups.sort((one, other) => urgency(one) - urgency(other)).slice(0, FIXES_SHOWN).map((group) => {
    const [first, { rule, remediation }] = [group[0], kindOf(group[0])];
    const all = tally(findingList, { rule, severity: first.severity }, { among: group, text: (count) => `all ${counted(count, "finding")}` });
    const where = joined([first.place, isOrganisation && repositoryName(first)], " in ");
    return [severityTag(first), box("", findingLink(first), " ", small(rule), small(where, group.length > 1 && [" · ", all.shown]), paragraph(prose(remediation)))];
  });
  const all = tally(findingList, {}, { text: (count) => `All ${counted(count, "finding")}` });
  return section("What to fix first", items.length ? [bullets("items fixes", items), paragraph(all.shown)] : paragraph(muted("No finding was raised.")));
}

/**
 * @template T
 * @param {string} heading @param {List<T>} list
 */
function appendix(heading, list) {
  const { count } = tally(list, {});
  const tooMany = `There are ${counted(count, list.noun)}. To print them, or those that a filter leaves, print their own view.`;
  return medium.isPaper && count > 0 && section(heading, count > MOST_PRINTED ? paragraph(tooMany) : listing(list, {}));
}

function overviewView() {
  const hasAgents = data.agents.some((agent) => !agent.is_test);
  const kinds = [...new Set(data.extensions.map((row) => row.kind))];
  const scores = hasAgents && exposureTable();
  const versions = [...new Set(data.repositories.map((source) => source.version))];
  return [
    element("p", { class: "kicker" }, "AI agent report · ", isOrganisation ? tally(repositoryList, {}, asCountOf("repository")).shown : scanned(data.repositories[0])),
    box("headline", headline()),
    hasAgents && [gravestAnswer(), levelBar()],
    notices(),
    box("panels", hasAgents && unattendedPanel(), unseenPanel()),
    actionTable(),
    fixes(),
    isOrganisation && groupSection(repositoryList),
    data.agents.some((agent) => agent.owners.length) && groupSection(ownerList),
    kinds.length > 0 && section("MCP servers, skills and hooks", paragraph(joined(kinds.map((kind) => tally(extensionList, { kind }, asCountOf(kind)).shown), ", ", " and "), ".")),
    scores && section("Exposure scores", lead(SCORES_EXPLAINED), scores),
    appendix("Agents", agentList),
    appendix("Code not followed", gapList),
    element("footer", {}, `Scanned with Stoa ${versions.join(", ")}.`, hasAgents && !data.repositories.some((source) => source.is_declared) &&
      prose(" No agent is declared, so no contradiction was looked for; `stoa init declarations` starts the file.")),
  ];
}

// The list of agents. Its filters ask what `stoa agents` asks, of the same rows.

const ANY_GRAVEST = data.gravest.join(",");
const APPROVALS = { none: "No approval observed", unapproved: "No approval, no cap", bounded: "No approval, capped", approved: "A person approves" };

/** Approval is judged on each capability's own path. @param {Path} path @param {Address} address */
function concerns(path, { can, approval }) {
  const isNamed = can ? can.split(",").includes(path.capability) : Boolean(path.is_high_impact);
  return isNamed && (!approval || (approval === "none" ? path.guard !== "approved" : path.guard === approval));
}

/** @param {Agent} agent @param {Address} address */
function fitsReach(agent, address) {
  if (!address.can && !address.approval) return true;
  return !address.can && address.approval === "none" ? agent.is_unattended : agent.reach.some((path) => concerns(path, address));
}

/** Whether the answer for this agent lies behind a gap. @param {Agent} agent @param {Address} address */
function cannotJudge(agent, address) {
  if (!address.can) return agent.level === "indeterminate";
  const asksUnapproved = address.approval && address.approval !== "approved";
  return (agent.has_unapproved_gap || (!asksUnapproved && agent.gaps > 0)) && !fitsReach(agent, address);
}

/** @param {Path} path */
const pathTag = (path) => tag(path.is_high_impact ? path.guard : "plain", actionOf(path.capability));

/** An agent's side effects under their guards, with any other reach that is asked about. @param {Agent} agent @param {Address} address */
function reachOf(agent, address) {
  const shown = agent.reach.filter((path) => path.is_high_impact || concerns(path, { can: address.can }));
  const lines = GUARDS.flatMap((guard) => {
    const paths = shown.filter((path) => path.guard === guard);
    const holders = [...new Set(paths.flatMap((path) => path.handoff?.[1] ?? []))];
    const through = holders.length > 0 && small(paths.every((path) => path.handoff) ? "through " : "partly through ", joined(agentsAt(holders).map(agentLink)));
    return paths.length ? box("guarded", small(`${capital(GUARD_WORDS[guard])}:`), " ", joined(paths.map(pathTag), " "), " ", through) : [];
  });
  return lines.length ? lines : muted(agent.has_unapproved_gap || agent.gaps ? "Not known" : "No side effect observed");
}

/** @param {Agent} agent */
const gapsLink = (agent) => agent.gaps > 0 && link({ ...agentAddress(agent), at: "gaps" }, counted(agent.gaps, "gap"));

/** @param {Agent} agent */
const findingsTally = (agent) => tally(findingList, { ...scopeOf(agent), agent: agent.id }, { among: findingsByAgent().get(agent) ?? [] });

/** @param {Agent} agent */
const marksOf = (agent) => [agent.is_open && [" ", tag("medium", "anyone can start it")], agent.is_test && [" ", tag("test")]];

/** @type {Column<Agent>} */
const agentColumn = { heading: "Agent", order: (agent) => agent.name, cell: (agent) => [agentLink(agent), marksOf(agent), placeIn(agent, agent.place)] };

/** @type {Column<Agent>} */
const ownerColumn = { heading: "Owner", order: (agent) => ownersOf(agent)[0], cell: (agent) => agent.owners.join(", ") };

/** @type {List<Agent>} */
const agentList = {
  view: "agents",
  noun: "agent",
  rows: () => data.agents,
  text: (agent) => [
    agent.name, agent.id, agent.place, repositoryName(agent), agent.owners, agent.facts.flatMap(([, values]) => values),
    agent.reach.flatMap((path) => [path.capability, actionOf(path.capability)]), agent.tools.map((index) => data.tools[index].name ?? ""),
  ],
  filters: [
    {
      key: "can",
      unset: "Any capability",
      values: (agent) => agent.reach.flatMap(({ capability, is_mechanism }) => (is_mechanism ? [] : data.gravest.includes(capability) ? [ANY_GRAVEST, capability] : capability)),
      test: (agent, _, address) => (address.unjudged ? cannotJudge : fitsReach)(agent, address),
      order: [ANY_GRAVEST, ...actions.keys()],
      name: (choice) => capital(choice.split(",").map(actionOf).join(" or ")) + (actions.has(choice) ? ` (${choice})` : ""),
    },
    // The test of `can` judges these two with it.
    { key: "approval", unset: "Any approval", values: () => Object.keys(APPROVALS), test: () => true, order: Object.keys(APPROVALS), name: (choice) => new Map(Object.entries(APPROVALS)).get(choice) ?? choice },
    { key: "unjudged", unset: "Those that match", values: () => [], test: () => true, name: () => "Could not be judged", isHidden: true },
    { key: "level", unset: "Any level", values: (agent) => [agent.level], order: LEVELS, name: (level) => capital(levelWords(level)) },
    repositoryFilter,
    { key: "owner", unset: "Any owner", values: ownersOf },
    { key: "framework", unset: "Any framework", values: (agent) => agent.frameworks },
    { key: "starter", unset: "Any starter", values: (agent) => (agent.is_open ? ["anyone"] : []), name: () => "Anyone can start it" },
    { key: "exposure", unset: "Any exposure", values: (agent) => agent.scores.map(([dimension, exposure]) => `${dimension}: ${exposure}`), name: words, isHidden: true },
    testsFilter,
  ],
  columns: [
    agentColumn,
    { heading: "Level", order: (agent) => LEVELS.indexOf(agent.level), cell: (agent) => levelTag(agent.level) },
    { heading: "Can", cell: reachOf },
    ...(data.agents.some((agent) => agent.owners.length) ? [ownerColumn] : []),
    { heading: "Not seen", isNumber: true, order: (agent) => agent.gaps, cell: gapsLink },
    { heading: "Findings", isNumber: true, order: (agent) => findingsTally(agent).count, cell: (agent) => findingsTally(agent).cell },
  ],
  remark(address) {
    const unjudged = tally(agentList, { ...address, level: undefined, unjudged: "1" }, { text: (count) => `${counted(count, "agent")} could not be judged` });
    const tests = tally(agentList, { ...address, tests: "only" }, { text: (count) => `${numerals.format(count)} under test paths` });
    return [!address.unjudged && unjudged.count > 0 && [" · ", unjudged.shown], !address.tests && tests.count > 0 && [" · ", tests.shown, " left out"]];
  },
};

const agentsView = () => [title("Agents"), data.agents.length ? listing(agentList) : paragraph("No agent was observed.")];

// The lists of agents, findings and risks.

/** @param {[string, string][]} reach */
const reachTags = (reach) => (reach.length ? joined(reach.map(([name, guard]) => tag(guard, name)), " ") : muted("none observed"));

function agentsView() {
  if (!allAgents.length) return [title("Agents"), paragraph("No agent was observed.")];
  /** @param {AgentRow} row */
  const openFindings = (row) => row.findings.filter(isOpen).length;
  /** @type {Listing<AgentRow>} */
  const spec = {
    noun: "agent",
    rows: allAgents,
    sort: "-autonomy",
    text: ({ title, owner, agent, reach, source }) => [
      title, owner, source.name, agent.id, agent.name, agent.path, agent.frameworks, agent.models, agent.integrations,
      reach.map(([name]) => name), agent.tools?.map((tool) => tool.name),
    ],
    filters: [
      repositoryFilter,
      { key: "autonomy", any: "Any autonomy", values: (row) => [row.autonomy, isUnattended(row) ? "no approval" : ""] },
      { key: "capability", any: "Any capability", values: (row) => row.reach.map(([name]) => name) },
      { key: "framework", any: "Any framework", values: ({ agent }) => [...agent.frameworks, agent.platform ?? ""] },
      { key: "owner", any: "Any owner", values: (row) => [row.owner] },
    ],
    columns: [
      { heading: "Agent", order: (row) => row.title, cell: (row) => [agentLink(row), whereIn(row.source, row.agent.path, row.agent.line)] },
      { heading: "Autonomy", order: (row) => AUTONOMIES.indexOf(row.autonomy), cell: (row) => tag(row.autonomy) },
      { heading: "Reach", cell: (row) => reachTags(row.reach) },
      { heading: "Owner", order: (row) => row.owner, cell: (row) => (row.owner === NO_OWNER ? muted(NO_OWNER) : row.owner) },
      { heading: "Tools", isNumber: true, order: ({ agent }) => agent.tools?.length ?? 0, cell: ({ agent }) => agent.tools?.length ?? 0 },
      { heading: "Findings", isNumber: true, order: openFindings, cell: openFindings },
      {
        heading: "Worst",
        order: ({ agent }) => SEVERITIES.indexOf(agent.highest_severity ?? ""),
        cell: ({ agent }) => agent.highest_severity && tag(agent.highest_severity),
      },
    ],
  };
  return [title("Agents"), listing(spec)];
}

/** @param {FindingRow} row */
const weightOf = (row) => (isOpen(row) ? SEVERITIES.indexOf(row.finding.severity) * 10 + SEVERITIES.indexOf(row.finding.confidence) : -1);

/** @param {FindingRow} row */
function statesOf(row) {
  if (!isOpen(row)) return ["suppressed"];
  const { introduced, review } = row.finding;
  return ["open", introduced ? "introduced" : "", isContradiction(row) ? "contradiction" : "", review ? "reviewed" : ""];
}

/** @type {Column<FindingRow>[]} */
const findingColumns = [
  {
    heading: "Finding",
    order: ({ finding }) => `${finding.path} ${finding.line}`,
    cell: (row) => [findingLink(row), whereIn(row.source, row.finding.path, row.finding.line)],
  },
  { heading: "Severity", order: weightOf, cell: (row) => (isOpen(row) ? tag(row.finding.severity) : tag("suppressed")) },
  { heading: "Rule", order: ({ finding }) => finding.rule_id, cell: ({ finding }) => finding.rule_id },
  { heading: "Confidence", order: ({ finding }) => SEVERITIES.indexOf(finding.confidence), cell: ({ finding }) => finding.confidence },
];

function findingsView() {
  if (!allFindings.length) return [title("Findings"), paragraph("No finding was raised.")];
  /** @type {Listing<FindingRow>} */
  const spec = {
    noun: "finding",
    rows: allFindings,
    sort: "-severity",
    text: ({ finding, agents, source }) => [
      finding.rule_id, finding.title, finding.message, finding.path, finding.snippet, finding.fingerprint, finding.cwe, source.name,
      classesOf(finding), agents.flatMap((row) => [row.title, row.agent.id]),
    ],
    filters: [
      repositoryFilter,
      { key: "severity", any: "Any severity", values: (row) => [row.finding.severity, isSerious(row) ? "critical or high" : ""] },
      { key: "rule", any: "Any rule", values: ({ finding }) => [finding.rule_id] },
      { key: "class", any: "Any class", values: ({ finding }) => classesOf(finding) },
      { key: "state", any: "Any state", values: statesOf },
      { key: "owner", any: "Any owner", values: ({ agents }) => agents.map((agent) => agent.owner) },
    ],
    columns: [
      ...findingColumns,
      {
        heading: "Agents",
        order: ({ agents }) => agents[0]?.title ?? "",
        cell: ({ agents }) => [joined(agents.slice(0, 2).map(agentLink)), agents.length > 2 && muted(` and ${agents.length - 2} more`)],
      },
    ],
  };
  return [title("Findings"), listing(spec)];
}

/** @param {Finding} finding */
function classesOf({ crosswalk }) {
  return [crosswalk?.owasp_llm_2025, crosswalk?.owasp_agentic, crosswalk?.eu_ai_act].flatMap((id) => id || []);
}

/** @typedef {{ source: Source, name: string, agentId: string, row?: AgentRow, dimension?: Dimension, risk?: Risk }} RiskRow */

/** The register's rows, and every moderate or elevated exposure that has none. @param {Source} source */
function risksOf(source) {
  const unmatched = new Map((source.registry.risk_register ?? []).map((risk) => [risk.risk_id, risk]));
  const register = new Map(unmatched);
  /** @type {RiskRow[]} */
  const rows = [];
  for (const row of source.agents.values()) {
    const ids = [row.agent.id, row.agent.declared_under, ...(row.agent.id_aliases ?? [])];
    for (const dimension of row.agent.dimension_assessment?.dimensions ?? []) {
      const risk = ids.map((id) => register.get(`${dimension.id}/${id}`)).find(Boolean);
      if (risk) unmatched.delete(risk.risk_id);
      else if (!["moderate", "elevated"].includes(dimension.exposure)) continue;
      rows.push({ source, name: dimensionName(source, dimension.id), agentId: row.agent.id, row, dimension, risk });
    }
  }
  for (const risk of unmatched.values()) {
    const slash = risk.risk_id.lastIndexOf("/");
    const agentId = risk.risk_id.slice(slash + 1);
    rows.push({ source, name: dimensionName(source, risk.risk_id.slice(0, slash)), agentId, row: source.agents.get(agentId), risk });
  }
  return rows;
}

function risksView() {
  const rows = sources.flatMap(risksOf);
  if (!rows.length) return [title("Risk register"), paragraph("No risk is declared, and no exposure was scored moderate or elevated.")];
  /** @param {RiskRow} row */
  const treatment = ({ risk }) => (risk ? risk.treatment ?? "undecided" : "not in the register");
  /** @param {RiskRow} row */
  const owner = ({ risk, row }) => risk?.owner || row?.owner || NO_OWNER;
  /** @type {Listing<RiskRow>} */
  const spec = {
    noun: "risk",
    rows,
    sort: "-residual",
    text: (row) => [row.name, row.agentId, row.row?.title, owner(row), row.risk?.rationale],
    filters: [
      repositoryFilter,
      { key: "dimension", any: "Any dimension", values: (row) => [row.name] },
      { key: "treatment", any: "Any treatment", values: (row) => [treatment(row)] },
      { key: "owner", any: "Any owner", values: (row) => [owner(row)] },
    ],
    columns: [
      {
        heading: "Agent",
        order: (row) => row.row?.title ?? row.agentId,
        cell: ({ row, agentId, source }) => (row ? [agentLink(row), whereIn(source, row.agent.path)] : [code(agentId), small("not in this scan")]),
      },
      { heading: "Dimension", order: (row) => row.name, cell: (row) => row.name },
      {
        heading: "Inherent",
        isNumber: true,
        order: ({ dimension }) => dimension?.score_before_controls ?? -1,
        cell: ({ dimension }) => dimension?.score_before_controls ?? "–",
      },
      { heading: "Residual", isNumber: true, order: ({ dimension }) => dimension?.score ?? -1, cell: ({ dimension }) => dimension?.score ?? "–" },
      { heading: "Exposure", cell: ({ dimension }) => dimension && tag(dimension.exposure) },
      {
        heading: "Treatment",
        order: treatment,
        cell: (row) => (row.risk ? [treatment(row), row.risk.status && `, ${words(row.risk.status)}`, small(row.risk.rationale)] : muted(treatment(row))),
      },
      { heading: "Owner", order: owner, cell: (row) => (owner(row) === NO_OWNER ? muted(NO_OWNER) : owner(row)) },
      { heading: "Review by", order: ({ risk }) => risk?.review_by ?? "9999", cell: ({ risk }) => risk?.review_by },
    ],
  };
  const lead = "The inherent score is before credit for observed controls, and the residual score after it. Treatments come from `stoa-declared.toml`.";
  return [title("Risk register"), paragraph(muted(prose(lead))), listing(spec)];
}

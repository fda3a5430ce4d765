// Exposure scores, and the register of how their owners treat them.

const SCORES_EXPLAINED = "A score from 0 to 100 ranks where to look first, and is no probability. Findings and capabilities add to it, " +
  "and observed controls take from it. From 25 it is moderate, and from 55 elevated.";
const OVERDUE = "overdue";

/** @param {Row} row @param {string} id */
const dimensionOf = (row, id) => data.repositories[row.repository].dimensions.find((dimension) => dimension.id === id);
/** @param {Row} row @param {string} id */
const dimensionName = (row, id) => dimensionOf(row, id)?.name || id;
/** @param {Row} row @param {string} id */
const dimensionCell = (row, id) => [element("span", { class: "subject" }, dimensionName(row, id)), small(dimensionOf(row, id)?.definition)];

/** By the reader's clock, since the page may be opened long after it was written. @param {Risk} risk */
function isOverdue({ declared }) {
  const day = declared?.review_by ?? "";
  return /^\d{4}-\d\d-\d\d/.test(day) && day.slice(0, 10) < new Date().toISOString().slice(0, 10) && declared?.status !== "closed";
}

/** The register's rows, and every other moderate or elevated exposure outside tests. @returns {Risk[]} */
function allRisks() {
  const declared = data.risks.map((risk) => ({ ...risk, score: risk.agent === null ? undefined : data.agents[risk.agent].scores.find(([id]) => id === risk.dimension) }));
  const registered = new Set(declared.map((risk) => risk.score));
  const others = data.agents.flatMap(({ repository, id, scores, is_test }, agent) => scores
    .filter((score) => !is_test && !registered.has(score) && ["moderate", "elevated"].includes(score[1]))
    .map((score) => ({ repository, dimension: score[0], agent_id: id, agent, score })));
  /** @param {Risk} risk */
  const weight = (risk) => (isOverdue(risk) ? 2000 : 0) + (risk.declared ? 1000 : 0) + (risk.score?.[2] ?? 0);
  return [...declared, ...others].sort((one, other) => weight(other) - weight(one));
}

/** @param {Risk} risk */
const agentOfRisk = (risk) => (risk.agent === null ? undefined : data.agents[risk.agent]);
/** @param {Risk} risk */
const treatmentOf = ({ declared }) => (declared ? declared.treatment ?? "undecided" : "not in the register");
/** @param {Risk} risk */
const riskOwner = (risk) => risk.declared?.owner || agentOfRisk(risk)?.owners[0] || NO_OWNER;

/** @type {List<Risk>} */
const riskList = {
  view: "risks",
  noun: "risk",
  rows: once(allRisks),
  text: (risk) => [dimensionName(risk, risk.dimension), risk.agent_id, agentOfRisk(risk)?.name, riskOwner(risk), risk.declared?.rationale, repositoryName(risk)],
  filters: [
    { key: "dimension", unset: "Any dimension", values: (risk) => [dimensionName(risk, risk.dimension)] },
    { key: "treatment", unset: "Any treatment", values: (risk) => [treatmentOf(risk)], name: capital },
    { key: "review", unset: "Any review date", values: (risk) => (isOverdue(risk) ? [OVERDUE] : []), name: () => "Review overdue" },
    repositoryFilter,
    { key: "owner", unset: "Any owner", values: (risk) => [riskOwner(risk)] },
  ],
  columns: [
    {
      heading: "Agent",
      order: (risk) => agentOfRisk(risk)?.name ?? risk.agent_id,
      cell: (risk, address) => (risk.agent === null ? [code(risk.agent_id), small("not in this scan")] : agentColumn.cell(data.agents[risk.agent], address)),
    },
    { heading: "Dimension", order: (risk) => risk.dimension, cell: (risk) => [dimensionName(risk, risk.dimension), risk.score && [" ", tag(risk.score[1])]] },
    { heading: "Inherent", isNumber: true, order: ({ score }) => score?.[3] ?? -1, cell: ({ score }) => score?.[3] },
    { heading: "Residual", isNumber: true, order: ({ score }) => score?.[2] ?? -1, cell: ({ score }) => score?.[2] },
    {
      heading: "Treatment",
      order: treatmentOf,
      cell: (risk) => (risk.declared ? [treatmentOf(risk), risk.declared.status && `, ${words(risk.declared.status)}`, small(risk.declared.rationale)] : muted(treatmentOf(risk))),
    },
    { heading: "Owner", order: riskOwner, cell: (risk) => riskOwner(risk) !== NO_OWNER && riskOwner(risk) },
    {
      heading: "Review by",
      order: (risk) => risk.declared?.review_by ?? "9999",
      cell: (risk) => (isOverdue(risk) ? tag("high", `${risk.declared?.review_by}, ${OVERDUE}`) : risk.declared?.review_by),
    },
  ],
};

function risksView() {
  const explanation = " The inherent score is before the credit for controls, and the residual after it. Treatments come from `stoa-declared.toml`.";
  const none = "No risk is declared, and no exposure was scored moderate or elevated.";
  return [title("Risk register"), lead(prose(SCORES_EXPLAINED + explanation)), riskList.rows().length ? listing(riskList) : paragraph(none)];
}

/** How many agents are exposed in each dimension of any repository. */
function exposureTable() {
  const all = data.repositories.flatMap((source, repository) => source.dimensions.map(({ id }) => ({ repository, id })));
  const rows = [...grouped(all, ({ id }) => [id]).values()].map(([first]) => first);
  const byExposure = grouped(data.agents, (agent) => agent.scores.map(([id, exposure]) => `${id}: ${exposure}`));
  /** @type {Column<(typeof rows)[number]>[]} */
  const counts = ["elevated", "moderate", "not-assessable"].map((exposure) => ({
    heading: capital(words(exposure)),
    isNumber: true,
    cell: ({ id }) => tally(agentList, { exposure: `${id}: ${exposure}` }, { among: byExposure.get(`${id}: ${exposure}`) ?? [] }).cell,
  }));
  return rows.length > 0 && table(rows, [{ heading: "Agents by dimension", cell: (row) => dimensionCell(row, row.id) }, ...counts], "counts");
}

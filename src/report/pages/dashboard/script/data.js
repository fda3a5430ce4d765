// The envelope, indexed once.

const SEVERITIES = ["info", "low", "medium", "high", "critical"];
const AUTONOMIES = ["recommend_only", "human_approved", "indeterminate", "bounded_autonomous", "unrestricted_autonomous"];
const GUARDS = ["plain", "approved", "bounded", "unapproved"];
const NO_OWNER = "no owner";

/** @type {Envelope} */
const envelope = JSON.parse(document.getElementById("stoa-data")?.textContent ?? "");
const sources = [envelope, ...envelope.other_repositories].map(indexed);
const isOrganisation = sources.length > 1;
const allAgents = sources.flatMap((source) => [...source.agents.values()]);
const allFindings = sources.flatMap((source) => [...source.findings.values()]);

/** @param {Repository} repository @param {number} number @param {Repository[]} all @returns {Source} */
function indexed(repository, number, all) {
  const { name } = repository.registry.repository;
  const duplicates = all.slice(0, number).filter((other) => other.registry.repository.name === name).length;
  /** @type {Source} */
  const source = { ...repository, number, name: duplicates ? `${name} (${duplicates + 1})` : name, agents: new Map(), findings: new Map() };
  /** Several agents can carry one finding. @param {Finding} finding */
  const rowOf = (finding) => {
    const row = source.findings.get(finding.fingerprint) ?? { source, finding, agents: [] };
    source.findings.set(finding.fingerprint, row);
    return row;
  };
  repository.registry.agents.forEach((agent, index) => {
    const reach = Object.entries(repository.derived[index].reach);
    const row = {
      source,
      agent,
      index,
      title: agent.label || agent.display_name?.trim() || agent.name,
      autonomy: agent.autonomy_level?.level ?? "indeterminate",
      owner: agent.declared?.owner || agent.codeowners[0] || NO_OWNER,
      reach: reach.sort(([, one], [, other]) => GUARDS.indexOf(other) - GUARDS.indexOf(one)),
      findings: agent.findings.map(rowOf),
    };
    for (const finding of row.findings) finding.agents.push(row);
    source.agents.set(agent.id, row);
  });
  repository.registry.repository_findings.forEach(rowOf);
  return source;
}

/** @param {AgentRow} row */
const isUnattended = (row) => row.autonomy.endsWith("_autonomous");
/** @param {FindingRow} row */
const isOpen = (row) => !row.finding.suppressed;
/** @param {FindingRow} row */
const isSerious = (row) => ["critical", "high"].includes(row.finding.severity);
/** @param {FindingRow} row */
const isContradiction = (row) => Object.hasOwn(row.source.declarations, row.finding.fingerprint);
/** @param {Source} source */
const repositoryOf = (source) => (isOrganisation ? source.name : undefined);
/** @param {AgentRow} row */
const agentLink = (row) => link({ view: "agent", repository: repositoryOf(row.source), id: row.agent.id }, row.title);
/** @param {FindingRow} row */
const findingLink = (row, text = row.finding.title) =>
  link({ view: "finding", repository: repositoryOf(row.source), id: row.finding.fingerprint }, text);
/** @param {Source} source @param {string} id */
const dimensionName = (source, id) => source.taxonomy?.dimensions.find((rollup) => rollup.id === id)?.name ?? id;
/** @param {Source} source @param {string} path @param {number} [line] */
const whereIn = (source, path, line) => small(isOrganisation && `${source.name} · `, path, line && `:${line}`);

/** @type {Filter<{ source: Source }>} */
const repositoryFilter = { key: "repository", any: "Any repository", values: (row) => (isOrganisation ? [row.source.name] : []) };

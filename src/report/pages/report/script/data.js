// The rows, and the ways between them.

/** @type {Data} */
const data = JSON.parse(document.getElementById("stoa-view")?.textContent ?? "");
const isOrganisation = data.repositories.length > 1;

/** From the worst. */
const SEVERITIES = ["critical", "high", "medium", "low", "info"];
const LEVELS = ["unrestricted_autonomous", "bounded_autonomous", "indeterminate", "human_approved", "recommend_only"];
/** @type {Guard[]} */
const GUARDS = ["unapproved", "bounded", "approved"];
const GUARD_WORDS = { unapproved: "no approval observed", bounded: "capped, no approval observed", approved: "a person approves" };
const NO_OWNER = "no owner";
const actions = new Map(data.actions);

/**
 * The rows under each of their keys.
 * @template T, Key
 * @param {T[]} rows @param {(row: T) => Key[]} keysOf
 */
function grouped(rows, keysOf) {
  /** @type {Map<Key, T[]>} */
  const groups = new Map();
  for (const row of rows) {
    for (const key of new Set(keysOf(row))) {
      if (!groups.get(key)?.push(row)) groups.set(key, [row]);
    }
  }
  return groups;
}

/**
 * Works a value out when it is first needed.
 * @template T
 * @param {() => T} make
 */
function once(make) {
  /** @type {T | undefined} */
  let made;
  return () => (made ??= make());
}

/** @param {number[]} indexes */
const agentsAt = (indexes) => indexes.map((index) => data.agents[index]);
/** @param {Finding} finding */
const carriersOf = (finding) => agentsAt([...finding.agents, ...(finding.neighbours ?? [])]);
/** @param {Gap} gap */
const agentsBefore = (gap) => [...new Set(agentsAt(gap.ways.map(([agent]) => agent)))];
const findingsByAgent = once(() => grouped(data.findings, carriersOf));
const gapsByAgent = once(() => grouped(data.gaps, agentsBefore));

/** @param {Agent} agent */
const ownersOf = (agent) => (agent.owners.length ? agent.owners : [NO_OWNER]);
/** The words that follow "can". @param {string} capability */
const actionOf = (capability) => actions.get(capability) ?? words(capability);
/** @param {string} level */
const levelWords = (level) => words(level.replace("_autonomous", ""));
/** @param {string} level */
const levelTag = (level) => tag(level, levelWords(level));
/** @param {Row} row */
const repositoryName = (row) => data.repositories[row.repository].name;
/** @param {Row} row @returns {Address} */
const scopeOf = (row) => ({ repository: isOrganisation ? repositoryName(row) : undefined });
/** @param {Row} row @param {string} place */
const placeIn = (row, place) => element("small", { class: "place" }, isOrganisation && `${repositoryName(row)} · `, place);

/** By its id, which a rescan keeps. @param {Agent} agent @returns {Address} */
const agentAddress = (agent) => ({ view: "agent", ...scopeOf(agent), id: agent.id });
/** @param {Agent} agent */
const agentLink = (agent) => link(agentAddress(agent), agent.name);
/** @param {Finding} finding @param {Child} text */
const findingLink = (finding, text = data.kinds[finding.kind].title) => link({ view: "finding", ...scopeOf(finding), id: finding.fingerprint }, text);

/** A few agents, and a link to the view that names them all. @param {Agent[]} agents @param {Address} all */
function someAgents(agents, all) {
  const shown = agents.slice(0, agents.length > 3 ? 2 : 3);
  return [joined(shown.map(agentLink)), agents.length > shown.length && [" and ", link(all, `${numerals.format(agents.length - shown.length)} more`)]];
}

/**
 * The one row that an address names, else a view that says why there is none.
 * @template {Row} T
 * @param {T[]} rows @param {Address} address @param {string} noun @param {(row: T) => Child} draw @param {(row: T) => Child} linkTo
 */
function onlyRow(rows, address, noun, draw, linkTo) {
  // Another repository may have the same id, so it is offered, and never taken for the one that was meant.
  const meant = rows.filter((row) => !address.repository || repositoryName(row) === address.repository);
  if (meant.length === 1) return draw(meant[0]);
  return [
    title(meant.length ? `Which ${noun}?` : `No such ${noun}`),
    !meant.length && paragraph(`It is not in this scan${address.repository ? ` of ${address.repository}` : ""}.`),
    rows.length > 0 && [paragraph("These have its id:"), bullets("", rows.map((row) => [linkTo(row), ` in ${repositoryName(row)}`]))],
    paragraph(link({ view: `${noun}s` }, `All ${noun}s`)),
  ];
}

/** @type {Filter<Row>} */
const repositoryFilter = { key: "repository", unset: "Any repository", values: (row) => [repositoryName(row)] };

/** @type {Filter<{ is_test: boolean }>} */
const testsFilter = {
  key: "tests",
  unset: "Without tests",
  values: (row) => (row.is_test ? ["with", "only"] : []),
  test: (row, choice) => choice === "with" || row.is_test === (choice === "only"),
  name: (choice) => (choice === "only" ? "Only tests" : "With tests"),
};

/**
 * @template T
 * @param {(row: T) => Agent[]} agentsOf @returns {Filter<T>}
 */
function agentFilter(agentsOf) {
  /** @param {string} id */
  const name = (id) => data.agents.find((agent) => agent.id === id)?.name ?? id;
  return { key: "agent", unset: "Any agent", values: (row) => agentsOf(row).map((agent) => agent.id), name, isHidden: true };
}

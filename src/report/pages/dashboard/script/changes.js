// Drift from a baseline, and trends over commits.

/** @type {[string, (entry: HistoryEntry) => number][]} */
const MEASURES = [
  ["Agents", (entry) => entry.agents],
  ["Can act with no approval", (entry) => entry.unattended_agents],
  ["Critical or high findings", (entry) => entry.findings.critical + entry.findings.high],
  ["Contradictions", (entry) => entry.contradictions],
];

/** @param {string} name @param {Record<string, string | number>} attributes @param {...Child} children */
function shape(name, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, String(value));
  fill(made, {}, children);
  return made;
}

/** A line from zero up, with a point for each commit. @param {number[]} values */
function chart(values) {
  const top = Math.max(1, ...values);
  const points = values.map((value, index) => [5 + (230 * index) / (values.length - 1), 55 - (50 * value) / top]);
  return shape(
    "svg",
    { viewBox: "0 0 240 60", role: "img", "aria-label": values.join(", ") },
    shape("line", { x1: 0, y1: 55, x2: 240, y2: 55 }),
    shape("polyline", { points: points.join(" ") }),
    points.map(([cx, cy], index) => shape("circle", { cx, cy, r: 3 }, shape("title", {}, values[index]))),
  );
}

/** @param {Source} source */
function trendsOf({ history }) {
  const charts = history.length > 1 && MEASURES.map(([name, measure]) => {
    const values = history.map(measure);
    const change = values[values.length - 1] - values[0];
    const since = change ? `${change > 0 ? "up" : "down"} ${Math.abs(change)}` : "no change";
    return element("div", {}, element("b", {}, values[values.length - 1]), `${name}: ${since}`, chart(values));
  });
  return [
    charts ? element("div", { class: "figures trends" }, charts) : paragraph(muted("One commit is recorded. Charts appear with the second.")),
    table([...history].reverse(), [
      { heading: "Commit", cell: (entry) => [code(entry.commit.slice(0, 7)), " ", muted(entry.date.slice(0, 10))] },
      ...MEASURES.map(([heading, cell]) => ({ heading, cell, isNumber: true })),
    ]),
  ];
}

function trendsView() {
  const recorded = sources.filter((source) => source.history.length > 0);
  const none = "No commit is recorded. Each dashboard of a scan in a git repository adds its commit to `.stoa/history/`.";
  return [
    title("Trends"),
    !recorded.length && paragraph(prose(none)),
    recorded.map((source) => (isOrganisation ? section(source.name, trendsOf(source)) : trendsOf(source))),
  ];
}

/** Everything in a repository's diff, a row for each change. @param {Source} source @returns {DriftRow[]} */
function driftOf(source) {
  if (!source.diff) return [];
  const { agents, findings, review } = source.diff;
  const present = [...agents.added, ...agents.changed];
  /** @param {DiffAgent} agent @param {string} kind @param {string} text */
  const about = (agent, kind, text) => ({ source, agent, kind, text, level: "", path: agent.path });
  /** @param {"new" | "resolved"} state */
  const ofFindings = (state) => findings[state].map(({ fingerprint, rule_id, title, severity, path, line }) =>
    ({ source, kind: `${state} finding`, level: state === "new" ? severity : "", text: `${rule_id}: ${title}`, path, line, fingerprint }));
  return [
    ...present.flatMap((agent) => (agent.changes ?? []).map(({ description, drift_severity: level, location, approved }) =>
      ({ ...about(agent, "agent", description), level, path: location.path, line: location.line, isApproved: approved && level !== "info" }))),
    ...agents.removed.map((agent) => ({ ...about(agent, "agent", "is gone"), level: "info" })),
    ...present.flatMap((agent) => (agent.renamed_from ? about(agent, "agent", `was ${agent.renamed_from[agent.renamed_from.label === agent.label ? "name" : "label"]} in ${agent.renamed_from.path}`) : [])),
    ...ofFindings("new"),
    ...review.map(({ path, line, description }) => ({ source, kind: "to review", level: "", text: `${path}: ${description}`, path, line })),
    ...agents.changed.flatMap((agent) => (agent.dimension_delta ?? []).map(({ id, from, to }) =>
      about(agent, "exposure", `goes from ${words(from)} to ${words(to)} in ${dimensionName(source, id).toLowerCase()}`))),
    ...ofFindings("resolved"),
  ];
}

function driftView() {
  const diffs = sources.flatMap((source) => source.diff ?? []);
  const none = "No baseline was given. Use `stoa dashboard --baseline REGISTRY`, or `stoa scan --dashboard --diff-against REF`.";
  if (!diffs.length) return [title("Drift"), paragraph(prose(none))];
  const rows = sources.flatMap(driftOf);
  /** @param {keyof Diff["summary"]} key */
  const total = (key) => diffs.reduce((sum, diff) => sum + diff.summary[key], 0);
  const base = isOrganisation ? `the baselines of ${diffs.length} of ${sources.length} repositories` : diffs[0].base.ref ?? diffs[0].base.commit ?? "the baseline";
  /** @param {DriftRow} row */
  const change = ({ source, agent, fingerprint, text, path, line }) => {
    const [agentRow, findingRow] = [source.agents.get(agent?.agent_id ?? ""), source.findings.get(fingerprint ?? "")];
    return [agent && [agentRow ? agentLink(agentRow) : agent.label, " "], findingRow ? findingLink(findingRow, text) : prose(text), whereIn(source, path, line)];
  };
  /** @type {Listing<DriftRow>} */
  const spec = {
    noun: "change",
    rows,
    sort: "-level",
    text: ({ agent, text, path }) => [agent?.name, agent?.label, text, path],
    filters: [
      repositoryFilter,
      { key: "kind", any: "Any kind", values: (row) => [row.kind] },
      { key: "level", any: "Any level", values: (row) => [row.level] },
    ],
    columns: [
      { heading: "Change", order: (row) => row.path, cell: change },
      { heading: "Kind", order: (row) => row.kind, cell: (row) => row.kind },
      { heading: "Level", order: (row) => SEVERITIES.indexOf(row.level), cell: (row) => row.level && [tag(row.level), row.isApproved && [" ", tag("approved")]] },
    ],
  };
  return [
    title("Drift"),
    paragraph(muted(`Since ${base}: ${counted(total("agents_added"), "agent")} added, ${total("agents_changed")} changed, ${total("agents_removed")} removed.`)),
    rows.length ? listing(spec) : paragraph("No change was observed."),
  ];
}

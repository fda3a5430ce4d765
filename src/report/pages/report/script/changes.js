// Drift from a baseline, and trends over commits.

const UNAPPROVED_DRIFT = "high drift, not approved";

const findingsByFingerprint = once(() => grouped(data.findings, (finding) => [finding.fingerprint]));

/** @param {Change} change */
function changeCell(change) {
  const finding = findingsByFingerprint().get(change.fingerprint ?? "")?.find((it) => it.repository === change.repository);
  return [
    change.subject !== null && [change.agent === null ? element("span", { class: "subject" }, change.subject) : agentLink(data.agents[change.agent]), " "],
    finding ? findingLink(finding, change.text) : prose(change.text),
    change.consequence && small("It ", prose(change.consequence), "."),
    placeIn(change, change.place),
  ];
}

/** @type {List<Change>} */
const changeList = {
  view: "drift",
  noun: "change",
  rows: () => data.changes,
  text: (change) => [change.subject, change.text, change.place, repositoryName(change)],
  filters: [
    {
      key: "kind",
      unset: "Any kind",
      values: ({ kind, level, is_approved }) => (kind === "drift" && level === "high" && !is_approved ? [kind, UNAPPROVED_DRIFT] : [kind]),
      name: capital,
    },
    { key: "level", unset: "Any level", values: (change) => (change.level ? [change.level] : []), order: SEVERITIES, name: capital },
    repositoryFilter,
  ],
  columns: [
    { heading: "Change", order: (change) => change.place, cell: changeCell },
    { heading: "Kind", order: (change) => change.kind, cell: (change) => change.kind },
    {
      heading: "Level",
      order: (change) => (change.level ? SEVERITIES.indexOf(change.level) : SEVERITIES.length),
      cell: (change) => change.level && [tag(change.level), change.is_approved && [" ", tag("approved")]],
    },
  ],
};

function driftView() {
  const [compared, others] = [true, false].map((has) => data.repositories.filter((source) => (source.baseline !== null) === has));
  const none = "No baseline was given. Use `stoa dashboard --baseline REGISTRY`, or `stoa scan --diff-against REF`.";
  if (!compared.length) return [title("Drift"), paragraph(prose(none))];
  const since = isOrganisation ? "Since each repository’s baseline." : `Since ${compared[0].baseline?.replace(/^([0-9a-f]{7})[0-9a-f]{33}$/, "$1")}.`;
  return [
    title("Drift"),
    lead(since, others.length > 0 && ` None was given for ${others.map((source) => source.name).join(", ")}.`),
    data.changes.length ? listing(changeList) : paragraph("No change was observed."),
  ];
}

/** @param {string} name @param {Record<string, string>} attributes @param {...Child} children */
function shape(name, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  fill(made, attributes, children);
  return made;
}

/** A commit's count. Only the scanned commit has rows to lead to. @param {Row & Point} point @param {Measure} measure */
function valueAt(point, [, recorded, current]) {
  const rows = point.commit === data.repositories[point.repository].commit && current(repositoryGroups()[point.repository]);
  return rows && rows.count === recorded(point) ? rows.cell : recorded(point);
}

/** The latest value, its change, and a line from zero up. @param {Row & { history: Point[] }} row @param {Measure} measure */
function trend({ repository, history }, measure) {
  const values = history.flatMap((point) => measure[1](point) ?? []);
  const latest = valueAt({ ...history[history.length - 1], repository }, measure);
  if (values.length < 2) return latest;
  const [rise, top] = [values[values.length - 1] - values[0], values.reduce((most, value) => Math.max(most, value), 1)];
  const points = values.map((value, index) => `${2 + (96 * index) / (values.length - 1)},${22 - (20 * value) / top}`).join(" ");
  const change = rise ? `${rise > 0 ? "up" : "down"} ${Math.abs(rise)}` : "no change";
  return [latest, " ", muted(change), shape("svg", { viewBox: "0 0 100 24", "aria-hidden": "true" }, shape("polyline", { points }))];
}

/** @type {List<Row & Point>} */
const commitList = {
  view: "commits",
  noun: "commit",
  rows: once(() => data.repositories.flatMap((source, repository) => source.history.map((point) => ({ ...point, repository })).reverse())),
  text: (point) => [point.commit, point.date, repositoryName(point)],
  filters: [repositoryFilter],
  columns: [
    {
      heading: "Commit",
      order: (point) => point.date,
      cell: (point) => [code(point.commit.slice(0, 7)), placeIn(point, point.date.slice(0, 10)), point.indeterminate === null && small("counted with tests")],
    },
    ...MEASURES.map((measure) => ({ heading: measure[0], isNumber: true, cell: (/** @type {Row & Point} */ point) => valueAt(point, measure) })),
  ],
};

/** @type {List<Row & { history: Point[] }>} */
const trendList = {
  view: "trends",
  noun: "repository",
  rows: once(() => data.repositories.flatMap(({ history }, repository) => (history.length ? { repository, history } : []))),
  text: (row) => [repositoryName(row)],
  filters: [],
  columns: [
    {
      heading: "Repository",
      order: repositoryName,
      cell: (row) => {
        const among = row.history.map((point) => ({ ...point, repository: row.repository }));
        return [element("span", { class: "subject" }, repositoryName(row)), small(tally(commitList, scopeOf(row), { among, ...asCountOf("commit") }).shown)];
      },
    },
    ...MEASURES.map((measure) => ({ heading: measure[0], cell: (/** @type {Row & { history: Point[] }} */ row) => trend(row, measure) })),
  ],
};

const commitsView = () => [title("Recorded commits"), listing(commitList)];

function trendsView() {
  const none = "No commit is recorded. `stoa dashboard` and `stoa scan --dashboard` add the commit to `.stoa/history/`.";
  if (!trendList.rows().length) return [title("Trends"), paragraph(prose(none))];
  return [
    title("Trends"),
    lead("Counts at the latest recorded commit, and their change since the earliest."),
    isOrganisation ? listing(trendList) : [table(trendList.rows(), trendList.columns, "trends"), section("Commits", listing(commitList, { ...currentAddress(), view: "trends" }))],
  ];
}

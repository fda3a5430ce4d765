// The same few counts for each repository and each owner.

const GROUPS_SHOWN = 15;

/** Each with its value at a commit, and the same count of the rows on this page. @type {Measure[]} */
const MEASURES = [
  ["Agents", (point) => point.agents, ({ scope, agents }) => tally(agentList, scope, { among: agents })],
  ["No approval observed", (point) => point.unattended, ({ scope, agents }) => tally(agentList, { ...scope, approval: "none" }, { among: agents })],
  ["Could not be judged", (point) => point.indeterminate, ({ scope, agents }) => tally(agentList, { ...scope, unjudged: "1" }, { among: agents })],
  ["Critical or high findings", (point) => point.serious_findings, ({ scope, findings }) => tally(findingList, { ...scope, severity: SERIOUS }, { among: findings })],
  ["Contradictions", (point) => point.contradictions, ({ scope, findings }) => tally(findingList, { ...scope, state: "contradiction" }, { among: findings })],
];

/** The worst first. @param {string} view @param {string} noun @param {() => Group[]} groups @returns {List<Group>} */
function groupList(view, noun, groups) {
  /** @type {Column<Group>[]} */
  const columns = MEASURES.slice(0, 4).map(([heading, , count]) => ({ heading, isNumber: true, order: (group) => count(group).count, cell: (group) => count(group).cell }));
  return {
    view,
    noun,
    rows: once(() => sortedBy(sortedBy(groups(), columns[2], -1), columns[1], -1)),
    text: (group) => [group.name],
    filters: [],
    columns: [{ heading: capital(noun), order: (group) => group.name, cell: ({ name, note }) => [element("span", { class: "subject" }, name), note && small(note)] }, ...columns],
  };
}

/** @type {() => Group[]} */
const repositoryGroups = once(() => {
  const [agents, findings] = [grouped(data.agents, (row) => [row.repository]), grouped(data.findings, (row) => [row.repository])];
  return data.repositories.map((source, index) =>
    ({ name: source.name, note: scanned(source), scope: { repository: source.name }, agents: agents.get(index) ?? [], findings: findings.get(index) ?? [] }));
});

const repositoryList = groupList("repositories", "repository", repositoryGroups);

const ownerList = groupList("owners", "owner", () => {
  const findings = grouped(data.findings, (finding) => carriersOf(finding).flatMap(ownersOf));
  return [...grouped(data.agents, ownersOf)].map(([name, agents]) => ({ name, scope: { owner: name }, agents, findings: findings.get(name) ?? [] }));
});

/** @param {List<Group>} list */
function groupSection(list) {
  const all = tally(list, {}, { text: (count) => `All ${counted(count, list.noun)}` });
  return section(`By ${list.noun}`, table(all.rows.slice(0, GROUPS_SHOWN), list.columns, "counts"), all.count > GROUPS_SHOWN && paragraph(all.shown));
}

// The list of findings, one finding, and their classes in the frameworks.

const SERIOUS = "critical or high";

/** @param {Finding} finding */
const kindOf = (finding) => data.kinds[finding.kind];
/** @param {Finding} finding */
const severityTag = (finding) => tag(finding.suppressed === undefined ? finding.severity : "suppressed");

/** @param {Finding} finding */
function statesOf(finding) {
  if (finding.suppressed !== undefined) return ["suppressed", "any"];
  return [finding.declared && "contradiction", finding.is_introduced && "introduced", finding.review && "reviewed"].flatMap((state) => state ?? []);
}

/** @type {Column<Finding>[]} */
const findingColumns = [
  {
    heading: "Finding",
    order: (finding) => finding.place,
    cell: (finding) => [findingLink(finding), element("small", { class: "message" }, prose(finding.message)), placeIn(finding, finding.place)],
  },
  {
    heading: "Severity",
    order: (finding) => SEVERITIES.indexOf(finding.severity),
    cell: (finding) => [severityTag(finding), finding.confidence !== "high" && small(`${finding.confidence} confidence`)],
  },
  { heading: "Rule", order: (finding) => kindOf(finding).rule, cell: (finding) => kindOf(finding).rule },
];

/** @type {List<Finding>} */
const findingList = {
  view: "findings",
  noun: "finding",
  rows: () => data.findings,
  text: (finding) => [
    kindOf(finding).rule, kindOf(finding).title, kindOf(finding).cwe, kindOf(finding).classes, finding.message, finding.place,
    finding.snippet, finding.fingerprint, repositoryName(finding), carriersOf(finding).flatMap((agent) => [agent.name, agent.id]),
  ],
  filters: [
    { key: "severity", unset: "Any severity", values: ({ severity }) => (SEVERITIES.indexOf(severity) < 2 ? [severity, SERIOUS] : [severity]), order: [SERIOUS, ...SEVERITIES], name: capital },
    { key: "confidence", unset: "Any confidence", values: (finding) => [finding.confidence], order: SEVERITIES, name: (choice) => `${capital(choice)} confidence` },
    { key: "rule", unset: "Any rule", values: (finding) => [kindOf(finding).rule] },
    { key: "class", unset: "Any class", values: (finding) => kindOf(finding).classes },
    repositoryFilter,
    { key: "owner", unset: "Any owner", values: (finding) => carriersOf(finding).flatMap(ownersOf) },
    {
      key: "state",
      unset: "Not suppressed",
      values: statesOf,
      test: (finding, choice) => (choice ? choice === "any" || statesOf(finding).includes(choice) : finding.suppressed === undefined),
      name: (choice) => (choice === "any" ? "Suppressed or not" : capital(choice)),
    },
    agentFilter(carriersOf),
  ],
  columns: [
    ...findingColumns,
    { heading: "Agents", cell: (finding) => someAgents(agentsAt(finding.agents), { view: "finding", ...scopeOf(finding), id: finding.fingerprint, at: "agents" }) },
  ],
  remark(address) {
    const suppressed = tally(findingList, { ...address, state: "suppressed" }, { text: (count) => `${numerals.format(count)} suppressed` });
    return !address.state && suppressed.count > 0 && [" · ", suppressed.shown, " left out"];
  },
};

const findingsView = () => [title("Findings"), data.findings.length ? listing(findingList) : paragraph("No finding was raised.")];

/** @param {Address} address */
const findingView = (address) => onlyRow(data.findings.filter((it) => it.fingerprint === address.id), address, "finding", findingPage, findingLink);

/** @param {Finding} finding */
function findingPage(finding) {
  const { rule, title: heading, remediation, why, classes, cwe } = kindOf(finding);
  /** @param {string} name @param {string} place @param {string} text */
  const side = (name, place, text) => box("", small(name, " ", code(place)), text && element("pre", {}, text));
  const observed = side(finding.trace ? "In the traces" : "In the code", finding.trace ?? finding.place, finding.snippet);
  const flow = finding.flow && chain(finding.flow.map(([role, place, text]) => [place, text, role !== "propagation" && role]));
  const titles = new Map(data.frameworks.flatMap(([, known]) => known.map(([id, name]) => [id, name])));
  return [
    title(heading, " ", severityTag(finding)),
    paragraph(placeIn(finding, `${finding.place} · ${rule} · ${finding.confidence} confidence`)),
    element("p", { class: "statement" }, prose(finding.message)),
    finding.declared ? box("sides", side("Declared", ...finding.declared), observed) : !flow && observed,
    flow ? section("From source to sink", flow) : chainTo(finding),
    section("What to do", paragraph(prose(remediation))),
    why && section("Why it matters", paragraph(prose(why))),
    element("section", { id: "agents" }, element("h2", {}, "About"), facts([
      ["Agents", joined(agentsAt(finding.agents).map(agentLink))],
      ["In the same file", joined(agentsAt(finding.neighbours ?? []).map(agentLink))],
      ["Suppressed", finding.suppressed !== undefined && (finding.suppressed || "with no reason given")],
      ["Introduced", finding.is_introduced && "since the base"],
      ["Review", finding.review && [finding.review[0], finding.review[1] && paragraph(muted(finding.review[1]))]],
      ["Classes", [...classes.map((id) => box("", link({ view: "findings", class: id }, id), " ", titles.get(id))), cwe]],
      ["Fingerprint", code(finding.fingerprint)],
    ])),
  ];
}

/** For a finding with no flow of its own: the calls by which a tool comes to its line. @param {Finding} finding */
function chainTo(finding) {
  for (const agent of agentsAt(finding.agents)) {
    for (const tool of agent.tools.map((index) => data.tools[index])) {
      const { chain: steps, capability } = tool.paths.find((path) => path.chain?.some(([place]) => place === finding.place)) ?? {};
      if (!steps || !capability || finding.place === agent.place) continue;
      const from = lead("From ", agentLink(agent), tool.name !== null && [", by its tool ", code(tool.name)], ".");
      return section("Call chain", from, chain(steps.map(([place, text], index) => [place, text, index === steps.length - 1 && words(capability)])));
    }
  }
  return null;
}

function frameworksView() {
  const byClass = grouped(data.findings, (finding) => kindOf(finding).classes);
  const known = new Set(data.frameworks.flatMap(([, classes]) => classes.map(([id]) => id)));
  /** @type {Data["frameworks"][number]} */
  const own = ["Other classes", [...byClass.keys()].filter((id) => !known.has(id)).map((id) => [id, "", true])];
  const tables = [...data.frameworks, own].map(([name, classes]) => {
    const rows = classes.map(([id, heading, isAssessed]) => ({ id, heading, isAssessed, found: tally(findingList, { class: id }, { among: byClass.get(id) ?? [] }) }));
    /** @param {Finding[]} findings */
    const worst = (findings) => SEVERITIES.find((severity) => findings.some((finding) => finding.severity === severity));
    return rows.length > 0 && section(name, table(rows, [
      { heading: "Class", cell: ({ id, heading }) => [muted(id), " ", heading] },
      { heading: "Most severe", isNumber: true, cell: ({ found }) => found.count > 0 && tag(worst(found.rows) ?? "") },
      { heading: "Findings", isNumber: true, cell: ({ found, isAssessed }) => (found.count || isAssessed ? found.cell : muted("not assessed")) },
    ], "counts"));
  });
  return [title("Frameworks"), lead("The findings that bear on each class. No rule looks at those marked “not assessed”. The mapping is Stoa’s own reading, and no legal opinion."), tables];
}

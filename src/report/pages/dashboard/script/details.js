// One agent, and one finding.

const FINDINGS_SHOWN = 50;

/** @param {Record<string, string>} address */
const sourceAt = (address) => sources.find((source) => source.name === address.repository) ?? sources[0];
/** @param {string} noun */
const notFound = (noun) => [title(`No such ${noun}`), paragraph("It is not in this scan. ", link({ view: `${noun}s` }, `See all ${noun}s.`))];
/** @param {Child[]} steps */
const chain = (steps) => element("ol", { class: "chain" }, steps.map((step) => element("li", {}, step)));

/** @param {Record<string, string>} address */
function agentView(address) {
  const row = sourceAt(address).agents.get(address.id);
  if (!row) return notFound("agent");
  const { agent, source } = row;
  const { declared, runtime_evidence: traces } = agent;
  const drawing = picture(`picture-${source.number}-${row.index}`);
  const findings = [...row.findings].sort((one, other) => weightOf(other) - weightOf(one));
  const controls = Object.entries(agent.controls ?? {}).map(([name, at]) => [words(name), " ", muted(fileLine(at))]);
  const approved = traces && traces.high_impact_actions > 0 && `${traces.high_impact_approved} of ${traces.high_impact_actions} high-impact actions approved`;
  return [
    title(row.title),
    paragraph(whereIn(source, agent.path, agent.line), small(` · ${agent.id}`)),
    facts([
      ["Autonomy", [tag(row.autonomy), " ", declared?.autonomy_intent && muted(`declared ${words(declared.autonomy_intent)}`)]],
      ["Not seen", agent.autonomy_level?.reason && prose(agent.autonomy_level.reason)],
      ["Reach", reachTags(row.reach)],
      ["Stated", agent.stated?.map((it) => element("div", {}, code(it.claim), ` of ${it.function}`, it.reason && `: ${it.reason}`, " ", muted(fileLine(it))))],
      ["Owner", row.owner === NO_OWNER ? muted("not declared") : [row.owner, !declared?.owner && muted(" from CODEOWNERS")]],
      ["Purpose", declared?.purpose],
      ["Status", declared?.production_status],
      ["Built with", [...agent.frameworks, agent.platform, ...agent.providers, ...(agent.models ?? [])].filter(Boolean).join(", ")],
      ["Hands off to", joined((agent.delegates_to ?? []).flatMap((id) => source.agents.get(id) ?? []).map(agentLink))],
      ["Controls", controls.length ? joined(controls) : muted("none observed")],
      ["Traces", [agent.liveness_state, traces && counted(traces.span_count, "span"), approved].filter(Boolean).join(", ")],
    ]),
    drawing && section("What it can touch", drawing),
    toolsOf(row),
    gapsOf(row),
    findings.length > 0 && section(
      "Findings",
      table(findings.slice(0, FINDINGS_SHOWN), findingColumns),
      findings.length > FINDINGS_SHOWN && paragraph(link({ view: "findings", q: agent.id }, `See all ${counted(findings.length, "finding")}`)),
    ),
    scoresOf(row),
  ];
}

/** @param {Effect} effect */
function effectOf(effect) {
  const bounds = (effect.bounds ?? []).map((bound) => ["; limit ", code(bound.guard), " at ", fileLine(bound)]);
  const approval = effect.approval ? ["approval at ", fileLine(effect.approval)] : "no approval observed";
  return element("div", {}, paragraph(element("strong", {}, effect.capability), " ", muted(approval, bounds)), chain(effect.chain.map(fileLine)));
}

/** @param {AgentRow} row */
function toolsOf({ agent }) {
  const tools = (agent.tools ?? []).map((tool) => element(
    "details",
    {},
    element(
      "summary",
      {},
      code(`${tool.name}(${tool.params.map((param) => param.name).join(", ")})`),
      tool.capabilities.map((name) => tag("plain", name)),
      tool.approval && tag("approved", "approval"),
      tool.stated && tag("plain", "stated"),
      !tool.resolved && tag("indeterminate", "not resolved"),
      tool.resolved && tool.unresolved_calls && tag("indeterminate", counted(tool.unresolved_calls.length, "gap")),
    ),
    facts([
      ["Defined at", fileLine(tool)],
      ["Services", tool.integrations.join(", ")],
      ["Guards", joined(tool.guards.map(code))],
      ["Only logs", joined((tool.incidental_effects ?? []).flatMap((effect) => effect.chain.slice(-1)).map(fileLine))],
    ]),
    tool.effects?.map(effectOf),
  ));
  const own = agent.effects && element("details", {}, element("summary", {}, "Outside its tools"), agent.effects.map(effectOf));
  const incomplete = agent.tools_complete === false && paragraph(muted("It may have more tools than the source shows."));
  return (tools.length > 0 || own || incomplete) && section("Tools and their call chains", tools, own, incomplete);
}

/** @param {AgentRow} row */
function gapsOf({ agent }) {
  /** @param {Gap[] | undefined} gaps @param {string} tool */
  const rowsOf = (gaps, tool) => (gaps ?? []).map((gap) => {
    const cause = gap.cause && Object.hasOwn(envelope.gap_causes, gap.cause) ? envelope.gap_causes[gap.cause] : undefined;
    return { gap, tool, why: cause?.why ?? "not recorded", remedy: cause?.remedy ?? "scan again with this version" };
  });
  const rows = [...rowsOf(agent.unresolved_calls, ""), ...(agent.tools ?? []).flatMap((tool) => rowsOf(tool.unresolved_calls, tool.name))];
  return rows.length > 0 && section("What was not followed", table(rows, [
    { heading: "Where", cell: ({ gap }) => [prose(gap.callee), small(fileLine(gap))] },
    { heading: "Tool", cell: ({ gap, tool }) => [tool ? code(tool) : muted("none"), gap.approval && small("approval at ", fileLine(gap.approval))] },
    { heading: "Why", cell: ({ why }) => why },
    { heading: "Remedy", cell: ({ remedy }) => remedy },
  ]));
}

/** @param {AgentRow} row */
function scoresOf({ agent, source, index }) {
  const dimensions = agent.dimension_assessment?.dimensions;
  const terms = new Map(Object.entries(source.derived[index].terms));
  /** @param {Dimension} dimension */
  const causes = ({ id, statement, assessability }) => {
    // Traces set the exposure, and leave the score and its terms as they were.
    if (assessability === "runtime") return small(statement);
    const all = terms.get(id) ?? [];
    const shown = all.filter(([, points], rank) => rank < 8 || points < 0);
    const lines = shown.map(([label, points]) => small(`${points < 0 ? "−" : "+"}${Math.abs(points)} ${label}`));
    return all.length ? [lines, shown.length < all.length && small(`and ${all.length - shown.length} more`)] : small(statement);
  };
  return dimensions && section("Exposure", table(dimensions, [
    { heading: "Dimension", cell: ({ id }) => dimensionName(source, id) },
    { heading: "Exposure", cell: ({ exposure }) => tag(exposure) },
    { heading: "Inherent", isNumber: true, cell: (dimension) => dimension.score_before_controls ?? "–" },
    { heading: "Residual", isNumber: true, cell: ({ score }) => score },
    { heading: "How it came about", cell: causes },
  ]));
}

/** @param {Record<string, string>} address */
function findingView(address) {
  const row = sourceAt(address).findings.get(address.id);
  if (!row) return notFound("finding");
  const { finding, source } = row;
  const { review, trace_ref: span, declared_ref: declaration } = finding;
  const rule = Object.hasOwn(envelope.rules, finding.rule_id) ? envelope.rules[finding.rule_id] : undefined;
  /** @param {string} heading @param {Child} where @param {string} text */
  const side = (heading, where, text) => element("div", {}, small(heading, " ", where), element("pre", {}, text.trim()));
  const observed = side("In the code", fileLine(finding), finding.snippet);
  const declared = declaration && isContradiction(row) &&
    side("Declared", code([declaration.path, declaration.line].filter(Boolean).join(":")), source.declarations[finding.fingerprint]);
  const flow = finding.flow?.map((step) => side(step.role, fileLine({ path: step.path ?? finding.path, line: step.line }), step.snippet));
  const classes = classesOf(finding).map((id) => element("div", {}, link({ view: "findings", class: id }, id), " ", envelope.classes[id]));
  return [
    title(finding.title),
    paragraph(tag(finding.severity), " ", small(`${finding.rule_id} · ${finding.confidence} confidence`, isOrganisation && ` · ${source.name}`)),
    finding.message && paragraph(prose(finding.message)),
    declared ? element("div", { class: "sides" }, declared, observed) : observed,
    flow ? section("From source to sink", chain(flow)) : pathTo(row),
    section("What to do", paragraph(prose(finding.remediation))),
    facts([
      ["Why it matters", rule ? prose(rule.why) : finding.crosswalk?.so_what],
      ["Agents", joined(row.agents.map(agentLink))],
      ["Suppressed", finding.suppressed && (finding.suppression_reason || "with no reason given")],
      ["Introduced", finding.introduced && "since the base"],
      ["Trace", span && fileLine({ path: span.file, line: span.line })],
      ["Review", review && [
        [review.status, review.repro_status, review.stale_reason && `stale: ${review.stale_reason}`].filter(Boolean).join(", "),
        review.reasoning && paragraph(muted(review.reasoning)),
      ]],
      ["Classes", [...classes, finding.cwe]],
      ["Fingerprint", code(finding.fingerprint)],
    ]),
  ];
}

/** For a finding with no flow of its own: the calls by which a tool comes to its line. @param {FindingRow} row */
function pathTo({ finding, agents }) {
  for (const row of agents) {
    for (const tool of row.agent.tools ?? []) {
      const effect = tool.effects?.find((known) => known.chain.some((call) => call.path === finding.path && call.line === finding.line));
      if (!effect) continue;
      const calls = effect.chain.map((call, index) => [fileLine(call), index === effect.chain.length - 1 && muted(` ${effect.capability}`)]);
      return section("Call chain", chain([agentLink(row), ["tool ", code(tool.name)], ...calls]));
    }
  }
  return null;
}

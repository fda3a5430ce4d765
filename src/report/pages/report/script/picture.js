// The picture of one agent: its tools and handoffs, what guards each, and what they lead to.

const TOOLS_NAMED = 6;

/** A wire, with what stands on it, to what is reached. @param {string} kind @param {Child} label @param {Child} end */
const wire = (kind, label, end) => box(`wire ${kind}`, element("span", { class: "line" }, label && small(label)), box("end", end));

/** @param {Path[]} paths @param {Child} unseen */
function wires(paths, unseen) {
  const guarded = GUARDS.flatMap((guard) => {
    const ends = paths.filter((path) => path.is_high_impact && path.guard === guard);
    return ends.length ? wire(guard, GUARD_WORDS[guard], ends.map(pathTag)) : [];
  });
  const plain = paths.filter((path) => !path.is_high_impact && !path.is_mechanism);
  return box("wires", guarded, plain.length > 0 && wire("plain", null, plain.map(pathTag)), unseen && wire("unseen", "not followed", unseen));
}

/** Tools that lead to the same things share a box. @param {Agent} agent @param {ToolEntry[]} entries */
function toolBranches(agent, entries) {
  const alike = grouped(entries, ({ tool, gaps }) => [[tool.name === null, gaps.length > 0, tool.paths.map((path) => path.capability + path.guard)].join()]);
  return [...alike.values()].map((group) => {
    const named = group.slice(0, group.length > TOOLS_NAMED + 1 ? TOOLS_NAMED : undefined);
    const names = named.map(({ tool, anchor }) => link({ ...agentAddress(agent), at: anchor }, tool.name === null ? "outside its tools" : code(tool.name)));
    const more = group.length > named.length && link({ ...agentAddress(agent), at: group[named.length].anchor }, `and ${group.length - named.length} more`);
    const [{ tool, gaps }] = group;
    const unseen = gaps.length > 0 && link({ ...agentAddress(agent), at: "gaps" }, tag("indeterminate", "not known"));
    return element("li", {}, box("node", names, more), wires(tool.paths, unseen));
  });
}

/** @param {Agent} agent @param {Agent} other @param {string} label */
function handoffBranch(agent, other, label) {
  // A person may confirm the handoff itself, which the agent's own reach shows.
  const paths = other.reach.map((path) => {
    const own = agent.reach.find((known) => known.capability === path.capability);
    return own?.guard === "approved" ? { ...path, guard: own.guard } : path;
  });
  const unseen = other.gaps > 0 && link({ ...agentAddress(other), at: "gaps" }, tag("indeterminate", "not known"));
  return element("li", { class: "handoff" }, box("node", small(label), agentLink(other)), wires(paths, unseen));
}

/** @param {Agent} agent @param {ToolEntry[]} entries */
function pictureOf(agent, entries) {
  const branches = [
    ...toolBranches(agent, entries),
    ...agentsAt(agent.handoffs).map((other) => handoffBranch(agent, other, "hands off to")),
    ...agentsAt(agent.traced_handoffs).map((other) => handoffBranch(agent, other, "in traces only, hands off to")),
  ];
  return data.pictures && branches.length > 0 &&
    element("figure", { class: "picture", "aria-label": `What ${agent.name} can reach` }, box("node root", agent.name), element("ul", {}, branches));
}

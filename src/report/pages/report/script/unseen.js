// What the scans could not see: gaps in code that was read, files that were not, and warnings.

const LIMITS = "A scan reads source and runs none of it. It does not see controls in a gateway or a platform, what a credential may do, " +
  "or how a model behaves. “Not observed” does not mean absent.";

/** @param {Gap} gap */
const gapSubject = (gap) => [element("span", { class: "subject" }, prose(gap.callee)), placeIn(gap, gap.place)];
/** @param {Gap} gap */
const whyAndRemedy = (gap) => [`${capital(gap.why)}.`, small(prose(`${capital(gap.remedy)}.`))];

/** @type {List<Gap>} */
const gapList = {
  view: "gaps",
  noun: "gap",
  rows: () => data.gaps,
  text: (gap) => [gap.callee, gap.place, gap.cause, gap.package, repositoryName(gap), agentsBefore(gap).map((agent) => agent.name), gap.ways.map(([, tool]) => tool ?? "")],
  filters: [
    { key: "cause", unset: "Any cause", values: (gap) => [gap.cause], name: (cause) => capital(words(cause)) },
    { key: "package", unset: "Any package", values: (gap) => (gap.package ? [gap.package] : []) },
    repositoryFilter,
    testsFilter,
  ],
  columns: [
    { heading: "Where", order: (gap) => gap.place, cell: gapSubject },
    { heading: "Reached by", order: (gap) => -gap.ways.length, cell: (gap) => [allAgents(agentsBefore(gap)), gap.ways.every(([, , approver]) => approver) && small("a person approves first")] },
    { heading: "Why, and the remedy", order: (gap) => gap.cause, cell: whyAndRemedy },
  ],
  remark(address) {
    const tests = tally(gapList, { ...address, tests: "only" }, { text: (count) => `${numerals.format(count)} that only tests reach` });
    return !address.tests && tests.count > 0 && [" · ", tests.shown, " left out"];
  },
};

/** Many are folded away until they are asked for. @param {Agent[]} agents */
function allAgents(agents) {
  if (agents.length <= 3) return joined(agents.map(agentLink));
  const folded = element("details", {}, element("summary", {}, counted(agents.length, "agent")));
  folded.addEventListener("toggle", () => fill(folded, {}, joined(agents.map(agentLink))), { once: true });
  return folded;
}

/** @param {UnreadFile} file */
const fileState = (file) => (file.is_lost ? "not read in full" : "skipped");

/** @type {List<UnreadFile>} */
const fileList = {
  view: "files",
  noun: "path",
  rows: () => data.files,
  text: (file) => [file.path, file.why, repositoryName(file)],
  filters: [{ key: "state", unset: "Any state", values: (file) => [fileState(file)], name: capital }, repositoryFilter],
  columns: [
    { heading: "Path", order: (file) => file.path, cell: (file) => [code(file.path), isOrganisation && small(repositoryName(file))] },
    { heading: "State", order: fileState, cell: (file) => tag(file.is_lost ? "indeterminate" : "plain", fileState(file)) },
    {
      heading: "Why, and the remedy",
      order: (file) => file.why,
      cell: (file) => [
        prose(`${capital(file.why)}.`),
        small(prose(file.is_lost ? "Mend or split the file, or raise the limit; `stoa scan --verbose` gives the detail." : "If it holds agents or tools, scan it by itself, or stop skipping it.")),
      ],
    },
  ],
};

const OLD_REGISTRY = "This registry is from before 1.10, and does not record every gap. Scan again for a true count.";

/** @type {List<Row & { text: string }>} */
const warningList = {
  view: "warnings",
  noun: "warning",
  rows: once(() => data.repositories.flatMap(({ warnings, records_gaps }, repository) =>
    [...(records_gaps ? [] : [OLD_REGISTRY]), ...warnings].map((text) => ({ repository, text })))),
  text: (warning) => [warning.text, repositoryName(warning)],
  filters: [repositoryFilter],
  columns: [{ heading: "Warning", cell: (warning) => [prose(warning.text), isOrganisation && small(repositoryName(warning))] }],
};

/**
 * @template T
 * @param {List<T>} list @param {string} explanation
 */
function unseenView(list, explanation) {
  const parts = [["gaps", "Gaps"], ["files", "Files not read"], ["warnings", "Warnings"]].map(([view, name]) => {
    const anchor = link({ view }, name);
    anchor.ariaCurrent = view === list.view ? "page" : null;
    return anchor;
  });
  return [title("What was not seen"), lead(LIMITS), box("switch", parts), lead(explanation), list.rows().length ? listing(list) : paragraph("There is none.")];
}

const gapsView = () => unseenView(gapList, "A gap is a place past which the code could not be followed. An agent that leads to one may be able to do more than was observed.");
const filesView = () => unseenView(fileList, "A file that was not read may hold agents that are in no count. Skipped paths were left out by a default or a setting.");
const warningsView = () => unseenView(warningList, "What the scan warned of.");

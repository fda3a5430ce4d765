// Chooses the view from the address.

/** Each tab, whether it has anything to show, and its views. It opens on the first. @type {[string, boolean, Record<string, (address: Address) => Child>][]} */
const TABS = [
  ["Overview", true, {
    overview: overviewView,
    repositories: () => [title("Repositories"), listing(repositoryList)],
    owners: () => [title("Owners"), listing(ownerList)],
  }],
  ["Agents", true, { agents: agentsView, agent: agentView }],
  ["Findings", true, { findings: findingsView, finding: findingView }],
  ["Not seen", true, { gaps: gapsView, files: filesView, warnings: warningsView }],
  ["Servers and skills", data.extensions.length > 0, { extensions: extensionsView }],
  ["Drift", data.repositories.some((source) => source.baseline !== null), { drift: driftView }],
  ["Risks", true, { risks: risksView }],
  ["Frameworks", true, { frameworks: frameworksView }],
  ["Trends", data.repositories.some((source) => source.history.length), { trends: trendsView, commits: commitsView }],
];
const documentTitle = document.title;

function showView() {
  const address = currentAddress();
  const key = address.view ?? "";
  const [current, , views] = TABS.find(([, , known]) => Object.hasOwn(known, key)) ?? TABS[0];
  const tabs = TABS.filter(([name, isShown]) => isShown || name === current).map(([name, , known]) => {
    const anchor = link({ view: Object.keys(known)[0] }, name);
    anchor.ariaCurrent = name === current ? "page" : null;
    return anchor;
  });
  const draw = Object.hasOwn(views, key) ? views[key] : overviewView;
  document.querySelector("nav")?.replaceChildren(...tabs);
  document.querySelector("main")?.replaceChildren(box("", draw(address)));
  document.title = draw === overviewView ? documentTitle : `${document.querySelector("h1")?.firstChild?.textContent} · ${documentTitle}`;
}

/** The link that was followed is gone, so the keyboard and screen readers start again where it led. @param {boolean} movesFocus */
function arrive(movesFocus) {
  showView();
  const part = document.getElementById(currentAddress().at ?? "");
  part?.setAttribute("tabindex", "-1");
  if (movesFocus) (part ?? document.querySelector("h1"))?.focus({ preventScroll: true });
  if (part) part.scrollIntoView();
  else if (movesFocus) scrollTo(0, history.state?.top ?? 0);
}

addEventListener("hashchange", () => arrive(true));

// Going back to a long list returns to the row that was left.
addEventListener("click", (event) => {
  if (event.target instanceof Element && event.target.closest("a")) history.replaceState({ top: scrollY }, "");
});

for (const [name, isPaper] of Object.entries({ beforeprint: true, afterprint: false })) {
  addEventListener(name, () => {
    medium.isPaper = isPaper;
    showView();
  });
}

addEventListener("keydown", (event) => {
  const search = document.querySelector("input");
  if (event.key !== "/" || event.ctrlKey || event.metaKey || !search || search === document.activeElement) return;
  event.preventDefault();
  search.focus();
});

arrive(false);

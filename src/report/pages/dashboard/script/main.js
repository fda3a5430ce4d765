// Chooses the view from the address.

/** @type {{ key: string, tab: string, render(address: Record<string, string>): Child }[]} */
const VIEWS = [
  { key: "overview", tab: "Overview", render: overviewView },
  { key: "agents", tab: "Agents", render: agentsView },
  { key: "findings", tab: "Findings", render: findingsView },
  { key: "drift", tab: "Drift", render: driftView },
  { key: "risks", tab: "Risks", render: risksView },
  { key: "trends", tab: "Trends", render: trendsView },
  { key: "agent", tab: "Agents", render: agentView },
  { key: "finding", tab: "Findings", render: findingView },
];

function showView() {
  const address = currentAddress();
  const view = VIEWS.find(({ key }) => key === address.view) ?? VIEWS[0];
  const tabs = VIEWS.filter(({ key, tab }) => key === tab.toLowerCase()).map(({ key, tab }) => {
    const anchor = link({ view: key }, tab);
    anchor.ariaCurrent = tab === view.tab ? "page" : null;
    return anchor;
  });
  document.querySelector("nav")?.replaceChildren(...tabs);
  document.querySelector("main")?.replaceChildren(element("div", {}, view.render(address)));
}

addEventListener("hashchange", () => {
  showView();
  // The link that was followed is gone, so the keyboard and screen readers start again at the title.
  document.querySelector("h1")?.focus({ preventScroll: true });
  scrollTo(0, 0);
});

addEventListener("keydown", (event) => {
  const search = document.querySelector("input");
  if (event.key !== "/" || event.ctrlKey || event.metaKey || !search || search === document.activeElement) return;
  event.preventDefault();
  search.focus();
});

showView();

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { MARKUP, Project, assertFitsTheScreen, launch, visit } from "./support.js";

const browser = await launch();
after(() => browser.close());

const VIEWS = ["overview", "agents", "findings", "drift", "risks", "trends"];

// The example service, and then a commit that adds an agent with a shell.
const service = new Project("example-service");
service.commit("Start");
service.stoa("scan", "--dashboard", "--json", "before.json");
service.write("janitor.py", [
  "import os",
  "from agents import Agent, function_tool",
  "def launch(line):",
  "    os.system(line)",
  "@function_tool",
  "def sweep(command: str):",
  "    launch(command)",
  'janitor = Agent(name="Janitor", tools=[sweep])',
].join("\n"));
service.commit("Add the janitor");
service.stoa("scan", "--dashboard", "--diff-against", "HEAD~1");
const dashboard = service.url("stoa-dashboard.html");
const registry = service.json("stoa-registry.json");

/** @param {import("playwright-core").Page} page @param {string} name */
const heading = (page, name) => page.getByRole("heading", { level: 1, name }).waitFor();

test("by keyboard alone: search, open an agent, and unfold a call chain", () =>
  visit(browser, `${dashboard}#view=agents`, async (page) => {
    assert.equal(await page.locator("tbody tr").count(), registry.agents.length);
    await page.keyboard.press("/");
    await page.keyboard.type("sweep");
    assert.equal(await page.locator("tbody tr").count(), 1);
    for (const target of ["tbody a", "summary"]) {
      for (let presses = 0; !(await page.locator(`${target}:focus`).count()); presses++) {
        assert.ok(presses < 30, `Tab does not reach ${target}`);
        await page.keyboard.press("Tab");
      }
      await page.keyboard.press("Enter");
      await heading(page, "Janitor");
    }
    assert.equal(await page.locator("details[open] .chain li").last().innerText(), "janitor.py:4");
    assert.equal(await page.locator(".picture .node.capability.unapproved .label").textContent(), "shell_execution");
    await page.goBack();
    assert.equal(await page.getByRole("searchbox").inputValue(), "sweep");
  }));

test("a filter and a sort survive a reload, and a finding opens to its flow", () =>
  visit(browser, `${dashboard}#view=findings`, async (page) => {
    await page.getByLabel("Filter by rule").selectOption("AI002");
    await page.getByRole("button", { name: "Finding" }).click();
    const rows = await page.locator("tbody tr").allInnerTexts();
    assert.ok(rows.length > 0 && rows.every((row) => row.includes("AI002")));
    assert.match(page.url(), /#view=findings&rule=AI002.*sort=finding/);
    await page.reload();
    assert.deepEqual(await page.locator("tbody tr").allInnerTexts(), rows);
    await page.locator("tbody tr", { hasText: "janitor.py" }).getByRole("link").first().click();
    assert.match(await page.locator(".chain li").last().innerText(), /sink janitor\.py:4\s+os\.system\(line\)/);
  }));

test("each figure of the overview leads to as many rows", () =>
  visit(browser, dashboard, async (page) => {
    for (let index = 0; index < 4; index++) {
      const figure = page.locator(".figure").nth(index);
      const count = Number(await figure.locator("b").innerText());
      await figure.click();
      await page.getByRole("status").waitFor();
      assert.equal(await page.locator("tbody tr").count(), count);
      await page.goBack();
    }
  }));

test("drift, risks and trends show the new agent", () =>
  visit(browser, `${dashboard}#view=drift&kind=agent`, async (page) => {
    assert.match(await page.locator("tbody").innerText(), /^Janitor .*shell_execution[^]*high/);
    await page.goto(`${dashboard}#view=risks&q=janitor+fidelity`);
    const janitor = registry.agents.find((/** @type {{ name: string }} */ agent) => agent.name === "janitor");
    const { score, score_before_controls: inherent } = janitor.dimension_assessment.dimensions[3];
    await heading(page, "Risk register");
    assert.deepEqual(await page.locator("td.number").allInnerTexts(), [String(inherent), String(score)]);
    await page.getByRole("link", { name: "Trends" }).click();
    await page.getByText("Agents: up 1").waitFor();
  }));

test("every view fits a narrow screen, in the dark", () =>
  visit(browser, dashboard, async (page) => {
    assert.equal(await page.evaluate(() => getComputedStyle(document.body).backgroundColor), "rgb(20, 23, 29)");
    for (const view of [...VIEWS, `agent&id=${registry.agents[0].id}`, "agent&id=gone", "findings&page=99&sort=nothing"]) {
      await page.goto(`${dashboard}#view=${view}`);
      await page.reload();
      await assertFitsTheScreen(page);
    }
  }, { viewport: { width: 360, height: 700 }, colorScheme: "dark" }));

test("several registries show by repository and by owner, each against its own baseline", () => {
  service.write("other.json", JSON.stringify({ ...registry, repository: { ...registry.repository, name: "other" }, agents: registry.agents.slice(0, 1) }));
  service.stoa("dashboard", "other.json", "stoa-registry.json", "--baseline", "before.json", "--out", "all.html");
  return visit(browser, service.url("all.html"), async (page) => {
    await page.getByRole("heading", { name: "By owner" }).waitFor();
    assert.equal(await page.locator(".figure b").first().innerText(), String(registry.agents.length + 1));
    await page.getByRole("link", { name: "other", exact: true }).click();
    await heading(page, "Agents");
    assert.equal(await page.locator("tbody tr").count(), 1);
    await page.getByRole("link", { name: "Drift" }).click();
    await page.getByText("1 of 2 repositories: 1 agent added").waitFor();
  });
});

test("10,000 findings are searched in full and drawn a page at a time", () => {
  const [finding] = registry.agents.flatMap((/** @type {{ findings: object[] }} */ agent) => agent.findings);
  const findings = Array.from({ length: 10_000 }, (_, number) => ({ ...finding, fingerprint: `f${number}`, path: `src/m${number}.py` }));
  service.write("large.json", JSON.stringify({ ...registry, agents: [], repository_findings: findings }));
  service.stoa("dashboard", "large.json", "--out", "large.html");
  return visit(browser, `${service.url("large.html")}#view=findings&sort=finding`, async (page) => {
    assert.equal(await page.getByRole("status").innerText(), "10,000 findings");
    await page.getByRole("button", { name: "Next" }).click();
    assert.equal(await page.locator("tbody tr").count(), 100);
    assert.match(await page.locator("tbody tr").first().innerText(), /src\/m100\.py/);
    await page.getByRole("searchbox").fill("m9999.py");
    assert.equal(await page.getByRole("status").innerText(), "1 of 10,000 findings");
  });
});

test("markup in every field, and in the address, stays text in every view", () => {
  const project = Project.hostile();
  project.write("empty.json", JSON.stringify({ ...project.json("registry.json"), agents: [] }));
  project.stoa("dashboard", "registry.json", "--baseline", "empty.json");
  const url = project.url("stoa-dashboard.html");
  const markup = encodeURIComponent(MARKUP);
  const details = [`agent&id=first${markup}`, "agent&id=end", ...["one", "two", "four"].map((name) => `finding&id=${name}${markup}`)];
  return visit(browser, url, async (page) => {
    for (const view of [...VIEWS.slice(0, -1), ...details, `agents&owner=x${markup}`]) {
      await page.goto(`${url}#view=${view}`);
      await page.reload();
      assert.equal(await page.locator("img, main script").count(), 0);
      assert.ok((await page.locator("main").textContent())?.includes("</script><img src=x"), view);
    }
  });
});

test("an agent's gaps are listed with their place, cause and remedy", () => {
  const project = new Project("registry-1.9");
  project.stoa("dashboard", "--no-git");
  return visit(browser, `${project.url("stoa-dashboard.html")}#view=agents`, async (page) => {
    await page.getByRole("link", { name: "Parcels" }).click();
    const row = await page.getByRole("row", { name: "parcel_carrier.locate" }).last().innerText();
    for (const part of ["desk.py:35", "track", "has no data", "data file"]) assert.ok(row.includes(part), row);
    await assertFitsTheScreen(page);
  }, { viewport: { width: 375, height: 700 } });
});

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";

import { desk, hostile } from "./projects.js";
import { MARKUP, follow, go, launch, texts, titled, visit } from "./support.js";

/** @typedef {import("./support.js").Page} Page */

const VIEWS = ["overview", "agents", "findings", "gaps", "files", "warnings", "extensions", "drift", "risks", "frameworks", "trends", "commits", "repositories", "owners"];
const OPS = "Operations for the European warehouses and their night shift";

/** @param {...string} args */
const ask = (...args) => JSON.parse(desk.stoa(args[0], "stoa-registry.json", "--format", "json", ...args.slice(1)));
/** @param {{ agents: { agent: string }[] }} listing */
const namesIn = (listing) => listing.agents.map((row) => row.agent);
/** @param {string} name */
const pageOf = (name) => `view=agent&id=${desk.json("stoa-registry.json").agents.find((/** @type {{ name: string }} */ agent) => agent.name === name).id}`;
/** @param {Page} page */
const listed = (page) => texts(page, "tbody td:first-child > a");

const QUESTIONS = [["shell_execution", true], ["shell_execution", false], ["email_send,payment_access", true], ["database_write", true], ["", true]].map(([can, unapproved]) => {
  const flags = [...(can ? ["--can", String(can)] : []), ...(unapproved ? ["--unapproved"] : [])];
  const address = `view=agents&can=${can}&approval=${unapproved ? "none" : ""}`;
  return { address, matching: namesIn(ask("agents", ...flags)), unjudged: namesIn(ask("agents", ...flags, "--unjudged")) };
});

for (const name of ["Chromium", "Firefox"]) {
  describe(name, () => {
    /** @type {import("puppeteer-core").Browser} */
    let browser;
    before(async () => (browser = await launch(name)));
    after(() => browser.close());
    /** @param {string} address @param {(page: Page) => Promise<void>} use @param {number} [width] */
    const open = (address, use, width) => visit(browser, `${desk.url("stoa-dashboard.html")}#${address}`, use, width);

    test("the first screen has the known beside the unknown, names the worst, and counts no test", () =>
      open("", async (page) => {
        assert.deepEqual(await texts(page, "h1"), ["8 of 10 agents can act with no approval observed, and 1 more could not be judged."]);
        assert.match((await texts(page, ".statement"))[0], /^Without approval, 4 can run shell commands and 1 can move money\. .* For 2 other agents it is not known/);
        const named = await texts(page, ".panels .items > li > a");
        assert.deepEqual(named, [...namesIn(ask("agents", "--unapproved")).slice(0, 5), "Parcels"]);
        assert.ok((await texts(page, ".notices a")).includes("1 risk past the review date"));
        await follow(page, ".notices", "review date", "Risk register");
        assert.deepEqual(await texts(page, "td:last-child"), ["2020-01-31, overdue"]);
      }));

    test("the list of agents answers as the terminal does", () =>
      open("view=agents", async (page) => {
        await page.select("[name=can]", "shell_execution");
        await page.select("[name=approval]", "none");
        assert.deepEqual((await listed(page)).sort(), ["Front", "Janitor", "Lobby", OPS]);
        await page.reload();
        assert.equal((await listed(page)).length, 4);
        for (const { address, matching, unjudged } of QUESTIONS) {
          await go(page, address);
          assert.deepEqual(await listed(page), matching, address);
          await go(page, `${address}&unjudged=1`);
          assert.deepEqual(await listed(page), unjudged, address);
        }
      }));

    test("handoffs lead on, by their whole names, to the tool, its call chain, the line that acts and its findings", () =>
      open(pageOf("lobby"), async (page) => {
        assert.deepEqual(await texts(page, ".answer div"), [`With no approval observed, it can run shell commands through ${OPS}.`]);
        await follow(page, ".picture", "Front");
        assert.match((await texts(page, ".picture .handoff"))[0], new RegExp(`${OPS}\\s+no approval observed\\s+run shell commands`));
        await follow(page, ".picture", OPS);
        assert.match((await texts(page, ".tool h3"))[0], /^run\(command\)\s+desk\.py:14$/);
        assert.deepEqual(await texts(page, ".tool .chain li > code"), ["desk.py:14", "desk.py:15", "desk.py:10"]);
        assert.match((await texts(page, ".tool .chain li:last-child"))[0], /acts here\s+return subprocess\.run\(line, shell=True\)$/);
        await follow(page, ".tool", "Model output reaches");
        assert.match((await texts(page, ".chain li"))[0], /^desk\.py:14 source/);
      }));

    test("every gap is listed, with its place, its reason and its remedy", () =>
      open("view=gaps&sort=where", async (page) => {
        const first = await texts(page, "tbody tr");
        await page.click(".pager button:nth-child(2)");
        const rows = [...first, ...(await texts(page, "tbody tr"))];
        assert.deepEqual([rows.length, ask("gaps").summary.gaps], [121, 121]);
        assert.ok(rows.every((row) => /\.py:\d+[^]*has no data\.\s+Describe the library/.test(row)));
        await go(page, pageOf("depot"));
        assert.match((await texts(page, "#gaps tbody tr")).join(), /^The handoff to Parcels[^,]*That agent has 1 gap\.$/);
      }));

    // It is the longest test, and what it checks is the same in any browser.
    test("every count leads to as many rows", { skip: name === "Firefox" }, () =>
      visit(browser, desk.url("all.html"), async (page) => {
        /** @type {Map<string, string>} */
        const counts = new Map();
        for (const view of VIEWS) {
          await go(page, `view=${view}`);
          const links = await page.evaluate(() => [...document.links].filter((one) => one.dataset.count).map((one) => [one.hash, one.textContent?.match(/[\d,]+/)?.[0] ?? ""]));
          for (const [hash, count] of links) counts.set(hash, count);
        }
        assert.ok(counts.size > 60 && [...counts.keys()].some((hash) => hash.includes("class=LLM06")));
        for (const [hash, count] of counts) {
          await go(page, hash);
          const [status, rows] = await page.evaluate(() => [document.querySelector(".status strong")?.textContent ?? "", String(document.querySelectorAll("tbody tr").length)]);
          assert.deepEqual([status.split(" ")[0], rows], [count, String(Math.min(Number(count), 100))], hash);
        }
      }));

    test("a link to an agent outlasts a rescan, and never leads to another repository's", async () => {
      let address = "";
      await visit(browser, `${desk.url("before.html")}#view=agents&q=mixed`, async (page) => {
        address = await page.$eval("tbody a", (link) => link.hash);
      });
      await visit(browser, desk.url("stoa-report.html") + address, async (page) => void (await titled(page, "Mixed")));
      await visit(browser, `${desk.url("all.html")}#${pageOf("refunds")}&repository=other`, async (page) => void (await titled(page, "No such agent")));
    });

    test("by keyboard alone: search, open an agent, and come back", () =>
      open("view=agents", async (page) => {
        await page.keyboard.press("/");
        await page.keyboard.type("sweep");
        for (let presses = 0; !(await page.$("tbody a:focus")); presses++) {
          assert.ok(presses < 30, "Tab does not reach the row");
          await page.keyboard.press("Tab");
        }
        await page.keyboard.press("Enter");
        await titled(page, "Janitor");
        assert.ok(await page.$("h1:focus"));
        await page.evaluate(() => history.back());
        await titled(page, "Agents");
        assert.deepEqual(await listed(page), ["Janitor"]);
      }));

    test("drift, trends, servers, skills and hooks are shown", () =>
      open("view=drift&kind=drift", async (page) => {
        assert.match((await texts(page, "tbody tr"))[0], /^Janitor .*shell_execution[^]*high$/);
        await go(page, "view=trends");
        assert.equal((await texts(page, "table.trends td"))[1], "10 up 1");
        await go(page, "view=extensions");
        assert.deepEqual(await texts(page, ".subject"), ["tickets", "Stop", "release"]);
      }));

    test("at 390 pixels, in the dark, nothing is cut off, and an agent is beside its approval", () =>
      open("", async (page) => {
        assert.equal(await page.evaluate(() => getComputedStyle(document.body).backgroundColor), "rgb(20, 23, 29)");
        for (const address of [...VIEWS.map((view) => `view=${view}`), pageOf("front"), pageOf("refunds"), pageOf("janitor"), "view=agent&id=gone", "view=agents&page=9&sort=x"]) {
          await go(page, address);
          const cut = await page.evaluate(() =>
            [...document.querySelectorAll("body *")].filter((one) => one.getBoundingClientRect().right > innerWidth).map((one) => one.outerHTML.slice(0, 80)));
          assert.deepEqual(cut, [], address);
        }
        assert.match((await texts(page, "tbody tr")).find((row) => row.startsWith("Mixed")) ?? "", /No approval observed: send mail\s+A person approves: run shell commands/);
      }, 390));

    test("on paper a list is whole, and the overview has its lists behind it", () =>
      open("view=gaps", async (page) => {
        await page.evaluate(() => dispatchEvent(new Event("beforeprint")));
        assert.equal((await texts(page, "tbody tr")).length, 121);
        await go(page, "view=overview");
        assert.deepEqual((await texts(page, "h2")).slice(-2), ["Agents", "Code not followed"]);
        await page.evaluate(() => dispatchEvent(new Event("afterprint")));
        assert.equal((await texts(page, "h2")).at(-1), "Exposure scores");
      }));

    test("2,800 agents and their findings are searched in full, and drawn a page at a time", () =>
      visit(browser, `${desk.url("large.html")}#view=agents`, async (page) => {
        assert.deepEqual([await texts(page, ".status strong"), (await listed(page)).length], [["2,800 agents"], 100]);
        await page.type("input", "worker 2799");
        assert.deepEqual(await listed(page), ["Worker 2799"]);
        await go(page, "view=findings&page=56");
        assert.deepEqual([await texts(page, ".status strong"), (await listed(page)).length], [["5,600 findings"], 100]);
      }));

    test("markup in every field, in scanned code and in the address stays text in every view", async () => {
      const markup = encodeURIComponent(MARKUP);
      const details = [`agent&id=first${markup}`, "agent&id=end", ...["one", "two", "four"].map((id) => `finding&id=${id}${markup}`), `agents&owner=x${markup}`];
      const pages = {
        "stoa-dashboard.html": [...VIEWS.filter((view) => !["extensions", "trends", "commits"].includes(view)), ...details],
        "stoa-report.html": ["overview", "agents", "extensions", `agent&id=${hostile.json("stoa-registry.json").agents[0].id}`],
      };
      for (const [file, views] of Object.entries(pages)) {
        await visit(browser, hostile.url(file), async (page) => {
          for (const view of views) {
            await go(page, `view=${view}`);
            assert.equal((await page.$$("img, main script")).length, 0);
            assert.ok((await page.$eval("main", (main) => main.textContent))?.includes("</script><img src=x"), view);
          }
        });
      }
    });
  });
}

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { MARKUP, Project, launch, visit } from "./support.js";

const browser = await launch("Chromium");
after(() => browser.close());

test("a picture with markup in every label is well-formed, and 30 tools neither overlap nor overflow", () => {
  const project = Project.hostile();
  const registry = project.json("registry.json");
  const [agent] = registry.agents;
  agent.tools = Array.from({ length: 30 }, (_, number) => ({ ...agent.tools[0], name: `${number} ${MARKUP}` }));
  project.write("registry.json", JSON.stringify(registry));
  project.stoa("graph", "registry.json", "--format", "svg", "--out", "graph.svg");
  return visit(browser, project.url("graph.svg"), async (page) => {
    assert.equal((await page.$$("parsererror, img, script")).length, 0);
    const nodes = await page.evaluate(() =>
      [...document.querySelectorAll(".node")].map((node) => [node, ...node.querySelectorAll("rect")].map((part) => part.getBoundingClientRect().toJSON())));
    assert.ok(nodes.length > 60);
    nodes.forEach(([whole, box], index) => {
      assert.ok(whole.width <= box.width + 1);
      for (const [, other] of nodes.slice(index + 1)) {
        assert.ok(box.right <= other.left || other.right <= box.left || box.bottom <= other.top || other.bottom <= box.top);
      }
    });
  });
});

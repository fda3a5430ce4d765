// Runs the binary in a temporary folder, and opens what it writes.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

import puppeteer from "puppeteer-core";

/** @param {string} name */
const fixture = (name) => fileURLToPath(new URL(`../../fixtures/${name}`, import.meta.url));

export const MARKUP = readFileSync(fixture("pages/markup.txt"), "utf8");

export class Project {
  /** @param {string} [source] A folder below `fixtures/` to copy. */
  constructor(source) {
    this.root = mkdtempSync(join(tmpdir(), "stoa-"));
    process.on("exit", () => rmSync(this.root, { recursive: true }));
    if (source) cpSync(fixture(source), this.root, { recursive: true });
  }

  /** A project whose `registry.json` has markup in every field. */
  static hostile() {
    const project = new Project();
    const template = readFileSync(fixture("pages/hostile-registry.json"), "utf8");
    project.write("registry.json", template.replaceAll("@", JSON.stringify(MARKUP).slice(1, -1)));
    return project;
  }

  /** @param {...string} args */
  stoa(...args) {
    return execFileSync(process.env.STOA ?? "stoa", args, { cwd: this.root, encoding: "utf8", stdio: "pipe", maxBuffer: 1e9 });
  }

  /** @param {string} message */
  commit(message) {
    const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
    for (const args of [["init"], ["add", "-A"], ["commit", "--allow-empty", "-m", message]]) {
      execFileSync("git", [...identity, ...args], { cwd: this.root, stdio: "pipe" });
    }
  }

  /** @param {string} path @param {string} text */
  write(path, text) {
    writeFileSync(join(this.root, path), text);
  }

  /** @param {string} path */
  json(path) {
    return JSON.parse(readFileSync(join(this.root, path), "utf8"));
  }

  /** @param {string} path */
  url(path) {
    return pathToFileURL(join(this.root, path)).href;
  }
}

/** @typedef {import("puppeteer-core").Page} Page */

/** Both are dark, which the page follows. @param {string} name */
export function launch(name) {
  if (name === "Firefox") {
    return puppeteer.launch({ browser: "firefox", executablePath: process.env.FIREFOX, timeout: 120_000, extraPrefsFirefox: { "layout.css.prefers-color-scheme.content-override": 0 } });
  }
  // Chromium's sandbox does not start for root, as in a CI container.
  const args = ["--force-dark-mode", ...(process.getuid?.() === 0 ? ["--no-sandbox"] : [])];
  return puppeteer.launch({ executablePath: process.env.CHROMIUM, timeout: 120_000, args });
}

/**
 * Opens a file and hands over its page. Any other request, console message, error or dialog fails the test.
 * @param {import("puppeteer-core").Browser} browser @param {string} url @param {(page: Page) => Promise<void>} use
 */
export async function visit(browser, url, use, width = 1200) {
  const page = await browser.newPage();
  /** @type {string[]} */
  const faults = [];
  // Firefox reports the fonts of its own controls, which are `data:` addresses.
  page.on("request", (request) => !/^data:/.test(request.url()) && request.url().split("#")[0] !== url.split("#")[0] && faults.push(`request: ${request.url()}`));
  page.on("console", (message) => faults.push(`console: ${message.text()}`));
  page.on("pageerror", (error) => faults.push(`error: ${error}`));
  page.on("dialog", (dialog) => dialog.dismiss().then(() => faults.push("a dialog")));
  try {
    await page.setViewport({ width, height: 800 });
    await page.goto(url);
    await use(page);
  } finally {
    await page.close();
    assert.deepEqual(faults, []);
  }
}

/** Changes the address, and waits until its view is drawn. @param {Page} page @param {string} address */
export function go(page, address) {
  return page.evaluate((hash) => new Promise((resolve) => {
    history.replaceState(null, "", "#");
    addEventListener("hashchange", () => resolve(null), { once: true });
    location.hash = hash;
  }), address);
}

/** The text of each element. @param {Page} page @param {string} selector */
export const texts = (page, selector) =>
  page.evaluate((wanted) => [...document.querySelectorAll(wanted)].map((one) => /** @type {HTMLElement} */ (one).innerText.trim()), selector);

/** Clicks the link with this text, and waits for the view with that title. @param {Page} page @param {string} within @param {string} text */
export async function follow(page, within, text, heading = text) {
  await page.locator(`${within} a::-p-text(${text})`).click();
  await titled(page, heading);
}

/** @param {Page} page @param {string} heading */
export const titled = (page, heading) => page.waitForFunction((start) => document.querySelector("h1")?.textContent?.startsWith(start), {}, heading);

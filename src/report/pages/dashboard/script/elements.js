"use strict";
// These files are joined into one script. Text reaches the page only as text nodes, and links lead
// only within it.

/** @param {Element} parent @param {Record<string, string>} attributes @param {Child[]} children */
function fill(parent, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) parent.setAttribute(name, value);
  for (const child of children) {
    if (Array.isArray(child)) fill(parent, {}, child);
    else if (child instanceof Node) parent.append(child);
    else if (child || child === 0) parent.append(String(child).replace(/[\u202a-\u202e\u2066-\u2069]/g, "\ufffd"));
  }
}

/**
 * @template {keyof HTMLElementTagNameMap} Name
 * @param {Name} name @param {Record<string, string>} attributes @param {...Child} children
 */
function element(name, attributes, ...children) {
  const made = document.createElement(name);
  fill(made, attributes, children);
  return made;
}

/** @param {string} name */
const words = (name) => name.replace(/[_-]/g, " ");
/** @param {number} count @param {string} noun */
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
/** @param {...Child} children */
const small = (...children) => element("small", {}, children);
/** @param {...Child} children */
const muted = (...children) => element("span", { class: "muted" }, children);
/** @param {...Child} children */
const paragraph = (...children) => element("p", {}, children);
/** @param {string} text */
const code = (text) => element("code", {}, text);
/** @param {LineRef} at */
const fileLine = (at) => code(`${at.path}:${at.line}${at.stated === true ? " (stated)" : ""}`);
/** @param {string} kind */
const tag = (kind, text = words(kind)) => element("span", { class: `tag ${kind}` }, text);
/** @param {Child[]} items */
const joined = (items, separator = ", ") => items.map((item, index) => [index > 0 && separator, item]);
/** @param {string} heading @param {...Child} children */
const section = (heading, ...children) => element("section", {}, element("h2", {}, heading), children);
/** @param {...Child} children */
const title = (...children) => element("h1", { tabindex: "-1" }, children);

/** Text in which backticks mark code. @param {string} text */
function prose(text) {
  return text.split("`").map((part, index, parts) => (index % 2 && index < parts.length - 1 ? code(part) : part));
}

/** @param {Address} address */
function hashOf(address) {
  const pairs = Object.entries(address).filter(([, value]) => value !== undefined && value !== "");
  return `#${new URLSearchParams(pairs.map(([key, value]) => [key, String(value)]))}`;
}

const currentAddress = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** @param {Address} address @param {...Child} children */
const link = (address, ...children) => element("a", { href: hashOf(address) }, children);

/** Names and values, without those that have no value. @param {[string, Child][]} pairs */
function facts(pairs) {
  const given = pairs.filter(([, value]) => (Array.isArray(value) ? value.some(Boolean) : value));
  return element("dl", { class: "facts" }, given.map(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
}

/**
 * @template Row
 * @param {Column<Row>[]} columns @param {Row[]} rows
 */
function tableRows(columns, rows) {
  /** @param {Column<Row>} column */
  const attributes = (column) => ({ "data-heading": column.heading, class: column.isNumber ? "number" : "" });
  return rows.map((row) => element("tr", {}, columns.map((column) => element("td", attributes(column), column.cell(row)))));
}

/**
 * @template Row
 * @param {Row[]} rows @param {Column<Row>[]} columns
 */
function table(rows, columns) {
  const headings = columns.map((column) => element("th", { class: column.isNumber ? "number" : "" }, column.heading));
  return framed(headings, element("tbody", {}, tableRows(columns, rows)));
}

/** @param {Element[]} headings @param {Element} body */
function framed(headings, body) {
  const head = element("thead", {}, element("tr", {}, headings));
  return element("div", { class: "scroll" }, element("table", { class: "stacks" }, head, body));
}

/** A picture that was drawn with the page, under the legend. @param {string} id */
function picture(id) {
  const [legend, drawing] = ["legend", id].map((name) => document.getElementById(name));
  if (!(legend instanceof HTMLTemplateElement && drawing instanceof HTMLTemplateElement)) return null;
  const frame = { class: "scroll", tabindex: "0", role: "group", "aria-label": "Picture" };
  return element("div", frame, legend.content.cloneNode(true), drawing.content.cloneNode(true));
}

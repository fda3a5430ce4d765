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

const numerals = new Intl.NumberFormat("en");
/** @param {string} name */
const words = (name) => name.replace(/[_-]/g, " ");
/** @param {string} text */
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
/** @param {number} count @param {string} noun */
const counted = (count, noun) => `${numerals.format(count)} ${count === 1 ? noun : `${noun.replace(/y$/, "ie")}s`}`;
/** @param {string} name @param {...Child} children */
const box = (name, ...children) => element("div", { class: name }, children);
/** @param {...Child} children */
const small = (...children) => element("small", {}, children);
/** @param {...Child} children */
const muted = (...children) => element("span", { class: "muted" }, children);
/** @param {...Child} children */
const paragraph = (...children) => element("p", {}, children);
/** What a view or a section is for. @param {...Child} children */
const lead = (...children) => element("p", { class: "lead" }, children);
/** @param {string} text */
const code = (text) => element("code", {}, text);
/** @param {string} kind */
const tag = (kind, text = words(kind)) => element("span", { class: `tag ${kind}` }, text);
/** @param {string} heading @param {...Child} children */
const section = (heading, ...children) => element("section", {}, element("h2", {}, heading), children);
/** @param {...Child} children */
const title = (...children) => element("h1", { tabindex: "-1" }, children);
/** @param {string} name @param {Child[]} items */
const bullets = (name, items) => element("ul", { class: name }, items.map((item) => item && element("li", {}, item)));

/** The items that are there, with a separator. @param {Child[]} items */
function joined(items, separator = ", ", last = separator) {
  return items.filter(Boolean).map((item, index, all) => [index > 0 && (index === all.length - 1 ? last : separator), item]);
}

/** Text in which backticks mark code. @param {string} text */
function prose(text) {
  return text.split("`").map((part, index, parts) => (index % 2 && index < parts.length - 1 ? code(part) : part));
}

/** @param {Address} address */
function hashOf(address) {
  return `#${new URLSearchParams(Object.entries(address).flatMap(([key, value]) => (value ? [[key, value]] : [])))}`;
}

/** @returns {Address} */
const currentAddress = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** @param {Address} address @param {...Child} children */
const link = (address, ...children) => element("a", { href: hashOf(address) }, children);

/** Names and values, without those that have no value. @param {[string, Child][]} pairs */
function facts(pairs) {
  const given = pairs.filter(([, value]) => (Array.isArray(value) ? value.some(Boolean) : value));
  return given.length > 0 && element("dl", { class: "facts" }, given.map(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
}

/** Steps, each a place with its code and a remark. The last is the one that acts. @param {[string, string | null, Child][]} steps */
function chain(steps) {
  return element("ol", { class: "chain" }, steps.map(([place, text, remark]) =>
    element("li", {}, code(place), remark && [" ", small(remark)], text && element("pre", {}, text))));
}

/**
 * @template T
 * @param {T[]} rows @param {Column<T>[]} columns @param {Address} address
 */
function tableRows(rows, columns, address) {
  /** @param {Column<T>} column */
  const attributes = (column) => ({ "data-heading": column.heading, class: column.isNumber ? "number" : "" });
  return rows.map((row) => element("tr", {}, columns.map((column) => element("td", attributes(column), column.cell(row, address)))));
}

/**
 * On a phone each row becomes a card, except in a table of counts, which fits.
 * @template T
 * @param {T[]} rows @param {Column<T>[]} columns
 */
function table(rows, columns, name = "") {
  const headings = columns.map((column) => element("th", { scope: "col", class: column.isNumber ? "number" : "" }, column.heading));
  return element("table", { class: name === "counts" ? name : `cards ${name}` }, element("thead", {}, element("tr", {}, headings)), element("tbody", {}, tableRows(rows, columns, {})));
}

// A table to search, filter, sort and page through. Its state is the page's address.

const PAGE_SIZE = 100;
const collator = new Intl.Collator("en", { numeric: true });
/** Paper has no next page to turn to, so a list is then drawn whole. */
const medium = { isPaper: false };
/** @type {Map<unknown, string>} */
const searchTexts = new Map();

/**
 * The rows at an address. `among` may leave out rows that cannot be there, to spare the work.
 * @template T
 * @param {List<T>} list @param {Address} address
 */
function rowsAt(list, address, among = list.rows()) {
  const terms = (address.q ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  const filters = list.filters.filter(({ key, test }) => test || address[key]);
  /** @param {T} row */
  const fitsFilters = (row) => filters.every(({ key, test, values }) =>
    (test ? test(row, address[key] ?? "", address) : values(row).includes(address[key] ?? "")));
  /** @param {T} row */
  const hasTerms = (row) => {
    const text = searchTexts.get(row) ?? list.text(row).flat().join(" ").toLowerCase();
    searchTexts.set(row, text);
    return terms.every((term) => text.includes(term));
  };
  return among.filter((row) => fitsFilters(row) && (!terms.length || hasTerms(row)));
}

/**
 * The number of rows at an address, as a link to them. Every count on the page is made here, so none can differ from its list.
 * @template T
 * @param {List<T>} list @param {Address} address @param {{ among?: T[], text?: (count: number) => string }} options
 */
function tally(list, address, { among, text = numerals.format } = {}) {
  const rows = rowsAt(list, address, among);
  const to = { ...address, view: list.view, page: undefined };
  const shown = rows.length ? element("a", { href: hashOf(to), "data-count": String(rows.length) }, text(rows.length)) : text(0);
  return { rows, count: rows.length, shown, cell: rows.length ? shown : muted(0) };
}

/** For a tally's text, as in "2 agents". @param {string} noun */
const asCountOf = (noun) => ({ text: (/** @type {number} */ count) => counted(count, noun) });

/**
 * A menu of the choices that some row has. With no choice to make there is none.
 * @template T
 * @param {List<T>} list @param {Filter<T>} filter @param {string} chosen
 */
function menu(list, { key, unset, values, test, order = [], name = (choice) => choice, isHidden }, chosen) {
  const choices = new Set(isHidden ? [] : list.rows().flatMap(values));
  const isIdle = !choices.size || (choices.size === 1 && !test && list.rows().every((row) => values(row).length));
  if (isIdle && !chosen) return null;
  /** @param {string} choice */
  const rank = (choice) => (order.includes(choice) ? order.indexOf(choice) : order.length);
  const sorted = [...choices.add(chosen)].filter(Boolean).sort((one, other) => rank(one) - rank(other) || collator.compare(one, other));
  const options = sorted.map((value) => element("option", { value }, name(value)));
  const select = element("select", { name: key, "aria-label": `Filter by ${key}` }, element("option", { value: "" }, unset), options);
  select.value = chosen;
  return select;
}

/**
 * With no sort chosen, rows keep their order, which is the worst first.
 * @template T
 * @param {T[]} rows @param {Column<T> | undefined} column @param {number} sign
 */
function sortedBy(rows, column, sign) {
  const keyed = rows.map((row) => ({ row, key: column?.order?.(row) ?? 0 }));
  keyed.sort(({ key: one }, { key: other }) => sign * (typeof one === "number" ? one - Number(other) : collator.compare(one, String(other))));
  return keyed.map(({ row }) => row);
}

/**
 * @template T
 * @param {List<T>} list
 */
function listing(list, address = currentAddress()) {
  /** @param {Address} changes */
  function change(changes) {
    Object.assign(address, { page: "" }, changes);
    history.replaceState(null, "", hashOf(address));
    show();
  }

  const search = element("input", { type: "search", placeholder: "Search ( / )", "aria-label": "Search" });
  search.value = address.q ?? "";
  search.addEventListener("input", () => change({ q: search.value }));
  const menus = list.filters.flatMap((filter) => menu(list, filter, address[filter.key] ?? "") ?? []);
  for (const select of menus) select.addEventListener("change", () => change({ [select.name]: select.value }));

  const keys = list.columns.map((column) => column.heading.toLowerCase());
  const headings = list.columns.map((column, index) => {
    const button = column.order && element("button", { type: "button" }, column.heading);
    const [first, second] = column.isNumber ? [`-${keys[index]}`, keys[index]] : [keys[index], `-${keys[index]}`];
    button?.addEventListener("click", () => change({ sort: address.sort === first ? second : first }));
    return element("th", { scope: "col", class: column.isNumber ? "number" : "" }, button ?? column.heading);
  });

  let page = 1;
  const [previous, next] = [-1, 1].map((step) => {
    const button = element("button", { type: "button" }, step < 0 ? "Previous" : "Next");
    button.addEventListener("click", () => {
      if (button.ariaDisabled === "true") return;
      change({ page: String(page + step) });
      scrollTo(0, 0);
    });
    return button;
  });
  const [position, body, status] = [muted(), element("tbody", {}), element("p", { class: "status", role: "status" })];
  const frame = element("table", { class: `cards list ${list.view}` }, element("thead", {}, element("tr", {}, headings)), body);
  const pager = box("pager", previous, next, position);

  function show() {
    const [sorted, sign] = [keys.indexOf(address.sort?.replace(/^-/, "") ?? ""), address.sort?.startsWith("-") ? -1 : 1];
    headings.forEach((heading, index) => (heading.ariaSort = index === sorted ? (sign < 0 ? "descending" : "ascending") : null));
    const rows = sortedBy(rowsAt(list, address), list.columns[sorted], sign);
    const size = medium.isPaper ? Math.max(1, rows.length) : PAGE_SIZE;
    const pages = Math.max(1, Math.ceil(rows.length / size));
    page = Math.min(Math.max(parseInt(address.page ?? "") || 1, 1), pages);
    body.replaceChildren(...tableRows(rows.slice((page - 1) * size, page * size), list.columns, address));
    const chosen = [address.q, ...menus.map((select) => select.value && select.selectedOptions[0].text)].filter(Boolean);
    status.replaceChildren();
    fill(status, {}, [
      element("strong", {}, counted(rows.length, list.noun)),
      chosen.length > 0 && [element("span", { class: "on-paper" }, ` (${chosen.join("; ")})`), element("span", { class: "on-screen" }, " · ", link({ view: list.view }, "Clear filters"))],
      list.remark?.(address),
    ]);
    position.textContent = `Page ${page} of ${numerals.format(pages)}`;
    previous.ariaDisabled = String(page === 1);
    next.ariaDisabled = String(page === pages);
    pager.hidden = pages === 1;
    frame.hidden = rows.length === 0;
    for (const select of menus) select.classList.toggle("set", select.value !== "");
  }

  show();
  return [element("div", { class: "filters", role: "search" }, search, menus), status, frame, pager];
}

// A table to search, filter, sort and page through. Its state is the page's address.

const PAGE_SIZE = 100;
const collator = new Intl.Collator("en", { numeric: true });

/**
 * @template Row
 * @param {Listing<Row>} spec
 */
function listing(spec) {
  const address = currentAddress();
  const body = element("tbody", {});
  const status = element("p", { class: "muted", role: "status" });
  /** @type {Map<Row, string>} */
  const texts = new Map();

  /** @param {Record<string, string>} changes */
  function change(changes) {
    Object.assign(address, { page: "" }, changes);
    history.replaceState(null, "", hashOf(address));
    show();
  }

  const search = element("input", { type: "search", placeholder: "Search ( / )", "aria-label": `Search ${spec.noun}s` });
  search.value = address.q ?? "";
  search.addEventListener("input", () => change({ q: search.value }));

  const selects = spec.filters.map(({ key, any, values }) => {
    const choices = [...new Set([...spec.rows.flatMap(values), address[key]].filter(Boolean))].sort(byRank);
    if (choices.length < 2 && !address[key]) return null;
    const options = choices.map((value) => element("option", { value }, AUTONOMIES.includes(value) ? words(value) : value));
    const select = element("select", { name: key, "aria-label": `Filter by ${key}` }, element("option", { value: "" }, any), options);
    select.value = address[key] ?? "";
    select.addEventListener("change", () => change({ [key]: select.value }));
    return select;
  });

  /** @param {Column<Row>} column */
  const keyOf = (column) => column.heading.toLowerCase();
  const headings = spec.columns.map((column) => {
    const button = column.order && element("button", { type: "button" }, column.heading);
    button?.addEventListener("click", () => {
      const first = spec.rows.length && typeof column.order?.(spec.rows[0]) === "number" ? "-" : "";
      const second = first ? "" : "-";
      change({ sort: ((address.sort || spec.sort) === first + keyOf(column) ? second : first) + keyOf(column) });
    });
    return element("th", { scope: "col", class: column.isNumber ? "number" : "" }, button ?? column.heading);
  });

  const [previous, next] = ["Previous", "Next"].map((text) => element("button", { type: "button" }, text));
  const position = muted();
  const pager = element("div", {}, element("div", { class: "pager" }, previous, next, position));
  const frame = framed(headings, body);
  let page = 1;
  /** @param {Element} button @param {number} step */
  const turns = (button, step) =>
    button.addEventListener("click", () => {
      if (button.ariaDisabled === "true") return;
      change({ page: String(page + step) });
      scrollTo(0, 0);
    });
  turns(previous, -1);
  turns(next, 1);

  function matching() {
    const terms = (address.q ?? "").toLowerCase().split(/\s+/).filter(Boolean);
    const filters = spec.filters.filter(({ key }) => address[key]);
    /** @param {Row} row */
    const hasTerms = (row) => {
      const text = texts.get(row) ?? spec.text(row).flat().join(" ").toLowerCase();
      texts.set(row, text);
      return terms.every((term) => text.includes(term));
    };
    return spec.rows.filter((row) => filters.every(({ key, values }) => values(row).includes(address[key])) && (!terms.length || hasTerms(row)));
  }

  /** @param {Row[]} rows */
  function sorted(rows) {
    const sort = address.sort || spec.sort;
    const sign = sort.startsWith("-") ? -1 : 1;
    const chosen = spec.columns.findIndex((column) => keyOf(column) === sort.replace(/^-/, ""));
    headings.forEach((heading, index) => (heading.ariaSort = index === chosen ? (sign < 0 ? "descending" : "ascending") : null));
    const keyed = rows.map((row) => ({ row, key: spec.columns[chosen]?.order?.(row) ?? 0 }));
    keyed.sort(({ key: one }, { key: other }) =>
      sign * (typeof one === "number" ? one - Number(other) : collator.compare(one, String(other))));
    return keyed.map(({ row }) => row);
  }

  function show() {
    const rows = sorted(matching());
    const pages = Math.max(1, Math.ceil(rows.length / PAGE_SIZE));
    page = Math.min(Math.max(parseInt(address.page) || 1, 1), pages);
    body.replaceChildren(...tableRows(spec.columns, rows.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE)));
    const total = counted(spec.rows.length, spec.noun);
    status.textContent = rows.length === spec.rows.length ? total : `${rows.length.toLocaleString("en")} of ${total}`;
    position.textContent = `Page ${page} of ${pages}`;
    previous.ariaDisabled = String(page === 1);
    next.ariaDisabled = String(page === pages);
    pager.hidden = pages === 1;
    frame.hidden = rows.length === 0;
    for (const select of selects) select?.classList.toggle("set", select.value !== "");
  }

  show();
  return [element("div", { class: "filters", role: "search" }, search, selects), status, frame, pager];
}

/** Severities and levels of autonomy from the worst, and anything else by name. @param {string} one @param {string} other */
function byRank(one, other) {
  const ranked = [...SEVERITIES, ...AUTONOMIES];
  return ranked.indexOf(other) - ranked.indexOf(one) || collator.compare(one, other);
}

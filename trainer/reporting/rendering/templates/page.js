"use strict";
// Searches, sorts and opens the tables. Text from reviews only ever enters the page as text nodes.
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const MORE_ROWS = 100, FIRST_QUOTES = 4;
const collator = new Intl.Collator("en", { numeric: true });

const rounded = (value, digits) => Number((value + 1e-9).toFixed(digits));
const rating = (value, digits = data.digits) => (value === null ? "" : rounded(value, digits).toFixed(digits).replace("-", "−"));
const fine = (value) => rating(value, data.digits + 1);
const thousands = (count) => count.toLocaleString("en-US");
const counted = (count, noun) => `${thousands(count)} ${noun}${count === 1 ? "" : "s"}`;
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

// As listing.py lays them out. Rows go by their place in the whole table.
const cellOf = ([mentions = 0, complaints = 0, cost = 0, score = null, low = null, high = null, shade, quotes]) =>
  ({ mentions, complaints, cost, score, low, high, shade, quotes });
const tables = data.tables.map(({ rows, places }) => new Map(rows.map(
  ([name, reviews, mean, corrected, shade, first, weakest, cells, item], at) =>
    [places[at], { place: places[at], name, reviews, mean, corrected, shade, first, weakest, cells, id: item?.[0] ?? name, itemName: item?.[1] ?? null }],
)));
const everyone = tables[0].get(0);

function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}
const named = (text) => element("bdi", {}, text);

function drawRow(number, row) {
  const opener = (aspect, attributes, ...children) =>
    element("button", { type: "button", "data-cell": [number, row.place, aspect], ...attributes }, ...children);
  const button = (aspect, ...detail) => {
    const { score, shade } = cellOf(row.cells[aspect]);
    return opener(aspect, { "data-tone": shade, "data-mark": shade }, element("b", {}, rating(score)), " ", element("small", {}, ...detail));
  };
  const cells = row.cells.map(cellOf).map(({ mentions, score, low, high }, aspect) => {
    if (score === null) return element("td", { class: "cell blank" }, mentions ? `(${mentions})` : "");
    const interval = element("span", { class: "interval" }, `${rating(low)}${data.hasScale ? "–" : "…"}${rating(high)} `);
    return element("td", { class: "cell" }, button(aspect, interval, `(${thousands(mentions)})`));
  });
  return element(
    "tr",
    {},
    element("th", { scope: "row", title: row.itemName ?? row.name }, opener(-1, {}, named(row.name))),
    element("td", { class: "wide-only" }, thousands(row.reviews)),
    everyone.mean === null ? "" : element("td", { "data-mark": row.shade }, element("b", {}, fine(row.mean))),
    everyone.corrected === null ? "" : element("td", { class: "wide-only" }, fine(row.corrected)),
    element("td", { class: "first wide-only" }, row.first < 0 ? "" : named(data.aspects[row.first])),
    element("td", { class: "cell narrow-only" }, row.weakest < 0 ? "" : button(row.weakest, named(data.aspects[row.weakest]))),
    ...cells,
  );
}

function download(number, rows) {
  const hasNames = !number && data.hasItemNames;
  const field = (value) => (typeof value === "string"
    ? `"${value.replace(new RegExp(data.csv.formula, "g"), "$1'").replaceAll('"', '""')}"`
    : value === null ? "" : rounded(value, data.digits + 1));
  const lines = [...rows].sort((a, b) => a.place - b.place).map((row) => {
    const cells = row.cells.map(cellOf);
    return [
      ...(number ? [data.tables[number].column] : []), row.id, ...(hasNames ? [row.itemName] : []), row.reviews, row.mean, row.corrected,
      ...cells.flatMap((cell) => [cell.score, cell.low, cell.high, cell.mentions]),
      data.aspects[row.first] ?? null,
      ...cells.flatMap((cell, at) => [cell.complaints, data.isCosted[at] ? cell.cost : null]),
    ];
  });
  const header = [...(number ? ["column", "value"] : ["item_id"]), ...(hasNames ? ["item_name"] : []), ...data.csv.header];
  const text = [header, ...lines].map((line) => `${line.map(field).join(",")}\r\n`).join("");
  const address = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  element("a", { href: address, download: data.csv.files[number ? "groups.csv" : "items.csv"] }).click();
}

function setUpTable(card, number) {
  const find = (selector) => card.querySelector(selector), all = [...tables[number].values()].slice(1);
  const { isOrdered } = data.tables[number];
  let key = isOrdered ? "name" : "reviews", ascending = false, rows;

  const valueOf = (row) => (key === "name" && isOrdered ? row.place : key in row ? row[key] : row.cells[key][3] ?? null);
  function compare(first, second) {
    const a = valueOf(first), b = valueOf(second);
    if (a === null || b === null) return (a === null) - (b === null); // Blanks go last.
    return (typeof a === "string" ? collator.compare(a, b) : a - b) * (ascending ? 1 : -1);
  }
  function addRows(count) {
    const from = find("tbody").rows.length, added = rows.slice(from, from + count).map((row) => drawRow(number, row));
    const shown = from + added.length, noun = number ? "group" : "item";
    find("tbody").append(...added);
    find(".count").textContent = shown ? `Showing ${thousands(shown)} of ${counted(rows.length, noun)}` : `No ${noun} matches.`;
    find(".more").hidden = shown === rows.length;
    return added;
  }
  function select() {
    const wanted = folded(find("input").value).split(/\s+/).filter(Boolean);
    rows = all.filter((row) => wanted.every((word) => (row.folded ??= folded(`${row.itemName ?? ""} ${row.id}`)).includes(word))).sort(compare);
    find("tbody").replaceChildren();
    addRows(data.firstRows);
  }

  for (const button of card.querySelectorAll("[data-sort]")) button.addEventListener("click", () => {
    ascending = button.dataset.sort === key ? !ascending : button.dataset.sort !== "reviews"; // The worst come first.
    key = button.dataset.sort;
    find("[aria-sort]").removeAttribute("aria-sort");
    button.parentElement.setAttribute("aria-sort", ascending ? "ascending" : "descending");
    select();
  });
  find("input").addEventListener("input", select);
  find(".more").addEventListener("click", () => addRows(MORE_ROWS)[0].querySelector("button").focus());
  find(".download").addEventListener("click", () => download(number, rows));
  find(".download").hidden = false;
  select();
}

function drawQuotes(sides) {
  document.querySelectorAll("#quotes ul").forEach((list, side) => {
    const quotes = (sides[side] ?? []).map((number, at) => {
      const [before, clause, after, stars, month] = data.quotes[number];
      const about = element("small", {}, [stars !== null && `its review gave ${stars}`, month].filter(Boolean).join(" · "));
      const text = element("q", { dir: "auto", class: before || after ? "part" : "" }, before, element("mark", {}, clause), after);
      return element("li", at < FIRST_QUOTES ? {} : { hidden: "", tabindex: -1 }, text, about);
    });
    const none = sides[side] ? "Nothing plain enough to quote was found." : "Left out, to keep this page small.";
    list.replaceChildren(...(quotes.length ? quotes : [element("li", { class: "left-out" }, none)]));
  });
  byId("more-quotes").hidden = !document.querySelector("#quotes li[hidden]");
}

function openRow(number, place, aspect) {
  const row = tables[number].get(place), cells = row.cells.map(cellOf), cell = cells[aspect];
  const name = number && place ? `${data.tables[number].column} ${row.name}` : row.name;
  byId("detail-title").replaceChildren(named(name), ...(cell ? [": ", named(data.aspects[aspect])] : []));
  byId("detail-summary").textContent = [
    row.itemName && `Item ${row.id}.`,
    cell && `${data.hasScale ? "Scores" : "Tone"} ${rating(cell.score)} (likely ${rating(cell.low)} to ${rating(cell.high)}) from ${counted(cell.mentions, "mention")}.`,
    cell && place && `The average is ${rating(cellOf(everyone.cells[aspect]).score)}.`,
    `In all, ${counted(row.reviews, "review")}${row.mean === null ? "" : `, rated ${fine(row.mean)}`}${row.corrected === null ? "" : `, or ${fine(row.corrected)} corrected`}.`,
  ].filter(Boolean).join(" ");
  if (byId("quotes")) {
    byId("quotes").hidden = !cell;
    if (cell) drawQuotes(cell.quotes);
  }
  const order = [...cells.keys()].filter((at) => cells[at].mentions && cells[at].complaints !== null);
  order.sort((a, b) => cells[b].cost - cells[a].cost || cells[b].complaints - cells[a].complaints);
  byId("ranking").replaceChildren(...order.map((at) => {
    const { complaints, cost, score } = cells[at], label = named(data.aspects[at]);
    const link = score === null ? label : element("button", { type: "button", class: "link", "data-cell": [number, place, at] }, label);
    const figures = [thousands(complaints), data.isCosted[at] ? fine(cost) : data.isCosted.includes(true) ? "unclear" : `${rounded(100 * cost, 0)}%`, rating(score)];
    return element("tr", at === aspect ? { "aria-current": "true" } : {}, ...[link, ...figures].map((own) => element("td", {}, own)));
  }));
  if (dialog.open) dialog.querySelector("button").focus();
  else dialog.showModal();
}

function showTip({ target, clientX, clientY }) {
  const tip = byId("tip");
  tip.hidden = !target.dataset?.tip;
  if (tip.hidden) return;
  Object.assign(tip, { textContent: target.dataset.tip }).style.left = 0;
  tip.style.left = `${Math.max(4, Math.min(clientX - tip.offsetWidth / 2, innerWidth - tip.offsetWidth - 4))}px`;
  tip.style.top = `${clientY - tip.offsetHeight - 14}px`;
}

// A click on the backdrop shuts the window. The end of a selection does not, nor the rest of the double click that opened it.
const dialog = byId("detail");
let pressed;
dialog.addEventListener("pointerdown", ({ target }) => { pressed = target; });
dialog.addEventListener("click", (event) => {
  if (event.detail > 1) event.preventDefault();
  else if (event.target === dialog && pressed === dialog) dialog.close();
}, { capture: true });
document.addEventListener("click", (event) => {
  const cell = event.target.closest("[data-cell]")?.dataset.cell.split(",").map(Number);
  if (!cell || event.defaultPrevented || !tables[cell[0]].has(cell[1])) return;
  event.preventDefault();
  openRow(...cell);
});
byId("more-quotes")?.addEventListener("click", (event) => {
  if (event.defaultPrevented) return;
  const hidden = document.querySelectorAll("#quotes li[hidden]");
  for (const quote of hidden) quote.hidden = false;
  hidden[0].focus();
  event.target.hidden = true;
});
for (const type of ["pointermove", "pointerdown", "scroll"]) document.addEventListener(type, showTip);
tables.forEach((_, number) => byId(`table-${number}`) && setUpTable(byId(`table-${number}`), number));

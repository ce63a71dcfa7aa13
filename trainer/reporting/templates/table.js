"use strict";
// Searches, sorts and opens the table. Text from reviews only ever enters the page as text nodes.
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const NAME = 0, REVIEWS = 1, CELLS = 4, MORE_ROWS = 100;
const view = { column: REVIEWS, ascending: false, shown: data.firstRows, places: [] };
const collator = new Intl.Collator("en", { numeric: true });

const rating = (value) => (value === null ? "" : (value + 1e-9).toFixed(data.digits));
const thousands = (count) => count.toLocaleString("en-US");
const counted = (count, noun) => `${thousands(count)} ${noun}${count === 1 ? "" : "s"}`;
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function drawCell(cell, place, aspect) {
  if (!Array.isArray(cell)) return element("td", { class: "cell blank" }, cell ? `(${cell})` : "");
  const [mentions, score, low, high, tone] = cell;
  const attributes = { type: "button", "data-tone": tone, "data-row": place, "data-aspect": aspect };
  const detail = element("small", {}, `${rating(low)}–${rating(high)} (${thousands(mentions)})`);
  return element("td", { class: "cell" }, element("button", attributes, element("b", {}, rating(score)), " ", detail));
}

function drawRow(place) {
  const [name, reviews, mean, corrected, cells] = data.rows[place];
  const figures = [thousands(reviews), rating(mean), ...(data.rows[0][3] === null ? [] : [rating(corrected)])];
  return element(
    "tr",
    {},
    element("th", { scope: "row", title: name }, element("bdi", {}, name)),
    ...figures.map((figure) => element("td", {}, figure)),
    ...cells.map((cell, aspect) => drawCell(cell, place, aspect)),
  );
}

function draw() {
  const total = view.places.length, shown = Math.min(view.shown, total);
  byId("rows").replaceChildren(...view.places.slice(0, shown).map(drawRow));
  byId("count").textContent = total ? `Showing ${thousands(shown)} of ${counted(total, "item")}` : "No item matches.";
  byId("more").hidden = shown === total;
}

function compare(first, second) {
  const [a, b] = [first, second].map((place) => {
    const row = data.rows[place];
    return view.column < CELLS ? row[view.column] ?? undefined : row[CELLS][view.column - CELLS][1];
  });
  if (a === undefined || b === undefined) return (a === undefined) - (b === undefined); // Blanks go last.
  const order = view.column === NAME ? collator.compare(a, b) : a - b;
  return view.ascending ? order : -order;
}

let searchable;
function select() {
  const wanted = folded(byId("search").value).split(/\s+/).filter(Boolean);
  if (wanted.length) searchable ??= data.rows.map((row) => folded(row[NAME]));
  const places = [...data.rows.keys()].slice(1);
  view.places = places.filter((place) => wanted.every((word) => searchable[place].includes(word))).sort(compare);
  view.shown = data.firstRows;
  draw();
}

function sortBy(button) {
  const column = Number(button.dataset.sort);
  view.ascending = column === view.column ? !view.ascending : column !== REVIEWS; // The worst come first.
  view.column = column;
  document.querySelector("[aria-sort]").removeAttribute("aria-sort");
  button.parentElement.setAttribute("aria-sort", view.ascending ? "ascending" : "descending");
  select();
}

function drawQuote([text, score, stars, month]) {
  const about = [`reads as ${rating(score)}`, stars !== null && `its review gave ${stars}`, month].filter(Boolean).join(" · ");
  return element("li", {}, element("q", { dir: "auto" }, text), element("small", {}, about));
}

function openCell(place, aspect) {
  const [mentions, score, low, high, , worst, best] = data.rows[place][CELLS][aspect];
  const names = [data.rows[place][NAME], data.aspects[aspect]].map((name) => element("bdi", {}, name));
  const average = place ? ` The average is ${rating(data.rows[0][CELLS][aspect][1])}.` : "";
  byId("quotes-title").replaceChildren(names[0], ": ", names[1]);
  byId("quotes-summary").textContent =
    `Scores ${rating(score)} (likely ${rating(low)} to ${rating(high)}) from ${counted(mentions, "mention")}.${average}`;
  const [, reviews, mean, corrected] = data.rows[place];
  byId("quotes-item").textContent =
    `${counted(reviews, "review")}, ${mean === null ? "not rated" : `rated ${rating(mean)}`}${corrected === null ? "" : `, or ${rating(corrected)} corrected`}.`;
  byId("worst")?.replaceChildren(...[...worst].sort((a, b) => a[1] - b[1]).map(drawQuote));
  byId("best")?.replaceChildren(...[...best].sort((a, b) => b[1] - a[1]).map(drawQuote));
  byId("quotes").showModal();
}

function csvField(value) {
  if (typeof value !== "string") return value ?? "";
  return `"${value.replace(new RegExp(data.csv.formula, "g"), "$1'").replaceAll('"', '""')}"`;
}

function download() {
  const spread = (cell) => (Array.isArray(cell) ? [...cell.slice(1, 4), cell[0]] : [null, null, null, cell]);
  const rows = view.places.map((place) => data.rows[place]);
  const lines = [data.csv.header, ...rows.map((row) => [...row.slice(0, CELLS), ...row[CELLS].flatMap(spread)])];
  const text = lines.map((line) => `${line.map(csvField).join(",")}\r\n`).join("");
  const address = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  element("a", { href: address, download: data.csv.name }).click();
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (target === byId("quotes")) target.close(); // Its backdrop.
  else if (button?.dataset.row) openCell(Number(button.dataset.row), Number(button.dataset.aspect));
  else if (button?.dataset.sort && byId("search")) sortBy(button);
});

if (byId("search")) {
  byId("search").addEventListener("input", select);
  byId("download").addEventListener("click", download);
  byId("more").addEventListener("click", () => {
    view.shown += MORE_ROWS;
    draw();
  });
  byId("download").hidden = false;
  select();
}

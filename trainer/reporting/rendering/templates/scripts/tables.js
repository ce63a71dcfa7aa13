// The tables of items and groups, by problems or by topics: drawing, searching, sorting and downloading them.

const FIRST_ROWS = 12;
const MORE_ROWS = 100;
const collator = new Intl.Collator("en", { numeric: true });

// As listing.py lays them out. Rows go by their place in the whole table, in which 0 is all reviews.
const cellOf = ([mentions = 0, complaints = 0, cost = 0, score = null, low = null, high = null, shade = 0]) =>
  ({ mentions, complaints, cost, score, low, high, shade });

function rowOf([place, name, reviews, read, mean, corrected, shade, first, weakest, cells, problems, commoner, id, itemName]) {
  return { place, name, reviews, read, mean, corrected, shade, first, weakest, cells, problems, commoner, id: id ?? name, itemName };
}
const tables = data.tables.map(({ rows }) => new Map(rows.map((row) => [row[0], rowOf(row)])));
const everyone = tables[0].get(0);
const problemCount = (row, problem) => row.problems[problem] ?? 0;
/** What must stand before a label for it to make sense: a group's column, or "item" before a bare number. */
const groupPrefix = (table, label) => (table ? `${data.tables[table].column} ` : /^\p{L}/u.test(label) ? "" : "item ");
const rowFilter = (table, row) => (row.place ? { [groupKey(table)]: row.place } : {});

/** A figure that opens its `count` reviews, where the page holds any. */
function figureLink(filter, count, attributes, ...children) {
  if (!data.holdsReviews) return element("span", attributes, ...children);
  return element("a", { href: addressOf({ ...filter, of: count }), ...attributes }, ...children);
}

function problemCells(table, row) {
  return data.leadingProblems.map((problem) => {
    const count = problemCount(row, problem);
    if (!count) return element("td", { class: "cell blank" }, row.read ? "–" : "");
    const shade = row.commoner.includes(problem) ? -3 : 0;
    const figures = [element("b", {}, percent(count / row.read)), " ", element("small", {}, `(${thousands(count)})`)];
    const attributes = { "data-tone": shade, "data-commoner": shade < 0 && "" };
    return element("td", { class: "cell" }, figureLink({ ...rowFilter(table, row), problem }, count, attributes, ...figures));
  });
}

function topicCells(table, row) {
  const scoreLink = (topic, ...detail) => {
    const { mentions, score, shade } = cellOf(row.cells[topic]);
    const figures = [element("b", {}, rating(score)), " ", element("small", {}, ...detail)];
    return figureLink({ ...rowFilter(table, row), topic }, mentions, { "data-tone": shade, "data-mark": shade }, ...figures);
  };
  const cells = row.cells.map(cellOf).map(({ mentions, score, low, high }, topic) => {
    if (score === null) {
      const link = mentions > 0 && figureLink({ ...rowFilter(table, row), topic }, mentions, {}, `(${thousands(mentions)})`);
      return element("td", { class: "cell blank" }, link);
    }
    const interval = element("span", { class: "interval" }, `${rating(low)}${data.scale.length ? "–" : "…"}${rating(high)} `);
    return element("td", { class: "cell" }, scoreLink(topic, interval, `(${thousands(mentions)})`));
  });
  return [
    everyone.corrected !== null && element("td", { class: "wide-only" }, fine(row.corrected)),
    element("td", { class: "first wide-only" }, row.first >= 0 && named(data.topics[row.first])),
    element("td", { class: "cell narrow-only" }, row.weakest >= 0 && scoreLink(row.weakest, named(data.topics[row.weakest]))),
    ...cells,
  ];
}

function drawRow(table, row, subjects) {
  const filter = rowFilter(table, row);
  const name = element("a", { href: addressOf({ ...filter, of: row.reviews }) }, named(row.name));
  return element(
    "tr",
    {},
    element("th", { scope: "row", title: row.itemName ?? row.name }, name),
    element("td", { class: "wide-only" }, figureLink(filter, row.reviews, { tabindex: -1 }, thousands(row.reviews))),
    everyone.mean !== null && element("td", { "data-mark": row.shade }, element("b", {}, fine(row.mean))),
    ...(subjects === "problems" ? problemCells(table, row) : topicCells(table, row)),
  );
}

/** The figures of the CSV beside the page, after a row's name. */
function topicFields(row) {
  const cells = row.cells.map(cellOf);
  return [
    ...[row.reviews, row.mean, row.corrected],
    ...cells.flatMap((cell) => [cell.score, cell.low, cell.high, cell.mentions]),
    data.topics[row.first],
    ...cells.flatMap((cell, topic) => [cell.complaints, data.isCosted[topic] ? cell.cost : null]),
  ];
}

const problemFields = (row) => [row.reviews, row.read, row.mean, ...data.problems.map((_, problem) => problemCount(row, problem))];

function downloadTable(table, rows, subjects) {
  const hasNames = !table && data.hasItemNames;
  const byProblem = subjects === "problems";
  const header = [
    ...(table ? ["column", "value"] : ["item_id"]),
    ...(hasNames ? ["item_name"] : []),
    ...(byProblem ? ["reviews", "read", "mean_rating", ...problemNames] : data.csv.header),
  ];
  const lines = rows.map((row) => [
    ...(table ? [data.tables[table].column] : []),
    row.id || null,
    ...(hasNames ? [row.itemName] : []),
    ...(byProblem ? problemFields(row) : topicFields(row))
      .map((field) => (typeof field === "number" ? rounded(field, data.digits + 1) : field)),
  ]);
  const name = byProblem ? `problems-by-${table ? "group" : "item"}.csv` : data.csv.files[table ? "groups.csv" : "items.csv"];
  saveCsv(name, [header, ...lines]);
}

/** A column's key is a row's field, or "problem-3", or "topic-3". */
function sortValue(row, key, isOrdered) {
  const [kind, number] = key.split("-");
  if (kind === "problem") return row.read ? problemCount(row, number) / row.read : null;
  if (kind === "topic") return cellOf(row.cells[number]).score;
  return key === "name" && isOrdered ? row.place : row[key];
}

function sortRows(rows, key, isAscending, isOrdered) {
  // A mean or a share of a few reviews is extreme by chance, so those rows follow the others. Blanks come last.
  const isAverage = !["name", "reviews"].includes(key) && !key.startsWith("topic");
  const tierOf = (row, value) => (value === null || !row.id ? 2 : isAverage && row.reviews < data.leastToSort ? 1 : 0);
  const entries = rows.map((row) => {
    const value = sortValue(row, key, isOrdered);
    return { row, value, tier: tierOf(row, value) };
  });
  const compare = (a, b) => (typeof a === "string" ? collator.compare(a, b) : a - b) * (isAscending ? 1 : -1);
  return entries.sort((a, b) => a.tier - b.tier || compare(a.value, b.value)).map((entry) => entry.row);
}

function setUpTable(card) {
  const find = (selector) => card.querySelector(selector);
  const table = Number(card.dataset.table);
  const { isOrdered } = data.tables[table];
  const [allReviews, ...allRows] = tables[table].values();
  const noun = table ? "group" : "item";
  let key = isOrdered ? "name" : "reviews";
  let isAscending = false;
  let rows = [];

  function addRows(count) {
    const from = find("tbody").rows.length;
    const added = rows.slice(from, from + count).map((row) => drawRow(table, row, card.dataset.subjects));
    const shown = from + added.length;
    find("tbody").append(...added);
    find(".count").textContent = shown ? `Showing ${thousands(shown)} of ${counted(rows.length, noun)}` : `No ${noun} matches.`;
    find(".more").hidden = shown === rows.length;
    return added;
  }

  function redraw() {
    const terms = searchTerms(find("input").value);
    const isFound = (row) => terms.every((term) => (row.searchText ??= folded(`${row.itemName ?? ""} ${row.id}`)).includes(term));
    rows = sortRows(allRows.filter(isFound), key, isAscending, isOrdered);
    find("tbody").replaceChildren();
    addRows(FIRST_ROWS);
  }

  for (const heading of card.querySelectorAll("[data-sort]")) {
    heading.addEventListener("click", () => {
      const isHighestFirst = /^(reviews|problem)/.test(heading.dataset.sort); // So the worst come first.
      isAscending = heading.dataset.sort === key ? !isAscending : !isHighestFirst;
      key = heading.dataset.sort;
      find("[aria-sort]").removeAttribute("aria-sort");
      heading.parentElement.setAttribute("aria-sort", isAscending ? "ascending" : "descending");
      redraw();
    });
  }
  find("input").addEventListener("input", redraw);
  find("input").hidden = allRows.length <= FIRST_ROWS;
  find(".more").addEventListener("click", () => addRows(MORE_ROWS)[0].querySelector("a").focus());
  find(".download").addEventListener("click", () => downloadTable(table, rows, card.dataset.subjects));
  find("thead").append(drawRow(table, allReviews, card.dataset.subjects));
  redraw();
}

document.querySelectorAll("[data-table]").forEach(setUpTable);

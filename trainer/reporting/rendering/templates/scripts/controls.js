// The controls above a list, which show its filter and change it.

const MOST_CHOICES = 1000; // Of a table's rows. Its search finds the others.

function groupLabel(table, row) {
  return tables[table].get(row)?.name ?? archive?.groupNames[table][row]?.[0] ?? "";
}

/** The [value, label] pairs that a control offers, which always hold the filter's own. */
function choicesFor(key, filter) {
  if (key === "problem") return [...problemNames.entries()];
  if (key === "topic") return [...data.topics.entries()];
  if (key === "tone") return [["complaint", "Complaints"], ["praise", "Praise"]];
  if (key === "rating") return data.scale.map((value) => [value, String(value)]);
  if (key === "from") return [...data.periods.entries(), [-1, "No date"]];
  if (key === "to") return [...data.periods.entries(), ...(filter.to === -1 ? [[-1, "No date"]] : [])];
  const table = Number(key.slice("in".length));
  const rows = new Set([...tables[table].keys()].slice(1, MOST_CHOICES + 1)).add(filter[key]);
  rows.delete(undefined);
  const choices = [...rows].map((row) => [row, groupLabel(table, row)]);
  return data.tables[table].isOrdered ? choices : choices.sort((a, b) => collator.compare(a[1], b[1]));
}

function drawControls(filter, selection) {
  for (const select of byId("filters").querySelectorAll("select")) {
    const options = choicesFor(select.name, filter).map(([value, label]) => new Option(label, value));
    select.replaceChildren(select.options[0], ...options);
    select.value = filter[select.name] ?? "";
    select.classList.toggle("chosen", select.value !== "");
  }
  byId("search").value = filter.search ?? "";
  byId("order").value = selection.order;
  byId("clear-filters").hidden = !Object.keys(without(filter, ["order", "of"])).length;
}

/** The filter after a change of one control. */
function changedFilter(filter, { name, value }) {
  const keepsCount = name === "search" || name === "order";
  const changed = { ...(keepsCount ? filter : without(filter, ["of", "all"])), [name]: value };
  if (name === "from" && value === "-1") changed.to = -1;
  else if (name === "from" && filter.to < Number(value || 0)) delete changed.to;
  else if (name === "to" && (filter.from === -1 || (value && filter.from > Number(value)))) delete changed.from;
  return changed;
}

function drawTitle(filter) {
  const scopes = groupsOf(filter).map(([table, row]) => {
    const label = groupLabel(table, row);
    return [groupPrefix(table, label), named(label)];
  });
  if (filter.from !== undefined || filter.to !== undefined) scopes.push([periodsName(filter)]);
  const parts = marksOf(filter).length || !scopes.length ? [subjectName(filter), ...scopes] : scopes;
  byId("viewer-title").replaceChildren(...parts.flatMap((part, at) => (at ? [" · ", ...part] : part)));
}

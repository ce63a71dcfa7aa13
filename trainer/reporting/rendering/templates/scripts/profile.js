// Beside a list: the problems and the trend of the item, group or period that it is about.

const RANKED_SUBJECTS = 8;
const REVIEWS_A_BAR = 20; // Periods are joined until a bar has about so many.
const MOST_BARS = 24;

const subjectName = ({ problem, topic, tone, set }) => {
  if (set !== undefined) return [named(data.sets[set])];
  if (problem !== undefined) return [problemName(problem)];
  if (topic === undefined) return [{ complaint: "Reviews with a complaint", praise: "Reviews with praise" }[tone] ?? "All reviews"];
  return [{ complaint: "Complaints about ", praise: "Praise for " }[tone] ?? "Mentions of ", named(data.topics[topic])];
};

/** The table's row that is just these reviews, if there is one. */
function rowAt(scope) {
  const groups = groupsOf(scope);
  if (groups.length > 1 || Object.keys(scope).length > groups.length) return undefined;
  return groups.length ? tables[groups[0][0]].get(groups[0][1]) : everyone;
}

/** Each subject's count in a scope. A table's row has them even where the page holds a sample, or no review. */
function subjectCounts(scope, subjects) {
  const row = rowAt(scope);
  if (row) {
    const countIn = ({ problem, topic }) => (problem === undefined ? cellOf(row.cells[topic]).complaints : problemCount(row, problem));
    return { base: row.read, counts: subjects.map(countIn), isExact: true };
  }
  const reviews = archive ? matching({ ...scope, read: 1 }) : [];
  const counts = subjects.map((subject) => {
    const [mark] = marksOf(subject);
    return countOf(reviews.filter((review) => review.marks.includes(mark)));
  });
  return { base: reviews.length && countOf(reviews), counts, isExact: !archive || countsAreExact() };
}

/** Returns the commonest subject too. */
function drawRanking(title, subjects, scope, filter) {
  const { base, counts, isExact } = subjectCounts(scope, subjects);
  const order = [...subjects.keys()].filter((at) => counts[at]).sort((a, b) => counts[b] - counts[a]);
  const lines = order.map((at) => {
    const { problem, topic } = subjects[at];
    const bar = element("i", { style: `width: ${100 * counts[at] / counts[order[0]]}%` });
    const isChosen = problem === undefined ? topic === filter.topic && filter.tone === "complaint" : problem === filter.problem;
    const name = problem === undefined ? named(data.topics[topic]) : problemName(problem);
    const figures = element("span", {}, `${isExact ? "" : "about "}${thousands(counts[at])} `, element("small", {}, `(${percent(counts[at] / base)})`));
    const attributes = { "aria-current": isChosen && "true" };
    return element("li", {}, figureLink({ ...scope, ...subjects[at] }, isExact ? counts[at] : undefined, attributes, name, figures, bar));
  });
  const rest = lines.slice(RANKED_SUBJECTS);
  const block = element(
    "div",
    {},
    element("h3", {}, title, " ", element("small", {}, `in ${isExact ? "" : "about "}${counted(base, "review")}`)),
    lines.length ? element("ol", {}, ...lines.slice(0, RANKED_SUBJECTS)) : element("p", { class: "left-out" }, "None was found."),
    rest.length > 0 && element("details", {}, element("summary", {}, `${rest.length} more`), element("ol", {}, ...rest)),
  );
  return { block, commonest: subjects[order[0]] };
}

function drawTrend(subject, scope) {
  const timeless = without(scope, ["from", "to"]);
  const reviews = matching({ ...timeless, read: 1 }).filter((review) => review.period >= 0 && review.position < archive.counted);
  const first = reviews.reduce((least, review) => Math.min(least, review.period), Infinity);
  const last = reviews.reduce((most, review) => Math.max(most, review.period), -1);
  const barCount = Math.min(last - first + 1, Math.floor(reviews.length / REVIEWS_A_BAR), MOST_BARS);
  if (barCount < 2) return element("p", { class: "left-out" }, "Too few of these reviews have a date to show a trend.");

  const width = Math.ceil((last - first + 1) / barCount);
  const bars = [];
  for (let from = first; from <= last; from += width) bars.push({ from, to: Math.min(from + width - 1, last), read: 0, count: 0 });
  const marks = marksOf(subject);
  for (const review of reviews) {
    const bar = bars[Math.floor((review.period - first) / width)];
    bar.read += 1;
    bar.count += marks.every((mark) => review.marks.includes(mark));
  }
  const shareOf = (bar) => bar.count / (bar.read || 1);
  const isThin = (bar) => bar.read < REVIEWS_A_BAR / 2;
  const highest = Math.max(0.01, ...bars.filter((bar) => !isThin(bar)).map(shareOf));
  const links = bars.map((bar) => {
    const figures = `${percent(shareOf(bar))}, ${thousands(bar.count)} of ${counted(bar.read, "review")}`;
    const tip = `${periodsName(bar)}: ${figures}${countsAreExact() ? "" : " in a sample"}`;
    const attributes = {
      href: addressOf({ ...timeless, ...subject, from: bar.from, to: bar.to }),
      class: isThin(bar) && "thin",
      "data-tip": tip,
      "aria-label": tip,
    };
    return element("a", attributes, element("i", { style: `height: ${Math.min(100, 100 * shareOf(bar) / highest)}%` }));
  });
  return element(
    "div",
    { class: subject.tone === "praise" ? "praise" : "complaints" },
    element("h3", {}, "Over time"),
    element("p", { class: "note" }, ...subjectName(subject), `: up to ${percent(highest)} of reviews. A gap between bars may be chance.`),
    element("div", { class: "columns" }, ...links),
    element("p", { class: "ends" }, element("span", {}, data.periods[first]), element("span", {}, data.periods[last])),
  );
}

function periodsName({ from, to }) {
  if (from === -1) return "no date";
  if (from === to) return data.periods[from];
  if (from === undefined) return `up to ${data.periods[to]}`;
  return to === undefined ? `since ${data.periods[from]}` : `${data.periods[from]} to ${data.periods[to]}`;
}

function describeRow(row, topic) {
  const sentences = [];
  const cell = cellOf(row.cells[topic] ?? []);
  if (row.itemName) sentences.push(`Item ${row.id}.`);
  if (row.place && row.mean !== null) {
    const corrected = row.corrected === null || fine(row.corrected) === fine(row.mean) ? "" : ` (${fine(row.corrected)}, allowing for harsh and generous reviewers)`;
    sentences.push(`It has ${counted(row.reviews, "review")}, rated ${fine(row.mean)}${corrected}.`);
    sentences.push(`The average of all is ${fine(everyone.mean)}.`);
  }
  if (cell.score !== null) {
    const overall = row.place ? `, against ${rating(cellOf(everyone.cells[topic]).score)} over all` : "";
    const verb = data.scale.length ? "scores" : "has a tone of";
    sentences.push(`This topic ${verb} ${rating(cell.score)} (likely ${rating(cell.low)} to ${rating(cell.high)})${overall}.`);
  }
  return sentences.length > 0 && element("p", { class: "note" }, sentences.join(" "));
}

function drawProfile(filter) {
  const scope = without(filter, [...SUBJECT_KEYS, "search", "order", "of", "all", "read"]);
  const problems = data.problems.map((_, problem) => ({ problem }));
  const complaints = data.topics.map((_, topic) => ({ topic, tone: "complaint" }));
  const rankings = [["Problems", problems], ["Complaints by topic", complaints]]
    .filter(([, subjects]) => subjects.length)
    .map(([title, subjects]) => drawRanking(title, subjects, scope, filter));
  const chosen = Object.fromEntries(Object.entries(filter).filter(([key]) => SUBJECT_KEYS.includes(key)));
  const subject = marksOf(chosen).length ? chosen : rankings.find((ranking) => ranking.commonest)?.commonest;
  const row = rowAt(scope);
  const blocks = [
    row && describeRow(row, filter.topic),
    archive && subject && data.periods.length > 0 && drawTrend(subject, scope),
    ...rankings.map((ranking) => ranking.block),
  ];
  byId("profile").replaceChildren(...blocks.filter(Boolean));
}

// Drawing and downloading a list of reviews.

const REVIEWS_AT_ONCE = 30;
const LONGEST_UNFOLDED = 700; // In characters, as is the next.
const CONTEXT = 120;
const dayFormat = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", year: "numeric", timeZone: "UTC" });

/** The text as nodes, with the words that were searched for picked out. */
function withHits(text, terms) {
  if (!terms.length) return [text];
  // Folding changes lengths, so each folded character notes where it came from.
  const origins = [];
  let foldedText = "";
  let origin = 0;
  for (const character of text) {
    foldedText += folded(character);
    while (origins.length < foldedText.length) origins.push(origin);
    origin += character.length;
  }
  const pattern = new RegExp(terms.map((term) => term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|"), "g");
  const nodes = [];
  let done = 0;
  for (const hit of foldedText.matchAll(pattern)) {
    const start = Math.max(done, origins[hit.index]);
    const end = origins[hit.index + hit[0].length] ?? text.length;
    nodes.push(text.slice(done, start), element("u", {}, text.slice(start, end)));
    done = Math.max(start, end);
  }
  return [...nodes, text.slice(done)];
}

/** Pieces as the list shows them: the counted clauses stand out, and all other text runs on. */
function runsOf(review, marks) {
  const runs = [];
  for (const piece of review.pieces) {
    const kind = hasMark(piece, marks) ? "counted" : piece.question ? "question" : "plain";
    if (kind === "plain" && runs.at(-1)?.kind === "plain") runs.at(-1).text += pieceText(piece);
    else runs.push({ kind, text: pieceText(piece) });
  }
  return runs;
}

/** The middle of a long stretch that was neither counted nor searched for is folded away. */
function drawRun({ kind, text }, terms, mayFold) {
  if (kind === "counted") return [element("mark", {}, ...withHits(text, terms))];
  if (kind === "question") return [element("b", {}, text)];
  const middle = text.slice(CONTEXT, -CONTEXT).replace(/^\S{0,20}|\S{0,20}$/gu, "");
  const hasHit = terms.some((term) => folded(text).includes(term));
  if (!mayFold || middle.length < CONTEXT || hasHit) return withHits(text, terms);
  const start = text.indexOf(middle, CONTEXT);
  const unfold = button("…", { class: "unfold", "aria-label": "Show the whole review" }, () => {
    const whole = unfold.closest(".text");
    for (const hidden of whole.querySelectorAll(".folded")) hidden.classList.remove("folded");
    for (const other of whole.querySelectorAll(".unfold")) other.remove();
    whole.focus();
  });
  return [text.slice(0, start), unfold, element("span", { class: "folded" }, middle), text.slice(start + middle.length)];
}

function drawFacts(review) {
  const groups = data.tables.map((_, table) => {
    const { label } = groupOf(review, table);
    const address = addressOf({ [groupKey(table)]: review.groups[table] });
    return label && element("a", { href: address }, groupPrefix(table, label), named(label));
  });
  const kept = review.kept.map((value, at) => value && element("span", {}, `${archive.keptColumns[at]} `, named(value)));
  const stars = `${review.rating}${data.unit === "stars" ? " ★" : ` of ${data.scale.at(-1)}`}`;
  return [
    review.rating !== null && element("b", {}, stars),
    review.day !== null && element("span", {}, dayFormat.format(dateOf(review))),
    ...groups,
    ...kept,
  ];
}

function drawReview(review, filter, terms) {
  const mayFold = reviewText(review).length > LONGEST_UNFOLDED;
  const text = runsOf(review, marksOf(filter)).flatMap((run) => drawRun(run, terms, mayFold));
  const otherProblems = problemsOf(review).filter((problem) => problem !== filter.problem);
  const tags = otherProblems.map((problem) => element("a", { class: "tag", href: addressOf({ problem }) }, problemName(problem)));
  return element(
    "li",
    { tabindex: -1 },
    element("p", { class: "facts" }, ...drawFacts(review), filter.problem !== undefined && feedbackButtons(review, filter.problem)),
    review.state === NO_TEXT
      ? element("p", { class: "left-out" }, "A rating with no text.")
      : element("p", { class: "text", dir: "auto", tabindex: -1 }, ...text),
    tags.length > 0 && element("p", { class: "tags" }, ...tags),
  );
}

function describeCount({ listed, terms, total, isExact, isFairSample, heldCount }) {
  const all = `${isExact ? "" : "about "}${counted(total, "review")}`;
  const isWhole = isExact && heldCount === total;
  if (terms.length) {
    const searched = isWhole ? all : `a sample: ${thousands(heldCount)} of ${all}`;
    return `${thousands(listed.length)} found in ${searched}`;
  }
  if (isWhole) return all;
  return `${thousands(listed.length)} of ${all}, ${isFairSample ? "drawn at random" : "all that this page had room for"}`;
}

/** Returns the first review that it added. */
function addReviews(filter, selection) {
  const list = byId("review-list");
  const shown = list.children.length;
  const added = selection.listed.slice(shown, shown + REVIEWS_AT_ONCE).map((review) => drawReview(review, filter, selection.terms));
  list.append(...added);
  const isAtEnd = list.children.length === selection.listed.length;
  const others = selection.isFairSample ? selection.heldCount - selection.listed.length : 0;
  byId("more-reviews").hidden = isAtEnd;
  byId("other-reviews").hidden = !isAtEnd || !others;
  byId("other-reviews").href = addressOf({ ...filter, all: 1 });
  byId("other-reviews").textContent = `Add the ${thousands(others)} more that this page holds, which are no random draw`;
  return added[0];
}

function drawList(filter, selection) {
  const isComplaint = filter.problem !== undefined || filter.set !== undefined || filter.tone === "complaint";
  byId("review-count").textContent = describeCount(selection);
  byId("review-list").className = isComplaint ? "complaints" : filter.tone ?? "";
  byId("review-list").replaceChildren();
  addReviews(filter, selection);
}

function downloadReviews(filter, { listed }) {
  const marks = marksOf(filter);
  const groupColumns = data.tables.slice(1).map((table) => table.column);
  const itemColumns = data.hasItemNames ? ["item_id", "item_name"] : ["item_id"];
  const header = [...itemColumns, "date", "rating", ...groupColumns, ...archive.keptColumns, "problems", "counted_for", "text"];
  const lines = listed.map((review) => [
    groupOf(review, 0).name,
    ...(data.hasItemNames ? [groupOf(review, 0).label] : []),
    dateOf(review)?.toISOString().slice(0, 10),
    review.rating,
    ...groupColumns.map((_, at) => groupOf(review, at + 1).name),
    ...archive.keptColumns.map((_, at) => review.kept[at]),
    problemsOf(review).map((problem) => problemNames[problem]).join(" | "),
    clausesWith(review, marks).join(" | "),
    reviewText(review),
  ]);
  saveCsv("reviews.csv", [header, ...lines]);
}

// A filter says which reviews to list. It lives in the page's address, as links.py writes it, so that Back works.
//
//   problem, topic, set   a number          tone     "complaint" or "praise"
//   in0, in1, ...         a table's row     from, to the first and last period; -1 is "no date"
//   rating, read          read=1 leaves only the reviews that every share is a share of
//   search, order         of       the count that was clicked, for a page that cannot count all its reviews

const ADDRESS = "#reviews?";
const TEXT_KEYS = ["tone", "search", "order"];
const SUBJECT_KEYS = ["problem", "topic", "tone", "set"];
const SIDES = ["complaint", "praise", "mention"];
const groupKey = (table) => `in${table}`;

function addressOf(filter) {
  const given = Object.entries(filter).filter(([, value]) => value !== undefined && value !== "");
  return ADDRESS + new URLSearchParams(given);
}

/** Null for an address that is no list's. One from an older page may name what this one lacks, which is dropped. */
function filterAt(address) {
  if (!address.startsWith(ADDRESS)) return null;
  const filter = {};
  for (const [key, value] of new URLSearchParams(address.slice(ADDRESS.length))) {
    filter[key] = TEXT_KEYS.includes(key) ? value : Number(value);
  }
  const known = { problem: data.problems, topic: data.topics, set: data.sets };
  for (const [key, names] of Object.entries(known)) {
    if (names[filter[key]] === undefined) delete filter[key];
  }
  if (!["complaint", "praise"].includes(filter.tone)) delete filter.tone;
  return filter;
}

function without(filter, keys) {
  return Object.fromEntries(Object.entries(filter).filter(([key]) => !keys.includes(key)));
}

/** The marks that a review must have, numbered as in marks.py. */
function marksOf({ problem, topic, tone, set }) {
  const ofTopic = (number, side) => data.problems.length + SIDES.length * number + SIDES.indexOf(side);
  const marks = [];
  if (problem !== undefined) marks.push(problem);
  if (topic !== undefined || tone) marks.push(ofTopic(topic ?? data.topics.length, tone ?? "mention"));
  if (set !== undefined) marks.push(ofTopic(data.topics.length, "mention") + set);
  return marks;
}

/** Each [table, row] that the filter names. */
function groupsOf(filter) {
  return data.tables.map((_, table) => [table, filter[groupKey(table)]]).filter(([, row]) => row !== undefined);
}

/** The reviews that pass all of a filter but its search, whether or not the page has their text. */
function matching(filter) {
  const marks = marksOf(filter);
  const groups = groupsOf(filter);
  const first = filter.from ?? (filter.to === undefined ? -1 : 0);
  const last = filter.to ?? Infinity;
  return archive.reviews.filter((review) =>
    review.period >= first && review.period <= last
    && (filter.rating === undefined || review.rating === filter.rating)
    && (!filter.read || review.state === READ)
    && groups.every(([table, row]) => review.groups[table] === row)
    && marks.every((mark) => review.marks.includes(mark)));
}

const countsAreExact = () => archive.counted === archive.total;

/** How many reviews of the whole input these stand for. Only the first `counted` are a sample of all alike. */
function countOf(reviews) {
  if (countsAreExact()) return reviews.length;
  const sampled = reviews.filter((review) => review.position < archive.counted).length;
  return Math.max(reviews.length, Number((sampled * archive.total / archive.counted).toPrecision(2)));
}

const ORDERS = {
  newest: (a, b) => (b.day ?? -Infinity) - (a.day ?? -Infinity),
  oldest: (a, b) => (a.day ?? Infinity) - (b.day ?? Infinity),
  lowest: (a, b) => (a.rating ?? Infinity) - (b.rating ?? Infinity),
  highest: (a, b) => (b.rating ?? -Infinity) - (a.rating ?? -Infinity),
  random: () => 0,
};

/**
 * What a filter lists. Where the page lacks some of the texts, those before the first gap are a random sample.
 * The later ones are there for other cells' sake, and would bias it: they are listed on request, and searched.
 */
function selectReviews(filter) {
  const matches = matching(filter);
  const held = matches.filter((review) => review.pieces);
  const firstGap = matches.findIndex((review) => !review.pieces);
  const terms = searchTerms(filter.search ?? "");
  const hasTerms = (review) => {
    review.searchText ??= folded(reviewText(review));
    return terms.every((term) => review.searchText.includes(term));
  };
  const isFairSample = firstGap > 0 && !filter.all && !terms.length;
  const listed = isFairSample ? held.slice(0, firstGap) : terms.length ? held.filter(hasTerms) : [...held];
  const order = Object.hasOwn(ORDERS, filter.order) ? filter.order : data.periods.length ? "newest" : "random";
  listed.sort((a, b) => (a.state === NO_TEXT) - (b.state === NO_TEXT) || ORDERS[order](a, b) || 0);
  const isExact = countsAreExact() || filter.of !== undefined;
  const total = countsAreExact() ? matches.length : filter.of ?? countOf(matches);
  return { listed, order, terms, total, isExact, isFairSample, heldCount: held.length };
}

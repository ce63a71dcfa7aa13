// The reviews that the page holds, as archive.py packs them. Nothing is unpacked until a list is opened.

const [NO_TEXT, UNREAD, READ] = [0, 1, 2];
const DAY_MILLISECONDS = 86_400_000;

async function unpack(id) {
  const binary = atob(byId(id).textContent);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < binary.length; at++) bytes[at] = binary.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

async function unpackArchive() {
  const [index, texts] = await Promise.all([unpack("review-index"), unpack("review-texts")]);
  let marksEnd = 0;
  const reviews = index.states.map((state, position) => {
    const marksStart = marksEnd;
    marksEnd += index.markCounts[position];
    return {
      position, // In a random order, so that the first of any selection are a fair sample of it.
      state,
      rating: index.ratings[position],
      day: index.days[position],
      period: index.periods[position],
      groups: index.groups.map((column) => column[position]),
      marks: index.marks.slice(marksStart, marksEnd),
      pieces: state === NO_TEXT ? [] : null, // Null where the page had no room for its text.
      kept: [],
    };
  });
  for (const [position, pieces, ...kept] of texts) Object.assign(reviews[position], { pieces, kept });
  const { total, counted, groupNames, keptColumns, problemsFile } = index;
  return { reviews, total, counted, groupNames, keptColumns, problemsFile };
}

let archive = null;
let unpacking = null;
async function loadArchive() {
  unpacking ??= unpackArchive();
  archive = await unpacking;
}

// A piece of a review is plain text, a clause as [text, ...marks], or the {question} that what follows answers.
const isClause = Array.isArray;
const hasMark = (piece, marks) => isClause(piece) && marks.some((mark) => piece.includes(mark, 1));
const pieceText = (piece) => (isClause(piece) ? piece[0] : piece.question ? `${piece.question}: ` : piece);
const reviewText = (review) => review.pieces.map(pieceText).join("");
const clausesWith = (review, marks) => review.pieces.filter((piece) => hasMark(piece, marks)).map(pieceText);
const problemsOf = (review) => review.marks.filter((mark) => mark < data.problems.length);
const dateOf = (review) => (review.day === null ? null : new Date(review.day * DAY_MILLISECONDS));

/** How a review's item or group is shown, and its id or value. Both are null where it names none. */
function groupOf(review, table) {
  const [label, name] = archive.groupNames[table][review.groups[table]] ?? [];
  return name ? { label, name } : { label: null, name: null };
}

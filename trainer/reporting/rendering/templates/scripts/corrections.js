// The reader's corrections: reviews marked right or wrong for a problem, and new names. They are saved as a
// problems.toml, as problem_file.py reads it.

const problemNames = [...data.problems];
const feedbackByProblem = data.problems.map(() => new Map()); // For each problem, from a review to "right" or "wrong".
let hasUnsavedCorrections = false;

const problemName = (problem) => element("bdi", { "data-problem-name": problem }, problemNames[problem]);

function noteCorrection() {
  const renamed = problemNames.filter((name, problem) => name !== data.problems[problem]).length;
  const count = feedbackByProblem.reduce((sum, marked) => sum + marked.size, renamed);
  hasUnsavedCorrections = count > 0;
  for (const bar of document.querySelectorAll(".corrections")) {
    bar.hidden = !count;
    bar.querySelector("b").textContent = `${counted(count, "correction")}.`;
  }
}

function renameProblem(problem, name) {
  problemNames[problem] = name.toWellFormed().trim().replace(/\s+/g, " ") || data.problems[problem];
  for (const shown of document.querySelectorAll(`[data-problem-name="${problem}"]`)) {
    shown.textContent = problemNames[problem];
  }
  noteCorrection();
}

/** Pressing the chosen one again takes the feedback back. */
function feedbackButtons(review, problem) {
  const marked = feedbackByProblem[problem];
  const showFeedback = () => {
    for (const choice of choices) choice.setAttribute("aria-pressed", marked.get(review) === choice.value);
  };
  const choices = [["right", "Right"], ["wrong", "Wrong"]].map(([feedback, label]) =>
    button(label, { class: "feedback-button", value: feedback }, () => {
      const wasChosen = marked.get(review) === feedback;
      marked.delete(review); // So that the latest feedback comes last.
      if (!wasChosen) marked.set(review, feedback);
      showFeedback();
      noteCorrection();
    }));
  showFeedback();
  const about = { class: "feedback-buttons", role: "group", "aria-label": "Is this review rightly counted?" };
  return element("span", about, ...choices);
}

/** The model's problems with the corrections. Each maps a sentence to whether it states the problem. */
function correctedProblems() {
  const problems = new Map();
  const sentencesOf = (name) => {
    const key = name.toUpperCase().toLowerCase(); // Two of one name are merged, whatever its letter case.
    if (!problems.has(key)) problems.set(key, { name, sentences: new Map() });
    return problems.get(key).sentences;
  };
  for (const { name, examples, counter_examples } of archive.problemsFile) {
    const sentences = sentencesOf(problemNames[data.problems.indexOf(name)] ?? name);
    for (const text of counter_examples) sentences.set(text, sentences.get(text) ?? false);
    for (const text of examples) sentences.set(text, true);
  }
  feedbackByProblem.forEach((marked, problem) => {
    for (const [review, feedback] of marked) {
      for (const text of clausesWith(review, [problem])) sentencesOf(problemNames[problem]).set(text, feedback === "right");
    }
  });
  return [...problems.values()];
}

function problemsToml() {
  // A TOML string is a JSON one, but that it may not hold the character DEL.
  const quoted = (text) => JSON.stringify(text).replaceAll("\x7f", "\\u007f");
  const lines = [data.problemsFileHeader];
  for (const { name, sentences } of correctedProblems()) {
    lines.push("[[problem]]", `name = ${quoted(name)}`);
    for (const [key, isExample] of [["examples", true], ["counter_examples", false]]) {
      const texts = [...sentences.keys()].filter((text) => sentences.get(text) === isExample);
      if (texts.length) lines.push(`${key} = [`, ...texts.map((text) => `    ${quoted(text)},`), "]");
    }
    lines.push("");
  }
  return lines.join("\n");
}

for (const save of document.querySelectorAll(".corrections button")) {
  save.addEventListener("click", () => {
    saveFile("problems.toml", "application/toml", problemsToml());
    hasUnsavedCorrections = false;
  });
}
addEventListener("beforeunload", (event) => {
  if (hasUnsavedCorrections) event.preventDefault();
});

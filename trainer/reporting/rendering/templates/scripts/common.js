"use strict";
// What every other script uses. page.py joins the scripts into one, in the order of its SCRIPTS.
// Users' text only ever enters the page as text nodes and attribute values, through `element`.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

/** Children and attributes that are null, undefined or false are left out. */
function element(tag, attributes, ...children) {
  const isGiven = (value) => value !== null && value !== undefined && value !== false;
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (isGiven(value)) made.setAttribute(name, value);
  }
  made.append(...children.filter(isGiven));
  return made;
}

function button(label, attributes, onClick) {
  const made = element("button", { type: "button", ...attributes }, label);
  made.addEventListener("click", onClick);
  return made;
}

/** A name whose direction of writing must not spill into the text around it. */
const named = (text) => element("bdi", {}, text);

// These round as wording.py does.
const rounded = (value, digits) => Number((value + 1e-9).toFixed(digits));
const rating = (value, digits = data.digits) =>
  value === null ? "" : rounded(value, digits).toFixed(digits).replace("-", "−");
const fine = (value) => rating(value, data.digits + 1);
const percent = (share) => `${(100 * (share + 1e-9)).toFixed(share > 0 && share < 0.0995 ? 1 : 0)}%`;
const thousands = (count) => count.toLocaleString("en-US");
const counted = (count, noun) => `${thousands(count)} ${noun}${count === 1 ? "" : "s"}`;

/** For searching: letter case, accents and the shape of an apostrophe make no difference. */
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").replace(/[’´`]/g, "'").toLowerCase();

/** The words of a search. Those in double quotes stay together. */
function searchTerms(search) {
  const terms = folded(search).replace(/[“”„]/g, '"').match(/"[^"]+"|[^\s"]+/g) ?? [];
  return terms.map((term) => term.replaceAll('"', ""));
}

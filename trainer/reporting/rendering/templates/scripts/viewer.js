// The window that holds a list. Each list is an entry in the browser's history, whose state says how deep it lies.

const viewer = byId("viewer");
const SEARCH_PAUSE_MILLISECONDS = 150;
let shown = null; // The filter and the selection that are on show.

async function showAddress() {
  if (!filterAt(location.hash)) {
    viewer.close();
    return;
  }
  if (!viewer.open) viewer.showModal();
  viewer.setAttribute("aria-busy", "true");
  if (data.holdsReviews) await loadArchive();
  const filter = filterAt(location.hash); // The reader may have moved on meanwhile.
  if (filter) drawViewer(filter);
  viewer.removeAttribute("aria-busy");
}

function drawViewer(filter) {
  drawTitle(filter);
  drawProfile(filter);
  if (data.holdsReviews) {
    shown = { filter, selection: selectReviews(filter) };
    drawControls(filter, shown.selection);
    drawList(filter, shown.selection);
    byId("rename").hidden = filter.problem === undefined;
    byId("new-name").hidden = true;
  }
  byId("viewer-body").classList.toggle("of-group", groupsOf(filter).length > 0 && !marksOf(filter).length && !filter.search);
  byId("viewer-body").scrollTop = 0;
  if (!viewer.contains(document.activeElement)) byId("viewer-title").focus();
}

function openAddress(address) {
  const depth = viewer.open ? history.state?.depth : 0; // Unknown if the page was opened at a list.
  history.pushState(depth === undefined ? null : { depth: depth + 1 }, "", address);
  showAddress();
}

function replaceFilter(filter) {
  history.replaceState(history.state, "", addressOf(filter));
  drawViewer(filterAt(location.hash));
}

function leaveViewer() {
  if (!filterAt(location.hash)) return;
  if (history.state?.depth) history.go(-history.state.depth);
  else history.replaceState(null, "", "#");
}

function setUpList() {
  let pendingSearch;
  viewer.addEventListener("change", ({ target }) => {
    if (target.matches("select")) replaceFilter(changedFilter(shown.filter, target));
  });
  byId("search").addEventListener("input", ({ target }) => {
    clearTimeout(pendingSearch);
    const search = () => viewer.open && shown && replaceFilter(changedFilter(shown.filter, target));
    pendingSearch = setTimeout(search, SEARCH_PAUSE_MILLISECONDS);
  });
  byId("clear-filters").addEventListener("click", () => {
    byId("search").focus();
    replaceFilter({});
  });
  byId("show-filters").addEventListener("click", ({ target }) => {
    target.setAttribute("aria-expanded", byId("filters").classList.toggle("open"));
  });
  byId("more-reviews").addEventListener("click", () => addReviews(shown.filter, shown.selection).focus());
  byId("download-reviews").addEventListener("click", () => downloadReviews(shown.filter, shown.selection));
}

function setUpRenaming() {
  const input = byId("new-name");
  const finish = (isKept) => {
    if (input.hidden) return;
    input.hidden = true;
    byId("rename").hidden = false;
    if (isKept) renameProblem(shown.filter.problem, input.value);
    drawControls(shown.filter, shown.selection);
  };
  byId("rename").addEventListener("click", () => {
    Object.assign(input, { hidden: false, value: problemNames[shown.filter.problem] });
    byId("rename").hidden = true;
    input.focus();
    input.select();
  });
  input.addEventListener("blur", () => finish(true));
  input.addEventListener("keydown", (event) => {
    if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
    event.preventDefault(); // Escape would shut the window too.
    finish(event.key === "Enter");
    byId("rename").focus();
  });
}

// A click on the backdrop shuts the window. The end of a selection does not, nor the rest of the double click that opened it.
let pressed = null;
let isOpeningClick = false;
viewer.addEventListener("pointerdown", ({ target }) => { pressed = target; });
viewer.addEventListener("click", (event) => {
  isOpeningClick &&= event.detail > 1;
  if (isOpeningClick) {
    event.preventDefault();
    event.stopPropagation();
  } else if (event.target === viewer && pressed === viewer) {
    viewer.close();
  }
}, { capture: true });

document.addEventListener("click", (event) => {
  const address = event.target.closest(`a[href^="${ADDRESS}"]`)?.getAttribute("href");
  if (!address || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  isOpeningClick = true;
  openAddress(address);
});
byId("close-viewer").addEventListener("click", () => viewer.close());
viewer.addEventListener("close", () => viewer.open || leaveViewer());
addEventListener("popstate", showAddress);
if (data.holdsReviews) {
  setUpList();
  setUpRenaming();
}
showAddress();

// What follows the pointer and the keyboard: a chart's figures, and keeping the focus out from under fixed headings.

function showTip({ target, clientX, clientY }) {
  const tip = byId("tip");
  const text = target.closest?.("[data-tip]")?.dataset.tip;
  tip.hidden = !text;
  if (!text) return;
  (viewer.open ? viewer : document.body).append(tip); // Nothing outside an open window can lie over it.
  tip.textContent = text;
  tip.style.left = 0;
  tip.style.left = `${Math.max(4, Math.min(clientX - tip.offsetWidth / 2, innerWidth - tip.offsetWidth - 4))}px`;
  tip.style.top = `${clientY - tip.offsetHeight - 14}px`;
}
for (const type of ["pointermove", "pointerdown", "scroll"]) document.addEventListener(type, showTip);

// A browser takes what lies under a sticky heading to be in view, and leaves it there when it gets the focus.
document.addEventListener("focusin", ({ target }) => {
  if (!target.matches?.(":focus-visible") || target.closest("dialog, nav")) return;
  const frame = target.closest(".scroll");
  const row = target.closest("tr");
  if (frame && row) {
    const isInFirstColumn = row.cells[0].contains(target);
    frame.style.scrollPaddingTop = `${target.closest("tbody") ? frame.querySelector("thead")?.offsetHeight ?? 0 : 0}px`;
    frame.style.scrollPaddingLeft = `${isInFirstColumn ? 0 : row.cells[0].offsetWidth}px`;
  }
  target.scrollIntoView({ block: "nearest", inline: "nearest" });
});

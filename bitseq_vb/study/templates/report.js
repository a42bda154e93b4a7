const chooser = document.getElementById("chosen");

function highlight(sample) {
  chooser.value = sample;
  document.body.classList.toggle("highlighting", sample !== "");
  for (const mark of document.querySelectorAll("[data-sample]")) {
    const chosen = mark.classList.toggle("chosen", mark.dataset.sample === sample);
    // SVG draws its last element on top.
    if (chosen && mark instanceof SVGElement) mark.parentNode.append(mark);
    if (chosen && mark instanceof HTMLTableRowElement) reveal(mark);
  }
  for (const top of document.querySelectorAll("[data-top]")) {
    top.hidden = top.dataset.top !== (sample || "0");
  }
}

// Scrolls the row's table, and not the page.
function reveal(row) {
  const box = row.closest(".scroll");
  const depth = row.offsetTop - box.scrollTop;
  if (depth < row.offsetHeight || depth + row.offsetHeight > box.clientHeight) {
    box.scrollTop = row.offsetTop - box.clientHeight / 2;
  }
}

function sortBy(title) {
  const body = title.closest("table").tBodies[0];
  const sign = title.ariaSort === "ascending" ? -1 : 1;
  for (const other of title.parentNode.cells) other.ariaSort = null;
  title.ariaSort = sign > 0 ? "ascending" : "descending";
  const compare = (a, b) =>
    a.dataset.value - b.dataset.value ||
    a.textContent.localeCompare(b.textContent, "en", { numeric: true });
  const at = title.cellIndex;
  body.append(...[...body.rows].sort((a, b) => sign * compare(a.cells[at], b.cells[at])));
}

chooser.addEventListener("change", () => highlight(chooser.value));
document.addEventListener("click", ({ target }) => {
  const sample = target.closest("[data-sample]")?.dataset.sample;
  const title = target.closest(".sortable thead th");
  if (sample) highlight(sample === chooser.value ? "" : sample);
  if (title) sortBy(title);
});

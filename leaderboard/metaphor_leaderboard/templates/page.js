// A click on a heading sorts by its column, best first: text ascending, and numbers descending
// unless the heading has `data-ascending`. Another click reverses that. Cells with nothing
// to sort by stay last, and ties keep the table's own order.
for (const table of document.querySelectorAll("table")) {
  const rows = [...table.tBodies[0].rows];
  for (const button of table.querySelectorAll("thead button")) {
    const heading = button.closest("th");
    button.addEventListener("click", () => {
      const getCell = (row) => row.cells[heading.cellIndex];
      const byValue = rows.some((row) => "value" in getCell(row).dataset);
      const ascendsByDefault = !byValue || "ascending" in heading.dataset;
      const isAscending = heading.ariaSort ? heading.ariaSort === "descending" : ascendsByDefault;
      for (const other of heading.parentElement.children) other.ariaSort = null;
      heading.ariaSort = isAscending ? "ascending" : "descending";
      const getSortKey = (row) => (byValue ? getCell(row).dataset.value : getCell(row).textContent.trim());
      const sorted = rows.toSorted((first, second) => {
        const [a, b] = [first, second].map(getSortKey);
        if (!a || !b) return !a - !b;
        return (isAscending ? 1 : -1) * (byValue ? a - b : a.localeCompare(b, "en", { numeric: true }));
      });
      table.tBodies[0].append(...sorted);
    });
  }

  // A browser counts what lies under a sticky column as in view, and would leave the focus there.
  table.addEventListener("focusin", ({ target }) => {
    const cell = target.closest("td, th");
    const frame = table.closest(".scroll");
    if (!cell || !frame || !target.matches(":focus-visible")) return;
    const before = [...cell.parentElement.cells].slice(0, cell.cellIndex);
    const sticky = before.filter((other) => getComputedStyle(other).position === "sticky");
    frame.style.scrollPaddingLeft = `${sticky.reduce((width, other) => width + other.offsetWidth, 0)}px`;
    cell.scrollIntoView({ block: "nearest", inline: "nearest" });
  });
}

// A link to a collapsed table opens it, also when the URL already has that fragment.
function openTarget(hash) {
  const details = document.getElementById(hash.slice(1))?.closest("details");
  if (details) details.open = true;
}
document.addEventListener("click", ({ target }) => target.matches("a[href^='#']") && openTarget(target.hash));
addEventListener("hashchange", () => openTarget(location.hash));
openTarget(location.hash);

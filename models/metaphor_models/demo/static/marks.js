// The card that describes a mark, navigation between marks and rows, and scroll restoration.
const [result, card] = ["result", "card"].map((id) => document.getElementById(id));
const VIEWPORT_MARGIN = 8;
let activeMark = null;

const getRow = (mark) => document.getElementById(`row${mark.dataset.offset}`);

function showCard(mark) {
  activeMark = mark;
  card.querySelector("table").innerHTML = `<tr>${getRow(mark).innerHTML}</tr>`;
  card.querySelector("th").textContent = mark.textContent;
  card.hidden = false;
  positionCard();
}

/** Positions the card below or above `activeMark`, or hides it if the mark is out of view. */
function positionCard() {
  if (card.hidden) return;
  const { clientWidth, clientHeight } = document.documentElement;
  const mark = activeMark.getBoundingClientRect();
  const text = activeMark.closest(".texts").getBoundingClientRect();
  if (mark.bottom < Math.max(0, text.top) || mark.top > Math.min(clientHeight, text.bottom)) {
    card.hidden = true;
    return;
  }
  const [spaceAbove, spaceBelow] = [mark.top, clientHeight - mark.bottom];
  card.style.maxHeight = `${Math.max(spaceAbove, spaceBelow) - VIEWPORT_MARGIN}px`;
  const isBelow = card.offsetHeight <= spaceBelow - VIEWPORT_MARGIN || spaceBelow >= spaceAbove;
  const maxLeft = clientWidth - card.offsetWidth - VIEWPORT_MARGIN;
  card.style.left = `${Math.max(VIEWPORT_MARGIN, Math.min(mark.left, maxLeft))}px`;
  card.style.top = `${isBelow ? mark.bottom : mark.top - card.offsetHeight}px`;
}

function focusElement(element) {
  element.scrollIntoView({ block: "center" });
  element.focus();
}

// A mouseover also fires when the page scrolls under the pointer, so real movement is required.
for (const type of ["pointermove", "focusin", "click"]) {
  document.addEventListener(type, ({ target }) => {
    if (type === "click" && target.matches("#metaphors button")) {
      const { offset } = target.closest("tr").dataset;
      const mark = result.querySelector(`mark[data-offset="${offset}"]`);
      focusElement(mark);
      showCard(mark);
    } else if (target.matches("mark")) {
      if (card.hidden || target !== activeMark) showCard(target);
    } else if (!card.contains(target)) {
      // The card of a focused mark stays open while the pointer moves away.
      if (type !== "pointermove" || activeMark !== document.activeElement) card.hidden = true;
    }
  });
}
document.addEventListener("keydown", ({ key, target }) => {
  if (key === "Escape") card.hidden = true;
  if (key === "Enter" && target.matches("mark")) focusElement(getRow(target));
});
card.querySelector("button").addEventListener("click", () => focusElement(getRow(activeMark)));
document.addEventListener("scroll", positionCard, { capture: true });
addEventListener("resize", positionCard);
new MutationObserver(() => (card.hidden = true)).observe(result, { childList: true });

/** Calls `replaceResult`, then restores each box's scroll offset and the table's first row. */
export function preserveScroll(replaceResult) {
  const getBoxes = () => [...result.querySelectorAll(".texts, .long")];
  const getRows = () => [...result.querySelectorAll("tr[data-offset]")];
  const scrollTops = getBoxes().map((box) => box.scrollTop);
  const oldRow = getRows().find((row) => row.offsetTop >= scrollTops[1]);
  const rowGap = oldRow?.offsetTop - scrollTops[1];
  replaceResult();
  const newRow = getRows().find((row) => Number(row.dataset.offset) >= oldRow?.dataset.offset);
  if (newRow && scrollTops[1]) scrollTops[1] = newRow.offsetTop - rowGap;
  getBoxes().forEach((box, index) => (box.scrollTop = scrollTops[index] ?? 0));
}

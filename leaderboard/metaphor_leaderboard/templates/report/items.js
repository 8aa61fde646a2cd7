// Filters the rows of `items.write_items` and shows one page. The URL keeps the filters and page.
const PAGE_SIZE = 50;
const WRONG_OR_UNPARSED = "wrong or unparsed";
const { texts, rows } = JSON.parse(document.getElementById("data").textContent);
const form = document.getElementById("filters");
const selects = [...form.querySelectorAll("select")];
const labels = [...document.querySelectorAll("#items th")].map((heading) => heading.textContent);
const pagerButtons = [...document.querySelectorAll(".pager button")];
const foldCase = (text) => text.normalize("NFC").toLowerCase();
const searchable = texts.map(foldCase);
const items = rows.map(([key, ...textIndices]) => {
  const [model, task, id, , prompt, expected, reply, parsed, outcome, comparedAnswer, ...bins] = textIndices.map((index) => texts[index]);
  return { key, textIndices, model, task, id, prompt, reply, parsed, expected, outcome, comparedAnswer, ...bins };
});
let matches = [];
let pageNumber = 1;

function matchesFilter(item, { name, value, dataset }) {
  if (name === "outcome" && value === WRONG_OR_UNPARSED) return ["wrong", "unparsed"].includes(item.outcome);
  return item[dataset.cell] === value;
}

// Returns a group for each row that passes the filters. If a second model is selected, a group also
// has that model's row, and groups with equal answers are omitted.
function filterItems() {
  const { search, other } = form.elements;
  const query = foldCase(search.value.trim());
  const activeSelects = selects.filter((select) => select !== other && select.value);
  const candidates = items.filter((item) => activeSelects.every((select) => matchesFilter(item, select)));
  const otherItems = new Map(items.filter((item) => item.model === other.value).map((item) => [item.key, item]));
  const groups = other.value
    ? candidates.map((item) => [item, otherItems.get(item.key)]).filter(([a, b]) => b && a.comparedAnswer !== b.comparedAnswer)
    : candidates.map((item) => [item]);
  // The item's id, its prompt and the reply.
  const containsQuery = (item) => [2, 4, 6].some((index) => searchable[item.textIndices[index]].includes(query));
  return query ? groups.filter((group) => group.some(containsQuery)) : groups;
}

function createRow(item, index, group) {
  const row = document.createElement("tr");
  const shared = index ? ["", ""] : [`${item.task.replace("metaphor_", "")}\n${item.id}`, item.prompt];
  [...shared, item.model, item.reply, item.parsed, item.expected, item.outcome].forEach((text, column) => {
    const cell = row.insertCell();
    cell.textContent = text;
    cell.dataset.label = labels[column];
  });
  row.lastChild.className = item.outcome;
  row.classList.toggle("first", index < group.length - 1);
  return row;
}

function showPage() {
  const pageCount = Math.max(1, Math.ceil(matches.length / PAGE_SIZE));
  pageNumber = Math.min(Math.max(pageNumber, 1), pageCount);
  const start = (pageNumber - 1) * PAGE_SIZE;
  const page = matches.slice(start, start + PAGE_SIZE);
  document.querySelector("#items tbody").replaceChildren(...page.flatMap((group) => group.map(createRow)));
  const [first, last, total] = [start + 1, start + page.length, matches.length].map((n) => n.toLocaleString("en"));
  for (const status of document.querySelectorAll(".pager span")) {
    status.textContent = page.length ? `${first} to ${last} of ${total}` : "Nothing matches.";
  }
  for (const button of pagerButtons) button.ariaDisabled = pageNumber === (button.dataset.step > 0 ? pageCount : 1);
}

function formatHash() {
  const filters = [...new FormData(form)].filter(([, value]) => value);
  return `#${new URLSearchParams(pageNumber > 1 ? [...filters, ["page", pageNumber]] : filters)}`;
}

function restoreFromHash() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  if (parameters.has("content") && matches.length) return; // The skip link's target is not a filter.
  for (const control of form.elements) control.value = parameters.get(control.name) ?? "";
  [matches, pageNumber] = [filterItems(), parseInt(parameters.get("page")) || 1];
  showPage();
}

for (const select of selects) {
  const values = [...new Set(items.map((item) => item[select.dataset.cell]))].filter(Boolean);
  values.sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  select.append(new Option(select.dataset.none ?? "All", ""), ...values.map((value) => new Option(value, value)));
}
form.elements.other.parentElement.hidden = form.elements.other.length < 3; // Only one model.
form.elements.outcome.append(new Option(WRONG_OR_UNPARSED, WRONG_OR_UNPARSED));
for (const button of pagerButtons) {
  button.addEventListener("click", () => {
    if (button.ariaDisabled === "true") return;
    pageNumber += Number(button.dataset.step);
    showPage();
    history.pushState(null, "", formatHash());
    document.querySelector(".pager").scrollIntoView({ block: "nearest" });
  });
}
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", () => {
  [matches, pageNumber] = [filterItems(), 1];
  showPage();
  history.replaceState(null, "", formatHash());
});
addEventListener("popstate", restoreFromHash);
restoreFromHash();

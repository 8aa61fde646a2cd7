import { preserveScroll } from "./marks.js";

const [input, view, slider, numberInput, download, error, summary, result] = [
  "input", "view", "slider", "box", "download", "error", "summary", "result",
].map((id) => document.getElementById(id));
const fields = input.elements;
const maxBytes = Number(input.dataset.maxBytes);
const NO_SERVER_MESSAGE =
  "The server does not answer. Start <code>metaphor demo</code> again, and press Find metaphors.";

let currentInput = null; // The displayed input: its `content`, and the name of its `file` if it has one.
let isNew = false; // Whether that input's first result is still to come.
let lastValidThreshold = numberInput.value;
let isBusy = false;
let isOutdated = false;

/** Sends the displayed input with the settings. The message of a thrown error is HTML. */
async function sendRequest(path) {
  const query = new URLSearchParams(new FormData(view));
  query.set("threshold", getThreshold());
  if (currentInput.file) query.set("file", currentInput.file);
  const response = await fetch(`${path}?${query}`, { method: "POST", body: currentInput.content })
    .catch(() => Promise.reject(new Error(NO_SERVER_MESSAGE)));
  if (response.status === 422) throw new Error((await response.json()).error);
  if (!response.ok) throw new Error("The server failed. Its terminal says why.");
  return response;
}

function showError(html) {
  error.innerHTML = html;
  error.scrollIntoView({ block: "nearest" });
}

function showFailure(html) {
  result.replaceChildren();
  summary.textContent = "";
  download.disabled = true;
  showError(html);
}

/** Fetches and shows the result. If the input or a setting changes mid-request, it refetches. */
async function refreshResult() {
  isOutdated = true;
  if (isBusy || !currentInput) return;
  result.ariaBusy = isBusy = true;
  while (isOutdated && currentInput) {
    isOutdated = false;
    try {
      const reply = await (await sendRequest("result")).json();
      if (isOutdated) continue;
      error.replaceChildren();
      summary.textContent = reply.summary;
      if (isNew) {
        result.innerHTML = reply.html;
        if (result.getBoundingClientRect().top > innerHeight - 100) summary.scrollIntoView();
      } else {
        preserveScroll(() => (result.innerHTML = reply.html));
      }
      isNew = false;
      download.disabled = false;
    } catch (failure) {
      if (!isOutdated) showFailure(failure.message);
    }
  }
  result.ariaBusy = isBusy = false;
}

function rejectInput(html) {
  currentInput = null;
  isOutdated = true;
  showFailure(html);
}

async function submitInput() {
  const source = fields.kind.value === "file" ? fields.file.files[0] : new Blob([fields.text.value]);
  if (!source) return rejectInput("Choose a file first.");
  if (source.size > maxBytes) {
    return rejectInput(`The page takes up to ${maxBytes / 1e6} MB. Use <code>metaphor tag</code> for more.`);
  }
  try {
    currentInput = { file: source.name, content: await source.arrayBuffer() };
  } catch {
    return rejectInput("The file has changed or moved. Choose it again.");
  }
  isNew = true;
  error.replaceChildren();
  summary.textContent = "Looking for metaphors…";
  refreshResult();
}

// While 0.95 is being typed the value is 0, so a value out of range is no error until `change`.
const isInRange = () => numberInput.valueAsNumber >= Number(numberInput.min) && numberInput.valueAsNumber <= Number(numberInput.max);

/** Returns the last valid threshold. It is read each time, because Back restores it without an event. */
function getThreshold() {
  if (isInRange()) lastValidThreshold = numberInput.value;
  return lastValidThreshold;
}

view.addEventListener("input", ({ target }) => {
  if (target === slider) numberInput.value = slider.value;
  if (target === numberInput && !isInRange()) return;
  if (isInRange()) slider.value = getThreshold();
  refreshResult();
});
numberInput.addEventListener("change", () => {
  if (isInRange()) return;
  numberInput.value = getThreshold();
  showError(`The threshold must be from ${numberInput.min} to ${numberInput.max}.`);
});
view.addEventListener("submit", (event) => event.preventDefault());
input.addEventListener("submit", (event) => {
  event.preventDefault();
  submitInput();
});
// Choosing the same file again counts as a cancel, though the file may have been edited.
for (const type of ["change", "cancel"]) {
  fields.file.addEventListener(type, () => fields.file.files.length && submitInput());
}
download.addEventListener("click", async () => {
  try {
    const href = URL.createObjectURL(await (await sendRequest("csv")).blob());
    Object.assign(document.createElement("a"), { href, download: "metaphors.csv" }).click();
  } catch (failure) {
    showError(failure.message);
  }
});

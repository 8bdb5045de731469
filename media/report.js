// In the editor a click opens the events. In a browser it filters the table at the end of the page.
const editor = typeof acquireVsCodeApi === "function" ? acquireVsCodeApi() : undefined;

document.addEventListener("click", (event) => {
  const action = event.target.closest("[data-action]")?.dataset.action;
  if (action) editor.postMessage(JSON.parse(action));
  const button = event.target.closest("[data-select]");
  if (!button) return;
  const selection = JSON.parse(button.dataset.select);
  if (editor) editor.postMessage({ is: "select", selection });
  else filterEvents(selection);
});

if (editor) {
  // The state is what the editor keeps across a reload.
  const keep = (change) => editor.setState({ ...editor.getState(), ...change });
  const restoreScroll = () => scrollTo(0, editor.getState()?.scroll ?? 0);
  // A click is lost if its button is replaced between the press and the release.
  let released = Promise.resolve();
  addEventListener("mousedown", ({ button }) => {
    if (button === 0) released = nextRelease();
  });
  addEventListener("message", async ({ data }) => {
    await released;
    if (data.body !== undefined) replaceBody(data.body);
    if (data.subject) {
      keep({ subject: data.subject });
      // Only now has the editor given the page its size and its fonts.
      restoreScroll();
      addEventListener("scroll", () => keep({ scroll: scrollY }));
    }
  });
  editor.postMessage({ is: "ready" });
}

/** Resolves after the click. A drag ends with no mouseup, and so may a press that leaves the page. */
function nextRelease() {
  return new Promise((resolve) => {
    const listening = new AbortController();
    const end = ({ buttons }) => {
      if (buttons & 1) return;
      listening.abort();
      setTimeout(resolve);
    };
    for (const type of ["mouseup", "mousemove", "dragend", "blur"]) {
      addEventListener(type, end, { signal: listening.signal });
    }
  });
}

function replaceBody(body) {
  const focused = document.activeElement?.dataset.select;
  const alike = () =>
    [...document.querySelectorAll("[data-select]")].filter((one) => one.dataset.select === focused);
  const focusedAt = alike().indexOf(document.activeElement);
  const tables = () => [...document.querySelectorAll(".scroll")];
  const offsets = tables().map((table) => table.scrollLeft);
  const top = scrollY;
  document.querySelector("main").innerHTML = body;
  for (const [at, table] of tables().entries()) table.scrollLeft = offsets[at] ?? 0;
  scrollTo(0, top);
  if (document.hasFocus()) alike()[focusedAt]?.focus({ preventScroll: true });
}

function filterEvents(selection) {
  const wanted = Object.entries(selection);
  const rows = [...document.querySelectorAll("[data-facets]")];
  for (const row of rows) {
    const facets = JSON.parse(row.dataset.facets);
    const countsElsewhere = "repeated" in row.dataset && !selection.run;
    row.hidden = countsElsewhere || !wanted.every(([key, value]) => facets[key].includes(value));
  }
  const names = wanted.map(([key, value]) => (value ? `${key} ${value}` : `no ${key}`)).join(", ");
  const found = rows.some((row) => !row.hidden) ? "Events" : "No event is listed";
  document.getElementById("selected").textContent = names
    ? `${found} with ${names}.`
    : "All events.";
  const status = document.getElementById("events");
  status.focus();
  status.scrollIntoView();
}

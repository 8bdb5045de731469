// In the editor a click opens the events. In a browser it filters the table at the end of the page.
const editor = typeof acquireVsCodeApi === "function" ? acquireVsCodeApi() : undefined;

document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-select]");
  if (!button) return;
  const selection = JSON.parse(button.dataset.select);
  if (editor) editor.postMessage(selection);
  else filterEvents(Object.entries(selection));
});

function filterEvents(wanted) {
  for (const row of document.querySelectorAll("[data-facets]")) {
    const facets = JSON.parse(row.dataset.facets);
    row.hidden = !wanted.every(([key, value]) => facets[key].includes(value));
  }
  const names = wanted.map(([key, value]) => `${key} ${value}`).join(", ");
  document.getElementById("selected").textContent = names ? `Events of ${names}.` : "All events.";
  const status = document.getElementById("events");
  status.focus();
  status.scrollIntoView();
}

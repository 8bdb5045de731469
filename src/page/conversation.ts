import type { RowInfo, View } from "../runs/view/protocol";
import { connect } from "./host";
import { StepList } from "./stepList";

function byId<Found extends HTMLElement>(id: string): Found {
  return document.getElementById(id) as Found;
}

const [steps, overview, count] = [byId("steps"), byId("overview"), byId("count")];
const [failures, search] = [byId<HTMLInputElement>("failures"), byId<HTMLInputElement>("search")];
const tool = byId<HTMLSelectElement>("tool");

/** A click on the strip this near a failure is meant for it. */
const SNAP_PIXELS = 5;
const SEARCH_DELAY_MS = 150;

let view: View = { key: "none", head: "", strip: "", rows: [] };
let shown: RowInfo[] = [];
let matches: Set<number> | undefined;
let current: number | undefined;
/** A click is lost if its button is replaced between the press and the release. */
let isPressed = false;
let drawnHead = "";
/** The current step is not on the screen yet. */
let isMoving = false;
let isCurrentInView = false;

const host = connect(receive);
const list = new StepList(steps, host, drawPosition);

async function receive(next: View): Promise<void> {
  const isOther = next.key !== view.key;
  const isAtEnd = steps.scrollHeight - steps.scrollTop - steps.clientHeight < 40;
  const hasGrown =
    !isOther && JSON.stringify(next.rows.at(-1)) !== JSON.stringify(view.rows.at(-1));
  if (next.strip !== view.strip) byId("strip").innerHTML = next.strip;
  view = next;
  drawHead();
  if (isOther) {
    list.clear();
    current = undefined;
    clearFilters();
  }
  drawTools();
  await (matches && hasGrown ? find() : applyFilters());
  const last = shown.at(-1);
  if (next.focus !== undefined) await goTo(next.focus);
  else if (hasGrown && isAtEnd && last && (await list.elementFor(last.step)))
    steps.scrollTop = steps.scrollHeight;
}

function drawHead(): void {
  if (isPressed || drawnHead === view.head) return;
  const buttons = (): HTMLElement[] => [...byId("head").querySelectorAll("button")];
  const focused = buttons().indexOf(document.activeElement as HTMLElement);
  drawnHead = view.head;
  byId("head").innerHTML = view.head;
  buttons()[focused]?.focus();
}

function drawTools(): void {
  const names = [...new Set(view.rows.flatMap((row) => row.tool ?? []))].sort();
  if (
    names.join() ===
      Array.from(tool.options, ({ value }) => value)
        .slice(1)
        .join() &&
    tool.length > 0
  )
    return;
  const { value } = tool;
  tool.replaceChildren(new Option("All tools", ""), ...names.map((name) => new Option(name, name)));
  tool.value = value;
}

function clearFilters(): void {
  [failures.checked, tool.value, search.value, matches] = [false, "", "", undefined];
}

function applyFilters(): Promise<void> {
  shown = view.rows.filter(
    (row) =>
      (!failures.checked || row.isFailure) &&
      (!tool.value || row.tool === tool.value) &&
      (!matches || matches.has(row.step)),
  );
  drawPosition();
  return list.show(shown);
}

/** The step that was current stays in view, if the filters leave it. */
async function refilter(): Promise<void> {
  await applyFilters();
  const kept = shown.find(({ step }) => step === current);
  if (kept) (await list.elementFor(kept.step))?.scrollIntoView();
  else steps.scrollTop = 0;
}

async function find(): Promise<void> {
  const text = search.value;
  const { steps: found } = text ? await host.ask({ is: "search", text }) : {};
  if (text !== search.value) return;
  matches = found && new Set(found);
  await refilter();
}

/** A step with no row of its own is shown in the next. */
async function goTo(wanted: number): Promise<void> {
  const step = view.rows.find((row) => row.step >= wanted)?.step;
  if (step === undefined) return;
  current = step;
  if (!shown.some((row) => row.step === step)) {
    clearFilters();
    await applyFilters();
  }
  const element = await list.elementFor(step);
  if (current !== step) return;
  element?.scrollIntoView();
  if (document.hasFocus() && !byId("top").contains(document.activeElement))
    element?.focus({ preventScroll: true });
  drawPosition();
}

/** From the current step, or from the top of the screen once that has been scrolled away. It goes round. */
function goToFailure(by: 1 | -1): void {
  const visible = list.onScreen().map(stepOf);
  const isCurrent =
    current !== undefined && (visible.length === 0 || visible.includes(current) || isMoving);
  const from = isCurrent ? (current ?? 0) : (visible[0] ?? 0) - Number(by > 0);
  const all = shown.filter(({ isFailure }) => isFailure).map(({ step }) => step);
  const step =
    by > 0
      ? (all.find((next) => next > from) ?? all[0])
      : (all.findLast((next) => next < from) ?? all.at(-1));
  if (step === undefined) return;
  isMoving = true;
  void goTo(step).finally(() => {
    isMoving = current !== step;
  });
}

function stepOf(row: HTMLElement): number {
  return Number(row.dataset.step);
}

/** The strip's own width, in steps. */
function stripSteps(): number {
  return overview.querySelector("svg")?.viewBox.baseVal.width ?? 1;
}

function drawPosition(): void {
  const visible = list.onScreen();
  isCurrentInView = visible.some((row) => stepOf(row) === current);
  steps.querySelector("[aria-current]")?.removeAttribute("aria-current");
  steps.querySelector(`[data-step="${current}"]`)?.setAttribute("aria-current", "step");
  const [first = 0, last = -1] = [visible[0], visible.at(-1)].map(
    (row) => row && view.rows.findIndex(({ step }) => step === stepOf(row)),
  );
  const { style } = byId("window");
  [style.left, style.width] = [
    `${(100 * first) / stripSteps()}%`,
    `${(100 * (last - first + 1)) / stripSteps()}%`,
  ];

  const all = shown.filter(({ isFailure }) => isFailure);
  const at = all.findIndex(({ step }) => step === current) + 1;
  const place =
    at > 0 ? `${at} of ${all.length}` : all.length === 0 ? "no failure" : `${all.length} in all`;
  const text =
    shown.length < view.rows.length
      ? `${place} · ${shown.length} of ${view.rows.length} steps`
      : place;
  if (count.textContent !== text) count.textContent = text;
  for (const id of ["next", "previous"]) byId<HTMLButtonElement>(id).disabled = all.length === 0;
  highlight(visible);
}

function highlight(rows: readonly HTMLElement[]): void {
  const wanted = matches ? search.value.toLowerCase() : "";
  const found = new Highlight();
  for (const text of wanted ? rows.flatMap((row) => [...row.querySelectorAll("pre")]) : []) {
    const node = text.firstChild;
    const at = node instanceof Text ? node.data.toLowerCase().indexOf(wanted) : -1;
    if (!(node instanceof Text) || at < 0) continue;
    const endOffset = Math.min(node.length, at + wanted.length);
    found.add(
      new StaticRange({ startContainer: node, startOffset: at, endContainer: node, endOffset }),
    );
    text.closest("details")?.setAttribute("open", "");
  }
  CSS.highlights?.set("found", found);
}

overview.addEventListener("click", ({ clientX }) => {
  const { left, width } = overview.getBoundingClientRect();
  const [at, reach] = [
    ((clientX - left) / width) * stripSteps(),
    (SNAP_PIXELS / width) * stripSteps(),
  ];
  const distance = (index: number): number => Math.abs(index + 0.5 - at);
  const near = [...view.rows.keys()].filter(
    (index) => view.rows[index]?.isFailure && distance(index) <= reach,
  );
  const [index = Math.min(Math.floor(at), view.rows.length - 1)] = near.sort(
    (a, b) => distance(a) - distance(b),
  );
  void goTo(view.rows[index]?.step ?? 0);
});

document.addEventListener("click", ({ target }) => {
  const { action, go } = (target as Element).closest("button")?.dataset ?? {};
  if (action) host.act(JSON.parse(action));
  if (go) void goTo(Number(go));
});

document.addEventListener("keydown", (event) => {
  const { key, shiftKey, ctrlKey, metaKey, altKey, target } = event;
  const isTyping = target === search || target === tool;
  if ((ctrlKey || metaKey) && key === "f" && !shiftKey) search.select();
  else if (ctrlKey || metaKey || altKey) return;
  else if (key === "F8") goToFailure(shiftKey ? -1 : 1);
  else if ((key === "n" || key === "p") && !isTyping) goToFailure(key === "n" ? 1 : -1);
  else return;
  event.preventDefault();
  event.stopPropagation();
});

addEventListener("pointerdown", () => {
  isPressed = true;
});
for (const type of ["pointerup", "pointercancel", "blur"]) {
  addEventListener(type, () =>
    setTimeout(() => {
      isPressed = false;
      drawHead();
    }),
  );
}

let searching: number | undefined;
search.addEventListener("input", () => {
  clearTimeout(searching);
  searching = setTimeout(find, SEARCH_DELAY_MS);
});
for (const filter of [failures, tool]) filter.addEventListener("change", refilter);
byId("next").addEventListener("click", () => goToFailure(1));
byId("previous").addEventListener("click", () => goToFailure(-1));
steps.addEventListener("scroll", drawPosition, { passive: true });
addEventListener("resize", () => {
  if (isCurrentInView) steps.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
  drawPosition();
});

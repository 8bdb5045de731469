import type {
  FromPage,
  PageAction,
  PageAnswer,
  PageQuestion,
  SavedView,
  ToPage,
  View,
} from "../runs/view/protocol";

declare function acquireVsCodeApi(): { postMessage(message: FromPage): void };

/** Where a page gets its rows: the editor, or what a saved file holds. */
export interface Host {
  ask(question: PageQuestion): Promise<PageAnswer>;
  act(action: PageAction): void;
}

export function connect(onView: (view: View) => void): Host {
  const saved = document.getElementById("saved")?.textContent;
  return saved ? savedHost(JSON.parse(saved), onView) : editorHost(onView);
}

function editorHost(onView: (view: View) => void): Host {
  const editor = acquireVsCodeApi();
  const waiting = new Map<number, (answer: PageAnswer) => void>();
  let [asked, key] = [0, ""];
  addEventListener("message", ({ data }: MessageEvent<ToPage>) => {
    if ("view" in data) {
      key = data.view.key;
      onView(data.view);
    } else {
      waiting.get(data.id)?.(data.answer);
      waiting.delete(data.id);
    }
  });
  editor.postMessage({ is: "ready" });
  return {
    act: (action) => editor.postMessage(action),
    ask: (question) =>
      new Promise((resolve) => {
        waiting.set(++asked, resolve);
        editor.postMessage({ ...question, id: asked, key });
      }),
  };
}

function savedHost({ view, html }: SavedView, onView: (view: View) => void): Host {
  queueMicrotask(() => onView(view));
  const texts = new Map<number, string>();
  const textOf = (step: number): string => {
    const text = texts.get(step) ?? elementOf(html[step] ?? "").textContent.toLowerCase();
    texts.set(step, text);
    return text;
  };
  return {
    act: () => {},
    async ask(question) {
      if (question.is === "load") return { html };
      const steps = view.rows.map(({ step }) => step);
      return { steps: steps.filter((step) => textOf(step).includes(question.text.toLowerCase())) };
    },
  };
}

/** The host's HTML holds logged text only as text. */
export function elementOf(html: string): HTMLElement {
  const template = document.createElement("template");
  template.innerHTML = html;
  return (
    (template.content.firstElementChild as HTMLElement | null) ?? document.createElement("div")
  );
}

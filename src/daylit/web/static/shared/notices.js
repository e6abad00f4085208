// Messages that stay in view. Each has a topic, and lasts only while it is true.

import { element, make } from "./dom.js";

const shown = new Map();

export function dismiss(topic) {
  shown.get(topic)?.remove();
  shown.delete(topic);
}

// `kind` is "trouble", "hint" (both stay until dismissed) or "done" (which goes by itself).
export function notify(topic, text, kind = "trouble") {
  dismiss(topic);
  const notice = make("div", { className: `notice ${kind}` });
  const close = make("button", { className: "plain icon", textContent: "×", ariaLabel: "Dismiss", onclick: () => dismiss(topic) });
  notice.append(make("p", { textContent: text }), close);
  element("notices").append(notice);
  shown.set(topic, notice);
  if (kind === "done") setTimeout(() => notice.remove(), 4000);
}

// Run some work, and show its failure until the same kind of work is tried again.
export async function attempt(topic, work) {
  dismiss(topic);
  try {
    await work();
  } catch (error) {
    notify(topic, error.message);
  }
}

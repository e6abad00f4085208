// Undo and redo. Steps are plain data with a `label`, and outlast a reload of the tab.

import { element, onKeys } from "./dom.js";
import { notify } from "./notices.js";

const MOST_STEPS = 200;
// Changes of one control that follow each other within this many milliseconds are one step.
const ONE_GESTURE = 1000;

export class History {
  // `turn(step, isUndone)` takes a step back, or makes it again.
  constructor(name, turn) {
    Object.assign(this, { name, turn, done: [], undone: [] }, JSON.parse(sessionStorage.getItem(name)));
    const undo = () => this.#move(this.done, this.undone), redo = () => this.#move(this.undone, this.done);
    element("undo").onclick = undo;
    element("redo").onclick = redo;
    onKeys(document, { "Ctrl+z": undo, "Shift+Ctrl+z": redo, "Ctrl+y": redo });
    this.#changed();
  }

  // Take the last step off, and return it, if a new one of the same `gesture` only continues it.
  continued(gesture) {
    const last = this.done.at(-1);
    return gesture && last?.gesture === gesture && Date.now() - last.time < ONE_GESTURE ? this.done.pop() : null;
  }

  add(step) {
    this.done = [...this.done, { ...step, time: Date.now() }].slice(-MOST_STEPS);
    this.undone = [];
    this.#changed();
  }

  #move(from, to) {
    const step = from.pop(), isUndone = to === this.undone;
    if (!step) return;
    to.push({ ...step, gesture: null });
    this.turn(step, isUndone);
    notify("step", `${isUndone ? "Undone" : "Redone"}: ${step.label}`, "done");
    this.#changed();
  }

  #changed() {
    for (const [id, steps] of [["undo", this.done], ["redo", this.undone]]) {
      element(id).disabled = !steps.length;
      element(id).title = `${element(id).ariaLabel}${steps.length ? `: ${steps.at(-1).label}` : ""}`;
    }
    sessionStorage.setItem(this.name, JSON.stringify({ done: this.done, undone: this.undone }));
  }
}

// The library as the server knows it, and the decisions on their way there.
// A decision waits in an outbox until the server has stored it, so neither a stopped server nor a reload loses it.

import { dismiss, notify } from "../shared/notices.js";
import { ask } from "../shared/server.js";

// The milliseconds between asking for news: other tabs' decisions, and photos that have been judged.
const POLL = 700;

class Photo {
  async ask(path, query, signal) {
    return ask(`photos/${this.id}/${path}?${new URLSearchParams(query)}`, { signal });
  }

  // Whether there is anything to decide.
  get isEditable() {
    return this.state !== "failed" && !this.is_fixed;
  }
}

export class Library {
  photos = new Map();
  // The folder's and the output's names, and what the server is still at.
  status = { is_listing: true };
  #outbox = JSON.parse(sessionStorage.outbox ?? "[]");
  #seen = "";
  #wake = () => {};

  // `onNews()` hears of every change. `isHeld(photo)` tells whether its options are being edited at this moment.
  constructor(onNews, isHeld) {
    Object.assign(this, { onNews, isHeld });
    addEventListener("beforeunload", event => this.unsaved && event.preventDefault());
    this.#run();
  }

  get unsaved() {
    return this.#outbox.length;
  }

  // Decide for photos as their options now are. Deciding again under the same `step` replaces it.
  decide(step, choice, photos) {
    for (const photo of photos) photo.choice = choice;
    this.#post(`steps/${step}`, { choice, photos: Object.fromEntries(photos.map(photo => [photo.id, photo.options])) });
  }

  setUndone(step, isUndone) {
    this.#post(`steps/${step}/undone`, { is_undone: isUndone });
  }

  #post(path, json) {
    this.#outbox.push({ path, json });
    this.#wake();
    this.onNews();
    this.#keepOutbox();
  }

  #keepOutbox() {
    sessionStorage.outbox = JSON.stringify(this.#outbox);
  }

  // One loop sends and asks in turn, so that news is never older than a decision that was sent.
  async #run() {
    for (;;) {
      await this.#send();
      await this.#listen().then(() => dismiss("library"), error => notify("library", error.message));
      if (this.unsaved) continue;
      await new Promise(resolve => {
        this.#wake = resolve;
        setTimeout(resolve, this.status.is_listing ? POLL / 7 : POLL);
      });
    }
  }

  async #send() {
    while (this.unsaved) {
      const { path, json } = this.#outbox[0];
      try {
        await ask(path, { method: "PUT", json });
        dismiss("decision");
      } catch (error) {
        if (error.status === 0) continue;
        notify("decision", `Not saved: ${error.message}`);
        this.#seen = ""; // to hear again what was shown as decided
      }
      this.#outbox.shift();
      this.#keepOutbox();
    }
  }

  async #listen() {
    const { photos, seen, ...status } = (await ask(`library?seen=${this.#seen}`)).body;
    const waiting = new Set(this.#outbox.flatMap(({ json }) => Object.keys(json.photos ?? {})));
    for (const row of photos) {
      const photo = this.photos.get(row.id) ?? new Photo();
      const own = waiting.has(row.id) || this.isHeld(photo) ? { choice: photo.choice, options: photo.options ?? row.options } : {};
      this.photos.set(row.id, Object.assign(photo, row, own));
    }
    const isNews = photos.length || JSON.stringify(status) !== JSON.stringify(this.status);
    this.#seen = seen;
    this.status = status;
    this.onNews(isNews);
  }
}

// A photo that was added to the page. The browser holds its bytes, and sends them whenever the server lacks them.

import { ask, known } from "../shared/server.js";

export class Photo {
  // Why it cannot be used.
  failure = "";
  #sending = null;

  // `blob` is the promise of its bytes. The server gives it a `key`, and a `note` if it is passed through unchanged.
  constructor({ id, name, place, options = {}, blob, key, note }) {
    Object.assign(this, { id, name, place, options, blob, key, note });
  }

  // Ask the server about it. Every error names the file.
  async ask(path, query = this.options) {
    const request = () => ask(`photos/${this.key}/${path}?${new URLSearchParams(query)}`);
    try {
      await this.sent();
      return await request().catch(async error => {
        if (error.status !== 404) throw error;
        await this.#send();
        return request();
      });
    } catch (error) {
      throw this.named(error);
    }
  }

  // The server names a refused file too, but only as far as a form can carry its name.
  named(error) {
    return new Error(`${this.name}: ${[413, 415].includes(error.status) ? error.message.replace(/^.*?: /, "") : error.message}`);
  }

  async sent() {
    if (!this.key) await this.#send();
  }

  #send() {
    return this.#sending ??= this.#upload().finally(() => { this.#sending = null; });
  }

  async #upload() {
    const blob = await this.blob, body = new FormData(), limit = (await known).upload_bytes;
    if (!blob) throw new Error("was not stored before the page closed. Add it again.");
    if (blob.size > limit) throw new Error(`is over the limit of ${limit / 1e6} MB; raise it with --max-upload`);
    // To `fetch`, a file that has gone looks just like a server that has.
    await blob.slice(0, 1).arrayBuffer().catch(() => {
      throw new Error("cannot be read. It is a folder, or was moved or changed after it was added.");
    });
    body.append("file", blob, this.name);
    Object.assign(this, (await ask("photos", { method: "POST", body })).body);
  }
}

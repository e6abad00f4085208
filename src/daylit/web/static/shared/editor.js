// The editor of one photo. A photo has a `name`, its `options` as text, and `ask(path, query)`. An option at the
// server's default is left out. It may also have `usual` options, to which Reset returns, and a `revision`, which
// changes when the same options give another picture.

import { buildControls, showControls } from "./controls.js";
import { element, isPressed, make, onKeys, press } from "./dom.js";
import { attempt } from "./notices.js";
import { known } from "./server.js";
import { decoded, drawHistogram, fit, pickPlace } from "./viewer.js";

const MOST_PREVIEWS = 24;
// The milliseconds for which sliders must rest before the full-size result is asked for.
const REST = 250;

export class Editor {
  photo = null;
  // Whether a slider is being held, so that the photo's options are not final yet.
  isDragging = false;
  #options = {};
  #previews = new Map();
  // `#version` counts changes of what should be shown. `#before` names the picture that is on the left.
  #version = 0;
  #before = null;
  #painting = null;
  #committed = null;
  #zoomTimer;

  // `page.edited(photo, previous, name)` hears of each finished change, with the options from before it.
  // `page.painted(photo, facts)` hears of each new picture, and returns the heading for its reasons.
  static async create(page) {
    return new Editor(page, (await known).options);
  }

  constructor(page, options) {
    this.page = page;
    this.#options = options;
    buildControls(options, (...change) => this.#set(...change));
    element("zoom").onclick = () => this.#toggle("zoom");
    element("light").onclick = () => this.#toggle("light");
    element("reset").onclick = () => this.#change({ ...this.photo.usual }, true);
    element("pick").onclick = () => pickPlace(isPressed("pick") ? null : place => this.#pickGrey(place));
    onKeys(document, { z: () => element("zoom").click() });
  }

  // Show a photo as its options now are.
  show(photo) {
    if (photo !== this.photo) {
      pickPlace(null);
      element("stage").classList.add("stale");
    }
    this.photo = photo;
    this.#committed = photo.options;
    this.isDragging = false;
    element("panel").disabled = false;
    return this.#update();
  }

  // Show words in place of a photo.
  say(text) {
    this.photo = this.#before = null;
    this.isDragging = false;
    this.#version += 1;
    pickPlace(null);
    element("message").textContent = text;
    element("message").hidden = false;
    element("frame").hidden = element("verdict").hidden = element("panel").disabled = true;
    element("command").textContent = "";
    drawHistogram([]);
    showControls(name => this.#value(name, {}), name => this.#value(name, {}));
  }

  // Fetch a photo's pictures ahead of its turn.
  async prepare(photo) {
    const { facts } = await this.#preview(photo, "after", photo.options);
    await this.#preview(photo, "before", photo.options, facts.development);
  }

  #value(name, options) {
    return options[name] ?? String(this.#options[name].default ?? "auto");
  }

  #set(name, text, isFinal) {
    if (!this.photo) return;
    const options = { ...this.photo.options, [name]: text ?? this.#value(name, this.photo.usual ?? {}) };
    if (options[name] === this.#value(name, {})) delete options[name];
    this.#change(options, isFinal, name);
  }

  #change(options, isFinal, name) {
    const previous = this.#committed;
    this.photo.options = options;
    this.isDragging = !isFinal;
    this.#update();
    if (!isFinal || JSON.stringify(options) === JSON.stringify(previous)) return;
    this.#committed = options;
    this.page.edited(this.photo, previous, name);
  }

  #toggle(id) {
    press(id, !isPressed(id));
    this.#update();
  }

  #pickGrey(place) {
    const photo = this.photo;
    attempt("grey", async () => {
      const { body } = await photo.ask("grey", place);
      if (photo === this.photo) this.#set("white_balance", body, true);
    });
  }

  #update() {
    const photo = this.photo;
    showControls(name => this.#value(name, photo.options), name => this.#value(name, photo.usual ?? {}));
    this.#version += 1;
    clearTimeout(this.#zoomTimer);
    if (this.#painting?.photo !== photo) this.#painting = { photo, done: this.#repaint(photo) };
    return this.#painting.done;
  }

  // One request for a photo is out at a time, and its latest options win.
  async #repaint(photo) {
    element("stage").classList.add("working");
    for (let painted; painted !== this.#version && photo === this.photo;) {
      painted = this.#version;
      await this.#paint(photo).catch(error => photo === this.photo && this.say(error.message));
    }
    if (this.#painting?.photo !== photo) return;
    this.#painting = null;
    element("stage").classList.remove("working");
    if (isPressed("zoom") && photo === this.photo) this.#zoomTimer = setTimeout(() => this.#sharpen(photo), REST);
  }

  async #paint(photo) {
    const options = photo.options, view = isPressed("light") ? "illumination" : "after";
    const { body, facts } = await this.#preview(photo, view, options);
    const swaps = [decoded("after", body)];
    if (this.#before?.photo !== photo || this.#before.development !== facts.development) {
      swaps.push(decoded("before", (await this.#preview(photo, "before", options, facts.development)).body));
    }
    for (const swap of await Promise.all(swaps)) swap(photo === this.photo);
    if (photo !== this.photo) return;
    if (swaps.length > 1) this.#before = { photo, development: facts.development };
    element("message").hidden = true;
    element("frame").hidden = element("verdict").hidden = false;
    element("stage").classList.remove("stale");
    element("after-label").textContent = view === "after" ? "After" : "Illumination";
    fit(facts, isPressed("zoom"));
    drawHistogram(facts.histogram);
    const [heading, reasons] = element("verdict").children, words = this.page.painted(photo, facts);
    if (this.isDragging) return; // words of another length would move the slider that is held
    heading.textContent = words;
    reasons.replaceChildren(...facts.reasons.map(reason => make("li", { textContent: reason })));
  }

  // `variant` is what the picture depends on: all of the options, or for the one before only a RAW file's development.
  #preview(photo, view, options, variant = [options, photo.revision]) {
    const name = JSON.stringify([photo.id, view, variant]);
    const answer = this.#previews.get(name) ?? photo.ask(`preview/${view}`, options).then(
      ({ body, headers }) => ({ body, facts: JSON.parse(headers.get("Daylit-Facts")) }),
      error => { this.#previews.delete(name); throw error; },
    );
    this.#previews.delete(name);
    this.#previews.set(name, answer);
    if (this.#previews.size > MOST_PREVIEWS) this.#previews.delete(this.#previews.keys().next().value);
    return answer;
  }

  // At 100%, the full-size pictures follow the previews.
  #sharpen(photo) {
    const version = this.#version, before = this.#before;
    const load = async (view, isWanted) => (await decoded(view, (await photo.ask(`full/${view}`, photo.options)).body))(isWanted());
    element("stage").classList.add("working");
    attempt("full", async () => {
      if (!isPressed("light")) await load("after", () => version === this.#version);
      if (before.isFull || before !== this.#before) return;
      before.isFull = true;
      await load("before", () => before === this.#before);
    }).then(() => this.#painting || element("stage").classList.remove("working"));
  }
}

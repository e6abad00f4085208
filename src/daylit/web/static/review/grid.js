// The grid of before and after. Only the cells near the view exist, so its memory does not grow with the library.

import { arrows, clamp, element, onKeys } from "../shared/dom.js";

// In pixels: a cell's least width, and the height of its caption and borders.
const NARROWEST = 300, CAPTION = 38;
// The height of a pair of pictures, as a share of its width: two of 4:3, side by side.
const PAIR = 3 / 8;
// A browser opens six connections to a server. The rest are left for decisions.
const MOST_LOADING = 3;
const LABELS = {
  waiting: "Judging…", corrected: "Corrected", suggested: "Suggested", untouched: "Untouched", failed: "Failed",
  keep: "✓ Kept", adjust: "✓ Adjusted", original: "✓ Original",
};
const [grid, cells] = ["grid", "cells"].map(element);

// A browser would keep hundreds of megabytes of `img` elements' pixels after they had scrolled away.
async function paint(cell, blob) {
  const bitmap = await createImageBitmap(blob), { width, height } = bitmap;
  if (cell.isConnected) Object.assign(cell.querySelector("canvas"), { width, height }).getContext("2d").drawImage(bitmap, 0, 0);
  bitmap.close();
  cell.classList.add("painted");
}

export class Grid {
  photos = [];
  selection = new Set();
  // The photo that keys act on while none is selected.
  cursor = null;
  #anchor = null;
  #cells = new Map();
  #loading = 0;
  #columns = 1;
  #height = 1;

  // `onOpen()` is to open the photo at the cursor. `onMove()` hears of a new cursor or selection.
  constructor(onOpen, onMove) {
    Object.assign(this, { onOpen, onMove });
    grid.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(grid);
    const page = () => this.#columns * Math.max(1, Math.floor(grid.clientHeight / this.#height));
    const actions = {
      ...arrows((right, down, event) => this.#step(right + down * this.#columns, event)),
      PageUp: event => this.#step(-page(), event),
      PageDown: event => this.#step(page(), event),
      Home: event => this.#step(-Infinity, event),
      End: event => this.#step(Infinity, event),
      " ": event => !event.target.matches("button") && this.#toggle(this.cursor),
      Enter: event => !event.target.matches("button") && onOpen(),
      "Ctrl+a": () => this.select(this.photos),
      Escape: () => this.select([]),
    };
    const whileShown = ([key, action]) => [key, event => grid.clientWidth > 0 && action(event)];
    onKeys(document, Object.fromEntries(Object.entries(actions).map(whileShown)));
  }

  // Show other photos. If the cursor's has gone, the cursor stays in its place.
  list(photos) {
    const place = Math.max(this.photos.indexOf(this.cursor), 0), listed = new Set(photos);
    this.photos = photos;
    this.selection = new Set([...this.selection].filter(photo => listed.has(photo)));
    if (!listed.has(this.cursor)) this.cursor = photos[Math.min(place, photos.length - 1)];
    this.draw();
  }

  select(photos) {
    this.selection = new Set(photos);
    this.draw();
    this.onMove();
  }

  moveTo(photo, extendsSelection = false) {
    this.cursor = photo;
    if (!extendsSelection) this.#anchor = photo;
    this.draw();
    const top = Math.floor(this.photos.indexOf(photo) / this.#columns) * this.#height;
    grid.scrollTop = clamp(grid.scrollTop, top + this.#height - grid.clientHeight, top);
    if (!extendsSelection) return this.onMove();
    const ends = [this.#anchor, photo].map(end => Math.max(this.photos.indexOf(end), 0));
    this.select(this.photos.slice(Math.min(...ends), Math.max(...ends) + 1));
  }

  #step(count, event) {
    const place = clamp(this.photos.indexOf(this.cursor) + count, 0, this.photos.length - 1);
    if (!this.photos.includes(this.#anchor)) this.#anchor = this.cursor;
    grid.focus();
    this.moveTo(this.photos[place], event.shiftKey);
  }

  #toggle(photo) {
    if (photo && !this.selection.delete(photo)) this.selection.add(photo);
    this.moveTo(photo);
  }

  #clicked(photo, event) {
    if (event.shiftKey) return this.moveTo(photo, true);
    if (event.ctrlKey || event.metaKey || event.target.matches(".tick") || this.selection.size) return this.#toggle(photo);
    this.moveTo(photo);
    this.onOpen();
  }

  draw() {
    if (!cells.clientWidth) return;
    this.#columns = Math.max(1, Math.floor(cells.clientWidth / NARROWEST));
    const columns = this.#columns, width = cells.clientWidth / columns, height = this.#height = Math.round(width * PAIR + CAPTION);
    cells.style.height = `${Math.ceil(this.photos.length / columns) * height}px`;
    const top = columns * Math.floor(grid.scrollTop / height), first = Math.max(top - columns, 0);
    const end = columns * (Math.ceil((grid.scrollTop + grid.clientHeight) / height) + 1);
    const near = this.photos.slice(first, end), old = this.#cells;
    this.#cells = new Map(near.map(photo => [photo, old.get(photo) ?? this.#newCell(photo)]));
    for (const [photo, cell] of old) {
      if (this.#cells.has(photo)) continue;
      cell.request?.abort();
      cell.querySelector("canvas").width = 0; // frees its pixels now
      cell.remove();
    }
    near.forEach((photo, index) => {
      const cell = this.#cells.get(photo), place = first + index;
      const box = { left: place % columns * width, top: Math.floor(place / columns) * height, width, height };
      for (const [side, pixels] of Object.entries(box)) cell.style[side] = `${pixels}px`;
      Object.assign(cell, { ariaPosInSet: place + 1, ariaSetSize: this.photos.length });
      this.#describe(cell, photo);
    });
    grid.setAttribute("aria-activedescendant", `photo-${this.cursor?.id}`);
    this.#load();
  }

  #newCell(photo) {
    const cell = element("cell").content.firstElementChild.cloneNode(true);
    cell.id = `photo-${photo.id}`;
    cell.querySelector(".name").textContent = photo.name;
    cell.onclick = event => this.#clicked(photo, event);
    return cells.appendChild(cell);
  }

  #describe(cell, photo) {
    Object.assign(cell.dataset, { state: photo.state, choice: photo.choice ?? "" });
    cell.title = [photo.name, photo.note, photo.trouble].filter(Boolean).join("\n");
    cell.ariaSelected = this.selection.has(photo);
    cell.classList.toggle("cursor", photo === this.cursor);
    cell.classList.toggle("troubled", photo.state === "failed" || Boolean(photo.trouble));
    const label = photo.trouble ? "Not written" : LABELS[photo.choice || photo.state];
    cell.querySelector(".badge").textContent = `${photo.is_video ? "Video · " : ""}${label}`;
    if (!photo.isEditable) cell.querySelector("p").textContent = photo.note;
  }

  #load() {
    for (const [photo, cell] of this.#cells) {
      if (this.#loading >= MOST_LOADING) return;
      if (cell.request || cell.revision === photo.revision || !photo.isEditable || photo.state === "waiting") continue;
      const { signal } = cell.request = new AbortController();
      cell.revision = photo.revision;
      this.#loading += 1;
      photo.ask("pair", {}, signal).then(({ body }) => paint(cell, body)).catch(error => {
        cell.querySelector("p").textContent = error.message;
      }).then(() => {
        cell.request = null;
        this.#loading -= 1;
        this.#load();
      });
    }
  }
}

// The sliders and the choice of white balance, built from the options that the server knows.

import { clamp, element, onKeys } from "./dom.js";

// A finger must travel this many pixels sideways before it moves a slider. Up or down, it scrolls the page.
const SLOP = 10;
const whiteBalance = document.querySelector("[name=white_balance]");
const sliders = [];

// `set(name, text, isFinal)` hears of each change. Null stands for the default.
export function buildControls(options, set) {
  const sections = [...document.querySelectorAll("[data-options]")];
  const placed = sections.flatMap(section => section.dataset.options.split(" "));
  for (const name of new Set([...placed, ...Object.keys(options)])) {
    const range = [options[name], ...options[name]?.anyOf ?? []].find(kind => kind?.type === "number");
    const section = sections.find(section => section.dataset.options.split(" ").includes(name)) ?? element("others");
    if (range) section.append(slider(name, options[name], range, set));
  }
  whiteBalance.append(...options.white_balance.examples.map(name => new Option(name, name))); // the last is for a picked colour
  whiteBalance.addEventListener("change", () => set("white_balance", whiteBalance.value, true));
}

function slider(name, option, { minimum, maximum }, set) {
  const row = element("slider").content.firstElementChild.cloneNode(true);
  const [label, readout, track] = row.children, input = track.firstElementChild;
  const title = name[0].toUpperCase() + name.slice(1).replaceAll("_", " "), reset = () => set(name, null, true);
  Object.assign(input, { name, id: `option-${name}`, min: minimum, max: maximum, step: maximum - minimum > 2 ? 0.05 : 0.01 });
  Object.assign(label, { htmlFor: input.id, textContent: title, title: option.description });
  Object.assign(readout, { title: "Reset (Delete, or a double click on the slider)", ariaLabel: `Reset ${name}`, onclick: reset });
  let isMoving = false;
  input.addEventListener("input", () => {
    isMoving = true;
    set(name, input.value, false);
  });
  // A slider that is let go where it started sends no `change`.
  for (const [target, kind] of [[input, "change"], [input, "blur"], [track, "pointerup"], [track, "pointercancel"]]) {
    target.addEventListener(kind, () => {
      if (isMoving) set(name, input.value, true);
      isMoving = false;
    });
  }
  track.addEventListener("dblclick", reset);
  onKeys(input, { Delete: reset, Backspace: reset, 0: reset });
  followPointer(track, input);
  sliders.push({ row, input, readout });
  return row;
}

// A browser's own slider jumps to wherever a finger lands. On a touch screen the style sheet therefore hides it from
// pointers, and its track moves it.
function followPointer(track, input) {
  track.addEventListener("pointerdown", down => {
    if (down.target === input || input.matches(":disabled")) return;
    const box = input.getBoundingClientRect(), perPixel = (input.max - input.min) / box.width;
    let isMoving = down.pointerType === "mouse";
    const start = isMoving ? Number(input.min) + (down.clientX - box.left) * perPixel : Number(input.value);
    track.setPointerCapture(down.pointerId);
    track.onpointermove = move => {
      const across = move.clientX - down.clientX;
      isMoving ||= Math.abs(across) > Math.max(SLOP, 2 * Math.abs(move.clientY - down.clientY));
      if (!isMoving) return;
      input.value = start + across * perPixel;
      input.dispatchEvent(new Event("input"));
    };
    track.onpointermove(down);
    track.onlostpointercapture = () => { track.onpointermove = null; };
  });
}

// `value` and `usual` give an option's value and its default, by name.
export function showControls(value, usual) {
  for (const { row, input, readout } of sliders) {
    const now = value(input.name), isAuto = Number.isNaN(Number(now));
    const share = number => `${100 * clamp((number - input.min) / (input.max - input.min), 0, 1)}%`;
    const origin = input.min < 0 ? 0 : input.min;
    const place = isAuto ? (Number(input.min) + Number(input.max)) / 2 : Number(now);
    if (input.valueAsNumber !== place) input.value = place; // after any assignment, Firefox sends no `change`
    input.ariaValueText = readout.textContent = isAuto ? "auto" : `${input.min < 0 && now > 0 ? "+" : ""}${Number(now).toFixed(2)}`;
    row.classList.toggle("changed", now !== usual(input.name));
    row.style.setProperty("--from", share(isAuto ? origin : Math.min(origin, now)));
    row.style.setProperty("--to", share(isAuto ? origin : Math.max(origin, now)));
  }
  const picked = whiteBalance.lastChild, balance = value("white_balance");
  Object.assign(picked, { value: balance, text: "picked grey", hidden: !balance.includes(",") });
  whiteBalance.value = balance;
}

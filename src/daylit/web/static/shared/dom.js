// Small helpers for the document.

export const element = id => document.getElementById(id);
export const make = (tag, properties = {}) => Object.assign(document.createElement(tag), properties);
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const sleep = milliseconds => new Promise(resolve => setTimeout(resolve, milliseconds));
export const isPressed = id => element(id).getAttribute("aria-pressed") === "true";
export const press = (id, pressed) => element(id).setAttribute("aria-pressed", pressed);
export const photosIn = count => `${count.toLocaleString("en")} photo${count === 1 ? "" : "s"}`;
export const randomName = () =>
  [...crypto.getRandomValues(new Uint8Array(16))].map(byte => byte.toString(16).padStart(2, "0")).join("");

// Bind keys, named as "k", "ArrowLeft", "Shift+ArrowLeft" or "Ctrl+z". An action that returns false passes its key on.
export function onKeys(target, actions) {
  target.addEventListener("keydown", event => {
    if (event.defaultPrevented || event.altKey || document.querySelector("dialog[open]")) return;
    const isCommand = event.ctrlKey || event.metaKey, isLetter = event.key.length === 1;
    if (event.target.matches("select") && !isCommand) return;
    const key = `${isCommand ? "Ctrl+" : ""}${isLetter ? event.key.toLowerCase() : event.key}`;
    const action = (event.shiftKey && actions[`Shift+${key}`]) || actions[key];
    if (action && action(event) !== false) event.preventDefault();
  });
}

// Turn a function of (right, down, event) into actions for the arrow keys.
export const arrows = move => ({
  ArrowLeft: event => move(-1, 0, event), ArrowRight: event => move(1, 0, event),
  ArrowUp: event => move(0, -1, event), ArrowDown: event => move(0, 1, event),
});

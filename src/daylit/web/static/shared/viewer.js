// The picture: its divider, its zoom, the picker of grey, and its histogram.
// The frame is the part of the photo that is in view. The divider and the labels belong to it, so they never leave.

import { arrows, clamp, element, onKeys, press } from "./dom.js";
import { dismiss, notify } from "./notices.js";

const [frame, divider] = ["frame", "divider"].map(element);
// As shares: the point of the photo at the frame's centre, and the crosshair's place in the frame.
let centre = [0.5, 0.5], crosshair = [0.5, 0.5], onPicked = null;

// Decode a picture, and return the function that puts it in place, so that before and after change in one paint.
export async function decoded(id, blob) {
  const next = Object.assign(element(id).cloneNode(), { src: URL.createObjectURL(blob) });
  await next.decode().catch(() => {});
  return isWanted => {
    URL.revokeObjectURL(isWanted ? element(id).src : next.src);
    if (isWanted) element(id).replaceWith(next);
  };
}

export function fit({ width, height }, isZoomed) {
  frame.style.setProperty("--aspect", width / height);
  frame.style.setProperty("--full-width", `${width / devicePixelRatio}px`);
  frame.classList.toggle("zoomed", isZoomed);
  pan(0, 0);
}

function pan(right, down) {
  const view = frame.getBoundingClientRect(), photo = element("after").getBoundingClientRect();
  centre = [["width", right], ["height", down]].map(([side, pixels], axis) => {
    const half = Math.min(view[side] / photo[side] / 2, 0.5);
    return photo[side] ? clamp(centre[axis] + pixels / photo[side], half, 1 - half) : 0.5;
  });
  frame.style.setProperty("--centre", centre.map(share => `${-100 * share}%`).join(" "));
}

// Return a point on the screen as shares of an element's width and height.
function placeIn(target, x, y) {
  const box = target.getBoundingClientRect();
  return { x: clamp((x - box.left) / box.width, 0, 1), y: clamp((y - box.top) / box.height, 0, 1) };
}

// Wait for a place in the photo to be chosen, and pass it to `action`. Null gives up.
export function pickPlace(action) {
  onPicked = action;
  press("pick", Boolean(action));
  frame.classList.toggle("picking", Boolean(action));
  if (!action) return dismiss("pick");
  notify("pick", "Click something that should be grey, or move there with the arrow keys and press Enter.", "hint");
  frame.focus();
}

function pickAt(x, y) {
  const action = onPicked;
  if (!action) return false;
  pickPlace(null);
  action(placeIn(element("after"), x, y));
}

function moveCrosshair(...steps) {
  crosshair = crosshair.map((share, axis) => clamp(share + steps[axis], 0, 1));
  Object.assign(element("crosshair").style, { left: `${100 * crosshair[0]}%`, top: `${100 * crosshair[1]}%` });
}

export function drawHistogram(channels) {
  const canvas = element("histogram"), pen = canvas.getContext("2d");
  const tallest = Math.max(1, ...channels.flatMap(counts => counts.slice(1, -1))); // clipped ends would dwarf the rest
  pen.clearRect(0, 0, canvas.width, canvas.height);
  pen.globalCompositeOperation = "lighter";
  channels.forEach((counts, channel) => {
    pen.fillStyle = ["#8c2a26", "#1f6c30", "#1c3270"][channel];
    pen.beginPath();
    pen.moveTo(0, canvas.height);
    counts.forEach((count, bin) => pen.lineTo(canvas.width * bin / (counts.length - 1), canvas.height * (1 - 0.9 * count / tallest)));
    pen.lineTo(canvas.width, canvas.height);
    pen.fill();
  });
}

function divideAt(percent) {
  const value = clamp(percent, 0, 100);
  frame.style.setProperty("--split", `${value}%`);
  divider.setAttribute("aria-valuenow", Math.round(value));
}

onKeys(divider, {
  ...arrows(right => divideAt(Number(divider.getAttribute("aria-valuenow")) + 2 * right)),
  Home: () => divideAt(0),
  End: () => divideAt(100),
});

onKeys(frame, {
  ...arrows((right, down, event) => {
    const step = event.shiftKey ? 0.1 : 0.02;
    if (onPicked) return moveCrosshair(step * right, step * down);
    return frame.classList.contains("zoomed") && pan(4000 * step * right, 4000 * step * down);
  }),
  Enter() {
    const box = frame.getBoundingClientRect();
    return pickAt(box.left + crosshair[0] * box.width, box.top + crosshair[1] * box.height);
  },
  Escape: () => Boolean(onPicked) && pickPlace(null),
});

frame.addEventListener("click", event => pickAt(event.clientX, event.clientY));
frame.addEventListener("wheel", event => pan(event.deltaX, event.deltaY), { passive: true });
frame.addEventListener("pointerdown", down => {
  if (onPicked) return;
  const pans = frame.classList.contains("zoomed") && down.target !== divider;
  let last = down;
  frame.setPointerCapture(down.pointerId);
  frame.onpointermove = move => {
    if (pans) pan(last.clientX - move.clientX, last.clientY - move.clientY);
    else if (Math.abs(move.clientX - down.clientX) > Math.abs(move.clientY - down.clientY)) divideAt(100 * placeIn(frame, move.clientX, 0).x);
    last = move;
  };
});
frame.addEventListener("lostpointercapture", () => { frame.onpointermove = null; });
new ResizeObserver(() => pan(0, 0)).observe(frame);

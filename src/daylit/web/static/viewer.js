// The picture: its divider, its zoom and its histogram.

export const element = id => document.getElementById(id);
const [scroller, frame, divider] = ["scroller", "frame", "divider"].map(element);

// Decode first, so that the old picture stays until the new one is ready.
export async function paint(image, blob, isWanted = () => true) {
  const next = Object.assign(new Image(), { src: URL.createObjectURL(blob) });
  await next.decode().catch(() => {});
  const unused = isWanted() ? image.src : next.src;
  if (unused !== next.src) image.src = next.src;
  URL.revokeObjectURL(unused);
}

export function fit(photo, zoomed) {
  frame.style.setProperty("--aspect", photo.width / photo.height);
  frame.style.setProperty("--full-width", `${photo.width / devicePixelRatio}px`);
  scroller.classList.toggle("zoomed", zoomed);
  scroller.scrollTo((scroller.scrollWidth - scroller.clientWidth) / 2, (scroller.scrollHeight - scroller.clientHeight) / 2);
}

// Return a point on the screen as shares of the photo's width and height.
export function placeOf(x, y) {
  const box = frame.getBoundingClientRect();
  const within = share => Math.min(Math.max(share, 0), 1);
  return { x: within((x - box.left) / box.width), y: within((y - box.top) / box.height) };
}

export function drawHistogram(channels) {
  const canvas = element("histogram"), pen = canvas.getContext("2d");
  const tallest = Math.max(1, ...channels.flatMap(counts => counts.slice(1, -1))); // clipped ends would dwarf the rest
  pen.clearRect(0, 0, canvas.width, canvas.height);
  pen.globalCompositeOperation = "lighter";
  channels.forEach((counts, channel) => {
    pen.fillStyle = ["#a23a34", "#2f8540", "#35509f"][channel];
    pen.beginPath();
    pen.moveTo(0, canvas.height);
    counts.forEach((count, bin) => pen.lineTo(canvas.width * bin / (counts.length - 1), canvas.height * (1 - 0.95 * count / tallest)));
    pen.lineTo(canvas.width, canvas.height);
    pen.fill();
  });
}

function divideAt(percent) {
  const value = Math.min(Math.max(percent, 0), 100);
  frame.style.setProperty("--split", `${value}%`);
  divider.setAttribute("aria-valuenow", Math.round(value));
}

divider.addEventListener("keydown", event => {
  const step = { ArrowLeft: -2, ArrowRight: 2, Home: -100, End: 100 }[event.key];
  if (!step) return;
  event.preventDefault();
  divideAt(Number(divider.getAttribute("aria-valuenow")) + step);
});

frame.addEventListener("pointerdown", down => {
  if (scroller.classList.contains("picking")) return;
  const pans = scroller.classList.contains("zoomed") && down.target !== divider;
  frame.setPointerCapture(down.pointerId);
  frame.onpointermove = move => pans ? scroller.scrollBy(-move.movementX, -move.movementY) : divideAt(100 * placeOf(move.clientX, 0).x);
});
frame.addEventListener("lostpointercapture", () => { frame.onpointermove = null; });

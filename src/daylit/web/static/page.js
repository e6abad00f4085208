// The page: a strip of photos, each with options of its own. An option at its default is left out of them.

import { ask, askAbout, askForArchive, save, upload } from "./server.js";
import { drawHistogram, element, fit, paint, placeOf } from "./viewer.js";

const photos = [];
const sliders = [...document.querySelectorAll("input[type=range]")];
const whiteBalance = document.querySelector("select");
const invitation = element("message").textContent;
let current = null, known = {}, uploads = Promise.resolve(), painting = false, version = 0, zoomTimer;

const isPressed = id => element(id).getAttribute("aria-pressed") === "true";
const press = (id, pressed) => element(id).setAttribute("aria-pressed", pressed);
const complain = error => { element("trouble").textContent = error.message; };
const on = (id, action) => element(id).addEventListener("click", async event => {
  element("trouble").textContent = "";
  try { await action(event); } catch (error) { complain(error); }
});

function add(file) {
  const photo = { file, options: {}, note: `Reading ${file.name}…`, button: document.createElement("button") };
  photo.button.textContent = photo.button.title = photo.button.ariaLabel = file.name;
  photo.button.addEventListener("click", () => select(photo));
  element("strip").appendChild(document.createElement("li")).append(photo.button);
  photos.push(photo);
  if (!current) select(photo);
  uploads = uploads.then(async () => {
    try {
      await upload(photo);
      if (photo.width) await refreshThumbnail(photo);
    } catch (error) {
      photo.note = photo.button.textContent = error.message.startsWith(file.name) ? error.message : `${file.name}: ${error.message}`;
      photo.button.classList.add("failed");
    }
    if (photo === current) select(photo);
  });
}

async function refreshThumbnail(photo) {
  const image = photo.button.querySelector("img") ?? Object.assign(new Image(), { alt: "" });
  await paint(image, await (await askAbout(photo, "preview/after")).blob());
  photo.button.replaceChildren(image);
}

function select(photo) {
  current = photo;
  for (const other of photos) other.button.setAttribute("aria-current", other === photo);
  element("name").textContent = photo?.file.name ?? "";
  element("message").textContent = photo?.note ?? invitation;
  element("message").hidden = Boolean(photo?.width);
  element("scroller").hidden = !photo?.width;
  element("panel").disabled = !photo;
  element("command").textContent = "";
  if (!photo?.width) return;
  photo.beforeShown = null;
  fit(photo, isPressed("zoom"));
  update();
}

function set(name, value) {
  if (String(value) === String(known[name].default)) delete current.options[name];
  else current.options[name] = String(value);
  update();
}

// Show the current options, and ask for their picture. One request is out at a time, and the latest options win.
function update() {
  const value = name => current.options[name] ?? known[name].default;
  for (const slider of sliders) {
    const isAuto = value(slider.name) === "auto";
    slider.value = isAuto ? 0.5 : value(slider.name);
    slider.previousElementSibling.textContent = isAuto ? "auto" : Number(slider.value).toFixed(2);
  }
  press("automatic", value("denoise") === "auto");
  whiteBalance.lastChild.value = whiteBalance.lastChild.text = String(value("white_balance"));
  whiteBalance.lastChild.hidden = !value("white_balance").includes(",");
  whiteBalance.value = value("white_balance");
  version += 1;
  if (!painting) repaint().catch(complain);
}

async function repaint() {
  painting = true;
  try {
    for (let painted; painted !== version && current?.width;) {
      const photo = current, stillShown = () => photo === current;
      painted = version;
      const response = await askAbout(photo, isPressed("light") ? "preview/illumination" : "preview/after");
      const blob = await response.blob(), facts = JSON.parse(response.headers.get("Daylit-Facts"));
      await paint(element("after"), blob, stillShown);
      if (!isPressed("light")) {
        drawHistogram(facts.histogram);
        clearTimeout(photo.stripTimer);
        photo.stripTimer = setTimeout(() => paint(photo.button.firstChild, blob), 300);
      }
      element("command").textContent = facts.command;
      if (!photo.beforeShown) await showBefore(photo, "preview");
    }
  } finally {
    painting = false;
  }
  clearTimeout(zoomTimer);
  if (isPressed("zoom") && current?.width) zoomTimer = setTimeout(() => sharpen(current, version).catch(complain), 250);
}

async function showBefore(photo, size) {
  photo.beforeShown = size;
  await paint(element("before"), await (await askAbout(photo, `${size}/before`)).blob(), () => photo === current);
}

// At 100%, the full-size result follows once the sliders have come to rest.
async function sharpen(photo, wanted) {
  if (!isPressed("light")) await paint(element("after"), await (await askAbout(photo, "full/after")).blob(), () => wanted === version);
  if (photo.beforeShown !== "full") await showBefore(photo, "full");
}

function setPicking(picking) {
  press("pick", picking);
  element("scroller").classList.toggle("picking", picking);
}

async function pickGrey(x, y) {
  if (!isPressed("pick")) return;
  setPicking(false);
  set("white_balance", await (await askAbout(current, "grey", placeOf(x, y))).json());
}

for (const slider of sliders) {
  slider.addEventListener("input", () => set(slider.name, slider.value));
  slider.addEventListener("dblclick", () => set(slider.name, known[slider.name].default));
}
whiteBalance.addEventListener("change", () => set("white_balance", whiteBalance.value));
on("automatic", () => set("denoise", isPressed("automatic") ? 0 : "auto"));
on("zoom", () => { press("zoom", !isPressed("zoom")); select(current); });
on("light", () => { press("light", !isPressed("light")); update(); });
on("pick", () => { setPicking(!isPressed("pick")); element("scroller").focus(); });
on("frame", event => pickGrey(event.clientX, event.clientY));
element("scroller").addEventListener("keydown", event => {
  const box = element("scroller").getBoundingClientRect();
  if (event.key === "Enter") pickGrey(box.left + box.width / 2, box.top + box.height / 2).catch(complain);
  if (event.key === "Escape") setPicking(false);
});
on("reset", () => { current.options = {}; update(); });
on("to-all", async () => {
  const others = photos.filter(photo => photo !== current);
  for (const photo of others) photo.options = { ...current.options };
  for (const photo of others.filter(photo => photo.width)) await refreshThumbnail(photo);
});
on("remove", async () => {
  const photo = current, place = photos.indexOf(photo);
  photos.splice(place, 1);
  photo.button.parentElement.remove();
  select(photos[place] ?? photos.at(-1) ?? null);
  if (photo.key) await ask(`photos/${photo.key}`, { method: "DELETE" });
});
on("download", async () => save(await askAbout(current, "file")));
on("download-cube", async () => save(await askAbout(current, "cube")));
on("download-all", async () => { await uploads; await save(await askForArchive(photos.filter(photo => photo.key))); });

on("add", () => element("files").click());
element("files").addEventListener("change", event => { [...event.target.files].forEach(add); event.target.value = ""; });
addEventListener("paste", event => [...event.clipboardData.files].forEach(add));
for (const kind of ["dragover", "dragleave", "drop"]) {
  addEventListener(kind, event => {
    event.preventDefault();
    document.body.classList.toggle("dragging", kind === "dragover");
    if (kind === "drop") [...event.dataTransfer.files].forEach(add);
  });
}

uploads = ask("options").then(response => response.json()).then(options => {
  known = options;
  for (const slider of sliders.filter(slider => "minimum" in known[slider.name])) {
    Object.assign(slider, { min: known[slider.name].minimum, max: known[slider.name].maximum, value: known[slider.name].default });
  }
  whiteBalance.append(...known.white_balance.examples.map(name => new Option(name, name))); // the last is for a picked colour
}).catch(error => { element("message").textContent = error.message; });

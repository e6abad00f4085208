// The page of `daylit review`: a grid of the library, the editor for one photo, and decisions made in either.

import { clamp, element, make, onKeys, photosIn, randomName } from "../shared/dom.js";
import { Editor } from "../shared/editor.js";
import { History } from "../shared/history.js";
import { dismiss, notify } from "../shared/notices.js";
import { known } from "../shared/server.js";
import { Grid } from "./grid.js";
import { Library } from "./library.js";

const inState = state => photo => photo.state === state;
const FILTERS = {
  All: () => true,
  Corrected: inState("corrected"),
  Suggested: inState("suggested"),
  Untouched: inState("untouched"),
  Failed: photo => photo.state === "failed" || photo.trouble,
  "Not reviewed": photo => photo.isEditable && !photo.choice,
};
const byName = new Intl.Collator(undefined, { numeric: true }).compare;
const ORDERS = {
  name: (a, b) => byName(a.name, b.name),
  date: (a, b) => byName(a.date, b.date),
  change: (a, b) => b.change - a.change,
};
const HEADINGS = { keep: "Kept", adjust: "Adjusted", original: "The original is used, not this" };
// The photos that are decoded ahead of the open one, as steps in the direction of travel.
const AHEAD = [1, 2, -1, 3];
// The stops that the + and − keys add.
const EXPOSURE_STEP = 0.25;

// What a reload returns to.
const view = { filter: "All", order: "name", cursor: null, ...JSON.parse(sessionStorage.view ?? "{}") };
let isOpen = false, direction = 1, shown = "", preparing = false, troubles = "", isRestored = false, editor = null;

const library = new Library(onNews, photo => photo === editor?.photo && editor.isDragging);
const grid = new Grid(open, onMove);
const steps = new History("review", (step, isUndone) => {
  library.setUndone(step.id, isUndone);
  const photo = library.photos.get(step.cursor);
  view.cursor = step.cursor;
  isRestored = grid.photos.includes(photo); // or else it returns to this filter with the next news
  if (isRestored) grid.moveTo(photo);
});

// The photos that a decision is for.
const chosen = () => [...grid.selection.size ? grid.selection : [grid.cursor]].filter(photo => photo?.isEditable);
// The photos that the editor steps through.
const sequence = () => grid.selection.size > 1 ? grid.photos.filter(photo => grid.selection.has(photo)) : grid.photos;

function record(choice, photos, verb, gesture) {
  const whole = gesture && `${grid.cursor.id} ${photos.length} ${gesture}`, id = steps.continued(whole)?.id ?? randomName();
  const label = `${verb} ${photos.length > 1 ? photosIn(photos.length) : photos[0].name}`;
  steps.add({ id, label, gesture: whole, cursor: grid.cursor.id });
  library.decide(id, choice, photos);
}

// Decide, and go on to the next photo.
function decide(choice) {
  const photos = chosen(), wasSelection = grid.selection.size > 0, next = grid.photos[grid.photos.indexOf(grid.cursor) + 1];
  if (!photos.length) return;
  record(choice, photos, choice === "keep" ? "keep" : "use the original of");
  if (!wasSelection) return next && goTo(next, 1);
  notify("step", `${choice === "keep" ? "Kept" : "Using the original of"} ${photosIn(photos.length)}`, "done");
  grid.select([]);
  close();
}

function adjust(name, change) {
  const photos = chosen();
  for (const photo of photos) photo.options = change(photo);
  if (photos.length) record("adjust", photos, "adjust", name);
}

// Give each chosen photo the one option that the editor changed. Without a name, all were reset.
function edited(source, previous, name) {
  adjust(name, photo => {
    if (photo === source) return source.options;
    const { [name]: _, ...others } = name ? photo.options : photo.usual;
    return name in source.options ? { ...others, [name]: source.options[name] } : others;
  });
}

async function expose(stops) {
  const { minimum, maximum } = (await known).options.exposure;
  adjust("exposure", photo => ({ ...photo.options, exposure: clamp(Number(photo.options.exposure ?? 0) + stops, minimum, maximum).toFixed(2) }));
}

function goTo(photo, way) {
  direction = way;
  if (document.activeElement.matches("input")) document.activeElement.blur(); // so that the arrows go on from here
  grid.moveTo(photo);
}

function step(way, event) {
  const photos = sequence(), photo = photos[photos.indexOf(grid.cursor) + way];
  if (!isOpen || (event.key?.startsWith("Arrow") && event.target.matches("input"))) return false;
  if (photo) goTo(photo, way);
}

// The editor is an entry in the browser's history, so that Back returns to the grid.
function open() {
  if (!grid.cursor) return;
  if (grid.selection.size && !grid.selection.has(grid.cursor)) grid.moveTo([...grid.selection][0]);
  if (grid.selection.size === 1) grid.select([]);
  history.pushState("editor", "");
  followHistory();
}

function close() {
  if (!isOpen) return false;
  isOpen = false; // a second request must not go back further
  history.back();
}

function followHistory() {
  isOpen = history.state === "editor" && Boolean(grid.cursor);
  element("app").classList.toggle("browsing", !isOpen);
  if (!isOpen) {
    shown = "";
    editor?.say("");
    relist();
    element("grid").focus();
  }
  grid.moveTo(grid.cursor);
}

function relist() {
  grid.list([...library.photos.values()].filter(FILTERS[view.filter]).sort((a, b) => ORDERS[view.order](a, b) || ORDERS.name(a, b)));
}

function onNews(isNews = true) {
  // While the editor is open its sequence stays, so that Previous returns to a photo that has left the filter.
  if (isNews && !isOpen) relist();
  if (!isRestored && (library.photos.has(view.cursor) || !library.status.is_listing) && !library.unsaved) {
    isRestored = true;
    if (grid.photos.includes(library.photos.get(view.cursor))) grid.cursor = library.photos.get(view.cursor);
    followHistory();
  }
  showStatus();
  showCursor();
}

function onMove() {
  if (isRestored) view.cursor = grid.cursor?.id;
  sessionStorage.view = JSON.stringify(view);
  showCursor();
}

function showStatus() {
  const all = [...library.photos.values()], { is_listing: isListing, behind, folder } = library.status;
  for (const button of element("filters").children) {
    button.lastChild.textContent = all.filter(FILTERS[button.value]).length.toLocaleString("en");
    button.setAttribute("aria-pressed", button.value === view.filter);
  }
  const waiting = all.filter(inState("waiting")).length, editable = all.filter(photo => photo.isEditable);
  const reviewed = `${editable.filter(photo => photo.choice).length.toLocaleString("en")} of ${editable.length.toLocaleString("en")} reviewed`;
  const work = library.unsaved ? "saving…" : behind ? `writing ${photosIn(behind)}…` : waiting ? `judging ${photosIn(waiting)}…` : "all saved";
  element("progress").textContent = isListing ? "Reading the folder…" : `${reviewed} · ${work}`;
  element("empty").textContent = all.length ? "No photos match this filter." : `There are no photos or videos in ${folder}.`;
  element("empty").hidden = isListing || grid.photos.length > 0;
  const now = [library.status.trouble, ...all.filter(photo => photo.trouble).map(photo => `${photo.name}: ${photo.trouble}`)].filter(Boolean).join("\n");
  if (now && now !== troubles) notify("output", now);
  if (!now) dismiss("output");
  troubles = now;
}

function showCursor() {
  const photo = grid.cursor, photos = sequence(), place = photos.indexOf(photo), count = grid.selection.size, targets = chosen();
  element("name").textContent = (isOpen ? photo.name : library.status.folder) ?? "";
  const position = photo ? `${(place + 1).toLocaleString("en")} of ${photos.length.toLocaleString("en")}` : "";
  element("position").textContent = !count ? position : isOpen ? `${position} · changes apply to all ${count}` : `${count.toLocaleString("en")} selected`;
  element("select-all").textContent = count ? "Select none" : "Select all";
  element("keep").textContent = targets.length && targets.every(inState("suggested")) ? "Accept" : "Keep";
  element("keep").disabled = element("original").disabled = element("adjust").disabled = !targets.length;
  element("previous").disabled = place <= 0;
  element("next").disabled = place >= photos.length - 1;
  const wanted = JSON.stringify(photo);
  if (!isOpen || !editor || wanted === shown || (editor.isDragging && editor.photo === photo)) return;
  shown = wanted;
  if (photo.isEditable) editor.show(photo).then(prepareNeighbours);
  else editor.say(`${photo.name}: ${photo.note}`);
}

async function prepareNeighbours() {
  if (preparing) return;
  preparing = true;
  await new Promise(resolve => requestAnimationFrame(() => setTimeout(resolve))); // the open photo is painted first
  for (let index = 0; isOpen && index < AHEAD.length; index++) {
    const from = grid.cursor, photos = sequence(), photo = photos[photos.indexOf(from) + direction * AHEAD[index]];
    if (photo?.isEditable) await editor.prepare(photo).catch(() => {}); // its own turn will say what is wrong
    if (from !== grid.cursor) index = -1;
  }
  preparing = false;
}

function painted(photo, facts) {
  if (photo.choice) return HEADINGS[photo.choice];
  if (photo.state === "suggested") return "Suggested, and not applied until you accept";
  return facts.changes ? "Corrected" : "This photo needs no change";
}

function setView(change) {
  Object.assign(view, change);
  relist();
  grid.moveTo(grid.photos[0]);
  showStatus();
  element("grid").focus();
}

for (const filter of Object.keys(FILTERS)) {
  const button = make("button", { value: filter, textContent: filter, ariaLabel: filter, onclick: () => setView({ filter }) });
  element("filters").appendChild(button).append(make("span"));
}
element("order").value = view.order;
element("order").onchange = event => setView({ order: event.target.value });
element("keep").onclick = () => decide("keep");
element("original").onclick = () => decide("original");
element("adjust").onclick = open;
element("back").onclick = close;
element("previous").onclick = event => step(-1, event);
element("next").onclick = event => step(1, event);
element("select-all").onclick = () => grid.select(grid.selection.size ? [] : grid.photos);
addEventListener("popstate", followHistory);
onKeys(document, {
  k: () => decide("keep"),
  o: () => decide("original"),
  u: () => element("undo").click(),
  "+": () => expose(EXPOSURE_STEP),
  "=": () => expose(EXPOSURE_STEP),
  "-": () => expose(-EXPOSURE_STEP),
  ArrowLeft: event => step(-1, event),
  ArrowRight: event => step(1, event),
  p: event => step(-1, event),
  n: event => step(1, event),
  Escape: close,
});

editor = await Editor.create({ edited, painted });
showCursor();

// The page of `daylit serve`: a strip of photos, each with options of its own.

import { element, make, photosIn, randomName } from "../shared/dom.js";
import { Editor } from "../shared/editor.js";
import { History } from "../shared/history.js";
import { dismiss, notify } from "../shared/notices.js";
import { ask } from "../shared/server.js";
import { download, downloadAll } from "./downloads.js";
import { Photo } from "./photo.js";
import * as shelf from "./shelf.js";

// Every photo by its id. One that was removed stays here, for undo, until the page closes.
const photos = new Map();
const listed = () => [...photos.values()].filter(photo => !photo.isRemoved).sort((a, b) => a.place - b.place);
const isEditable = photo => photo?.isReady && !photo.failure && !photo.note;
let current = null, storing = Promise.resolve(), sending = Promise.resolve(), unstored = 0, newlyRefused = [];

// A step holds each photo's state before and after it.
const history = new History("uploads", (step, isUndone) => setStates(step.changes, isUndone ? "before" : "after"));
const creating = Editor.create({
  edited(photo, options, name) {
    const gesture = name && `${photo.id} ${name}`;
    const before = history.continued(gesture)?.changes[0].before ?? { options };
    const changes = [{ id: photo.id, before, after: { options: photo.options } }];
    history.add({ label: `${name?.replace("_", " ") ?? "reset"} of ${photo.name}`, gesture, changes });
    keep(photo);
    refreshThumbnail(photo);
  },
  painted(photo, facts) {
    element("command").textContent = `daylit fix ${quoted(photo.name)} ${facts.flags}`.trim();
    if (facts.changes) return "Corrected";
    return facts.verdict === "suggest" ? "Left alone, in doubt. Raise Sensitivity to correct it." : "This photo needs no change";
  },
});

function quoted(name) {
  const path = name.startsWith("-") ? `./${name}` : name;
  return /^[\w@%+:,./-]+$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`;
}

function warnOfStorage() {
  unstored = Infinity;
  notify("storage", "This browser has no room to keep your photos. Download them before you reload or close the page.");
}

function keep(photo) {
  if (!photo.isRemoved) shelf.keepSettings(photo).catch(warnOfStorage);
}

// Copy a photo's bytes to the shelf, one photo at a time. If they cannot be read, sending it says so.
function store(photo, file) {
  unstored += 1;
  keep(photo);
  photo.blob = storing = storing.then(async () => {
    const bytes = await file?.arrayBuffer().catch(() => null);
    const kept = bytes && !photo.isRemoved && await shelf.keepFile(photo.id, bytes).catch(warnOfStorage);
    unstored -= 1;
    return kept || file;
  });
}

function enlist(photo) {
  photos.set(photo.id, photo);
  photo.button = make("button", { textContent: photo.name, title: photo.name, ariaLabel: photo.name, onclick: () => select(photo) });
  photo.item = make("li");
  photo.item.append(photo.button);
  element("strip").append(photo.item);
  sending = sending.then(() => prepare(photo));
}

function prepare(photo) {
  return photo.preparing ??= photo.sent().then(() => {
    keep(photo);
    return refreshThumbnail(photo);
  }, error => {
    photo.failure = photo.button.title = photo.named(error).message;
    photo.button.classList.add("failed");
    newlyRefused.push(photo);
    showRefusals();
  }).then(() => {
    photo.isReady = true;
    if (photo === current) select(photo);
  });
}

function showRefusals() {
  const failures = newlyRefused.filter(photo => !photo.isRemoved).map(photo => photo.failure);
  if (failures.length) notify("refused", failures.join("\n"));
  else dismiss("refused");
}

async function refreshThumbnail(photo) {
  const options = photo.options, answer = !photo.note && await photo.ask("small").catch(() => null);
  if (!answer || options !== photo.options) return;
  const image = photo.button.querySelector("img") ?? make("img", { alt: "" });
  URL.revokeObjectURL(image.src);
  image.src = URL.createObjectURL(answer.body);
  photo.button.replaceChildren(image);
}

function add(files) {
  const first = Math.max(Date.now(), ...[...photos.values()].map(photo => photo.place + 1));
  const added = [...files].map((file, index) => {
    const photo = new Photo({ id: randomName(), name: file.name, place: first + index });
    store(photo, file);
    return photo;
  });
  if (!added.length) return;
  newlyRefused = [];
  showRefusals();
  added.forEach(enlist);
  select(added[0]);
}

async function select(photo) {
  current = photo;
  sessionStorage.current = photo?.id;
  for (const other of photos.values()) other.button.setAttribute("aria-current", other === photo);
  element("strip").scrollTo({ left: photo?.item.offsetLeft - element("strip").clientWidth / 2, behavior: "smooth" });
  element("name").textContent = photo?.name ?? "";
  element("to-all").disabled = element("download-cube").disabled = !isEditable(photo);
  element("download").disabled = !photo?.isReady || Boolean(photo.failure);
  element("download-all").disabled = !photo;
  if (photo) prepare(photo);
  const editor = await creating;
  if (photo !== current) return;
  if (isEditable(photo)) editor.show(photo);
  else if (!photo) editor.say("Drop or paste photos here.\nHEIC and RAW work too.");
  else editor.say(photo.failure || (photo.note ? `${photo.name} ${photo.note}.` : `Reading ${photo.name}…`));
}

function setStates(changes, side) {
  const place = Math.max(listed().indexOf(current), 0), changed = changes.filter(({ id }) => photos.has(id));
  for (const change of changed) {
    const photo = photos.get(change.id), wasRemoved = photo.isRemoved;
    Object.assign(photo, change[side]);
    if (photo.isRemoved) {
      shelf.forget(photo.id).catch(warnOfStorage);
      if (photo.key) ask(`photos/${photo.key}`, { method: "DELETE" }).catch(() => {});
    } else if (wasRemoved) photo.blob.then(blob => store(photo, blob));
    else {
      keep(photo);
      sending = sending.then(() => photo.failure || refreshThumbnail(photo));
    }
  }
  const left = listed(), only = side === "before" && changed.length === 1 && photos.get(changed[0].id);
  element("strip").replaceChildren(...left.map(photo => photo.item));
  showRefusals();
  select([only, current, left[place], left.at(-1)].find(photo => left.includes(photo)));
}

// Give photos a new state, as one step that can be undone.
function change(label, chosen, after) {
  const changes = chosen.map(({ id, options }) => ({ id, before: { options, isRemoved: false }, after }));
  history.add({ label, changes });
  setStates(changes, "after");
}

element("to-all").onclick = () => {
  const others = listed().filter(photo => photo !== current && !photo.failure);
  change("apply to all", others, { options: current.options });
  notify("step", `Applied to ${photosIn(others.length)} more. Undo brings their own settings back.`, "done");
};
element("remove").onclick = () => change(`remove ${current.name}`, [current], { isRemoved: true });
element("remove-all").onclick = () => change("remove all", listed(), { isRemoved: true });
// A quick download can end between the two halves of a double click.
const once = action => event => event.detail > 1 || action();
element("download").onclick = once(() => download(current, "file"));
element("download-cube").onclick = once(() => download(current, "cube"));
element("download-all").onclick = once(() => downloadAll(listed()));

element("add").onclick = () => element("files").click();
element("files").addEventListener("change", event => { add(event.target.files); event.target.value = ""; });
addEventListener("paste", event => add(event.clipboardData.files));
for (const kind of ["dragover", "dragleave", "drop"]) {
  addEventListener(kind, event => {
    event.preventDefault();
    document.body.classList.toggle("dragging", kind === "dragover");
    if (kind === "drop") add(event.dataTransfer.files);
  });
}
addEventListener("beforeunload", event => unstored && event.preventDefault());

for (const kept of shelf.everything().sort((a, b) => a.place - b.place)) enlist(new Photo(kept));
select(photos.get(sessionStorage.current) ?? listed()[0]);

// Saving results, one download at a time.

import { element, make, photosIn } from "../shared/dom.js";
import { attempt, notify } from "../shared/notices.js";
import { Zip } from "./zip.js";

const [bar, words] = element("saving").children;

const nameOf = answer => decodeURIComponent(answer.headers.get("Content-Disposition").split("UTF-8''").pop());

function save(name, blob) {
  const link = make("a", { download: name, href: URL.createObjectURL(blob) });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  notify("saved", `Saved ${name}`, "done");
}

async function alone(work) {
  if (!element("saving").hidden) return;
  bar.removeAttribute("value");
  words.textContent = "Preparing…";
  element("saving").hidden = false;
  await attempt("download", work);
  element("saving").hidden = true;
}

// `kind` is "file" or "cube".
export const download = (photo, kind) => alone(async () => {
  const answer = await photo.ask(kind);
  save(nameOf(answer), answer.body);
});

export const downloadAll = photos => alone(async () => {
  const zip = new Zip(), leftOut = [];
  for (const [done, photo] of photos.entries()) {
    Object.assign(bar, { max: photos.length, value: done });
    words.textContent = `${done} of ${photosIn(photos.length)}`;
    const answer = await photo.ask("file").catch(error => { leftOut.push(error.message); });
    if (answer) await zip.add(nameOf(answer), answer.body);
  }
  if (zip.count) save("daylit.zip", zip.finished());
  const heading = zip.count ? `The zip holds ${zip.count} of ${photosIn(photos.length)}. Left out:` : "There is nothing to save:";
  if (leftOut.length) throw new Error([heading, ...leftOut].join("\n"));
});

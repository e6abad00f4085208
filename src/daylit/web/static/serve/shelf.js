// The photos and their settings, kept in the browser's own storage so that they outlast a reload.
// Settings are in local storage, which is written at once: a reload can cancel a write to the database.

const PREFIX = "photo-1 "; // with the format's version

const outcome = request => new Promise((resolve, reject) => {
  request.onsuccess = request.oncomplete = () => resolve(request.result);
  request.onerror = request.onabort = () => reject(request.error);
});

const opening = indexedDB.open("daylit", 1);
opening.onupgradeneeded = () => opening.result.createObjectStore("files");
const database = outcome(opening);

const files = async mode => (await database).transaction("files", mode).objectStore("files");
const fileOf = async id => outcome((await files("readonly")).get(id));

// Keep a file's bytes, and return them as a blob that lies on disk and no longer depends on the file.
export async function keepFile(id, bytes) {
  await outcome((await files("readwrite")).put(new Blob([bytes]), id).transaction);
  return fileOf(id);
}

export async function keepSettings({ id, name, place, options, key, note }) {
  localStorage.setItem(PREFIX + id, JSON.stringify({ id, name, place, options, key, note }));
}

export async function forget(id) {
  localStorage.removeItem(PREFIX + id);
  (await files("readwrite")).delete(id);
}

// Return every photo that was kept, with the promise of its `blob`. That is nothing if it was not stored in time.
export const everything = () => Object.keys(localStorage)
  .filter(key => key.startsWith(PREFIX))
  .map(key => JSON.parse(localStorage[key]))
  .map(settings => ({ ...settings, blob: fileOf(settings.id).catch(() => null) }));

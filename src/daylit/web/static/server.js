// Talking to the server. All of the maths is done there.

const secret = [...crypto.getRandomValues(new Uint8Array(16))].map(byte => byte.toString(16).padStart(2, "0")).join("");
const token = new URLSearchParams(location.hash.slice(1)).get("token");
const headers = { "Daylit-Page": secret, ...(token && { Authorization: `Bearer ${token}` }) };

export async function ask(path, settings = {}) {
  const response = await fetch(`page/${path}`, { ...settings, headers: { ...headers, ...settings.headers } })
    .catch(() => { throw new Error("The daylit server does not answer. Is it still running?"); });
  if (response.status === 503) {
    await new Promise(resolve => setTimeout(resolve, 1000 * response.headers.get("Retry-After")));
    return ask(path, settings);
  }
  if (!response.ok) {
    const problem = await response.json().catch(() => ({ detail: response.statusText }));
    throw Object.assign(new Error(problem.detail), { status: response.status });
  }
  return response;
}

export async function upload(photo) {
  const body = new FormData();
  body.append("file", photo.file);
  Object.assign(photo, await (await ask("photos", { method: "POST", body })).json());
}

// Ask about one photo, sending it again if the server has had to drop it.
export async function askAbout(photo, path, query = photo.options) {
  const attempt = () => ask(`photos/${photo.key}/${path}?${new URLSearchParams(query)}`);
  return attempt().catch(async error => {
    if (error.status !== 404) throw error;
    await upload(photo);
    return attempt();
  });
}

export async function askForArchive(photos) {
  for (const photo of photos) await askAbout(photo, "grey", { x: 0, y: 0 }); // makes sure that each is still there
  const body = JSON.stringify(Object.fromEntries(photos.map(photo => [photo.key, photo.options])));
  return ask("archive", { method: "POST", body, headers: { "Content-Type": "application/json" } }).catch(error => {
    throw error.status === 404 ? new Error("These are too many photos for one zip. Use daylit fix on their folder.") : error;
  });
}

export async function save(response) {
  const link = document.createElement("a");
  link.download = decodeURIComponent(response.headers.get("Content-Disposition").split("UTF-8''").pop());
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

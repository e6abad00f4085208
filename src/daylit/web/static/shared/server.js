// Talking to the server, where all of the maths is done. A request waits out a stopped server or a missing token.

import { element, randomName, sleep } from "./dom.js";
import { dismiss, notify } from "./notices.js";

const MOST_TRIES = 3;
const secret = (localStorage.secret ??= randomName());
let recovery = null, unlocking = Promise.withResolvers(), guesses = [];

// Take the token out of the address. It may have been typed as it is, or percent-encoded.
function readAddress() {
  const typed = location.hash.match(/^#token=(.+)/s)?.[1];
  if (!typed) return;
  history.replaceState(null, "", location.pathname);
  guesses = [typed];
  try {
    useToken(decodeURIComponent(typed));
  } catch {
    useToken(guesses.pop());
  }
}

function useToken(token) {
  localStorage.token = token;
  element("app").disabled = false;
  element("lock").close();
  unlocking.resolve();
  unlocking = Promise.withResolvers();
}

async function anotherToken(refused) {
  if (refused !== localStorage.token) return;
  if (guesses.length) return useToken(guesses.pop());
  element("lock-advice").textContent = `${refused ? "That token was not accepted. " : ""}${document.body.dataset.tokenAdvice}`;
  element("app").disabled = true;
  element("lock").showModal();
  await unlocking.promise;
}

async function serverIsBack() {
  while (!(await fetch("healthz").catch(() => null))?.ok) {
    if (!element("notices").querySelector(".offline")) {
      notify("server", "The daylit server does not answer. Start it again, and this page will carry on.", "trouble offline");
    }
    await sleep(500);
  }
  dismiss("server");
  recovery = null;
}

async function exchange(path, { json, ...settings }, token) {
  const headers = { "Daylit-Page": secret };
  // A header holds bytes, one to a character.
  if (token) headers.Authorization = `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}`;
  if (json) headers["Content-Type"] = "application/json";
  const response = await fetch(`page/${path}`, { body: json && JSON.stringify(json), ...settings, headers });
  const isJson = response.headers.get("Content-Type") === "application/json";
  return { status: response.status, headers: response.headers, body: await (isJson ? response.json() : response.blob()) };
}

// Return the answer's headers and its body, as a blob or as parsed JSON. `settings` are those of `fetch`, and `json`.
export async function ask(path, settings = {}) {
  for (let broken = 0; ;) {
    const token = localStorage.token, answer = await exchange(path, settings, token).catch(() => null);
    settings.signal?.throwIfAborted();
    if (!answer || answer.status === 408) {
      if (++broken > MOST_TRIES) throw Object.assign(new Error("the connection broke off each time"), { status: 0 });
      await (recovery ??= serverIsBack());
    } else if (answer.status === 401) await anotherToken(token);
    else if (answer.status === 503) await sleep(1000 * answer.headers.get("Retry-After"));
    else if (answer.status < 400) return answer;
    else throw Object.assign(new Error(answer.body.detail ?? `the server failed (${answer.status})`), { status: answer.status });
  }
}

element("lock").addEventListener("close", () => element("app").disabled && element("lock").showModal());
element("lock").addEventListener("submit", event => {
  event.preventDefault();
  useToken(element("token").value.replace(/^https?:.*#token=/, ""));
  event.target.reset();
});
addEventListener("hashchange", readAddress);
readAddress();

// The options that the server knows, and its limits.
export const known = ask("options").then(answer => answer.body);

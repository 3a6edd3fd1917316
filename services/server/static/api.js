// Asking the service. A view says what it wants each time it is drawn, and is drawn again on arrival.

import { learnModes } from "./mode.js";
import { redraw, site } from "./site.js";

const RETRY_MS = 3000;
const PATIENCE_MS = 120_000; // UMAP is the slowest answer

/** Relative to the page, a request would be refused if its address held a password. */
export const url = (path) => new URL(`api/v1/${path}`, location.origin + location.pathname);

export async function request(path, options = {}) {
  const response = await fetch(url(path), { signal: AbortSignal.timeout(PATIENCE_MS), ...options });
  site.skewMs = Date.parse(response.headers.get("date")) - Date.now() || 0;
  const body = await response.json().catch(() => ({}));
  if (response.ok) return body;
  const reason = body.detail?.map?.((problem) => problem.msg).join("; ") ?? body.detail;
  throw new Error(reason ?? `the service answered ${response.status}`);
}

export function query(path, parameters) {
  const pairs = Object.entries(parameters).flatMap(([name, value]) =>
    [value ?? []].flat().map((one) => [name, one]),
  );
  return `${path}?${new URLSearchParams(pairs)}`;
}

/** One answer that is kept up to date, with one request at a time and a rest between two. */
export class Resource {
  /** The latest answer, whatever was asked; null after a failure. */
  data = null;
  path = null;
  error = null;
  #version = null;
  #busy = false;
  #restsUntil = 0;

  constructor({ restMs = 0 } = {}) {
    this.restMs = restMs;
  }

  /** The answer for `path`, or null until it comes. It is fetched again when `version` changes. */
  want(path, ...version) {
    const wanted = JSON.stringify([site.connection, version]);
    const due = path !== this.path || (wanted !== this.#version && Date.now() >= this.#restsUntil);
    if (due && !this.#busy && site.connected) this.#fetch(path, wanted);
    return path === this.path ? this.data : null;
  }

  async #fetch(path, version) {
    this.#busy = true;
    try {
      [this.data, this.error] = [await request(path), null];
      learnModes(this.data.scene ?? this.data.stays);
    } catch (error) {
      [this.data, this.error, version] = [null, error.message, null];
    }
    const restMs = this.error ? RETRY_MS : this.restMs;
    [this.path, this.#version, this.#busy] = [path, version, false];
    this.#restsUntil = Date.now() + restMs;
    redraw();
    if (restMs) setTimeout(redraw, restMs + 1);
  }
}

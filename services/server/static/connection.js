// Following the service's push stream, through restarts and dead links.

import { url } from "./api.js";

const SILENCE_MS = 7000; // three heartbeats missed: a dead link raises no error by itself
const RETRY_MS = 1000;
const REFUSED_RETRY_MS = 60_000; // each try may bring up the browser's sign-in box

/** Call `onStatus` with every status, and `onLost` whenever the last one can't be trusted.
 *
 * `onLost` is told whether the token was refused.
 */
export function follow(address, { onStatus, onLost }) {
  const stream = new EventSource(address);
  let watchdog;

  // EventSource gives up for good on an error status, as a proxy sends during a restart.
  async function reconnect(failure) {
    const answered = failure && stream.readyState === EventSource.CLOSED;
    clearTimeout(watchdog);
    stream.close();
    onLost();
    const refused = answered && (await isRefused());
    if (refused) onLost(true);
    setTimeout(() => follow(address, { onStatus, onLost }), refused ? REFUSED_RETRY_MS : RETRY_MS);
  }

  function heard() {
    clearTimeout(watchdog);
    watchdog = setTimeout(reconnect, SILENCE_MS);
  }

  stream.addEventListener("status", (event) => {
    heard();
    onStatus(JSON.parse(event.data));
  });
  stream.addEventListener("heartbeat", heard);
  stream.addEventListener("error", reconnect);
  heard();
}

/** A stream's error does not tell its status, so ask again. */
async function isRefused() {
  const options = { signal: AbortSignal.timeout(SILENCE_MS) };
  const answer = await fetch(url("site"), options).catch(() => null);
  return [401, 403].includes(answer?.status);
}

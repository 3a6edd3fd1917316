// Following the service's push stream, through restarts and dead links.

const SILENCE_MS = 7000; // three heartbeats missed: a dead link raises no error by itself
const RETRY_MS = 1000;

/** Call `onStatus` with every status, and `onLost` whenever the last one can't be trusted. */
export function follow(address, { onStatus, onLost }) {
  const stream = new EventSource(address);
  let watchdog;

  // EventSource gives up for good on an error status, as a proxy sends during a restart.
  function reconnect() {
    clearTimeout(watchdog);
    stream.close();
    onLost();
    setTimeout(() => follow(address, { onStatus, onLost }), RETRY_MS);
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

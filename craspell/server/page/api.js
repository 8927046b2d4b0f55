// Requests to the server. A failure is a LabeledError, or the signal's reason if the caller aborted the request.

import { LabeledError } from "./status.js";

const TIMEOUT_SECONDS = 120; // without any data; a running check sends progress several times a second

let serverSettings;

/** Return the server's default options and its limits. */
export async function fetchServerSettings(signal) {
  serverSettings ??= await sendRequest("settings", undefined, signal, (response) => response.json());
  return serverSettings;
}

export const createSizeError = ({ maxCharacters, maxFileBytes }) =>
  new LabeledError("tooLarge", { maxCharacters, maxMegabytes: maxFileBytes / 1e6 });

function createResponseError({ status, detail }) {
  if (status === 413 && serverSettings) return createSizeError(serverSettings);
  if (status === 503) return new LabeledError("busy");
  if (status === 502 || status === 504) return new LabeledError("unreachable");
  if (status >= 500 || !detail) return new LabeledError("serverError", { status });
  if (Array.isArray(detail)) detail = detail.map((problem) => `${problem.loc.join(".")}: ${problem.msg}`).join("; ");
  return new LabeledError(status === 415 ? "unreadableFile" : "refused", { detail });
}

async function sendRequest(path, body, signal, readResponse) {
  const timeout = new AbortController();
  let timer;
  const restartTimer = () => {
    clearTimeout(timer);
    timer = setTimeout(() => timeout.abort(), 1000 * TIMEOUT_SECONDS);
  };
  restartTimer();
  try {
    const response = await fetch(`documents/${path}`, {
      ...(body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) }),
      signal: signal ? AbortSignal.any([signal, timeout.signal]) : timeout.signal,
    });
    if (response.ok) return await readResponse(response, restartTimer);
    const { detail } = await response.json().catch(() => ({}));
    throw createResponseError({ status: response.status, detail });
  } catch (error) {
    signal?.throwIfAborted();
    if (error instanceof LabeledError) throw error;
    throw timeout.signal.aborted
      ? new LabeledError("timeout", { seconds: TIMEOUT_SECONDS })
      : new LabeledError("unreachable");
  } finally {
    clearTimeout(timer);
  }
}

/** Return the findings. `onEvent` receives the earlier events: a file's text, and the progress. */
export const requestCheck = (body, signal, onEvent) =>
  sendRequest("check", body, signal, async (response, restartTimer) => {
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let partialLine = "";
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      restartTimer();
      const lines = chunk.value.split("\n");
      lines[0] = partialLine + lines[0];
      partialLine = lines.pop();
      for (const event of lines.map((line) => JSON.parse(line))) {
        signal.throwIfAborted();
        if (event.error) throw createResponseError(event.error);
        if (event.findings) return event.findings;
        onEvent(event);
      }
    }
    throw new LabeledError("unreachable");
  });

/** Return the edited file as a Blob. */
export const requestWrite = (body) => sendRequest("write", body, null, (response) => response.blob());

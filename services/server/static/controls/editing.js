// Making an edit: the buttons, the dialog that asks for the rest, and the word on how it went.

import { Resource, query, request } from "../api.js";
import { byId, element, show } from "../dom.js";
import { capital } from "../format.js";
import { redraw, site } from "../site.js";
import { FORMS } from "./forms.js";

const POLL_MS = 5000; // a proposal that is held changes nothing in the status
const TOLD_MS = 6000;

const decisions = new Resource();
let made = 0;
let told = null;

/** Changes whenever an edit has been made, here or elsewhere. */
export const editsVersion = () => [site.status.edits, made];

/** The decisions in force, or null until they are known. */
export function controls() {
  const beat = Math.floor(Date.now() / POLL_MS);
  return decisions.want("controls", editsVersion(), site.status.library, beat);
}

/** Nothing for a caller who may only read. */
export function editButton(words, action, fields = {}, ...attributes) {
  if (!controls()?.may_edit) return null;
  const edit = {
    "data-edit": JSON.stringify({ action, ...fields }),
    disabled: !site.connected && "",
  };
  return element("button", edit, attributes, words);
}

export function startEditing() {
  // By a double click's second click, another button may lie under the pointer.
  addEventListener(
    "click",
    (event) => {
      if (event.detail < 2 || !event.target.closest("[data-edit], dialog button")) return;
      event.preventDefault();
      event.stopPropagation();
    },
    { capture: true },
  );
  let busy = false;
  addEventListener("click", async ({ target }) => {
    if (!target.dataset.edit || busy) return;
    const edit = JSON.parse(target.dataset.edit);
    if (edit.action in FORMS && edit.name !== null) return ask(edit);
    busy = true;
    await send(edit).catch((error) => tell(`Not done: ${error.message}`, "failed"));
    busy = false;
  });
}

/** An edit, or a file as `{ path, method, file }`. */
async function send(edit) {
  const headers = { "Content-Type": "application/json" };
  const { summary } = await (edit.file
    ? request(query(edit.path, { name: edit.file.name }), {
        method: edit.method,
        body: edit.file,
        signal: null,
      })
    : request("edits", { method: "POST", headers, body: JSON.stringify(edit) }));
  made += 1;
  tell(summary, "done");
  redraw();
}

function tell(words, outcome) {
  byId("done").dataset.outcome = outcome;
  show("done", words);
  clearTimeout(told);
  told = setTimeout(() => show("done"), TOLD_MS);
}

function ask(edit) {
  const dialog = byId("editor");
  const {
    title,
    meaning,
    fields,
    verb,
    read = (values) => values,
    make = (values) => ({ ...edit, ...read(values) }),
  } = FORMS[edit.action](edit, controls());
  const refusal = element("p.refusal", { role: "alert" });
  const confirm = element("button.primary", verb);
  const cancel = element("button", { type: "button" }, "Cancel");
  const form = element(
    "form",
    element("h2", { id: "editor-title" }, title),
    element("p.note", meaning),
    fields,
    refusal,
    element("footer", cancel, confirm),
  );
  cancel.addEventListener("click", () => dialog.close());
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    confirm.disabled = true;
    try {
      await send(make(Object.fromEntries(new FormData(form))));
      dialog.close();
    } catch (error) {
      refusal.textContent = capital(error.message);
      confirm.disabled = false;
    }
  });
  dialog.replaceChildren(form);
  dialog.showModal();
  form.querySelector("input[type=text]")?.select();
}

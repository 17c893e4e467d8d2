// The policy's fields. They only carry text: the core judges it.
import { byId, choice } from "./dom.js";
import type { Description, Job } from "./types.js";

const DEFAULT_FAULT = "overload";

const form = byId<HTMLFormElement>("settings");
const fields = [...form.querySelectorAll<HTMLInputElement | HTMLSelectElement>("input, select")];
const faults = choice("faults", "fault");
const problem = byId("problem");

export function readForm(): URLSearchParams {
  const entries = fields.map(({ name, value }) => [name, value.trim()]);
  const state = new URLSearchParams(entries.filter(([, value]) => value));
  state.set("fault", faults.value || DEFAULT_FAULT);
  return state;
}

export function fillForm(state: URLSearchParams): void {
  for (const field of fields) {
    const value = state.get(field.name) ?? "";
    field.value = value;
    if (field instanceof HTMLSelectElement && field.selectedIndex < 0) {
      field.add(new Option(value, value, false, true));
    }
    if (value) field.closest("details")?.setAttribute("open", "");
  }
  faults.value = state.get("fault") ?? DEFAULT_FAULT;
}

export function jobOf(state: URLSearchParams): Job {
  const settings = [...new Set(state.keys())]
    .map((name): [string, string] => [name, state.get(name)?.trim() ?? ""])
    .filter(([name, text]) => text && name !== "fault")
    .map(([name, text]) => [name, jsonValue(text)]);
  const policy = JSON.stringify(Object.fromEntries(settings));
  return { policy, fault: state.get("fault") ?? DEFAULT_FAULT };
}

function jsonValue(text: string): string | number {
  return Number.isFinite(Number(text)) ? Number(text) : text;
}

/** An empty field shows the value that is in force. */
export function showDefaults(settings: Description["settings"]): void {
  for (const field of fields) {
    if (field instanceof HTMLSelectElement) continue;
    field.placeholder = String(settings[field.name] ?? "none");
  }
}

/** Shows `message` under the field whose name begins it, or else above them all. */
export function showProblem(message: string): void {
  const culprit = fields.find(({ name }) => message.startsWith(`${name} `));
  for (const field of fields) {
    field.ariaInvalid = String(field === culprit);
    field.removeAttribute("aria-describedby");
  }
  if (culprit) {
    culprit.setAttribute("aria-describedby", problem.id);
    culprit.closest("details")?.setAttribute("open", "");
    // Fields come two to a row, and the message spans both.
    fields[fields.indexOf(culprit) | 1]?.parentElement?.after(problem);
  } else {
    form.prepend(problem);
  }
  problem.textContent = message;
}

// The policy's fields, and what the page says about them.
import { byId, choice, element } from "./dom.js";
import type { Description, Job, Simulation } from "./types.js";
import { readValue } from "./values.js";

type Field = HTMLInputElement | HTMLSelectElement;

const DEFAULT_FAULT = "overload";

const form = byId<HTMLFormElement>("settings");
const fields = [...form.querySelectorAll<Field>("input, select")];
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
    .map(([name, text]) => [name, readValue(name, text)]);
  const policy = JSON.stringify(Object.fromEntries(settings));
  return { policy, fault: state.get("fault") ?? DEFAULT_FAULT };
}

export const DEFAULT_JOB = jobOf(new URLSearchParams());

/** An empty field shows the value that is in force. */
export function showDefaults(settings: Description["settings"]): void {
  for (const field of fields) {
    if (field instanceof HTMLSelectElement) continue;
    field.placeholder = String(settings[field.name] ?? "none");
  }
}

function named(name: string): Field | undefined {
  return fields.find((field) => field.name === name);
}

/** Without its unit. */
function label(field: Field): string {
  return field.previousElementSibling?.textContent.replace(" (ms)", "") ?? field.name;
}

/** Marks the fields that `message` is about, and calls them by their labels. */
export function showProblem(message: string): void {
  // Only the rule names settings: the value after it is the user's own text.
  const [rule = ""] = message.split(", got ");
  const words = rule.split(" ");
  const mentions = named(words[0] ?? "") ? words.map(named) : [];
  for (const field of fields) {
    field.ariaInvalid = String(mentions.includes(field));
    if (mentions.includes(field)) field.closest("details")?.setAttribute("open", "");
  }
  const [culprit] = mentions;
  // Fields come two to a row, and the message spans both.
  if (culprit) fields[fields.indexOf(culprit) | 1]?.parentElement?.after(problem);
  else form.prepend(problem);
  const labelled = words.map((word, index) => (mentions[index] ? label(mentions[index]) : word));
  problem.textContent = labelled.join(" ") + message.slice(rule.length);
  describeFields();
}

/** Marks the fields that change nothing, and says why. */
export function showInert(reasons: Simulation["inert"]): void {
  for (const field of fields) field.classList.toggle("inert", field.name in reasons);
  const note = (field: Field): HTMLElement =>
    element("li", `${label(field)} has no effect here: ${reasons[field.name]}.`);
  byId("inert").replaceChildren(...fields.filter(({ name }) => name in reasons).map(note));
  describeFields();
}

function describeFields(): void {
  for (const field of fields) {
    if (field.ariaInvalid === "true") field.setAttribute("aria-describedby", "problem");
    else if (field.classList.contains("inert")) field.setAttribute("aria-describedby", "inert");
    else field.removeAttribute("aria-describedby");
  }
}

import init, { describe } from "../generated/relance_playground.js";
import { drawDelays, drawSimulation } from "./charts.js";
import { byId, choice, duration } from "./dom.js";
import { fillForm, jobOf, readForm, showDefaults, showProblem } from "./form.js";
import { cancel, simulate } from "./simulator.js";
import type { Description, Outcome, Simulation } from "./types.js";

/** Long enough that "0.", on the way to "0.5", gets no complaint. */
const TYPING_PAUSE_MS = 250;

let code: Description["code"] = {};
let typing: number | undefined;

/** The address is the state: everything shown follows from it. */
function address(): URLSearchParams {
  return new URLSearchParams(location.hash.slice(1));
}

function update(): void {
  const job = jobOf(address());
  try {
    showPolicy(JSON.parse(describe(job.policy)));
  } catch (error) {
    // Nobody should copy code for a policy other than the one in the form.
    code = {};
    showCode();
    fail((error as Error).message);
    return;
  }
  showProblem("");
  setBusy(true);
  simulate(job, (reply) => {
    if ("problem" in reply) fail(reply.problem);
    else showSimulation(reply.simulation);
  });
}

function fail(message: string): void {
  cancel();
  setBusy(false);
  showProblem(message);
}

function setBusy(busy: boolean): void {
  byId("simulation").ariaBusy = String(busy);
  byId("status").textContent = busy ? "Simulating…" : "";
}

function showPolicy(description: Description): void {
  const { delays } = description;
  showDefaults(description.settings);
  drawDelays(delays);
  const retries = Math.max(...delays.map((call) => call.length));
  byId("sample").textContent = retries
    ? `a dot for each of ${delays.length} calls, up to retry ${retries}`
    : "this policy never retries";
  code = description.code;
  showCode();
}

function showCode(): void {
  const snippet = code[choice("languages", "language").value];
  byId("snippet").textContent = snippet ?? "";
  byId<HTMLButtonElement>("copy").disabled = !snippet;
  byId("copy").textContent = "Copy";
}

function figures(outcome: Outcome): string[] {
  if (outcome.cutAtSecond !== null) return ["too many", "–", "–"];
  return [
    `${outcome.requestsPerCall?.toFixed(2)}`,
    `${outcome.successPercent?.toFixed(1)}%`,
    duration(outcome.slowestMs),
  ];
}

function showSimulation(simulation: Simulation): void {
  const cuts = simulation.outcomes
    .filter(({ cutAtSecond }) => cutAtSecond !== null)
    .map(
      ({ title, cutAtSecond }) => `${title}: too many requests to simulate past ${cutAtSecond} s.`,
    );
  byId("description").textContent = [simulation.description, ...cuts].join(" ");
  const cells = simulation.outcomes.flatMap(figures);
  document.querySelectorAll("td").forEach((cell, index) => {
    cell.textContent = cells[index] ?? "";
  });
  drawSimulation(simulation);
  setBusy(false);
}

function commit(): void {
  clearTimeout(typing);
  history.replaceState(null, "", `#${readForm()}`);
  update();
}

function load(): void {
  clearTimeout(typing);
  fillForm(address());
  update();
}

async function copy(): Promise<void> {
  try {
    await navigator.clipboard.writeText(byId("snippet").textContent);
    byId("copy").textContent = "Copied";
  } catch {
    getSelection()?.selectAllChildren(byId("snippet"));
    byId("copy").textContent = "Selected: copy it yourself";
  }
}

await init().catch((error: Error) => {
  showProblem(`This page needs WebAssembly, which did not load: ${error.message}`);
  throw error;
});

byId("settings").addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(commit, TYPING_PAUSE_MS);
});
byId("faults").addEventListener("input", commit);
byId("reset").addEventListener("click", () => {
  byId<HTMLFormElement>("settings").reset();
  commit();
});
byId("languages").addEventListener("input", showCode);
byId("copy").addEventListener("click", copy);
addEventListener("hashchange", load);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", update);
showDefaults(JSON.parse(describe("{}")).settings);
load();

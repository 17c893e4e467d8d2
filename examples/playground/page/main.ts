import init, { describe } from "../generated/relance_playground.js";
import { drawDelays, drawSimulation } from "./charts.js";
import { byId, choice } from "./dom.js";
import {
  DEFAULT_JOB,
  fillForm,
  jobOf,
  readForm,
  showDefaults,
  showInert,
  showProblem,
} from "./form.js";
import { cancel, simulate } from "./simulator.js";
import { markRow, showRows } from "./table.js";
import type { Description, Job, Simulation, Snippet } from "./types.js";

/** Long enough that "0.", on the way to "0.5", gets no complaint. */
const TYPING_PAUSE_MS = 250;

let core: WebAssembly.Module | undefined;
let downloading = false;
let code: Description["code"] = {};
let typing: number | undefined;

/** The address is the state: everything shown follows from it. */
function address(): URLSearchParams {
  return new URLSearchParams(location.hash.slice(1));
}

async function download(): Promise<void> {
  if (downloading) return;
  downloading = true;
  byId("status").textContent = "Loading…";
  try {
    const response = await fetch("relance_playground_bg.wasm");
    if (!response.ok) throw new Error(`status ${response.status}`);
    const module = await WebAssembly.compile(await response.arrayBuffer());
    await init({ module_or_path: module });
    core = module;
  } catch (error) {
    offerRetry(`This page needs WebAssembly, which did not load: ${(error as Error).message}`);
    return;
  } finally {
    downloading = false;
  }
  showDefaults(described(DEFAULT_JOB).settings);
  update();
}

function described({ policy, fault }: Job): Description {
  return JSON.parse(describe(policy, fault));
}

function update(): void {
  byId("retry").hidden = true;
  if (!core) {
    void download();
    return;
  }
  let job: Job;
  try {
    job = jobOf(address());
    showPolicy(described(job));
  } catch (error) {
    // Nobody should copy code for a policy other than the one in the form.
    code = {};
    showCode();
    fail((error as Error).message);
    return;
  }
  showProblem("");
  setBusy(true);
  simulate(core, job, (reply) => {
    if ("problem" in reply) offerRetry(reply.problem);
    else showSimulation(reply.simulation);
  });
}

function fail(message: string): void {
  cancel();
  setBusy(false);
  showInert({});
  showProblem(message);
}

/** For a failure that is not the policy's. */
function offerRetry(message: string): void {
  fail(message);
  byId("retry").hidden = false;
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

function chosenSnippet(): Snippet | undefined {
  return code[choice("languages", "language").value];
}

function showCode(): void {
  const snippet = chosenSnippet();
  byId("snippet").textContent = snippet?.text ?? "";
  byId("gives").textContent = snippet
    ? `This gives the row “${snippet.row}”. ${snippet.caveat ?? ""}`.trim()
    : "";
  markRow(snippet?.row);
  byId<HTMLButtonElement>("copy").disabled = !snippet;
  byId("copy").textContent = "Copy";
}

function showSimulation(simulation: Simulation): void {
  const cuts = simulation.outcomes
    .filter(({ cutAtSecond }) => cutAtSecond !== null)
    .map(
      ({ title, cutAtSecond }) => `${title}: too many requests to simulate past ${cutAtSecond} s.`,
    );
  byId("description").textContent = [simulation.description, ...cuts].join(" ");
  showRows(simulation.outcomes);
  markRow(chosenSnippet()?.row);
  showInert(simulation.inert);
  drawSimulation(simulation);
  setBusy(false);
}

function stopTyping(): void {
  clearTimeout(typing);
  typing = undefined;
}

function commit(): void {
  stopTyping();
  history.replaceState(null, "", `#${readForm()}`);
  update();
}

/** Leaves the old policy in the history, so that Back returns to it. */
function reset(): void {
  if (typing) commit();
  byId<HTMLFormElement>("settings").reset();
  const blank = `#${readForm()}`;
  if (location.hash && location.hash !== blank) history.pushState(null, "", blank);
  update();
}

function load(): void {
  stopTyping();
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

byId("settings").addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(commit, TYPING_PAUSE_MS);
});
byId("faults").addEventListener("input", commit);
byId("reset").addEventListener("click", reset);
byId("retry").addEventListener("click", update);
byId("languages").addEventListener("input", showCode);
byId("copy").addEventListener("click", copy);
addEventListener("hashchange", load);
addEventListener("online", () => byId("retry").hidden || update());
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", update);
load();

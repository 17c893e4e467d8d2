import {
  Chart,
  LinearScale,
  LineController,
  LineElement,
  type Plugin,
  PointElement,
  ScatterController,
  Tooltip,
} from "chart.js";
import { byId, duration } from "./dom.js";
import type { Outcome, Simulation } from "./types.js";

Chart.register(LinearScale, LineController, LineElement, PointElement, ScatterController, Tooltip);
Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;
Chart.defaults.font.family = "system-ui, sans-serif";

/** Widths and dashes differ, so that a line shows where another covers it. */
const LINES = [
  { colour: "naive", borderWidth: 4 },
  { colour: "backoff", borderWidth: 2, borderDash: [6, 3] },
  { colour: "budget", borderWidth: 2 },
];

function colour(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/** Clears the canvas `id` for a chart that a screen reader will know as `label`. */
function blank(id: string, label: string): HTMLCanvasElement {
  Chart.getChart(id)?.destroy();
  Chart.defaults.color = colour("muted");
  const canvas = byId<HTMLCanvasElement>(id);
  canvas.ariaLabel = label;
  return canvas;
}

function shading([begins, ends]: [number, number]): Plugin<"line"> {
  return {
    id: "shading",
    beforeDatasetsDraw({ ctx, chartArea, scales: { x } }) {
      if (!x) return;
      const left = x.getPixelForValue(begins);
      ctx.fillStyle = colour("shade");
      ctx.fillRect(left, chartArea.top, x.getPixelForValue(ends) - left, chartArea.height);
    },
  };
}

function drawTimeline(simulation: Simulation, series: "load" | "success", label: string): void {
  const unit = series === "success" ? "%" : "";
  const grid = { color: colour("line") };
  const dataset = (outcome: Outcome, index: number) => ({
    ...LINES[index],
    label: outcome.title,
    data: outcome[series].map((y, second) => ({ x: second + 0.5, y })),
    borderColor: colour(LINES[index]?.colour ?? "text"),
    backgroundColor: colour(LINES[index]?.colour ?? "text"),
    order: -index,
    clip: 4,
  });
  new Chart<"line", { x: number; y: number | null }[]>(blank(series, label), {
    type: "line",
    data: { datasets: simulation.outcomes.map(dataset) },
    plugins: [shading(simulation.during)],
    options: {
      elements: { point: { radius: 0 }, line: { borderJoinStyle: "round" } },
      interaction: { mode: "index", intersect: false },
      scales: {
        x: {
          type: "linear",
          min: 0,
          max: simulation.seconds,
          grid: { display: false },
          ticks: { callback: (second) => `${second} s`, maxRotation: 0 },
        },
        y: {
          min: 0,
          suggestedMax: 100,
          grid,
          ticks: { callback: (value) => `${value.toLocaleString("en")}${unit}`, maxTicksLimit: 6 },
        },
      },
      plugins: {
        tooltip: {
          itemSort: (one, other) => one.datasetIndex - other.datasetIndex,
          callbacks: {
            title: ([item]) => `From ${item?.dataIndex} s`,
            label: ({ dataset, parsed }) => `${dataset.label}: ${parsed.y?.toFixed(0)}${unit}`,
          },
        },
      },
    },
  });
}

export function drawSimulation(simulation: Simulation): void {
  const peaks = simulation.outcomes.map(({ title, load }) => `${title}: ${Math.max(0, ...load)}`);
  drawTimeline(simulation, "load", `Peak requests a second. ${peaks.join(". ")}.`);
  drawTimeline(simulation, "success", "Success over time. The table gives the totals.");
}

/** One row for each retry, and in it one dot for each call. */
export function drawDelays(calls: number[][]): void {
  const retries = Math.max(...calls.map((delays) => delays.length));
  const ranges = Array.from({ length: retries }, (_, index) => {
    const delays = calls.flatMap((call) => call[index] ?? []);
    return `Retry ${index + 1}: ${duration(Math.min(...delays))} to ${duration(Math.max(...delays))}`;
  });
  const dots = calls.flatMap((delays, call) =>
    delays.map((x, index) => ({ x, y: index + 0.75 + (0.5 * call) / calls.length })),
  );
  new Chart(blank("delays", ranges.join(". ") || "No retries"), {
    type: "scatter",
    data: { datasets: [{ data: dots, backgroundColor: `${colour("budget")}88`, clip: 4 }] },
    options: {
      elements: { point: { radius: 2, borderWidth: 0 } },
      interaction: { mode: "nearest", intersect: false },
      scales: {
        x: {
          min: 0,
          grid: { color: colour("line") },
          ticks: { callback: (millis) => duration(Number(millis)), maxRotation: 0 },
        },
        y: {
          reverse: true,
          min: 0.5,
          max: Math.max(retries, 1) + 0.5,
          grid: { display: false },
          afterBuildTicks: (axis) => {
            axis.ticks = ranges.map((_, index) => ({ value: index + 1 }));
          },
          ticks: { callback: (retry) => `Retry ${retry}`, autoSkip: false },
        },
      },
      plugins: {
        tooltip: {
          displayColors: false,
          callbacks: { label: ({ parsed }) => ranges[Math.round(parsed.y ?? 0) - 1] },
        },
      },
    },
  });
}

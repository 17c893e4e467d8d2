import {
  Chart,
  LinearScale,
  LineController,
  LineElement,
  LogarithmicScale,
  type Plugin,
  PointElement,
  type Scale,
  ScatterController,
  Tooltip,
} from "chart.js";
import { byId, duration } from "./dom.js";
import type { Outcome, Simulation } from "./types.js";

Chart.register(
  LinearScale,
  LineController,
  LineElement,
  LogarithmicScale,
  PointElement,
  ScatterController,
  Tooltip,
);
Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;
Chart.defaults.font.family = "system-ui, sans-serif";

/** A peak this many times another would press that line flat on a linear scale. */
const WIDEST_LINEAR_RATIO = 8;
/** Labels that would come nearer than this many pixels are skipped. */
const LEVEL_AND_APART = { maxRotation: 0, autoSkipPadding: 20 };

interface Line {
  /** The name of a variable in the style sheet. */
  colour: string;
  borderWidth: number;
  borderDash?: number[];
}

/** Widths and dashes differ, so that a line shows where another covers it. */
const LINES: Line[] = [
  { colour: "red", borderWidth: 4 },
  { colour: "yellow", borderWidth: 2, borderDash: [6, 3] },
  { colour: "blue", borderWidth: 2 },
  { colour: "green", borderWidth: 2, borderDash: [3, 3] },
  { colour: "purple", borderWidth: 1 },
];

export function lineOf(row: number): Line {
  return LINES[row % LINES.length] as Line;
}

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

/** Whole powers of ten, from below the least of `values` up to the most. */
function decades(values: number[]): number[] {
  const powers = values.filter((value) => value > 0).map(Math.log10);
  const [low, high] = [Math.ceil(Math.min(...powers)) - 1, Math.floor(Math.max(...powers))];
  return Array.from({ length: high - low + 1 }, (_, step) => 10 ** (low + step));
}

/** The scale is logarithmic if it is given `powers` for its ticks. */
function drawTimeline(
  simulation: Simulation,
  series: "load" | "success",
  label: string,
  powers?: number[],
): void {
  const unit = series === "success" ? "%" : "";
  const grid = { color: colour("line") };
  const dataset = (outcome: Outcome, index: number) => ({
    ...lineOf(index),
    label: outcome.title,
    data: outcome[series].map((y, second) => ({ x: second + 0.5, y })),
    borderColor: colour(lineOf(index).colour),
    backgroundColor: colour(lineOf(index).colour),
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
          ticks: { callback: (second) => `${second} s`, ...LEVEL_AND_APART, stepSize: 10 },
        },
        y: {
          type: powers ? "logarithmic" : "linear",
          min: powers?.[0] ?? 0,
          suggestedMax: 100,
          afterBuildTicks: (axis: Scale) => {
            if (powers) axis.ticks = powers.map((value) => ({ value }));
          },
          grid,
          ticks: {
            callback: (value) => `${value.toLocaleString("en")}${unit}`,
            maxTicksLimit: 6,
            autoSkip: false,
          },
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
  const { outcomes } = simulation;
  const peaks = outcomes.map(({ load }) => Math.max(0, ...load));
  const isWide = Math.max(...peaks) > WIDEST_LINEAR_RATIO * Math.min(...peaks.filter(Boolean));
  byId("scale").textContent = `requests a second${isWide ? ", log scale" : ""}`;
  const named = outcomes.map(({ title }, row) => `${title}: ${peaks[row]}`);
  const powers = isWide ? decades(outcomes.flatMap(({ load }) => load)) : undefined;
  drawTimeline(simulation, "load", `Peak requests a second. ${named.join(". ")}.`, powers);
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
    data: { datasets: [{ data: dots, backgroundColor: `${colour("blue")}88`, clip: 4 }] },
    options: {
      elements: { point: { radius: 2, borderWidth: 0 } },
      interaction: { mode: "nearest", intersect: false },
      scales: {
        x: {
          min: 0,
          grid: { color: colour("line") },
          ticks: { callback: (millis) => duration(Number(millis)), ...LEVEL_AND_APART },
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

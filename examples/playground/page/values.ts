// Reads a setting as people write it. The core judges the value.

const MILLISECONDS: [RegExp, number][] = [
  [/^(|ms|msecs?|milliseconds?)$/, 1],
  [/^(s|secs?|seconds?)$/, 1_000],
  [/^(mins?|minutes?)$/, 60_000],
  [/^(h|hrs?|hours?)$/, 3_600_000],
];

/** What "none" stands for, where it can mean only one thing. */
const NONE = new Map<string, number | undefined>([
  ["delayMs", 0],
  ["minDelayMs", 0],
  ["deadlineMs", undefined],
  ["attemptTimeoutMs", undefined],
  ["seed", undefined],
]);

/** Takes digits in groups of three, too. Gives `undefined` for any other text. */
function number(text: string): number | undefined {
  const grouped = /^-?[1-9]\d{0,2}([,_\s]\d{3})+(\.\d+)?$/.test(text);
  const value = Number(grouped ? text.replace(/[,_\s]/g, "") : text);
  return text && Number.isFinite(value) ? value : undefined;
}

function milliseconds(text: string): number | undefined {
  const unit = text.match(/[a-z]*$/)?.[0] ?? "";
  const count = number(text.slice(0, text.length - unit.length).trim());
  const length = MILLISECONDS.find(([spelling]) => spelling.test(unit))?.[1];
  if (count === undefined || length === undefined) return undefined;
  // Rounded, or 1.1 s would be 1100.0000000000002.
  return Number((count * length).toPrecision(15));
}

/** The value for a document, or `undefined` to leave it out. Refuses in the core's manner. */
export function readValue(name: string, text: string): string | number | undefined {
  const refuse = (rule: string, fix: string): Error =>
    new Error(`${name} must be ${rule}, got ${JSON.stringify(text)}; ${fix}`);
  const lower = text.toLowerCase();
  if (lower === "none" && NONE.has(name)) return NONE.get(name);
  const isDuration = name.endsWith("Ms");
  const value = isDuration ? milliseconds(lower) : number(lower);
  if (value !== undefined) return value;
  if (/^\d+,\d{1,2}(?!\d)|^0,\d/.test(text)) {
    throw refuse("a number", "write decimals with a point, as in 1.5");
  }
  if (!isDuration) return text;
  throw lower === "none"
    ? refuse("a duration", "it always has a limit, so give a long one such as 24 h")
    : refuse("a duration", "use a number and one of ms, s, min or h, as in 200 ms or 1.5 s");
}

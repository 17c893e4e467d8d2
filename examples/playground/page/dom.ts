export function byId<E extends HTMLElement = HTMLElement>(id: string): E {
  return document.getElementById(id) as E;
}

/** Strings among `children` stay text. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/** The radio buttons that make up the form `id`. */
export function choice(id: string, name: string): RadioNodeList {
  return byId<HTMLFormElement>(id).elements.namedItem(name) as RadioNodeList;
}

const digits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const UNITS: [string, number][] = [
  ["h", 3_600_000],
  ["min", 60_000],
  ["s", 1_000],
];

export function duration(millis: number): string {
  // Up to 1,000 s, seconds are easier to compare than minutes.
  const fits = ([unit, length]: [string, number]) => millis >= (unit === "min" ? 1e6 : length);
  const [unit, length] = UNITS.find(fits) ?? ["ms", 1];
  return `${digits.format(millis / length)} ${unit}`;
}

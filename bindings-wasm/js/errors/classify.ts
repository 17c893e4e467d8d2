// The user's own knowledge of errors.

import { core } from "../engine/core.js";
import { describe } from "../settings/checks.js";

/** A number says that it is transient, and the least to wait, in ms. Nothing means no opinion. */
export type Classification = "transient" | "permanent" | number | null | undefined;

/**
 * Asks the user's `classify`. That can call into the core, so ask before reporting the error.
 *
 * @throws A `TypeError` whose `cause` is `error`, if it throws or its answer is none.
 */
export function askClassify(classify: (error: unknown) => unknown, error: unknown): Classification {
  let answer: unknown;
  try {
    answer = classify(error);
  } catch (thrown) {
    const fault = new TypeError("classify threw what is in this error's `thrown`", {
      cause: error,
    });
    throw Object.assign(fault, { thrown });
  }
  const isWait = typeof answer === "number" && answer >= 0;
  if (answer == null || answer === "transient" || answer === "permanent" || isWait) {
    return answer as Classification;
  }
  // Nobody else will hear an async function's rejection.
  if (answer instanceof Promise) answer.catch(() => {});
  throw new TypeError(
    `classify must return "transient", "permanent", a wait in ms or undefined, and cannot be async; got ${describe(answer)}`,
    { cause: error },
  );
}

/** Amends the verdict that was just reached. */
export function reportClassification(answer: Classification): void {
  if (answer == null) return;
  core.classify(answer !== "permanent", typeof answer === "number" ? answer : Number.NaN);
}

import { exercise } from "./exercise.js";

let violated = false;
document.addEventListener("securitypolicyviolation", () => {
  violated = true;
});

export function exercisePage(relance) {
  const plan = Object.fromEntries(new URLSearchParams(location.search));
  return exercise(relance, plan, () => ({ violated }));
}

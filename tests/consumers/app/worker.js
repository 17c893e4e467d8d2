import "./engine.js";
import * as relance from "relance";
import { exercise } from "./exercise.js";

export default { test: (_controller, env) => exercise(relance, env.PLAN) };

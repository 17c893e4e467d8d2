import "./engine.js";
import process from "node:process";
import * as relance from "relance";
import { exercise } from "./exercise.js";

await exercise(relance, JSON.parse(process.env.PLAN));

import "./engine.js";
import * as relance from "../node_modules/relance/bindings-wasm/dist/no-wasm.js";
import { exercisePage } from "./page.js";

exercisePage(relance);

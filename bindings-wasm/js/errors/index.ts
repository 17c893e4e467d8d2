// Recognises the errors of runtimes and libraries, without importing any, and hands the facts to
// the core, which alone knows what they mean.

export { askClassify, type Classification, reportClassification } from "./classify.js";
export { Class } from "./facts.js";
export { causes, header, isCancellation, safely, type Thrown } from "./inspect.js";
export { reportClass, reportError, reportResponse, type Sent } from "./report.js";

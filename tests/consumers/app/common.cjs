import("./exercise.js").then(({ exercise }) =>
  exercise(require("relance"), JSON.parse(process.env.PLAN)),
);

// Only files under the root package.json can import the package by its name.
export * from "relance";

// Imported before the package, so that a silent fall back to JavaScript cannot pass for wasm.
export const engine = { name: "javascript" };

if (globalThis.WebAssembly) {
  WebAssembly.Instance = new Proxy(WebAssembly.Instance, {
    construct(target, args) {
      const instance = new target(...args);
      engine.name = "wasm";
      return instance;
    },
  });
}

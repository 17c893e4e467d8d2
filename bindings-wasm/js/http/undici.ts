// All that relies on the private parts of undici, which is Node's `fetch`.

/** Before undici 7, a copy of a `Request` loses its `dispatcher`, and would bypass a proxy. */
export function cloneRequest(request: Request): Request {
  const copy = request.clone();
  const key = Object.getOwnPropertySymbols(request).find((it) => it.description === "dispatcher");
  if (key) Reflect.set(copy, key, Reflect.get(request, key));
  return copy;
}

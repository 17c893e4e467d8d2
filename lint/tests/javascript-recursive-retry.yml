id: javascript-recursive-retry
invalid:
  - |
    // A function.
    async function load(url) {
      try { return await fetch(url); } catch { return load(url); }
    }
  - |
    // An arrow function that passes everything on, in TypeScript.
    const load = async <T>({ url }: Target, ...rest: unknown[]): Promise<T> => {
      try { return await get<T>(url, ...rest); } catch (error: unknown) { return load<T>({ url }, ...rest); }
    };
  - |
    // A promise chain.
    const load = url => fetch(url).then((response) => response.json()).catch(() => load(url));
  - |
    // The function is its own rejection handler.
    function connect() {
      return open().catch(connect);
    }
  - |
    // The second argument of then, inside a new promise.
    function load(url) {
      return new Promise((resolve) => get(url).then(resolve, () => resolve(load(url))));
    }
  - |
    // A method that logs in again at each 401.
    class Api {
      async load(url) {
        try {
          return await this.client.get(url);
        } catch (error) {
          if (error.status !== 401) throw error;
          this.client = await login();
          return this.load(url);
        }
      }
    }
  - |
    // A private field.
    class Api {
      #load = () => get().catch(() => login().then(() => this.#load()));
    }
  - |
    // A static method.
    class Api {
      static async connect() {
        try { await open(); } catch { await Api.connect(); }
      }
    }
  - |
    // A prototype's method.
    Api.prototype.load = function (url) {
      var self = this;
      return get(url).catch(function () { return self.load(url); });
    };
  - |
    // An object's property.
    const api = { load: (url) => get(url).catch(() => api.load(url)) };
  - |
    // Its own name is not a delay, nor a helper.
    const waitAndCheck = () => ping().catch(() => waitAndCheck());
  - |
    // A React callback, in TSX.
    function Profile({ id }: Props) {
      const load = useCallback(async () => {
        try { setUser(await get(id)); } catch { load(); }
      }, [id]);
      return <button onClick={load}>Load</button>;
    }
  - |
    // Counts, but never checks the count.
    function load(url, attempt = 1) {
      return get(url).catch(() => load(url, attempt + 1));
    }
valid:
  - |
    // Checks a counter.
    function load(url, attempt = 1) {
      if (attempt > 3) throw new Error("unreachable");
      return get(url).catch(() => load(url, attempt + 1));
    }
  - |
    // Checks a counter of any name, in an expression.
    const load = () => get().catch(() => left-- && load());
  - |
    // Sleeps.
    const load = (url) => get(url).catch(() => sleep(1000).then(() => load(url)));
  - |
    // Sets a timer.
    function connect() {
      try { open(); } catch { setTimeout(() => connect(), 1000); }
    }
  - |
    // Leaves it to a click.
    async function load() {
      try { await get(); } catch { toast({ onClick: () => load() }); }
    }
  - |
    // Falls back to other arguments.
    const load = (url, cache) => get(url, cache).catch(() => load(url, false));
  - |
    // Changes its argument first.
    async function load(url) {
      try { return await get(url); } catch { url = mirror(); return load(url); }
    }
  - |
    // Passes the error on.
    function step(error) {
      try { run(error); } catch (thrown) { step(thrown); }
    }
  - |
    // Is given the error by the promise.
    function finish(error) {
      if (error) return done(error);
      run().catch(finish);
    }
  - |
    // Calls a local of the same name.
    function print(value) {
      try { return JSON.stringify(value); } catch { const print = safe; return print(value); }
    }
  - |
    // Sets a flag that stops the next round.
    class Decoder {
      decode(data) {
        if (this.raw) return data;
        try { return inflate(data); } catch { this.raw = true; return this.decode(data); }
      }
    }
  - |
    // A method that calls a function of the same name.
    class Api {
      load(url) { return this.cache.read(url).catch(() => load(url)); }
    }
  - |
    // A method that calls another object's.
    class Api {
      load(url) { return get(url).catch(() => this.mirror.load(url)); }
    }
  - |
    // Repairs the cause first.
    const save = (row) => insert(row).catch(() => createTable().then(() => save(row)));
  - |
    // Makes the missing folder first.
    function make(path) {
      try { mkdirSync(path); } catch (error) {
        if (error.code !== "ENOENT") throw error;
        make(dirname(path));
        make(path);
      }
    }
  - |
    // Recurses on success.
    function poll() {
      return get().then(() => poll()).catch(report);
    }

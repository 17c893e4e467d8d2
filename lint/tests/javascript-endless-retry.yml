id: javascript-endless-retry
invalid:
  - |
    // Returns on success.
    while (true) {
      try { return await fetch(url); } catch {}
    }
  - |
    // Breaks after the try.
    for (;;) {
      try { page = await get(url); } catch (error) { continue; }
      break;
    }
  - |
    // Has no braces.
    while (1) try { return connect(); } catch (error) { console.warn(error); }
  - |
    // Tests the result after the try.
    do {
      try { page = await get(url); } catch {}
      if (page) break;
    } while (true);
  - |
    // Waits for a flag.
    while (!sent) {
      try { await send(mail); sent = true; } catch { sent = false; }
    }
  - |
    // Waits for a result.
    while (page === undefined) {
      try { page = await get(url); } catch {}
    }
  - |
    // Clears a flag.
    while (pending) {
      try { await send(mail); pending = false; } catch { pending = true; }
    }
  - |
    // Counts, but never checks the count.
    for (let attempt = 1; ; attempt++) {
      try { return await get(url); } catch { console.warn(attempt); }
    }
  - |
    // Picks which errors to repeat, in TypeScript.
    while (true) {
      try {
        return (await get<Page>(url)) as Page;
      } catch (error: unknown) {
        if (!(error instanceof HttpError) || error.status < 500) throw error;
      }
    }
  - |
    // Its timer limits one request, not the loop.
    while (true) {
      const controller = new AbortController();
      setTimeout(() => controller.abort(), 5000);
      try { return await fetch(url, { signal: controller.signal }); } catch {}
    }
  - |
    // A failure skips the step to the next page.
    while (true) {
      try {
        save(await get(url, page));
        page++;
      } catch (error) {
        if (error.status === 404) break;
      }
    }
  - |
    // A failure skips the only sleep.
    while (true) {
      try {
        await report(await status());
        await new Promise((resolve) => setTimeout(resolve, 60_000));
      } catch (error) {
        console.error(error);
      }
    }
valid:
  - |
    // Sleeps in the handler.
    while (true) {
      try { return await get(url); } catch { await new Promise((resolve) => setTimeout(resolve, 1000)); }
    }
  - |
    // Sleeps after the try, in compiled code.
    while (true) {
      try { return await get(url); } catch {}
      await (0, utils_1.sleep)(1000);
    }
  - |
    // Checks a counter of any name.
    while (true) {
      try {
        if (n++ > 3) return null;
        return await get(url);
      } catch {}
    }
  - |
    // Checks a deadline.
    while (true) {
      try {
        if (Date.now() > end) return null;
        return await get(url);
      } catch {}
    }
  - |
    // Has a bounded condition.
    for (let attempt = 0; attempt < 3; attempt++) {
      try { return await get(url); } catch {}
    }
  - |
    // Gives up on a condition of its own.
    while (true) {
      try { return await get(url); } catch (error) { if (error.status < 500 || this.closed) throw error; }
    }
  - |
    // Stops on a condition before the try.
    while (true) {
      if (signal.aborted) return;
      try { return await get(url); } catch {}
    }
  - |
    // Leaves by every branch.
    while (true) {
      try { return await get(url); } catch (error) { if (error.status === 404) return null; else throw error; }
    }
  - |
    // Leaves after the try.
    for (;;) {
      try { if (await push()) continue; } catch (error) { stream.destroy(error); }
      break;
    }
  - |
    // Ends the loop by its flag.
    while (!done) {
      try { done = await step(); } catch { done = true; }
    }
  - |
    // Leaves the decision to a helper.
    while (true) {
      try { return await get(url); } catch (error) { await this.handleError(error); }
    }
  - |
    // Tries something else each time.
    while (true) {
      try { return statSync(folder); } catch { folder = dirname(folder); }
    }
  - |
    // Steps on before the operation.
    while (true) {
      try { return await listen(port++); } catch {}
    }
  - |
    // Gets new input before the try.
    while (true) {
      const name = pickName();
      try { return await create(name); } catch {}
    }
  - |
    // Leaves failures to a helper after the try.
    while (true) {
      try { return await upload(); } catch {}
      this.trackProgress();
    }
  - |
    // Tries the next number.
    for (let port = 8000; ; port++) {
      try { return await listen(port); } catch {}
    }
  - |
    // Asks a person.
    while (true) {
      try { return parse(await terminal.question("Date: ")); } catch {}
    }
  - |
    // Is a worker: takes the next item before the try.
    while (true) {
      const job = await fetchJob();
      try { await job.run(); } catch (error) { console.error(error); }
    }
  - |
    // Is a worker: takes the next item in the try.
    while (true) {
      try { dispatch(buffer.readMessage()); } catch (error) { console.error(error); }
    }
  - |
    // Looks for a free name.
    while (true) {
      try { return mkdirSync(randomName()); } catch (error) { if (error.code !== "EEXIST") throw error; }
    }

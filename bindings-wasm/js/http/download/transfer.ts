import { answer, core, offer } from "../../engine/core.js";
import { State } from "../../engine/state.js";
import { header } from "../../errors/index.js";
import { Fit, Slot } from "../../generated/enums.js";
import { close } from "../body.js";
import { DownloadError, type Problem, type Sink } from "./types.js";

/** The problem that the core has just described. */
export function described(status?: number): DownloadError {
  const [problem, message] = answer() as [Problem, string];
  return new DownloadError(problem, message, problem === "status" ? status : undefined);
}

/** One body on its way to a sink, as the core's machine directs. */
export class Transfer extends State {
  isWhole = false;
  /** The last request was answered. */
  isReading = false;
  /** It holds an error that another attempt would not mend. */
  last: [unknown] | undefined;
  reader: ReadableStreamDefaultReader<Uint8Array> | undefined;
  private isCrossOrigin = false;

  constructor(
    private readonly sink: Sink,
    private readonly headers: HeadersInit | undefined,
  ) {
    super(Slot.Download);
    this.enter();
    offer((name) => header(headers, name));
    core.downloadBegin(!!sink.restart);
  }

  /** The next request's headers. */
  ask(): HeadersInit | undefined {
    this.enter();
    core.downloadAsk();
    const [validator, first, last = ""] = answer();
    if (!validator) return this.headers;
    const headers = new Headers(this.headers);
    headers.set("range", `bytes=${first}-${last}`);
    // The server might refuse the preflight that this needs, and every reply is checked anyway.
    if (!this.isCrossOrigin) headers.set("if-range", validator);
    return headers;
  }

  judge({ status, headers, type }: Response): Fit {
    this.isReading = true;
    this.isCrossOrigin = type === "cors" && !!globalThis.location;
    // A page sees the length of another origin's body, but not that it is the compressed length.
    const hidden = this.isCrossOrigin && status !== 206 ? "content-length" : "";
    this.enter();
    offer((name) => (name === hidden ? undefined : headers.get(name)));
    return this.check(core.downloadReply(status), status);
  }

  canResume(): boolean {
    this.enter();
    return !!core.downloadCanResume();
  }

  progressed(): boolean {
    this.enter();
    return !!core.downloadProgressed();
  }

  /** Reads a file to its end, and a stream until it has got further. */
  async read(response: Response, signal: AbortSignal | null | undefined): Promise<void> {
    const { sink } = this;
    try {
      // A `fetch` that ignores its signal must not write beside a later attempt.
      if (signal?.aborted) throw signal.reason;
      const fit = this.judge(response);
      if (fit === Fit.Other) return;
      this.reader = await this.locally(() => response.body?.getReader());
      if (fit === Fit.Restart) await this.locally(() => sink.restart?.());
      while (!(this.isWhole || (!sink.restart && this.progressed()))) {
        if (signal?.aborted) throw signal.reason;
        await this.pull();
      }
    } catch (error) {
      close(response.body?.locked ? this.reader : response.body);
      if (!this.last) throw error;
    }
  }

  /** Moves the reply's next chunk to the sink. */
  async pull(): Promise<void> {
    this.enter();
    const chunk = core.downloadHasEnough() ? undefined : (await this.reader?.read())?.value;
    this.enter();
    this.check(chunk ? core.downloadTake(chunk.length) : core.downloadEnd());
    if (!chunk) {
      this.isWhole = true;
      return close(this.reader);
    }
    const [start, end, received, total] = answer<number>() as [number, number, number, number?];
    if (start === end) return;
    await this.locally(() => this.sink.write(chunk.subarray(start, end), received, total));
  }

  private check(fit: Fit, status?: number): Fit {
    if (fit < Fit.Passing) return fit;
    const error = described(status);
    if (fit === Fit.Last) this.last = [error];
    throw error;
  }

  /** A full disk, or a mistake in the user's callback, is no reason to ask the server again. */
  private async locally<T>(work: () => T): Promise<T> {
    try {
      return await work();
    } catch (error) {
      this.last = [error];
      throw error;
    }
  }
}

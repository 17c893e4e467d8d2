import { Call } from "../call/call.js";
import type { Plan } from "../call/plan.js";
import { either } from "../call/signals.js";
import type { Attempt } from "../call/types.js";
import { core } from "../engine/core.js";
import { GaveUp } from "../errors/classes.js";
import { Fault, faultOf, Rule, reportRequest, reportResponse, safely } from "../errors/faults.js";
import { remember } from "../observe/info.js";
import { close, type Snapshot } from "./request.js";
import type { Fetch, HttpOptions } from "./types.js";

async function drain(reader: ReadableStreamDefaultReader<Uint8Array>): Promise<void> {
  for (let left = core.errorBodyLimit(); left > 0; ) {
    const { done, value } = await reader.read();
    if (done) return;
    left -= value.length;
  }
}

export class HttpCall extends Call<Response> {
  private reader: ReadableStreamDefaultReader<Uint8Array> | undefined;

  constructor(
    plan: Plan,
    private readonly request: Snapshot,
    send: Fetch,
    id: number,
  ) {
    const signal = either(request.signal, plan.signal);
    const sendOnce = async (attempt: Attempt): Promise<Response> => {
      const isFirst = attempt.attempt === 1;
      // A copy of a Request can lose its link to the signal when it is collected.
      const own = plan.isTimed ? attempt.signal : isFirst && !plan.signal ? undefined : signal;
      const init = own ? request.with({ signal: own }) : request.init;
      const response = await send(isFirst ? request.input : request.again(), init);
      if (!own?.aborted) return response;
      close(response.body);
      throw own.reason;
    };
    super(plan, sendOnce, signal, id);
  }

  private get response(): Response | undefined {
    return this.kind === "error" ? undefined : (this.outcome as Response | undefined);
  }

  protected override classify(): void {
    const { response } = this;
    if (response && response.status >= core.firstErrorStatus()) this.kind = "response";
    super.classify();
  }

  protected override async askRule(): Promise<Rule> {
    const rule = await super.askRule();
    return rule === Rule.Yes ? Rule.Default : rule;
  }

  protected override report(): void {
    const { request, response, outcome } = this;
    // An error does not tell how far a chain of redirects had got.
    const redirected = response?.redirected ?? request.followsRedirects;
    const { idempotent } = this.plan.options;
    reportRequest(request.method, request.headers, idempotent, request.replayable, redirected);
    if (response && this.kind === "response") reportResponse(response.status, response.headers);
    else core.failed(response ? Fault.Pending : this.fault(outcome), Number.NaN);
  }

  private fault(error: unknown): Fault {
    const fault = safely(() => faultOf(error)) ?? Fault.Unknown;
    // A browser reports a scheme that it cannot fetch as it does a network failure.
    const scheme = this.request.url?.protocol ?? "http:";
    return scheme === "http:" || scheme === "https:" ? fault : Fault.Permanent;
  }

  protected override sleep(from: number, wait: number): Promise<void> {
    const woken = super.sleep(from, wait);
    const { response } = this;
    if (response?.body?.getReader && !this.reader && !response.bodyUsed && !response.body.locked) {
      // Reading frees the connection. The copy stays whole, in case the retry is refused. The
      // other way round, undici raises an unhandled rejection when the caller aborts.
      this.outcome = response.clone();
      this.reader = (response.body as ReadableStream<Uint8Array>).getReader();
      // If the body breaks, whoever reads the response itself finds out.
      drain(this.reader).catch(() => {});
    }
    return woken;
  }

  protected override succeed(): Response {
    if (this.attempts > 1) remember(this.outcome, this.info(undefined), this.id);
    return super.succeed();
  }

  protected override stopReading(): void {
    close(this.reader);
    this.reader = undefined;
  }

  protected override discard(thrown?: unknown): void {
    this.stopReading();
    if (!(thrown instanceof GaveUp)) close(this.response?.body);
  }

  protected override origin(): string | undefined {
    return this.request.url?.origin;
  }

  protected override budgetKey(): string {
    const { budgetKey } = this.plan.options as HttpOptions;
    if (typeof budgetKey === "string") return budgetKey;
    const { url } = this.request;
    return url ? String(budgetKey?.(url) ?? url.origin) : "";
  }
}

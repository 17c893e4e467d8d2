import type { Flight } from "../call/attempt.js";
import { Call } from "../call/call.js";
import type { Next } from "../call/machine.js";
import { join, leave, remember, reportOf } from "../call/nesting.js";
import type { Plan } from "../call/plan.js";
import { keep } from "../call/signals.js";
import type { Attempt } from "../call/types.js";
import { core, List, names, offer } from "../engine/core.js";
import type { Scope } from "../engine/realm.js";
import { Class, header, reportClass, reportError, reportResponse } from "../errors/index.js";
import { Given, Input, Tie } from "../generated/enums.js";
import { close, ReadAhead, watchReads } from "./body.js";
import type { Snapshot } from "./request.js";
import type { Fetch, HttpOptions } from "./types.js";

export class HttpCall extends Call<Response> {
  private reading: ReadAhead | undefined = undefined;

  constructor(
    plan: Plan,
    private readonly request: Snapshot,
    send: Fetch,
    scope: Scope | undefined,
    id: number,
  ) {
    const sendOnce = (attempt: Attempt): Promise<Response> => {
      const isFirst = attempt.attempt === 1;
      // Next.js answers a request that it has seen from memory, unless that has a signal.
      const isPlain = isFirst && !plan.aborts && !plan.signal && !scope;
      const init = isPlain ? request.init : request.with({ signal: attempt.signal });
      return send(isFirst ? request.input : request.again(), init);
    };
    super(plan, sendOnce, plan.signalsWith(request.signal), scope, id, [
      request.input,
      request.init,
    ]);
  }

  protected override given(): number {
    const isKeyed = this.request.describe();
    if (!isKeyed && (this.plan.options as HttpOptions).idempotencyKey) this.request.addKey();
    return super.given() | Given.Request;
  }

  protected override inspect(flight: Flight): void {
    const isError = (flight.outcome as Response)?.status >= core.firstErrorStatus();
    if (flight.kind === "result" && isError) flight.kind = "response";
  }

  protected override report({ kind, outcome, attempt }: Flight): void {
    const { method, headers, replayable, followsRedirects } = this.request;
    const idempotent = !!this.plan.options.idempotent;
    const response = outcome as Response;
    // An error does not tell how far a chain of redirects had got.
    const redirected = kind === "error" ? followsRedirects : response.redirected;
    const sent = { method, headers, replayable, redirected };
    if (kind === "response") reportResponse(response, attempt, idempotent, sent);
    else if (kind === "result") reportClass(Class.Pending, attempt, idempotent, sent);
    // A browser reports a scheme that it cannot fetch as it does a network failure.
    else if (/^https?:$/.test(this.request.url?.protocol ?? "http:"))
      reportError(outcome, attempt, idempotent, sent);
    else reportClass(Class.Permanent, attempt, idempotent, sent);
  }

  protected override readBody(within: number | undefined): Next {
    const flight = this.last as Flight;
    const response = flight.outcome as Response;
    if (flight.kind === "error" || !ReadAhead.canRead(response)) return this.say(Input.BodyRead);
    const reading = new ReadAhead(response, this.signals);
    this.reading = reading;
    const ms = within ?? core.errorBodyTime();
    return this.once(reading.read(core.errorBodyLimit(), ms, within === undefined), (standIn) => {
      flight.outcome = standIn;
      this.reading = undefined;
      if (!reading.chunks[0]) return this.say(Input.BodyRead);
      this.enter();
      return this.say(Input.BodyRead, +reportBody(reading.chunks));
    });
  }

  protected override succeed(): Response {
    const { outcome, attempt, controller } = this.last as Flight;
    const response = outcome as Response;
    if (attempt > 1) {
      remember(response, { subject: response, info: this.info(), report: undefined, call: 0 });
    }
    if (response.body) {
      keep(controller, response.body);
      this.watchBody(response);
    }
    return response;
  }

  /** An attempt that fails on this body must not send an applied request again. */
  private watchBody(response: Response): void {
    const { scope, id } = this;
    const { controller } = this.last as Flight;
    this.request.describe();
    const report = this.plan.options.idempotent ? undefined : reportOf(true);
    if (!report) return;
    const cut = (subject?: unknown): void => {
      const ending = { subject, info: undefined, report, call: id };
      remember(subject, ending);
      if (scope) leave(scope, ending, Tie.Handled);
    };
    watchReads(response, (read) => {
      const reader = {
        expire(reason: unknown): void {
          cut(reason);
          controller?.abort(reason);
        },
      };
      if (scope) join(scope, reader);
      read.catch(cut).then(() => scope?.inner?.delete(reader));
    });
    if (!scope) return;
    // How the reading of a stream ends cannot be seen.
    const { body } = response;
    const get = (): unknown => {
      cut();
      return body;
    };
    Reflect.defineProperty(response, "body", { get, configurable: true });
  }

  protected override discard(flight: Pick<Flight, "kind" | "outcome">, result?: unknown): void {
    const { kind, outcome } = flight;
    if (flight === this.last) this.reading?.close();
    const body = kind !== "error" && (outcome as Response | undefined)?.body;
    if (body && body !== (result as Response | undefined)?.body) close(body);
  }

  protected override origin(): string {
    return this.request.url?.origin ?? "";
  }

  protected override credentials(): string {
    return names(List.Credentials)
      .map((name) => header(this.request.headers, name))
      .join("\n");
  }

  protected override budgetKey(): string {
    const { budgetKey } = this.plan.options as HttpOptions;
    if (typeof budgetKey === "string") return budgetKey;
    const { url } = this.request;
    return url ? String(budgetKey?.(new URL(url)) ?? url.origin) : "";
  }
}

/** Whether the start of the body changed the call's failure, which is then the one in hand. */
function reportBody(chunks: Uint8Array[]): boolean {
  offer(() => chunks.map((chunk) => String.fromCharCode(...chunk.subarray(0, 4096))).join(""));
  return core.revise();
}

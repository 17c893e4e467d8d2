import type { Flight } from "../../call/attempt.js";
import { scopeOf } from "../../call/nesting.js";
import type { Plan } from "../../call/plan.js";
import { core } from "../../engine/core.js";
import { realm } from "../../engine/realm.js";
import { Class, reportClass } from "../../errors/index.js";
import { Input } from "../../generated/enums.js";
import { close, disguise } from "../body.js";
import { HttpCall } from "../call.js";
import type { Snapshot } from "../request.js";
import type { Fetch } from "../types.js";
import { described, Transfer } from "./transfer.js";
import { SINK, type Sink } from "./types.js";

/** A call whose attempts also read the body. A stream's first one fails with what `broken` holds. */
class TransferCall extends HttpCall {
  private timed: Flight | undefined;

  constructor(
    plan: Plan,
    request: Snapshot,
    send: Fetch,
    private readonly transfer: Transfer,
    broken: unknown[],
  ) {
    const attempt: Fetch = async (input, init) => {
      if (broken.length > 0) throw broken.pop();
      transfer.isReading = false;
      const headers = transfer.ask();
      // A client of ours under this one must not take the file for its own.
      const changes = { ...init, ...(headers && { headers }), [SINK]: undefined };
      const response = await send(input, request.with(changes));
      if (!init?.signal?.aborted) this.liftLimit();
      await transfer.read(response, init?.signal);
      return response;
    };
    super(plan, request, attempt, scopeOf(request.signal ?? plan.signal), ++realm.calls);
  }

  protected override limit(flight: Flight, timeout: number): void {
    this.timed = flight;
    super.limit(flight, timeout);
  }

  /** Once the headers have come, only the deadline is left. */
  private liftLimit(): void {
    const { timed } = this;
    if (!timed) return;
    timed.stopTimer?.();
    this.enter();
    const left = core.deadline() - this.now();
    if (!Number.isNaN(left)) this.limit(timed, Math.max(left, 0));
  }

  protected override inspect(flight: Flight): void {
    if (flight.kind === "error" && this.transfer.progressed()) this.step(Input.Progressed);
    super.inspect(flight);
  }

  /** Runtimes word a broken body in many ways, some of which look like a mistake in the program. */
  protected override report(flight: Flight): void {
    const sent = { method: "GET", headers: undefined, replayable: true, redirected: false };
    if (flight.kind === "error" && this.transfer.isReading)
      reportClass(Class.Interrupted, flight.attempt, true, sent);
    else super.report(flight);
  }

  async complete(): Promise<void> {
    const response = await this.run();
    const { last } = this.transfer;
    if (last) throw last[0];
    if (response.ok) return;
    close(response.body);
    core.downloadProblem(false);
    throw described(response.status);
  }
}

/** Puts the whole body in `sink`, and resolves to no response. */
export async function save(plan: Plan, request: Snapshot, send: Fetch, sink: Sink): Promise<never> {
  await new TransferCall(plan, request, send, new Transfer(sink, request.headers), []).complete();
  if (await sink.check?.()) return undefined as never;
  core.downloadProblem(true);
  throw described();
}

/** `first`, with a body that goes on where it broke, if it can. */
export function resuming(
  plan: () => Plan,
  request: Snapshot,
  send: Fetch,
  first: Response,
): Response {
  if (!(first.ok && first.body?.getReader)) return first;
  const unread: Uint8Array[] = [];
  const transfer = new Transfer({ write: (chunk) => unread.push(chunk) }, request.headers);
  transfer.judge(first);
  if (!transfer.canResume()) return first;
  transfer.reader = first.body.getReader();

  let call: TransferCall | undefined;
  const pull = async (controller: ReadableStreamDefaultController): Promise<void> => {
    while (!(unread[0] || transfer.isWhole)) {
      await transfer.pull().catch((error) => {
        close(transfer.reader);
        if (transfer.last) throw error;
        call = new TransferCall(plan(), request, send, transfer, [error]);
        return call.complete();
      });
    }
    if (unread[0]) controller.enqueue(unread.shift());
    else controller.close();
  };
  const cancel = (reason: unknown): void => {
    transfer.last = [reason];
    call?.cancel(reason);
    close(transfer.reader);
  };
  const body = new ReadableStream({ pull, cancel }, { highWaterMark: 0 });
  return disguise(new Response(body, { headers: first.headers }), first);
}

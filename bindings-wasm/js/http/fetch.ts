import { Flight, type Kind } from "../call/attempt.js";
import { scopeOf } from "../call/nesting.js";
import { type AnyOptions, CALLS, Plan, planIn, vocabulary } from "../call/plan.js";
import { core } from "../engine/core.js";
import { realm } from "../engine/realm.js";
import { Budget } from "../guards/budget.js";
import { BOOLEAN, type Check, check, copyOptions, FUNCTION } from "../settings/checks.js";
import { HttpCall } from "./call.js";
import { guarded } from "./download/bun.js";
import { resuming, save } from "./download/call.js";
import { SINK, type Sink } from "./download/types.js";
import { Snapshot } from "./request.js";
import type { Fetch, FetchOptions, HttpOptions, Input, RetryInit } from "./types.js";

type HttpPlan = Plan<AnyOptions & Pick<FetchOptions, "idempotencyKey" | "resume">>;

const POLICY: Check = ["a Policy", (value) => !!planIn(value)];

const known = /* @__PURE__ */ vocabulary({
  statuses: ["a list of statuses", Array.isArray],
  idempotencyKey: BOOLEAN,
  resume: BOOLEAN,
  budgetKey: ["a string or a function", (value) => /^(string|function)$/.test(typeof value)],
});

function planOf(base: object | undefined, changes: HttpOptions, from?: Plan): HttpPlan {
  const options = { ...base, ...changes } as AnyOptions;
  if (Array.isArray(options.statuses)) options.statuses = [...options.statuses];
  return new Plan(options, known, from?.counts);
}

let budget: Budget | undefined;

/** A program that makes a client for each request must not get a full budget with each. */
function processBudget(): Budget {
  budget ??= new Budget();
  return budget;
}

function clientPlan(options: FetchOptions): HttpPlan {
  const { policy, fetch, ...changes } = options;
  if (policy != null) check("policy", policy, POLICY);
  if (fetch != null) check("fetch", fetch, FUNCTION);
  changes.budget ??= policy?.plan.options.budget ?? processBudget();
  return planOf(policy?.plan.options, changes, policy?.plan);
}

function requestPlan(client: HttpPlan, retry: NonNullable<RetryInit["retry"]>): HttpPlan {
  const own = planIn(retry);
  const changes =
    retry === false ? { attempts: 1 } : copyOptions((own?.options ?? retry) as HttpOptions);
  changes.budget ??= client.options.budget;
  return planOf(client.options, changes, own ?? client);
}

/** A response of the user's own is no part of a body that is being put together, and two attempts must not write at once. */
function transferPlan(plan: HttpPlan): HttpPlan {
  return requestPlan(plan, { fallback: undefined, until: undefined, hedge: undefined });
}

/** What we passed to a replaced global `fetch`, which an async wrapper may pass back. */
const delegated = new WeakSet<object>();

/** Calls the global `fetch` as it is now, so that a mock of it is used. */
function throughGlobal(before: Fetch): Fetch {
  return (input, init) => {
    const current = globalThis.fetch;
    if (current === before) return before(input, init);
    const marked = { ...init };
    delegated.add(marked);
    realm.delegating = true;
    try {
      return current(input, marked);
    } finally {
      realm.delegating = false;
    }
  };
}

/** `before` is the global `fetch` from before this client could have replaced it. */
function client(options: FetchOptions, before: Fetch): Fetch {
  const plan = clientPlan(options);
  const inner = options.fetch as Fetch | undefined;
  const send = inner ?? throughGlobal(before);
  return (input, init) => {
    // The global `fetch` led back here, because this client was assigned to it.
    if (realm.delegating || (!inner && init && delegated.has(init))) {
      return (inner ?? before)(input, init);
    }
    try {
      const own = init?.retry == null ? plan : requestPlan(plan, init.retry);
      const request = new Snapshot(input, init);
      const sink = (init as { [SINK]?: Sink } | undefined)?.[SINK];
      const resumes = own.options.resume && /^get$/i.test(request.method) && request.replayable;
      return sink || resumes ? transfer(own, request, send, sink) : start(own, request, send);
    } catch (error) {
      return Promise.reject(error);
    }
  };
}

function transfer(plan: HttpPlan, request: Snapshot, send: Fetch, sink?: Sink): Promise<Response> {
  const [direct, later] = [guarded(request, send), () => transferPlan(plan)];
  if (sink) return save(later(), request, direct, sink);
  return start(plan, request, direct).then((first) => resuming(later, request, direct, first));
}

/** A first attempt that succeeds reads no clock, and parses no URL while every origin is healthy. */
function start(plan: HttpPlan, request: Snapshot, send: Fetch): Promise<Response> {
  const id = ++realm.calls;
  const { signal } = request;
  const scope = scopeOf(signal ?? plan.signal);
  // The attempt around a write must hear of it if it is aborted, or if its answer is cut.
  const mayWrite = request.method !== "GET";
  if (
    !plan.isPlain ||
    plan.options.idempotencyKey ||
    plan.signal ||
    (scope && (scope.endsAt || scope.attempt > 1)) ||
    realm.simulation ||
    (signal && (mayWrite || signal.aborted))
  ) {
    return new HttpCall(plan, request, send, scope, id).run();
  }
  if (plan.counts) (plan.counts[CALLS] as number)++;
  const resume = (kind: Kind, outcome: unknown): Promise<Response> =>
    new HttpCall(plan, request, send, scope, id).run(new Flight(1, id).end(kind, outcome));
  let first: Promise<Response>;
  try {
    first = Promise.resolve(send(request.input, request.init));
  } catch (error) {
    first = Promise.reject(error);
  }
  return first.then(
    (response) =>
      response.status < core.firstErrorStatus() &&
      !plan.budget?.isLow(true) &&
      !(mayWrite && response.body)
        ? response
        : resume("result", response),
    (error) => resume("error", error),
  );
}

/** A `fetch` that retries under these options, with a budget for each origin. */
export function createFetch(options?: FetchOptions): Fetch {
  const own = planIn(options) ? { policy: options } : copyOptions(options);
  return client(own as FetchOptions, globalThis.fetch);
}

const standardFetch = globalThis.fetch;
let defaultClient: Fetch | undefined;

/** The standard `fetch`, which repeats a request when that is safe. */
export function fetch(input: Input, init?: RetryInit): Promise<Response> {
  defaultClient ??= client({}, standardFetch);
  return defaultClient(input, init);
}

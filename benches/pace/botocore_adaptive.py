"""botocore's adaptive limiter on a virtual clock, with the job and servers of our simulator."""

import heapq
import math
import random
from collections import deque
from collections.abc import Iterator
from statistics import mean
from typing import Any

from botocore.exceptions import CapacityNotAvailableError
from botocore.retries import adaptive, bucket, throttling

CALLS, WORKERS, LIMIT, ATTEMPTS = 6000, 50, 100, 4
ONE_WAY, LATENCY = 0.005, 0.2
# It blocks on a condition that each response notifies, so a worker here looks again this often.
POLL = 0.01


class Job:
    """The clock, the server and the detector of 429s that the limiter is given."""

    def __init__(self, kind: str, seed: int) -> None:
        self.kind, self.random = kind, random.Random(seed)
        self.now = self.started = self.random.uniform(0, 60)
        self.expiries: deque[float] = deque()
        self.calls, self.refused, self.lost = iter(range(CALLS)), 0, 0
        self.tokens = bucket.TokenBucket(max_rate=1, clock=self)
        cubic = throttling.CubicCalculator(starting_max_rate=0, start_time=self.now)
        clocker = adaptive.RateClocker(self)
        self.limiter = adaptive.ClientRateLimiter(cubic, clocker, self, self, self)

    def current_time(self) -> float:
        return self.now

    def is_throttling_error(self, *, refused: bool) -> bool:
        return refused

    # Its token bucket, except that it raises where it would block.
    def acquire(self) -> None:
        self.tokens.acquire(block=False)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.tokens, name)

    @property
    def max_rate(self) -> float:
        return float(self.tokens.max_rate)

    @max_rate.setter
    def max_rate(self, rate: float) -> None:
        self.tokens.max_rate = rate

    def admits(self) -> bool:
        expiries = self.expiries
        while expiries and expiries[0] <= self.now:
            expiries.popleft()
        if len(expiries) == LIMIT:
            return False
        refilled = (expiries[-1] if expiries else self.now) + 1 / LIMIT
        ends = {"bucket": refilled, "fixed": math.floor(self.now) + 1, "sliding": self.now + 1}
        expiries.append(ends[self.kind])
        return True

    def turn(self) -> Iterator[float]:
        while True:
            try:
                return self.limiter.on_sending_request(None)
            except CapacityNotAvailableError:
                yield self.random.uniform(0, 2 * POLL)

    def worker(self) -> Iterator[float]:
        """Yields its sleeps."""
        for _ in self.calls:
            for attempt in range(ATTEMPTS):
                yield self.random.uniform(0, 2 ** (attempt - 1)) if attempt else 0
                yield from self.turn()
                yield ONE_WAY * self.random.uniform(1, 2)
                refused = not self.admits()
                yield ONE_WAY if refused else LATENCY * self.random.uniform(0.5, 1.5)
                self.limiter.on_receiving_response(refused=refused)
                self.refused += refused
                if not refused:
                    break
            else:
                self.lost += 1

    def run(self) -> tuple[float, int, int]:
        agenda = [(self.now, index, self.worker()) for index in range(WORKERS)]
        while agenda:
            self.now, index, worker = heapq.heappop(agenda)
            if (sleep := next(worker, None)) is not None:
                heapq.heappush(agenda, (self.now + sleep, index, worker))
        return self.now - self.started, self.refused, self.lost


print("| 6,000 calls, 50 workers, 100 a second | botocore |\n|---|--:|")
for kind in ("bucket", "fixed", "sliding"):
    runs = [Job(kind, seed).run() for seed in range(1000, 1005)]
    seconds, refused, lost = map(mean, zip(*runs, strict=True))
    print(f"| {kind} | {seconds:.0f} s, {refused:.0f} refused, {lost:.0f} lost |")

"""The whole batching policy: which waiting texts run together, and when.

There are no threads and no clock here. The scheduler holds a lock round every call and passes the time in.

- Texts wait in buckets of about one length, so that a batch is under 5% padding.
- A bucket is ready when it fills the token budget, or when its oldest text has waited out the deadline.
- Jobs take turns, and a batch that one job cannot fill is topped up from the others.
- An urgent job goes first, at once and alone.
- A running batch cannot be interrupted, so for a while after an urgent job the others are kept brief.
- A job may have only a few requests unanswered, which bounds memory whatever the size of its list.
"""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

Request = TypeVar("Request")

DEADLINE = 0.003  # seconds: long enough for requests sent together to meet, too short to notice
REQUESTS_PER_JOB = 3  # one running, one waiting, and one to cover the caller's work on the last
ATTENTIVE = 30.0  # seconds: searches come in runs
BRIEF = 0.03  # seconds: too short to notice, and any briefer costs a CPU much of its throughput
_FEWEST_TOKENS = 64  # below this, a batch's time goes on reading the weights and hardly shrinks


@dataclass(frozen=True)
class Limits:
    tokens: int  # a batch, padding included
    rows: int

    def capacity(self, width: int) -> int:
        """A text longer than the budget still runs, alone."""
        return max(1, min(self.rows, self.tokens // width))


@dataclass(eq=False)
class Job:
    """One caller's run of requests."""

    urgent: bool = False
    buckets: dict[int, deque["Text"]] = field(default_factory=dict)


@dataclass(slots=True)
class Text(Generic[Request]):
    request: Request
    index: int  # within its request
    ids: Sequence[int]
    arrived: float


@dataclass(frozen=True)
class Batch(Generic[Request]):
    width: int
    capacity: int
    texts: list[Text[Request]]


def bucket_width(length: int) -> int:
    """Exact for keywords, then in the widest steps that pad no text by 5%."""
    step = 1 if length <= 20 else 2 if length <= 60 else 4
    return max(2, -(-length // step) * step)


class Batcher(Generic[Request]):
    def __init__(self, deadline: float = DEADLINE) -> None:
        self._deadline = deadline
        self._jobs: list[Job] = []  # those with texts waiting, next to be served first
        self._attentive_until = -math.inf
        self._brief_tokens = math.inf

    def add(self, job: Job, request: Request, sequences: Sequence[Sequence[int]], now: float) -> None:
        if job.urgent:
            self._attentive_until = now + ATTENTIVE
        for index, ids in enumerate(sequences):
            width = bucket_width(len(ids))
            if width not in job.buckets:
                job.buckets[width] = deque()
            job.buckets[width].append(Text(request, index, ids, now))
        if job.buckets and job not in self._jobs:
            self._jobs.append(job)

    def cancel(self, job: Job) -> None:
        job.buckets.clear()
        self._jobs = [other for other in self._jobs if other is not job]

    def take(self, now: float, limits: Limits) -> Batch[Request] | None:
        bulk = limits
        if now < self._attentive_until:
            bulk = replace(limits, tokens=int(min(limits.tokens, self._brief_tokens)))
        for job in sorted(self._jobs, key=lambda job: not job.urgent):
            # Sharing with bulk work would turn a query's one short row into a full batch.
            partners = [other for other in self._jobs if other.urgent == job.urgent and other is not job]
            for width, bucket in sorted(job.buckets.items(), key=lambda entry: entry[1][0].arrived):
                capacity = (limits if job.urgent else bulk).capacity(width)
                waiting = len(bucket) + sum(len(other.buckets.get(width, ())) for other in partners)
                if job.urgent or waiting >= capacity or now >= bucket[0].arrived + self._deadline:
                    return self._fill(width, capacity, [job, *partners])
        return None

    def ran(self, batch: Batch[Request], seconds: float) -> None:
        """Learn how many tokens make a brief batch. A part-filled one would make the back end look slow."""
        if len(batch.texts) == batch.capacity and seconds > 0:
            tokens = max(batch.capacity * batch.width * BRIEF / seconds, _FEWEST_TOKENS)
            self._brief_tokens = 2 ** int(math.log2(tokens))  # few shapes, for each has kernels of its own

    def next_deadline(self) -> float | None:
        """When a part-filled bucket falls due, or None if nothing waits."""
        arrivals = [bucket[0].arrived for job in self._jobs for bucket in job.buckets.values()]
        return min(arrivals) + self._deadline if arrivals else None

    def _fill(self, width: int, capacity: int, jobs: list[Job]) -> Batch[Request]:
        texts: list[Text[Request]] = []
        for job in jobs:
            if bucket := job.buckets.get(width):
                texts += [bucket.popleft() for _ in range(min(len(bucket), capacity - len(texts)))]
                if not bucket:
                    del job.buckets[width]
        self._jobs.remove(jobs[0])
        self._jobs = [job for job in (*self._jobs, jobs[0]) if job.buckets]
        return Batch(width, capacity, texts)

export interface Waiter {
  wake(): void;
}

/** The calls that wait for one guard, by their tickets. The core says who joins and who is woken. */
export class Line extends Map<number, Waiter> {
  /** A binary heap. A ticket that has left stays in it until it reaches the top. */
  private heap: number[] = [];

  join(ticket: number, waiter: Waiter): this {
    if (!this.has(ticket)) this.set(ticket, waiter).push(ticket);
    return this;
  }

  private push(ticket: number): void {
    if (this.heap.length > 2 * this.size + 16) {
      this.heap = [...this.keys()].sort((first, second) => first - second);
      return;
    }
    const { heap } = this;
    let at = heap.length;
    for (
      let above = (at - 1) >> 1;
      at > 0 && (heap[above] as number) > ticket;
      above = (at - 1) >> 1
    ) {
      heap[at] = heap[above] as number;
      at = above;
    }
    heap[at] = ticket;
  }

  /** The lowest ticket of a line that is not empty. */
  front(): number {
    const { heap } = this;
    while (heap.length > 1 && !this.has(heap[0] as number)) {
      const last = heap.pop() as number;
      let at = 0;
      for (let below = 1; below < heap.length; below = 2 * at + 1) {
        if (below + 1 < heap.length && (heap[below + 1] as number) < (heap[below] as number))
          below++;
        if ((heap[below] as number) >= last) break;
        heap[at] = heap[below] as number;
        at = below;
      }
      heap[at] = last;
    }
    return heap[0] as number;
  }
}

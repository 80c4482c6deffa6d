// Which threads reach a block, and which value a register has where paths meet.
import type { Expression, Expressions } from "./expression";
import { alwaysFollows, type Block, type Edge, type Loop, loopLeft } from "./flow";

export type Registers = Map<string, Expression>;

interface Visit {
  /** The nearest dominator outside any loop that ended before this block. */
  anchor?: Block;
  /** What takes a thread from the anchor to here. */
  step: Expression;
  guard: Expression;
  /** Those that are written in several places. */
  registers: Registers;
}

export class Paths {
  private readonly visits = new Map<Block, Visit>();
  private readonly taken = new Map<Edge, Expression>();
  private readonly leftovers = new Map<Expression, Expression>();
  private readonly loopEnds: (() => void)[] = [];

  constructor(
    private readonly make: Expressions,
    private readonly writtenIn: (loop: Loop) => Iterable<string>,
  ) {}

  private visit(block: Block): Visit {
    return this.visits.get(block) as Visit;
  }

  /** A value that changes in a loop is unknown once the loop has ended. */
  seenFrom(block: Block, value: Expression): Expression {
    const loop = loopLeft(value.loop, block);
    if (!loop) return value;
    const known = this.leftovers.get(value);
    if (known && known.loop === loop.parent) return known;
    const leftover = this.make.opaque("leftover", [value], loop.parent, 0, value.type);
    this.loopEnds.push(() => leftover.operands.push(...loop.exits.flatMap((edge) => this.taken.get(edge) ?? [])));
    this.leftovers.set(value, leftover);
    return leftover;
  }

  /** What takes a thread from `anchor` along `edge`. */
  private route(anchor: Block, edge: Edge): Expression {
    const left = loopLeft(edge.from.loop, edge.to);
    let route = this.taken.get(edge) ?? this.make.always;
    let start = edge.from;
    if (left) {
      // Loops are taken to end, so whoever enters one leaves by its only exit.
      route =
        left.exits.length === 1
          ? this.make.always
          : this.seenFrom(edge.to, this.make.and(this.visit(start).guard, route));
      start = left.header;
    }
    for (let block: Block | undefined = start; block && block !== anchor; block = this.visit(block).anchor) {
      route = this.make.and(this.visit(block).step, route);
    }
    return route;
  }

  private merge(edges: Edge[], routes: Expression[], name: string): Expression | undefined {
    let merged: Expression | undefined;
    edges.forEach(({ from, to }, index) => {
      const value = this.visit(from).registers.get(name);
      const seen = value && this.seenFrom(to, value);
      if (seen) merged = merged ? this.make.select(routes[index] as Expression, seen, merged) : seen;
    });
    return merged;
  }

  /** Replaces what changes in the loop by values that follow its iterations. */
  private openLoop(loop: Loop, visit: Visit): void {
    const carry = (first: Expression): Expression =>
      this.make.unique({ kind: "carried", name: "carried", operands: [first], loop, type: first.type });
    const running = carry(this.make.always);
    visit.guard = this.make.and(visit.guard, running);
    const carried: Registers = new Map();
    for (const name of this.writtenIn(loop)) {
      const first = visit.registers.get(name);
      if (first) carried.set(name, carry(first));
    }
    for (const [name, value] of carried) visit.registers.set(name, value);
    this.loopEnds.push(() => {
      const routes = loop.backEdges.map((edge) => this.route(loop.header, edge));
      running.operands.push(
        this.make.and(
          running,
          routes.reduce((a, b) => this.make.or(a, b)),
        ),
      );
      for (const [name, value] of carried) value.operands.push(this.merge(loop.backEdges, routes, name) ?? value);
    });
  }

  /** Blocks are entered in order. The caller writes to the registers as it goes through the block. */
  enter(block: Block): Pick<Visit, "guard" | "registers"> {
    const { always } = this.make;
    const { dominator, entries, loop } = block;
    const ended = loopLeft(dominator?.loop, block);
    const anchor = ended ? this.visit(ended.header).anchor : dominator;
    const visit: Visit = { anchor, step: always, guard: always, registers: new Map() };
    if (anchor) {
      const routes = entries.map((edge) => this.route(anchor, edge));
      if (!alwaysFollows(block, anchor)) visit.step = routes.reduce((a, b) => this.make.or(a, b));
      visit.guard = this.make.and(this.visit(anchor).guard, visit.step);
      visit.registers = this.mergeAll(entries, routes);
    }
    if (loop?.header === block) this.openLoop(loop, visit);
    this.visits.set(block, visit);
    return visit;
  }

  private mergeAll(edges: Edge[], routes: Expression[]): Registers {
    const all = edges.map(({ from }) => this.visit(from).registers);
    const merged = new Map(all[0]);
    if (all.length === 1) return merged;
    const differing = new Set<string>();
    for (const other of all.slice(1)) {
      other.forEach((value, name) => {
        if (merged.get(name) !== value) differing.add(name);
      });
    }
    for (const name of differing) merged.set(name, this.merge(edges, routes, name) as Expression);
    return merged;
  }

  leave({ exits }: Block, read: (predicate: string) => Expression): void {
    for (const edge of exits) if (edge.predicate) this.taken.set(edge, read(edge.predicate));
  }

  /** Ties the end of each loop to its start, once every block has been entered. */
  finish(): void {
    for (const end of this.loopEnds) end();
  }
}

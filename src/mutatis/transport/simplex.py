"""The network simplex, on a list of candidate arcs that may change while the basis is kept.

Nodes are the n rows, then the m columns, then a root. The basis is a spanning tree, and arcs have
no capacity, so a node stores all there is to know about the arc to its parent. That arc points up
from a row and down to a column. Arcs at the root are artificial: they carry unplaced mass.

A pivot shifts the prices of a whole subtree. To make that cheap, the tree is cut into connected
blocks with one offset each: the pivot splits at most one block, then shifts whole blocks.
"""

from typing import NamedTuple

import numpy as np

from mutatis.arrays import Floats, Ints
from mutatis.compiling import kernel, step
from mutatis.pairwise.sweeps import exact_difference, reduced_cost

_END = 0xFFFFFFFF
_NO_LIMIT = 2**63 - 1
_DRIFT = 2.0**-40


class Tree(NamedTuple):
    """A strongly feasible basis: an arc without flow points to the root, which bars cycling."""

    n_rows: int
    parent: Ints
    flow: Ints
    cost: Floats
    potentials: Floats  # (nodes, 2), in two parts; a tree arc's two potentials sum to its cost
    slack: Floats  # the arc's reduced cost when the potentials were last computed
    order: Ints  # children before parents
    tally: Ints


class Arcs(NamedTuple):
    """Candidates to enter the tree, between node numbers."""

    tail: Ints
    head: Ints
    cost: Floats
    slack: Floats


class Blocks(NamedTuple):
    """A node's price, the change in potential since `refresh`, is local + offset[block].

    Each node is in one linked list: its parent's if they share a block, or else that of its
    parent's block. `first` has the lists of the nodes, then those of the blocks.
    """

    block: Ints
    local: Floats
    offset: Floats
    first: Ints
    following: Ints
    preceding: Ints
    queue: Ints


class Cycle(NamedTuple):
    """Scratch space for the two paths from an entering arc to where they meet."""

    paths: Ints  # (2, nodes + 1)
    visit: Ints


def star(supply: Ints, demand: Ints, potentials: Floats) -> Tree:
    """The first basis: all mass goes through the root, on arcs priced at `potentials`."""
    root = len(supply) + len(demand)
    return Tree(
        n_rows=len(supply),
        parent=np.full(root + 1, root, np.uint32),
        flow=np.concatenate([supply, demand, [0]]),
        cost=np.append(potentials, 0.0),
        potentials=np.zeros((root + 1, 2)),
        slack=np.zeros(root + 1),
        order=np.empty(root, np.uint32),
        tally=np.empty(root + 1, np.uint32),
    )


def workspace(tree: Tree) -> tuple[Blocks, Cycle]:
    nodes = len(tree.parent)
    most_blocks = 2 * nodes + 64
    blocks = Blocks(
        block=np.empty(nodes, np.uint32),
        local=np.zeros(nodes),
        offset=np.empty(most_blocks),
        first=np.empty(nodes + most_blocks, np.uint32),
        following=np.empty(nodes, np.uint32),
        preceding=np.empty(nodes, np.uint32),
        queue=np.empty(most_blocks, np.uint32),
    )
    return blocks, Cycle(np.empty((2, nodes + 1), np.uint32), np.empty(nodes, np.uint32))


@step
def _sort_children_first(tree: Tree) -> None:
    parent, children, order = tree.parent, tree.tally, tree.order
    root = len(order)
    for node in range(root + 1):
        children[node] = 0
    for node in range(root + 1):
        children[parent[node]] += 1
    count = 0
    for node in range(root):
        order[count] = node
        count += children[node] == 0
    for position in range(root):
        above = parent[order[position]]
        children[above] -= 1
        if children[above] == 0:
            order[count] = above
            count += 1


@kernel
def refresh(tree: Tree, arcs: Arcs) -> float:
    """Compute potentials in twice the usual precision, and return the arcs' least slack.

    Pivots then work on slacks, which are small, so a huge cost cannot drown the others.
    """
    _sort_children_first(tree)
    potentials = tree.potentials
    for position in range(len(tree.order) - 1, -1, -1):
        node = tree.order[position]
        above = tree.parent[node]
        leading, lost = exact_difference(tree.cost[node], potentials[above, 0])
        leading, lost = exact_difference(leading, potentials[above, 1] - lost)
        potentials[node, 0], potentials[node, 1] = leading, lost
        tree.slack[node] = 0.0
    least = 0.0
    for arc in range(len(arcs.cost)):
        slack = reduced_cost(arcs.cost[arc], potentials, arcs.tail[arc], potentials, arcs.head[arc])
        arcs.slack[arc] = slack
        least = min(least, slack)
    return least


@step
def _list_of(tree: Tree, blocks: Blocks, node: int) -> int:
    above = tree.parent[node]
    block = blocks.block[above]
    return np.uint32(above if block == blocks.block[node] else len(tree.parent) + block)


@step
def _link(blocks: Blocks, node: int, owner: int) -> None:
    after = blocks.first[owner]
    blocks.first[owner] = node
    blocks.following[node] = after
    blocks.preceding[node] = _END
    if after != _END:
        blocks.preceding[after] = node


@step
def _unlink(blocks: Blocks, node: int, owner: int) -> None:
    before, after = blocks.preceding[node], blocks.following[node]
    if before == _END:
        blocks.first[owner] = after
    else:
        blocks.following[before] = after
    if after != _END:
        blocks.preceding[after] = before


@step
def _cut_into_blocks(tree: Tree, blocks: Blocks, size: int) -> int:
    """Make blocks of about `size` nodes, with fresh prices. Returns how many there are."""
    _sort_children_first(tree)
    root = len(tree.order)
    below = tree.tally
    below[root] = 0
    for node in tree.order:
        if below[node] < size:
            below[tree.parent[node]] += below[node] + 1
    blocks.block[root] = 0
    blocks.offset[0] = 0.0
    blocks.first[root + 1] = _END
    count = 1
    for position in range(root - 1, -1, -1):
        node = tree.order[position]
        above = tree.parent[node]
        slack = tree.slack[node]
        blocks.local[node] = blocks.local[above] + (slack if node < tree.n_rows else -slack)
        blocks.first[node] = _END
        if above == root or below[node] >= size:
            blocks.block[node] = count
            blocks.offset[count] = 0.0
            blocks.first[root + 1 + count] = _END
            count += 1
        else:
            blocks.block[node] = blocks.block[above]
        _link(blocks, node, _list_of(tree, blocks, node))
    return count


@step
def _split_block(tree: Tree, blocks: Blocks, top: int, new: int) -> None:
    """Make a new block of the unlinked node `top` and its descendants within its block."""
    old = blocks.block[top]
    queue = blocks.queue
    queue[0] = top
    done, count = 0, 1
    while done < count:
        node = queue[done]
        done += 1
        blocks.block[node] = new
        child = blocks.first[node]
        while child != _END:
            queue[count] = child
            count += 1
            child = blocks.following[child]
    blocks.offset[new] = blocks.offset[old]
    old_list, new_list = np.uint32(len(tree.parent) + old), np.uint32(len(tree.parent) + new)
    blocks.first[new_list] = _END
    child = blocks.first[old_list]
    while child != _END:
        after = blocks.following[child]
        if blocks.block[tree.parent[child]] == new:
            _unlink(blocks, child, old_list)
            _link(blocks, child, new_list)
        child = after


@step
def _shift_blocks(blocks: Blocks, top: int, change: float) -> int:
    """Add `change` to the prices of a block and all below it. Returns how many blocks moved."""
    queue = blocks.queue
    queue[0] = blocks.block[top]
    done, count = 0, 1
    while done < count:
        block = queue[done]
        done += 1
        blocks.offset[block] += change
        child = blocks.first[len(blocks.block) + block]
        while child != _END:
            queue[count] = blocks.block[child]
            count += 1
            child = blocks.following[child]
    return count


@step
def _most_violated(
    arcs: Arcs, blocks: Blocks, start: int, stop: int, bar: float
) -> tuple[int, float]:
    local, offset, block = blocks.local, blocks.offset, blocks.block
    best = -1
    for position in range(start, stop):
        arc = np.uint32(position)
        tail, head = arcs.tail[arc], arcs.head[arc]
        slack = (
            arcs.slack[arc]
            - (local[tail] + offset[block[tail]])
            + (local[head] + offset[block[head]])
        )
        if slack < bar:
            best, bar = position, slack
    return best, bar


@step
def _trace_cycle(tree: Tree, cycle: Cycle, tail: int, head: int, stamp: int) -> tuple[int, int]:
    """Climb from both ends in step until the paths meet. Returns their lengths below that node.

    Two independent climbs hide each other's memory latency, and no depth has to be kept.
    """
    paths, visit = cycle.paths, cycle.visit
    a, b = np.uint32(tail), np.uint32(head)
    root = len(tree.order)
    steps = 0
    while True:
        paths[0, steps], paths[1, steps] = a, b
        if a == b:
            break
        if visit[a] == stamp and a != root:
            break
        if visit[b] == stamp and b != root:
            a = b
            break
        visit[a] = visit[b] = stamp
        a, b = tree.parent[a], tree.parent[b]
        steps += 1
    return _position(paths[0], a), _position(paths[1], a)


@step
def _position(path: Ints, node: int) -> int:
    position = 0
    while path[position] != node:
        position += 1
    return position


@step
def _bottleneck(tree: Tree, path: Ints, length: int, highest: np.bool_) -> tuple[int, int]:
    """The least flow among the arcs that lose flow, which are every other one, and its position.

    Of equal flows it takes the lowest, unless `highest` is set.
    """
    least, where = _NO_LIMIT - 1, -1
    for position in range(0, length, 2):
        flow = tree.flow[path[position]]
        if flow < least + highest:
            least, where = flow, position
    return least, where


@step
def _push(tree: Tree, path: Ints, length: int, amount: int) -> None:
    for position in range(length):
        tree.flow[path[position]] -= amount
        amount = -amount


@step
def _send_round_cycle(
    tree: Tree, cycle: Cycle, tail: int, head: int, stamp: int
) -> tuple[int, int, int, int]:
    """Send all that fits along a new arc and back through the tree.

    Returns the path (0 from the tail, 1 from the head) and position of the arc that must leave,
    the amount, and the cycle's length. Of several emptied arcs, the last one met from the top of
    the cycle leaves, which keeps the tree strongly feasible.
    """
    tail_length, head_length = _trace_cycle(tree, cycle, tail, head, stamp)
    tail_flow, tail_last = _bottleneck(tree, cycle.paths[0], tail_length, np.bool_(False))
    head_flow, head_last = _bottleneck(tree, cycle.paths[1], head_length, np.bool_(True))
    amount = min(tail_flow, head_flow)
    if amount:
        _push(tree, cycle.paths[0], tail_length, amount)
        _push(tree, cycle.paths[1], head_length, amount)
    side, last = (1, head_last) if head_flow <= tail_flow else (0, tail_last)
    return side, last, amount, tail_length + head_length


@step
def _reverse_stem(tree: Tree, blocks: Blocks, path: Ints, last: int) -> None:
    """Turn the path upside down as far as position `last`, whose own arc leaves the tree."""
    for position in range(last, 0, -1):
        node, child = path[position], path[position - 1]
        _unlink(blocks, child, _list_of(tree, blocks, child))
        tree.parent[node] = child
        tree.flow[node] = tree.flow[child]
        tree.cost[node] = tree.cost[child]
        tree.slack[node] = tree.slack[child]
        _link(blocks, node, _list_of(tree, blocks, node))


@kernel
def pivot_for_a_while(
    tree: Tree, arcs: Arcs, blocks: Blocks, cycle: Cycle, tolerance: float, budget: int, start: int
) -> int:
    """Pivot until no arc's slack is below -tolerance or about `budget` steps are spent.

    The search begins at arc `start`. Returns where the next one should.
    """
    nodes, arc_count = len(tree.parent), len(arcs.tail)
    window = max(16, int(0.4 * arc_count**0.5))
    block_size = max(4, int(0.4 * nodes**0.5))
    for node in range(nodes):
        cycle.visit[node] = 0
    block_count, shifted = len(blocks.offset), 0
    clean = stamp = 0
    budget += nodes
    while clean < arc_count and budget > 0:
        if block_count == len(blocks.offset) or shifted > 4 * nodes:
            block_count, shifted = _cut_into_blocks(tree, blocks, block_size), 0
            budget -= nodes
        stop = min(start + window, arc_count)
        arc, slack = _most_violated(arcs, blocks, start, stop, -tolerance)
        clean += stop - start
        budget -= window
        start = stop if stop < arc_count else 0
        if arc < 0:
            continue
        clean = 0
        stamp += 1
        # Prices carry rounding in proportion to their moves; `refresh` catches what this hides.
        tolerance = max(tolerance, -slack * _DRIFT)

        tail, head = arcs.tail[arc], arcs.head[arc]
        side, last, amount, length = _send_round_cycle(tree, cycle, tail, head, stamp)
        stem = cycle.paths[side]
        leaving, entering = stem[last], stem[0]
        _unlink(blocks, leaving, _list_of(tree, blocks, leaving))
        if blocks.block[leaving] == blocks.block[tree.parent[leaving]]:
            _split_block(tree, blocks, leaving, block_count)
            block_count += 1
        _reverse_stem(tree, blocks, stem, last)
        tree.parent[entering] = tail if side else head
        tree.flow[entering] = amount
        tree.cost[entering] = arcs.cost[arc]
        tree.slack[entering] = arcs.slack[arc]
        _link(blocks, entering, _list_of(tree, blocks, entering))
        moved = _shift_blocks(blocks, entering, -slack if side else slack)
        shifted += moved
        budget -= moved + length + block_size
    return start

"""The whole path of cost-complexity pruning in one pass up the tree.

A split pays while its saving exceeds the penalty on the leaves that it adds. A weak split with
strong ones below it is carried by them, and they all go together. So each subtree is a heap of
such blocks, by saving per leaf, and a node absorbs the blocks below it that are stronger than
itself. The heaps are skew heaps, which merge in logarithmic time.
"""

import numpy as np

from heldout.compiled import kernel, step


@step
def _merge(a: int, b: int, key: np.ndarray, left: np.ndarray, right: np.ndarray) -> int:
    """Merge the heaps that ``a`` and ``b`` head, and return the new top. -1 is an empty heap."""
    top = last = -1
    while a >= 0 or b >= 0:
        if a < 0 or (b >= 0 and key[b] > key[a]):
            a, b = b, a
        if last < 0:
            top = a
        else:
            left[last] = a
        if b < 0:
            break
        last, a = a, right[a]
        right[last], left[last] = left[last], -1
    return top


@kernel
def strengths(saving: np.ndarray, added: np.ndarray, parent: np.ndarray) -> np.ndarray:
    """Return for each split the saving per leaf of the block that it heads.

    Overwrites ``saving`` and ``added``.
    """
    size = len(parent)
    key = np.zeros(size)
    links = np.full((3, size), -1)
    left, right, heap = links[0], links[1], links[2]
    for node in range(size - 1, -1, -1):
        if added[node] == 0:
            continue
        top = heap[node]
        while top >= 0 and key[top] * added[node] >= saving[node]:
            saving[node] += saving[top]
            added[node] += added[top]
            top = _merge(left[top], right[top], key, left, right)
        key[node] = saving[node] / added[node]
        if node > 0:
            own_heap = _merge(top, node, key, left, right)
            heap[parent[node]] = _merge(heap[parent[node]], own_heap, key, left, right)
    return key

"""Growing a decision tree from histograms of binned values. `trees.py` sends rows down it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinwise.engine.arrays import Floats, Indices, Singles
from kinwise.engine.kernels import INDICES, MATRIX, MISSING_GAP, SINGLES, callee, intrinsic, kernel, reads
from kinwise.engine.kernels.trees import CHILD, COLUMN, CUT, GAIN, GAPS_LEFT, Bins
from kinwise.engine.kernels.vectors import address_of, cgutils, ir, spread, types

Panels = NDArray[np.uint8]
Places = NDArray[np.uint32]
# A gradient and a curvature are whole numbers in the two halves of one integer, so that one addition sums both.
_HALF = 32
_LOW = 2**_HALF - 1
_TOTAL = 2.0**30  # What each is scaled to sum to, at most.
_PANEL = 8  # Columns whose bins lie side by side.
_TOGETHER = 256  # Rows that are binned at once.
_KNOWN = 256  # Values that the edges of a column's bins are taken from.


def bin_by_rank(values: Floats, bins: int) -> Bins:
    """Put each row's values into `bins` of about equal counts. The last is for missing values."""
    return _bin_by_edges(values, np.sort(values[:, :: values.shape[1] // _KNOWN + 1]), bins)


@kernel(reads(np.float64, 2), reads(np.float64, 2), np.int64)
def _bin_by_edges(values: Floats, ordered: Floats, bins: int) -> Bins:
    out, found = np.empty(values.shape, np.uint8), np.empty(values.shape[1], np.int64)
    for k in range(len(values)):
        known = 0
        for i in range(ordered.shape[1]):
            known += ordered[k, i] == ordered[k, i]
        for i in range(len(found)):
            found[i] = 0 if values[k, i] == values[k, i] else bins - 1
        for b in range(bins - 2 if known else 0):
            edge = ordered[k, b * (known - 1) // (bins - 3)]
            # The least value has a bin to itself, so that a rare one below it shows.
            edge = edge if b else np.nextafter(edge, -np.inf)
            for i in range(len(found)):
                found[i] += edge < values[k, i]
        for i in range(len(found)):
            out[k, i] = found[i]
    return out


@kernel(MATRIX, SINGLES, np.int64)
def bin_by_scale(values: Singles, scales: Singles, bins: int) -> Bins:
    """The (columns, rows) bins of encoded rows: each value times its column's scale. The last is for missing values."""
    out, top = np.empty((len(scales), len(values)), np.uint8), np.float32(bins - 2)
    for start in range(0, len(values), _TOGETHER):
        for k in range(len(scales)):
            for i in range(start, min(start + _TOGETHER, len(values))):
                value = values[np.uint64(i), k]
                scaled = np.int32(min(max(value * scales[k], np.float32(0)), top))
                out[k, np.uint64(i)] = bins - 1 if value > np.float32(MISSING_GAP) else scaled
    return out


@kernel(reads(np.uint8, 2), np.int64)
def flag_bins(bins: Bins, width: int) -> Bins:
    """For each column of known values in bin 0 and one other, that other. For any other column, 0."""
    out = np.zeros(len(bins), np.uint8)
    for k in range(len(bins)):
        # Subtracting 1 turns 0 into the greatest byte, so the least of those shows the least of the others.
        low, high = np.uint8(255), np.uint8(0)
        for i in range(bins.shape[1]):
            low, high = min(low, np.uint8(bins[k, i] - 1)), max(high, bins[k, i])
        out[k] = high if low + 1 == high < width - 1 else 0
    return out


@callee()
def _pack(bins: Bins, columns: Indices, rows: Places) -> Panels:
    """These rows' bins as (panels, rows, 8 columns), so that a row in a small node costs one cache line for all 8."""
    out, last = np.empty((-(-len(columns) // _PANEL), len(rows), _PANEL), np.uint8), len(columns) - 1
    for panel in range(len(out)):
        k, cells = panel * _PANEL, out[panel].reshape(-1).view(np.uint32)
        for half in range(2 if k + 4 <= last else 1):
            a, b = bins[columns[min(k + 4 * half, last)]], bins[columns[min(k + 4 * half + 1, last)]]
            c, d = bins[columns[min(k + 4 * half + 2, last)]], bins[columns[min(k + 4 * half + 3, last)]]
            for i in range(len(rows)):
                row = rows[i]
                cells[np.uint64(2 * i + half)] = a[row] | b[row] << 8 | c[row] << 16 | d[row] << 24
    return out


@callee(inline="always")
def _add_pairs(bins: Bins, rows: Places, pairs: Indices, columns: int, width: np.uint64, sums: Indices) -> None:
    for i in range(len(rows)):
        first, pair = np.uint64(rows[i]) * np.uint64(_PANEL), pairs[i]
        for k in range(columns):
            sums[np.uint64(k) * width + np.uint64(bins[first + np.uint64(k)])] += pair


@intrinsic
def _sum_where(_: Any, bins: Any, rows: Any, pairs: Any, out: Any) -> Any:
    """For each of a panel's 8 columns, put the sum of the `pairs` of the `rows` whose bin is not 0 into `out`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def address(n: int, position: Any, kind: Any) -> Any:
            return address_of(context, builder, signature.args[n], arguments[n], position, kind)

        long = ir.IntType(64)
        sums, panel = ir.VectorType(long, _PANEL), ir.VectorType(ir.IntType(8), _PANEL)
        totals, count = cgutils.alloca_once_value(builder, sums(None)), context.make_array(signature.args[1])
        with cgutils.for_range(builder, count(context, builder, arguments[1]).nitems) as turn:
            row = builder.zext(builder.load(address(1, turn.index, ir.IntType(32))), long)
            own = builder.load(address(0, builder.mul(row, long(_PANEL)), panel), align=1)
            pair = spread(builder, builder.load(address(2, turn.index, long)), _PANEL)
            terms = builder.select(builder.icmp_unsigned("!=", own, panel(None)), pair, sums(None))
            builder.store(builder.add(builder.load(totals), terms), totals)
        builder.store(builder.load(totals), address(3, long(0), sums), align=8)

    return types.void(bins, rows, pairs, out), build


@callee()
def _flag_histogram(panels: Panels, highs: Bins, rows: Places, pairs: Indices, out: Indices) -> None:
    """As `_histogram`, for columns whose bins are 0 or their one of `highs`. Eight take the time of one other."""
    total, above = 0, np.empty(_PANEL, np.int64)
    for i in range(len(rows) if len(highs) else 0):
        total += pairs[i]
    for k in range(len(highs)):
        if k % _PANEL == 0:
            _sum_where(panels[k // _PANEL], rows, pairs, above)
        below = total - above[k % _PANEL]
        for b in range(out.shape[1]):
            out[k, b] = below if b < highs[k] else total
        out[k, -1] = 0


@callee()
def _histogram(panels: Panels, rows: Places, pairs: Indices, out: Indices) -> None:
    """out[k, b] sums the `pairs` of the rows in column k's bins up to b. The last, of missing values, stands alone."""
    width, cells = np.uint64(out.shape[1]), out.reshape(-1)
    for cell in range(len(cells)):
        cells[cell] = 0
    for panel in range(len(panels)):
        bins, sums = panels[panel].reshape(-1), cells[panel * _PANEL * out.shape[1] :]
        if (panel + 1) * _PANEL <= len(out):
            _add_pairs(bins, rows, pairs, _PANEL, width, sums)
        else:
            _add_pairs(bins, rows, pairs, _PANEL // 2, width, sums)
    for k in range(len(out)):
        total = 0
        for b in range(out.shape[1] - 1):
            out[k, b] = total = total + out[k, b]


@callee(inline="always")
def _may_beat(sums: Indices, k: int, gaps: int, total: int, least: np.int64, penalty: float, bar: float) -> bool:
    """Whether any cut of column k comes near the `bar`. In single precision and with no branch, it is vectorised."""
    found = False
    damping, near = np.float32(penalty), np.float32(bar * (1 - 1e-5))
    for b in range(sums.shape[1] - 1):
        left = sums[k, b] + gaps
        low, high = np.int32(left), np.int32(total - left)
        below, above = np.float32(low) + damping, np.float32(high) + damping
        x, y = np.float32(np.int32(left >> _HALF)), np.float32(np.int32((total - left) >> _HALF))
        found |= bool(
            (low >= np.int32(least))
            & (high >= np.int32(least))
            & (x * x * above + y * y * below > near * below * above)
        )
    return found


@callee(error_model="numpy")
def _best_split(sums: Indices, places: Indices, lots: Floats, least: np.int64, penalty: float, out: Floats) -> None:
    """Put a node's best split into `out`. Where a column has a lot in [0, 1), that draws the one cut that it tries.

    Column n has the row places[n] of the `sums`.
    """
    last, best = sums.shape[1] - 1, 0.0
    total = sums[places[0], last - 1] + sums[places[0], last]
    whole = float(total >> _HALF) ** 2 / ((total & _LOW) + penalty)
    for n in range(len(lots) if (total & _LOW) >= 2 * least else 0):
        k = places[n]
        drawn = lots[n] * (sums[k, last - 1] & _LOW)
        for side in range(2 if sums[k, last] else 1):
            gaps = side * sums[k, last]
            if drawn < 0 and not _may_beat(sums, k, gaps, total, least, penalty, best + whole):
                continue
            first, fewest = 0, max(least - (gaps & _LOW), np.int64(np.ceil(drawn)), 1)
            for b in range(last):
                first += (sums[k, b] & _LOW) < fewest
            for b in range(first, last if drawn < 0 else min(first + 1, last)):
                left = sums[k, b] + gaps
                right = total - left
                if (right & _LOW) < least:
                    break
                below, above = (left & _LOW) + penalty, (right & _LOW) + penalty
                score = float(left >> _HALF) ** 2 * above + float(right >> _HALF) ** 2 * below
                if score > (best + whole) * below * above and (b == first or sums[k, b] != sums[k, b - 1]):
                    best, following = score / (below * above) - whole, b + 1
                    while following < last and sums[k, following] == sums[k, b]:
                        following += 1
                    out[COLUMN], out[CUT] = n, last if following == last else (b + 1 + following) // 2
                    out[GAPS_LEFT] = side if sums[k, last] else below > above
    out[GAIN] = best


@callee()
def _part(bins: Bins, cut: int, gap: int, rows: Places, spare: Places) -> int:
    """Move the rows that go left to the front, in order, and count them. Those in the bin `gap` go left."""
    left, right = np.uint64(0), np.uint64(0)
    for i in range(len(rows)):
        row = rows[i]
        value = bins[np.uint64(row) * np.uint64(_PANEL)]
        goes_left = np.uint64((value < cut) | (value == gap))
        rows[left], spare[right] = row, row
        left, right = left + goes_left, right + np.uint64(1) - goes_left
    for i in range(right):
        rows[left + np.uint64(i)] = spare[i]
    return int(left)


@kernel(
    reads(np.uint8, 2), np.int64, reads(np.uint8), INDICES, reads(np.uint32), SINGLES, SINGLES, reads(np.float64, 2),
    np.float64, np.float64,
)  # fmt: skip
def grow(
    bins: Bins,
    width: int,
    flags: Bins,
    columns: Indices,
    drawn: Places,
    gradients: Singles,
    curvatures: Singles,
    lots: Floats,
    least: float,
    penalty: float,
) -> Floats:
    """Grow a tree on the `drawn` rows and these columns of the (columns, rows) bins, by the best split each time.

    `lots` has a row for each node that it may have. A leaf holds at least the curvature of `least` mean rows. `flags`
    are the `flag_bins`. Returns a table of the nodes.
    """
    count, most, wide, narrow = len(drawn), len(lots), 0, 0
    # Flags come after the other columns, which are filled up to a multiple of four.
    for column in columns:
        wide += flags[column] == 0
    first_flag, places = -(-wide // 4) * 4, np.empty(len(columns), np.int64)
    placed, highs = np.empty(first_flag + len(columns) - wide, np.int64), np.empty(len(columns) - wide, np.uint8)
    for n, column in enumerate(columns):
        places[n] = first_flag + narrow if flags[column] else n - narrow
        placed[places[n]] = column
        if flags[column]:
            highs[narrow], narrow = flags[column], narrow + 1
    panels, flagged = _pack(bins, placed[:wide], drawn), _pack(bins, placed[first_flag:], drawn)
    order, spare = np.empty(count, np.uint32), np.empty(count, np.uint32)
    steep, bent = 1e-30, 1e-30
    for row in drawn:
        steep, bent = steep + abs(gradients[row]), bent + curvatures[row]
    pairs, ordered, up, across = np.empty(count, np.int64), np.empty(count, np.int64), _TOTAL / steep, _TOTAL / bent
    for i, row in enumerate(drawn):
        order[i], pairs[i] = i, (np.int64(gradients[row] * up) << _HALF) + np.int64(curvatures[row] * across) + 1
    fewest, damping = np.int64(0.999 * least * _TOTAL / max(count, 1)) + 1, penalty * across
    # A node's rows are a range of `order`.
    nodes, spans, slots = np.zeros((most, 5)), np.zeros((most, 2), np.int64), np.zeros(most, np.int64)
    histograms, size = np.empty((most // 2 + 1, len(placed), width), np.int64), 1
    spans[0, 1] = count
    _histogram(panels, order, pairs, histograms[0, :first_flag])
    _flag_histogram(flagged, highs, order, pairs, histograms[0, first_flag:])
    _best_split(histograms[0], places, lots[0], fewest, damping, nodes[0])
    while size + 2 <= most:
        node, gain = -1, 1e-9 * _TOTAL
        for other in range(size):
            if not nodes[other, CHILD] and nodes[other, GAIN] > gain:
                node, gain = other, nodes[other, GAIN]
        if node < 0:
            break
        nodes[node, CHILD] = size
        if size + 4 <= most:
            k, gap = places[int(nodes[node, COLUMN])], width - 1 if nodes[node, GAPS_LEFT] else -1
            held, k = (panels, k) if k < first_flag else (flagged, k - first_flag)
            start, stop, values = spans[node, 0], spans[node, 1], held[k // _PANEL].reshape(-1)[k % _PANEL :]
            middle = start + _part(values, int(nodes[node, CUT]), gap, order[start:stop], spare)
            spans[size, 0], spans[size, 1], spans[size + 1, 0], spans[size + 1, 1] = start, middle, middle, stop
            # The larger child's histogram is what the smaller one's leaves of their parent's.
            small = size + (middle - start > stop - middle)
            slots[small], slots[2 * size + 1 - small] = size // 2 + 1, slots[node]
            own, rest = histograms[slots[small]], histograms[slots[node]].reshape(-1)
            rows, taken = order[spans[small, 0] : spans[small, 1]], own.reshape(-1)
            for i in range(len(rows)):
                ordered[i] = pairs[rows[i]]
            _histogram(panels, rows, ordered, own[:first_flag])
            _flag_histogram(flagged, highs, rows, ordered, own[first_flag:])
            for cell in range(len(rest)):
                rest[cell] -= taken[cell]
            for child in (size, size + 1):
                _best_split(histograms[slots[child]], places, lots[child], fewest, damping, nodes[child])
        size += 2
    for node in range(size):
        is_split = nodes[node, CHILD] > 0
        nodes[node, COLUMN] = columns[int(nodes[node, COLUMN])] if is_split else -1
        nodes[node, GAIN] = nodes[node, GAIN] * across / up**2 if is_split else 0
    return nodes[:size]

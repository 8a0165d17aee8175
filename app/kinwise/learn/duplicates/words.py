"""A column of names or other text, compared word by word, whatever their order, case, accents and small slips."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from kinwise.engine.arrays import Flags, Floats, Indices, chunks, expand, indices, offsets_of
from kinwise.learn.duplicates.columns import FEWEST_DIGITS, MOST_COPIES, Strings, edits, rarity

_WORD = re.compile(r"\d+|[^\W\d_]+")
_SIGN = 3  # In a value of at most this many characters, such as "A+", each of them counts.
_MOST_WORDS = 24  # Of a longer text only the rarest are compared, since the work grows with the square of this.
_SEARCHED_WORDS = 6
_LONGEST = 200  # The characters in which slips are looked for.
_MOST_BITS = 40.0  # Words depend on each other, so a long text tells less than they add up to.
_PAIRS = 2**19  # Pairs of words that are held at once.
_SLIPS = 0.1  # A misspelling is rare, or has at most this share of the uses of the right spelling.
_REWRITTEN = 0.97  # The same words in another order, or with other gaps.
_MISSPELT = 0.85
_SHORTENED = 0.6
# What is left of the nearness if each value has a word that the other lacks: "red mug" is no spelling of "blue mug".
_AT_ODDS = 0.6


def words_of(text: str) -> tuple[str, ...]:
    """The runs of letters and of digits, without case or accents.

    >>> words_of("Zoë O'Neil, flat 2B"), words_of("A+")
    (('zoe', 'o', 'neil', 'flat', '2', 'b'), ('a+',))
    """
    plain = text.casefold().strip()
    if not plain.isascii():
        plain = "".join(each for each in unicodedata.normalize("NFKD", plain) if not unicodedata.combining(each))
    return tuple((len(plain) > _SIGN and _WORD.findall(plain)) or filter(None, [plain]))


def _is_slip(ours: Indices, theirs: Indices) -> Flags:
    """Whether one of two spellings with so many uses may be a slip. Two common ones are two things."""
    return np.minimum(ours, theirs) <= np.maximum(MOST_COPIES, _SLIPS * np.maximum(ours, theirs))


@dataclass(frozen=True)
class Spellings:
    """Distinct strings, with their `uses`, and what rules out most slips before an edit distance is taken.

    `letters` has a bit for each character that is there, and `digits` is the same for strings with the same digits.
    """

    texts: Strings
    uses: Indices
    lengths: Indices
    letters: NDArray[np.uint64]
    initials: Indices
    digits: Indices
    is_number: Flags

    @classmethod
    def of(cls, strings: Iterable[str], uses: Indices) -> "Spellings":
        texts = [each[:_LONGEST] for each in strings]
        lengths = indices(list(map(len, texts)))
        held = [each[0] + "".join(set(each)) for each in texts]
        points = np.frombuffer("".join(held).encode("utf-32-le", "surrogatepass"), np.uint32).astype(np.uint64)
        starts = offsets_of(list(map(len, held)))[:-1]
        letters = np.bitwise_or.reduceat(np.uint64(1) << points % np.uint64(59), starts)
        numbers: dict[str, int] = {}
        digits = indices([numbers.setdefault("".join(filter(str.isdigit, each)), len(numbers)) for each in texts])
        is_number = np.array([each.isdigit() for each in texts], bool)
        return cls(np.array(texts, object), uses, lengths, letters, indices(points[starts]), digits, is_number)

    def misspelt(self, a: Indices, b: Indices, most: int = 2) -> Indices:
        """The places of the pairs that are one slip apart or, if they are long, at `most` two."""
        at = np.flatnonzero(np.bitwise_count(self.letters[a] ^ self.letters[b]) <= 4)
        a, b = a[at], b[at]
        longer, numbers = np.maximum(self.lengths[a], self.lengths[b]), self.is_number[a] & self.is_number[b]
        slips = np.minimum(np.digitize(longer, (3, 8)), most)
        # Another digit makes another thing, unless it is one of a long number.
        allowed = np.where(numbers, longer >= FEWEST_DIGITS, slips * (self.digits[a] == self.digits[b]))
        within = allowed >= np.maximum(np.abs(self.lengths[a] - self.lengths[b]), 1)
        asked = np.flatnonzero(within & _is_slip(self.uses[a], self.uses[b]))
        return at[asked[edits(self.texts[a[asked]], self.texts[b[asked]]) <= allowed[asked]]]

    def shortened(self, a: Indices, b: Indices) -> Indices:
        """The places of the pairs in which one is the other's initial or a few of its letters, as "rd" of "road"."""
        at = np.flatnonzero(self.initials[a] == self.initials[b])
        a, b = a[at], b[at]
        gaps = np.abs(self.lengths[a] - self.lengths[b])
        asked = np.flatnonzero((np.minimum(self.lengths[a], self.lengths[b]) <= 3) & (gaps > 1) & ~self.is_number[a])
        return at[asked[edits(self.texts[a[asked]], self.texts[b[asked]]) == gaps[asked]]]


@dataclass(frozen=True)
class Words:
    """Value v has the `words` from offsets[v] to offsets[v + 1], the rarest first. `wholes` are values without gaps."""

    codes: Indices
    bits: Floats
    near_bits: Floats
    wholes: Spellings
    words: Indices
    offsets: Indices
    vocabulary: Spellings
    word_bits: Floats

    @classmethod
    def of(cls, codes: Indices, spellings: Sequence[str]) -> "Words":
        values: dict[tuple[str, ...], int] = {}
        merged = [values.setdefault(each, len(values)) if each else -1 for each in map(words_of, spellings)]
        codes = indices([*merged, -1])[codes]
        counts = np.bincount(codes[codes >= 0], minlength=len(values))
        numbers: dict[str, int] = {}
        bags = [[numbers.setdefault(word, len(numbers)) for word in dict.fromkeys(each)] for each in values]
        words, sizes = indices(list(chain.from_iterable(bags))), indices(list(map(len, bags)))
        owners, starts = np.repeat(np.arange(len(bags)), sizes), offsets_of(sizes)[:-1]
        uses = indices(np.bincount(words, counts[owners], len(numbers)))
        # A word that all have still counts a little, so that no value weighs nothing.
        word_bits = np.log2((counts.sum() + 1) / np.maximum(uses - 1, 1))
        whole, more = rarity(counts)
        summed = np.minimum(np.bincount(owners, word_bits[words], len(bags)), _MOST_BITS)
        # Once gives the chance of the repeats that there are. Texts that hardly recur do so as copies, so twice.
        bits = np.where(counts <= MOST_COPIES, np.maximum(summed, whole + 2 * more), whole)
        kept, offsets = expand(starts, starts + np.minimum(sizes, _MOST_WORDS))
        words = words[np.lexsort((uses[words], owners))][kept]
        wholes, vocabulary = Spellings.of(map("".join, values), counts), Spellings.of(numbers, uses)
        return cls(codes, bits, np.minimum(summed, bits), wholes, words, offsets, vocabulary, word_bits)

    def nearness(self, a: Indices, b: Indices) -> Floats:
        sizes, near = np.diff(self.offsets), np.zeros(len(a))
        for part in chunks(sizes[a] * sizes[b], _PAIRS):
            near[part] = _REWRITTEN * self._shared(a[part], b[part])
        # A slip may have joined two words, and a telephone number has its gaps anywhere.
        regrouped = np.flatnonzero((sizes[a] != sizes[b]) | self.wholes.is_number[a])
        slips = regrouped[self.wholes.misspelt(a[regrouped], b[regrouped], most=1)]
        near[slips] = np.maximum(near[slips], _MISSPELT)
        alike = np.flatnonzero((self.wholes.letters[a] == self.wholes.letters[b]) & (self.wholes.lengths[a] < _LONGEST))
        near[alike[self.wholes.texts[a[alike]] == self.wholes.texts[b[alike]]]] = _REWRITTEN
        return near

    def _shared(self, a: Indices, b: Indices) -> Floats:
        """The share of both values' bits that lies in words which the other has too, or nearly."""
        (ours, our_offsets), (theirs, their_offsets) = (expand(self.offsets[v], self.offsets[v + 1]) for v in (a, b))
        ours, theirs, pair = self.words[ours], self.words[theirs], np.repeat(np.arange(len(a)), np.diff(our_offsets))
        j, offsets = expand(their_offsets[pair], their_offsets[pair + 1])
        i = np.repeat(np.arange(len(ours)), np.diff(offsets))
        found = np.zeros(len(ours)), np.zeros(len(theirs))
        equal = ours[i] == theirs[j]
        found[0][i[equal]] = found[1][j[equal]] = 1
        left = (found[0][i] == 0) & (found[1][j] == 0)
        i, j = i[left], j[left]
        for find, near in ((self.vocabulary.shortened, _SHORTENED), (self.vocabulary.misspelt, _MISSPELT)):
            at = find(ours[i], theirs[j])
            found[0][i[at]] = found[1][j[at]] = near
        shared, total, at_odds = np.zeros(len(a)), np.zeros(len(a)), np.ones(len(a), bool)
        for words, starts, best in zip((ours, theirs), (our_offsets[:-1], their_offsets[:-1]), found, strict=True):
            shared += np.add.reduceat(self.word_bits[words] * best, starts)
            total += np.add.reduceat(self.word_bits[words], starts)
            at_odds &= np.minimum.reduceat(best, starts) == 0
        return shared / total * np.where(at_odds, _AT_ODDS, 1)

    def misplaced(self, other: "Words", a: Indices, b: Indices) -> Indices:
        """The places of the pairs of rows in which a has here what b has in the `other` column, and one seldom is."""
        x, y, ours, theirs = self.codes[a], other.codes[b], self.wholes, other.wholes
        at = np.flatnonzero((x >= 0) & (y >= 0) & (ours.letters[x] == theirs.letters[y]))
        x, y = x[at], y[at]
        return at[(ours.texts[x] == theirs.texts[y]) & _is_slip(ours.uses[x], theirs.uses[y])]

    def tokens(self) -> tuple[Indices, Floats]:
        # A word that one row has finds no other.
        kept = np.flatnonzero(self.vocabulary.uses[self.words] > 1)
        owners = np.searchsorted(self.offsets, kept, "right") - 1
        places = np.arange(len(kept)) - np.searchsorted(owners, owners)
        table = np.full((len(self.bits), min(places.max(initial=0) + 1, _SEARCHED_WORDS)), -1)
        first = places < _SEARCHED_WORDS
        table[owners[first], places[first]] = self.words[kept[first]]
        return table, self.word_bits

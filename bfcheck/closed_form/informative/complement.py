"""The normal probability outside a union of polyhedra, without subtracting from 1 where that loses accuracy."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import special

from bfcheck.closed_form.informative.probability import BLOCKS, TOLERANCE, Probability, from_blocks, probability
from bfcheck.problems.hypotheses.polyhedra import HalfSpaces
from bfcheck.support.sobol import sobol_blocks

# Past these counts the exact decompositions give way to sampling, so the cost is never exponential.
_MOST_INTERSECTIONS = 40
_MOST_CELLS = 300
# Points in a block, and the share of them outside from which they are simply counted.
_POINTS, _COUNTABLE = 4096, 0.01
# Splitting keeps this share at each level, and then moves the points so many times, at about this acceptance.
_LEVEL_SHARE, _LEVEL_MOVES, _LEVEL_ACCEPTANCE = 0.25, 10, 0.35
# The relative error of a first look at each cell, which only decides how well it must be known.
_ROUGH = 0.1
_NOTHING = Probability(-math.inf, 0.0)


class NormalVector:
    """x = mean + factor @ Z, for a standard normal Z."""

    def __init__(self, mean: np.ndarray, factor: np.ndarray, seed: int) -> None:
        self.mean, self.factor, self.seed = mean, factor, seed

    def standardised(self, region: HalfSpaces) -> HalfSpaces:
        """The region in terms of Z."""
        return HalfSpaces(region.rows @ self.factor, region.bounds - region.rows @ self.mean)

    def of(self, region: HalfSpaces, tolerance: float = TOLERANCE, part: int = 0) -> Probability:
        """The probability of a region."""
        return probability(self.standardised(region), tolerance, self.seed + 2 * part)


class Outside:
    """Everything outside some polyhedra. The geometry is worked out once and serves every distribution."""

    def __init__(self, regions: Sequence[HalfSpaces]) -> None:
        self.regions = regions

    @cached_property
    def _intersections(self) -> list[tuple[int, HalfSpaces]] | None:
        """Each non-empty intersection of two or more regions with its sign in inclusion-exclusion."""
        found: list[tuple[int, HalfSpaces]] = []
        waiting = [(place, 1, region) for place, region in enumerate(self.regions)]
        while waiting:
            last, sign, region = waiting.pop()
            for place in range(last + 1, len(self.regions)):
                if not (both := region.meet(self.regions[place])).empty:
                    found.append((-sign, both))
                    waiting.append((place, -sign, both))
                if len(found) > _MOST_INTERSECTIONS:
                    return None
        return [(sign, region.only(region.essential())) for sign, region in found]

    @cached_property
    def _cells(self) -> list[HalfSpaces] | None:
        """Disjoint polyhedra that fill the outside: in each region, some constraint is the first to fail."""
        cells = [self.regions[0].only([])]
        for region in self.regions:
            count = len(region.bounds)
            exits = [region.only(slice(place + 1)).reversed_at(place) for place in range(count)]
            if len(self.regions) == 1:
                return exits
            split = []
            for cell in cells:
                pieces = [cell] if cell.meet(region).empty else [cell.meet(way) for way in exits]
                split += [piece for piece in pieces if not piece.empty]
                if len(split) > _MOST_CELLS:
                    return None
            cells = split
        return [cell.only(cell.essential()) for cell in cells]

    def probability(self, normal: NormalVector, inside: Sequence[Probability]) -> Probability:
        """The probability of the outside, given that of each region."""
        if len(self.regions) == 1:
            rest = inside[0].complement()
            return rest if rest.error <= TOLERANCE else self._by_cells(normal)
        if len(parts := self._independent_parts(normal)) > 1:
            each = [
                Outside([self.regions[at] for at in part]).probability(normal, [inside[at] for at in part])
                for part in parts
            ]
            return Probability(sum(part.log for part in each), sum(part.error for part in each))
        rest = self._by_subtraction(normal, inside)
        if rest.error <= TOLERANCE:
            return rest
        return (
            self._by_cells(normal)
            if self._cells is not None
            else min(rest, self._by_sampling(normal), key=lambda p: p.error)
        )

    def _independent_parts(self, normal: NormalVector) -> list[np.ndarray]:
        rows = np.concatenate([region.rows for region in self.regions]) @ normal.factor
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
        owner = np.repeat(np.eye(len(self.regions)), [len(region.bounds) for region in self.regions], axis=0)
        linked = owner.T @ (abs(rows @ rows.T) > 1e-13) @ owner > 0
        for _ in range(len(linked).bit_length()):
            linked = linked @ linked
        return [np.flatnonzero(linked[first]) for first in np.unique(linked.argmax(axis=1))]

    def _by_subtraction(self, normal: NormalVector, inside: Sequence[Probability]) -> Probability:
        terms = [(math.exp(each.log), each.error) for each in inside]
        total = sum(size for size, _ in terms)
        # The overlaps cannot exceed what the largest region leaves of the total.
        slack = total - max(size for size, _ in terms)
        if slack > TOLERANCE * (1 - total) / 4 and self._intersections is not None:
            if (
                len(self._intersections) > 3
                and self._cells is not None
                and len(self._cells) <= len(self._intersections)
            ):
                return Probability(0.0, math.inf)
            overlaps = [(sign, normal.of(region, part=at)) for at, (sign, region) in enumerate(self._intersections, 1)]
            terms = terms + [(sign * math.exp(each.log), each.error) for sign, each in overlaps]
            slack = 0.0
        rest = 1 - sum(size for size, _ in terms)
        error = slack + sum(abs(size) * error for size, error in terms if size)
        return Probability(math.log(rest), error / rest) if rest > error else Probability(0.0, math.inf)

    def _by_cells(self, normal: NormalVector) -> Probability:
        if not self._cells:
            return _NOTHING
        rough = [normal.of(cell, _ROUGH, at) for at, cell in enumerate(self._cells, 1)]
        shares = special.softmax([each.log for each in rough])
        # Independent errors add in quadrature, so a small cell may be known less well.
        allowed = TOLERANCE / np.sqrt(shares + 1e-300)
        parts = [
            each if each.error <= tolerance or not share else normal.of(cell, tolerance, at)
            for at, (cell, each, tolerance, share) in enumerate(zip(self._cells, rough, allowed, shares), 1)
        ]
        total = float(np.logaddexp.reduce([each.log for each in parts]))
        errors = [math.exp(each.log - total) * each.error for each in parts if each.log > -math.inf]
        return Probability(total, math.hypot(*errors))

    def _by_sampling(self, normal: NormalVector) -> Probability:
        """Count Sobol points outside the regions. If few are, approach the outside by levels (splitting)."""
        rows, bounds = map(np.concatenate, zip(*map(normal.standardised, self.regions)))
        lengths = np.linalg.norm(rows, axis=1)
        starts = np.cumsum([0] + [len(region.bounds) for region in self.regions[:-1]])
        rng, dim = np.random.default_rng(normal.seed), rows.shape[1]

        def depth(points: np.ndarray) -> np.ndarray:
            """How far each point lies inside the region that it is deepest in; negative outside them all."""
            return np.minimum.reduceat((rows @ points.T - bounds[:, None]) / lengths[:, None], starts).max(axis=0)

        def normal_points(count: int) -> np.ndarray:
            return special.ndtri(sobol_blocks(1, count, dim, rng)[0])

        if np.mean(depth(normal_points(_POINTS)) < 0) > _COUNTABLE:
            count = 2 ** min(18, (2**24 // (dim + len(rows))).bit_length())
            shares = [
                np.mean([np.mean(depth(piece) < 0) for piece in np.split(normal_points(count), count // _POINTS)])
                for _ in range(BLOCKS)
            ]
            return from_blocks(np.log(shares))

        def by_levels() -> float:
            points, log_share, stride = normal_points(_POINTS), 0.0, 0.6
            depths = depth(points)
            while True:
                level = max(float(np.quantile(depths, _LEVEL_SHARE)), 0.0)
                kept = np.flatnonzero(depths < level)
                if not len(kept) or stride < 1e-6:
                    return -math.inf
                log_share += math.log(len(kept) / len(depths))
                if level == 0:
                    return log_share
                chosen = np.resize(rng.permutation(kept), len(depths))
                points, depths = points[chosen], depths[chosen]
                for _ in range(_LEVEL_MOVES):
                    trial = math.sqrt(1 - stride**2) * points + stride * rng.standard_normal(points.shape)
                    accepted = (trial_depths := depth(trial)) < level
                    points[accepted], depths[accepted] = trial[accepted], trial_depths[accepted]
                    stride = min(stride * math.exp(accepted.mean() - _LEVEL_ACCEPTANCE), 1.0)

        return from_blocks(np.array([by_levels() for _ in range(BLOCKS)]))

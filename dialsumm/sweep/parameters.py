"""A sweep's parameters. As in W&B, a distribution turns a quantile into a value."""

import math
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from statistics import NormalDist
from typing import Any, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, field_validator, model_validator

from dialsumm.config.section import Section
from dialsumm.errors import suggestion

BOUNDS = {"min", "max"}
_CONTINUOUS = {  # the keys that each takes
    "uniform": BOUNDS,
    "log_uniform": BOUNDS,
    "log_uniform_values": BOUNDS,
    "normal": {"mu", "sigma"},
    "log_normal": {"mu", "sigma"},
    "beta": {"a", "b"},
}
KEYS = {
    "constant": {"value"},
    "categorical": {"values"},
    "categorical_w_probabilities": {"values", "probabilities"},
    "int_uniform": BOUNDS,
    "inv_log_uniform": BOUNDS,
    "inv_log_uniform_values": BOUNDS,
    **_CONTINUOUS,
    **{f"q_{name}": keys | {"q"} for name, keys in _CONTINUOUS.items()},
}
OPTIONAL = {"mu", "sigma", "q", "a", "b"}
EDGE = 1e-9  # quantiles stay this far from 0 and 1


class Parameter(Section):
    distribution: str
    value: Any = None
    values: list[Any] = Field(default=[], min_length=1)
    probabilities: list[NonNegativeFloat] = Field(default=[])
    min: float = 0
    max: float = 0
    q: PositiveFloat = 1
    mu: float = 0
    sigma: PositiveFloat = 1
    a: PositiveFloat = 1
    b: PositiveFloat = 1

    @field_validator("q", mode="wrap")
    @classmethod
    def _a_whole_step_gives_whole_numbers(cls, given: Any, check: Callable[[Any], float]) -> float:
        return given if check(given) and isinstance(given, int) else float(given)

    @model_validator(mode="before")
    @classmethod
    def _infer_the_distribution(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            raise ValueError("give value, values, or min and max")
        if "probabilities" in given and given.get("distribution") in (None, "categorical"):
            return given | {"distribution": "categorical_w_probabilities"}
        whole = all(isinstance(given.get(bound), int) for bound in BOUNDS)
        ranged = "int_uniform" if whole else "uniform"
        kind = "constant" if "value" in given else "categorical" if "values" in given else ranged
        return {"distribution": kind} | given

    @model_validator(mode="after")
    def _fits_its_distribution(self) -> Self:
        kind, given = self.distribution, self.model_fields_set - {"distribution"}
        if kind not in KEYS:
            raise ValueError(f"there is no distribution {kind}.{suggestion(kind, KEYS)}")
        if missing := KEYS[kind] - OPTIONAL - given:
            raise ValueError(f"{kind} needs {' and '.join(sorted(missing))}")
        if extra := given - KEYS[kind]:
            raise ValueError(f"{kind} takes no {' or '.join(sorted(extra))}")
        if self.min > self.max:
            raise ValueError("min must not be above max")
        if kind.endswith("_values") and self.min <= 0:
            raise ValueError(f"{kind} needs a min above 0")
        if kind.endswith("log_uniform") and max(-self.min, self.max) > 100:
            raise ValueError(f"the bounds of {kind} are logarithms. Use {kind}_values")
        if "probabilities" in given and not (
            len(self.probabilities) == len(self.values) and math.isclose(sum(self.probabilities), 1)
        ):
            raise ValueError("give a probability for each value, with a sum of 1")
        return self

    @property
    def choices(self) -> list[Any]:
        """Empty, for a range or a density."""
        if self.distribution == "constant":
            return [self.value]
        return list({repr(value): value for value in self.values}.values())

    def grid(self) -> Iterator[Any]:
        """Every value, if they can be counted. W&B's for q_uniform are `arange(min, max, q)`."""
        yield from self.choices
        if self.distribution == "int_uniform":
            yield from range(math.ceil(self.min), math.floor(self.max) + 1)
        elif self.distribution == "q_uniform":
            first = int(self.min) if self.min == int(self.min) else self.min
            for count in range(max(1, math.ceil((self.max - self.min) / self.q))):
                yield _tidy(round(first + count * self.q, 15))  # or -0.3 + 3 * 0.1 is not 0

    def probes(self) -> Sequence[Any]:
        """Values that a recipe must accept: a usual one first, then any extremes."""
        usual = 1 / math.sqrt(5)  # not round, so that a key of whole numbers refuses it
        quantiles = (usual, 0, 1) if KEYS[self.distribution] >= BOUNDS else (usual,)
        return self.choices or [self.at(quantile) for quantile in quantiles]

    def at(self, quantile: float) -> Any:
        quantile = min(max(quantile, EDGE), 1 - EDGE)
        if self.choices:
            values = self.values or self.choices
            ends = list(accumulate(self.probabilities or [1.0] * len(values)))
            return values[bisect(ends, quantile * ends[-1])]
        if self.distribution == "int_uniform":
            return math.floor(self.min + quantile * (self.max - self.min + 1))
        value = self._continuous(quantile)
        return _tidy(round(value / self.q) * self.q if "q" in KEYS[self.distribution] else value)

    def _continuous(self, quantile: float) -> float:
        match self.distribution.removeprefix("q_"):
            case "uniform":
                return self.min + quantile * (self.max - self.min)
            case "log_uniform":
                return math.exp(self.min + quantile * (self.max - self.min))
            case "inv_log_uniform":
                return math.exp(-self.max + quantile * (self.max - self.min))
            case "log_uniform_values" | "inv_log_uniform_values":  # one and the same density
                return self.min * (self.max / self.min) ** quantile
            case "normal":
                return NormalDist(self.mu, self.sigma).inv_cdf(quantile)
            case "log_normal":
                return math.exp(min(NormalDist(self.mu, self.sigma).inv_cdf(quantile), 700))
        from scipy.special import betaincinv

        return float(betaincinv(self.a, self.b, quantile))


def _tidy(number: float) -> float:
    """0.3, and not 0.30000000000000004."""
    return number if isinstance(number, int) else float(f"{number:.12g}")

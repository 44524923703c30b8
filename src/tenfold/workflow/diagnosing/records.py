"""What the diagnosis and the explanation hold. All of it comes from training rows."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class CurvePoint:
    """Log loss or squared error, after learning from so many rows."""

    rows: int
    training_loss: float
    validation_loss: float
    error: float  # the standard error of the validation loss


@dataclass(frozen=True)
class Remedy:
    name: str  # such as "a stronger penalty"
    treats: str  # "variance" or "bias"
    change: float | None  # in the loss, as a share of it; negative is better; None if untried
    interval: list[float] | None  # 95%
    message: str


@dataclass(frozen=True)
class Diagnosis:
    verdict: str  # "underfit", "overfit" or "balanced"
    message: str
    advice: str = ""  # what to do next, in a sentence or two
    remedies: list[Remedy] = field(default_factory=list)
    curve: list[CurvePoint] = field(default_factory=list)
    curve_model: str = ""  # the learner that the curve and the remedies were measured on


@dataclass(frozen=True)
class Effect:
    """How much a column matters, and how the prediction moves with it."""

    column: str
    kind: str
    importance: float  # the rise in the loss when it is shuffled, as a share of the loss
    error: float  # the standard error of that
    # Empty for all but the leading columns. Numbers and dates are floats, and labels are strings.
    values: list[float] | list[str] = field(default_factory=list)
    responses: list[float] = field(default_factory=list)
    response: str = ""  # what they are, such as "chance of 'yes'"


@dataclass(frozen=True)
class Miss:
    """One of the worst-predicted rows, out of fold."""

    place: str  # such as "line 7 of a.csv"
    actual: str
    predicted: str
    cells: dict[str, str]  # its values in the leading columns


@dataclass(frozen=True)
class Segment:
    """Rows on which the out-of-fold loss is unusually high."""

    condition: str  # such as "age is 60 or more"
    rows: int
    ratio: float  # their mean loss over that of all rows


@dataclass(frozen=True)
class Insights:
    effects: list[Effect] = field(default_factory=list)  # the most important first
    misses: list[Miss] = field(default_factory=list)
    segments: list[Segment] = field(default_factory=list)
    method: str = ""  # a sentence on how importance was measured

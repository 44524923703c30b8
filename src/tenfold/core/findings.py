"""What Tenfold noticed about the data, and what it did about it."""

from dataclasses import dataclass
from typing import Literal

Action = Literal["dropped", "adjusted", "noted"]


@dataclass(frozen=True)
class Finding:
    kind: str
    columns: list[str]
    action: Action
    message: str

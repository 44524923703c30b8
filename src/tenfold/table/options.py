"""The user's overrides of what the reader would otherwise work out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tenfold.core.errors import InputError
from tenfold.core.wording import listing

KINDS = ("number", "category", "date", "text")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    sheet: str | int | None = None  # a name, or a position from 1
    separator: str | None = None
    encoding: str | None = None
    header_row: int | None = None  # its line or row, from 1; 0 for no header
    footer_rows: int | None = None
    decimal: str | None = None
    date_order: str | None = None
    case: str | None = None
    blank: Sequence[str] = ()
    not_blank: Sequence[str] = ()
    kind: Mapping[str, str] = field(default_factory=dict)
    join: Sequence[object] = ()
    on: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name in ("blank", "not_blank", "join", "on"):
            value = getattr(self, name)
            if not isinstance(value, list | tuple):
                value = [] if value is None else [value]
            object.__setattr__(self, name, value if name == "join" else list(map(str, value)))
        object.__setattr__(self, "kind", self.kind or {})
        if self.separator in ("tab", "\\t"):
            object.__setattr__(self, "separator", "\t")
        for option, value, allowed in [
            ("--decimal", self.decimal, (".", ",")),
            ("--date-order", self.date_order, ("dmy", "mdy", "ymd")),
            ("--case", self.case, ("keep", "fold")),
            *((f"The kind of {column!r}", kind, KINDS) for column, kind in self.kind.items()),
        ]:
            if value is not None and value not in allowed:
                raise InputError(f"{option} must be one of {listing(allowed)}, not {value!r}.")
        if self.separator is not None and (
            len(self.separator.encode()) != 1 or self.separator in '"\r\n'
        ):
            raise InputError(
                f"--separator must be one character, or 'tab', not {self.separator!r}."
            )
        if min(self.header_row or 0, self.footer_rows or 0) < 0:
            raise InputError("--header-row and --footer-rows cannot be negative.")
        if self.on and (not self.join or len(self.on) not in (1, len(self.join))):
            raise InputError("Give --on COLUMN once for all the --join files, or once for each.")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise InputError(
                f"--encoding {self.encoding!r} is unknown. Try 'utf-8' or 'cp1252'."
            ) from None

    @property
    def day_first(self) -> bool | None:
        """For dates that end in their year, about which ymd says nothing."""
        return {"dmy": True, "mdy": False}.get(self.date_order or "")

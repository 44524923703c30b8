"""Which spellings mean that a cell is blank."""

from collections.abc import Collection, Sequence

import polars as pl

from tenfold.table.options import ReadOptions

_ERRORS = r"#(N/A( N/A)?|NA|NV|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|SPILL!|CALC!|ERROR!|WERT!)"
_MARKS = r"\\N|\?+|\.+|\*\*+|[-–—]+"
# Among labels, case tells a blank from sodium (Na), and "None" and "unknown" are often real.
_AMONG_LABELS = rf"^(|NA|na|NaN|nan|NAN|NULL|null|<NA>|NaT|(?i:n/a|n\.a\.?|{_ERRORS})|{_MARKS})$"
_WORDS = r"none|nil|missing|unknown|undefined|\(blank\)|\(null\)|n\.?d\.?|-nan"
_AMONG_VALUES = rf"(?i){_AMONG_LABELS}|^({_WORDS}|\*|…|#+)$"

# ISO 3166 countries, with the codes that are commonly used beside them and those of continents.
_PLACE_CODES = frozenset(
    """AD AE AF AG AI AL AM AO AQ AR AS AT AU AW AX AZ BA BB BD BE BF BG BH BI BJ BL BM BN BO BQ BR
    BS BT BV BW BY BZ CA CC CD CF CG CH CI CK CL CM CN CO CR CU CV CW CX CY CZ DE DJ DK DM DO DZ EC
    EE EG EH ER ES ET FI FJ FK FM FO FR GA GB GD GE GF GG GH GI GL GM GN GP GQ GR GS GT GU GW GY HK
    HM HN HR HT HU ID IE IL IM IN IO IQ IR IS IT JE JM JO JP KE KG KH KI KM KN KP KR KW KY KZ LA LB
    LC LI LK LR LS LT LU LV LY MA MC MD ME MF MG MH MK ML MM MN MO MP MQ MR MS MT MU MV MW MX MY MZ
    NC NE NF NG NI NL NO NP NR NU NZ OM PA PE PF PG PH PK PL PM PN PR PS PT PW PY QA RE RO RS RU RW
    SA SB SC SD SE SG SH SI SJ SK SL SM SN SO SR SS ST SV SX SY SZ TC TD TF TG TH TJ TK TL TM TN TO
    TR TT TV TW TZ UA UG UM US UY UZ VA VC VE VG VI VN VU WF WS YE YT ZA ZM ZW
    UK EL XK EU OC AN ASIA APAC EMEA LATAM""".split()  # noqa: SIM905
)


def is_blank(texts: pl.Series, options: ReadOptions, *, among_labels: bool) -> pl.Series:
    """Which of the stripped `texts` are blank."""
    blank = texts.str.contains(_AMONG_LABELS if among_labels else _AMONG_VALUES)
    if options.blank or options.not_blank:
        blank = (blank & ~texts.is_in(list(options.not_blank))) | texts.is_in(list(options.blank))
    return blank


def labels_like_blanks(blanks: Collection[str], others: Sequence[str]) -> tuple[str, ...]:
    """Which of the blank spellings the `others` in their column show to be labels."""
    labels: list[str] = []
    if "NA" in blanks and (len(others) >= 2 or "EU" in others):
        places = sum(label.upper() in _PLACE_CODES for label in others)
        labels += ["NA"] if places >= 0.8 * len(others) else []
    if "+" in others:
        labels += [sign for sign in ("-", "--") if sign in blanks]
    if "*" in others:
        labels += sorted(stars for stars in blanks if set(stars) == {"*"})
    return tuple(labels)

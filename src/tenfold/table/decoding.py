"""A text file as chunks of UTF-8, each of whole lines that end in a plain newline."""

import codecs
import io
import math
from collections.abc import Callable, Iterator
from typing import IO

import charset_normalizer

from tenfold.core.errors import InputError

CHUNK = 1 << 22
_STRETCH = 1 << 18
_NAMES = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}


def find_encoding(opener: Callable[[], IO[bytes]], source: str) -> str:
    with opener() as stream:
        # Plain ASCII fits several encodings, so the first stretch that is anything else decides.
        stretches = iter(lambda: stream.read(_STRETCH), b"")
        telling = next((part for part in stretches if not part.isascii()), b"")
        telling += b"" if telling[:2] in (codecs.BOM_LE, codecs.BOM_BE) else stream.readline(CHUNK)
    # The library would rather call unusual UTF-8 Windows-1252, so it is only asked which ones fit.
    fits = charset_normalizer.from_bytes(telling, cp_isolation=[*_NAMES], threshold=math.inf)
    for encoding, name in _NAMES.items():
        if any(encoding in fit.could_be_from_charset for fit in fits):
            return name
    raise undecodable(source, "UTF-8, UTF-16 or Windows-1252")


def undecodable(source: str, encoding: str) -> InputError:
    return InputError(
        f"{source} is not text in {encoding}. Save it as CSV in UTF-8, or name its encoding with "
        "--encoding."
    )


def read_chunks(stream: IO[bytes], encoding: str, source: str, whole: bool) -> Iterator[bytes]:
    """Text that is UTF-8 already is passed on as it is, and checked when its cells are read."""
    as_it_is = whole and codecs.lookup(encoding).name == "utf-8"
    text, size = io.TextIOWrapper(stream, encoding), -1 if whole else CHUNK
    while chunk := stream.read() if as_it_is else (text.read(size) + text.readline()).encode():
        if b"\0" in chunk:
            # Some exports pad text with zero bytes, but a file that is full of them is not text.
            if chunk.count(b"\0") > len(chunk) // 4:
                raise undecodable(source, encoding)
            chunk = chunk.replace(b"\0", b"")
        if b"\r" in chunk:
            chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        # Files that were joined end to end have a byte-order mark at the start of each.
        chunk = chunk.replace(codecs.BOM_UTF8, b"") if 0xEF in chunk else chunk
        yield chunk if chunk.endswith(b"\n") else chunk + b"\n"

"""Starting a command, and ending it plainly on a mistake or on Ctrl-C."""

import gc
import os
import signal
import sys
from typing import NoReturn

from tenfold.cli.commands import app
from tenfold.core.errors import InputError
from tenfold.core.files import discard_unfinished
from tenfold.core.wording import printable

_MISTAKE = 2
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def main() -> None:
    signal.signal(signal.SIGINT, _stop_now)
    signal.signal(signal.SIGTERM, _stop_now)
    # A local cluster's helper process would report the locks that it frees after Ctrl-C.
    os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")
    # Importing the libraries makes a great many objects that are never garbage.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    for stream in (sys.stdout, sys.stderr):
        # A label that the terminal's encoding lacks must not end the run.
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="tenfold")
    except InputError as error:
        _fail(str(error))
    except OSError as error:
        _fail(
            f"{error.filename}: {error.strerror}."
            if error.filename
            else f"{error.strerror or error}."
        )
    except MemoryError:
        _fail("There is not enough memory. Use fewer rows or columns, or a larger machine.")
    finally:
        # The process is about to end, so nothing is gained by looking for garbage first.
        gc.freeze()


def _fail(message: str) -> NoReturn:
    print(f"Error: {printable(message)}", file=sys.stderr)
    sys.exit(_MISTAKE)


def _stop_now(number: int, _: object) -> NoReturn:
    """An exception could be swallowed by the compiler, or wait for other threads; so exit here."""
    discard_unfinished()
    show_cursor = b"\x1b[?25h\n" if sys.stderr.isatty() else b""
    os.write(sys.stderr.fileno(), show_cursor + b"Stopped.\n")
    os._exit(128 + number)

"""The command line: arguments, progress and messages."""

import time

STARTED = time.monotonic()

from pathlib import Path

import pytest


@pytest.mark.parametrize(("kind", "n_cases"), [("tables", 1000), ("models", 1500)])
def test_damaged_files_give_a_result_or_a_refusal(python, output_of, kind, n_cases):
    """In a process of its own, which may crash. CI runs it with the kernels' indices checked."""
    arguments = "-m", "tests.hardship.fuzzing", kind, 0, n_cases
    printed = output_of(python(*arguments, cwd=Path(__file__).parents[2]))
    assert printed.split()[-1] == str(n_cases - 1)

"""The Python examples in the manual run as they are written."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
EXAMPLES = [
    pytest.param(code, id=page.name)
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    for code in re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
]


@pytest.mark.parametrize("code", EXAMPLES)
def test_example(code, customers, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    customers.rename(columns={"left": "y"}).to_csv("data.csv", index=False)
    customers[:3].drop(columns="left").to_csv("new.csv", index=False)
    exec(code, {})
    assert capsys.readouterr().out


@pytest.mark.parametrize("name", ["digits", "regularisers", "cliff"])
def test_a_runnable_example(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
    assert len(list(tmp_path.glob("*.png"))) == 1

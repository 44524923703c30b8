"""The examples in the manual run as they are written, and its links lead somewhere."""

import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pytest
import typer

import tenfold
from tenfold.cli.commands import app

ROOT = Path(__file__).parents[1]
PAGES = {
    page: page.read_text(encoding="utf-8")
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
}
EXAMPLES = [
    pytest.param(code, id=page.name)
    for page, text in PAGES.items()
    for code in re.findall(r"```python\n(.*?)```", text, re.DOTALL)
]


def commands_in(text):
    lines = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("tenfold ")]


@pytest.fixture(autouse=True)
def _files(customers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    customers.rename(columns={"left": "y"}).to_csv("data.csv", index=False)
    customers[:3].reset_index(names="id").to_csv("new.csv", index=False)
    customers.reset_index(names="id").to_csv("customers.csv", index=False)
    for name in ("orders.csv", "new_orders.csv"):
        Path(name).write_text(
            "customer_id,paid\n" + "".join(f"{n // 2},{n % 7}\n" for n in range(99))
        )


@pytest.mark.parametrize("code", EXAMPLES)
def test_example(code, capsys):
    exec(code, {})
    assert capsys.readouterr().out


@pytest.mark.parametrize("page", [p for p in PAGES if commands_in(PAGES[p])], ids=lambda p: p.name)
def test_a_pages_commands_in_their_order(page, capsys):
    group = typer.main.get_command(app)
    for name, *arguments in commands_in(PAGES[page]):
        # Those for a cluster name other machines, so they are only parsed.
        if "--scheduler" in arguments:
            assert group.commands[name].make_context(name, arguments).params["scheduler"]
        else:
            assert not group.main([name, *arguments], standalone_mode=False)
            assert any(capsys.readouterr())


@pytest.mark.filterwarnings("ignore")
def test_the_textbooks_calls(rng):
    names = {n: getattr(m, n) for m in (tenfold, tenfold.metrics) for n in m.__all__}
    X = rng.random((60, 4))
    y = np.digitize(X[:, 0], [0.5])
    rows = re.findall(r"^\|.* \| (.*) \|$", PAGES[ROOT / "docs" / "textbook.md"], re.MULTILINE)
    calls = [call for row in rows for call in re.findall(r"`(.*?)`", row) if call[-1] != "_"]
    assert len(calls) > 70
    for call in calls:
        made = eval(call, names)
        assert made.fit(X, y).n_features_in_ == 4 if "(" in call else callable(made)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (page.parent / path).resolve() if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", PAGES[target], re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.parametrize("name", ["digits", "regularisers", "cliff"])
def test_a_runnable_example(name, tmp_path):
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
    assert len(list(tmp_path.glob("*.png"))) == 1

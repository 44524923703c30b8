"""Files of a released format must open for ever, so those in format-*/ are never written again.

`python -m tests.store.test_released_files` adds those that the current format lacks.
"""

from pathlib import Path

import gymnasium
import numpy as np
import pytest
from sklearn.base import is_classifier
from sklearn.utils import get_tags

import tenfold
from tenfold.store.model_file import FORMAT_VERSION
from tests.estimators import AGENTS, CLASSES, answer, quick

HERE = Path(__file__).parent
ESTIMATORS = [cls.__name__ for cls in (*CLASSES, *AGENTS)]
RUNS = {
    "fit-linear": "amount",
    "fit-boosting": "label",
    "fit-spline": "amount",
    "fit-mlp": "label",
    "explore": None,
}

STEPS = np.arange(120)
X = np.column_stack([np.sin(STEPS), STEPS % 4, np.cos(STEPS / 3)])
AMOUNTS = X[:, 0] + X[:, 1] % 2
ROWS = [
    {
        "id": step % 30,
        "number": None if step % 11 == 0 else X[step, 0],
        "few": "abcd"[step % 4],
        "many": f"shop{step % 40}",
        "day": f"{1 + step % 28}/{1 + step % 12}/2024",
        "note": f"a note about case {step} of kind {step % 2}",
    }
    for step in STEPS.tolist()
]
JOINED = [{"id": step % 30, "paid": step} for step in range(60)]


def answers(model):
    if isinstance(model, tuple(AGENTS)):
        return model.predict(np.arange(8))
    if isinstance(model, tenfold.ClusterModel):
        return (
            model.transform(ROWS[:8], join=[JOINED])
            + model.predict(ROWS[:8], join=[JOINED])[:, None]
        )
    if isinstance(model, tenfold.Model):
        predict = model.predict if model.target.task == "regression" else model.predict_proba
        return predict(ROWS[:8], join=[JOINED])
    return answer(model, rows_for(model)[:8])


def rows_for(model):
    return abs(X) if get_tags(model).input_tags.positive_only else X


def fitted(name):
    labels = np.array(["x", "y", "z"])[np.digitize(AMOUNTS, [0, 1])]
    if name == "explore":
        return tenfold.explore(ROWS, clusters=2, join=[JOINED], on="id").model
    if getattr(tenfold, name, None) in AGENTS:
        return getattr(tenfold, name)(2000, random_state=0).fit(gymnasium.make("CliffWalking-v1"))
    if name in RUNS:
        targets = (AMOUNTS if RUNS[name] == "amount" else labels).tolist()
        rows = [row | {"y": y} for row, y in zip(ROWS, targets, strict=True)]
        return tenfold.fit(
            rows, "y", models=name.removeprefix("fit-"), join=[JOINED], on="id", folds=2
        ).model
    model = quick(getattr(tenfold, name))
    small = {"n_estimators": 2, "max_depth": 2, "categorical_features": [1], "n_components": 2}
    small |= {"max_iter": 2} if "Boosting" in name else {}
    model.set_params(**{key: small[key] for key in small.keys() & model.get_params()})
    return model.fit(
        rows_for(model), labels if is_classifier(model) or name == "SelectKBest" else AMOUNTS
    )


@pytest.mark.filterwarnings("ignore:These rows have drifted")
@pytest.mark.parametrize(
    "path", sorted(HERE.glob("format-*/*.tenfold")), ids=lambda path: path.stem
)
def test_a_released_file_gives_its_predictions(path):
    got, expected = answers(tenfold.load(path)), np.loadtxt(path.with_suffix(".txt"))
    # The networks of `fit` compute in float32, whose rounding depends on the processor.
    tolerance = 1e-4 if path.stem == "fit-mlp" else 1e-9
    np.testing.assert_allclose(np.squeeze(got), expected, rtol=tolerance, atol=tolerance / 1000)


def test_every_class_has_a_file_in_the_current_format():
    assert {path.stem for path in HERE.glob(f"format-{FORMAT_VERSION}/*.tenfold")} == {
        *ESTIMATORS,
        *RUNS,
    }


if __name__ == "__main__":
    (folder := HERE / f"format-{FORMAT_VERSION}").mkdir(exist_ok=True)
    for name in [*ESTIMATORS, *RUNS]:
        if not (path := folder / f"{name}.tenfold").exists():
            tenfold.save(model := fitted(name), path)
            np.savetxt(path.with_suffix(".txt"), answers(model))

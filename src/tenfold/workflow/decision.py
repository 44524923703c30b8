"""A model's threshold in plain words, and whether further rows bear it out."""

import math

from tenfold.core.findings import Finding
from tenfold.workflow.model import Model
from tenfold.workflow.scoring import Outcome
from tenfold.workflow.threshold import Flagging


def describe_decision(model: Model, outcome: Outcome, is_unseen: bool) -> tuple[str, list[Finding]]:
    """The rows are not `is_unseen` if they set the threshold, and then they confirm nothing."""
    findings = _floors_out_of_reach(model)
    if model.threshold is None or model.target.positive is None:
        return "", findings
    floors = " and ".join(f"{name} of at least {_percent(f)}" for name, f in model.floors.items())
    aim = f"for a {floors}" if floors else "for the best F1"
    rule = (
        f"A row is called {model.target.labels[model.target.positive]!r} from a probability of "
        f"{model.threshold:.3g}, set on the training rows "
        + (f"as near as they allow to a {floors}." if findings else f"{aim}.")
    )
    if not is_unseen:
        return f"{rule} No rows were held out to confirm it.", findings
    flagging = Flagging.at(model.threshold, *outcome.ranking, outcome.weight)
    verdicts = [_verdict(flagging, name, floor) for name, floor in model.floors.items()]
    if flagging.refutes(model.floors):
        message = (
            f"These rows miss the {floors} by more than chance explains. Ask for more than you "
            "need, or fit again on rows that are like these."
        )
        findings.append(Finding("floor_missed", [], "noted", message))
    return " ".join([rule, _effect(flagging), *verdicts]), findings


def _floors_out_of_reach(model: Model) -> list[Finding]:
    findings = []
    for name, floor in model.floors.items():
        if (assured := model.assured.get(name, 0.0)) < floor:
            way_out = (
                "Lower one of the floors"
                if len(model.floors) > 1
                else "Lower the floor, or add "
                + ("rows of the class to detect" if name == "recall" else "rows or better columns")
            )
            message = (
                f"--min-{name} {floor:g} cannot be met: with 90% confidence, the training rows "
                f"vouch for a {name} of only {math.floor(1000 * assured) / 10}%. The model comes "
                f"as near as it can. {way_out}."
            )
            findings.append(Finding("floor_out_of_reach", [], "noted", message))
    return findings


def _effect(flagging: Flagging) -> str:
    if not flagging.flagged:
        return "It flags none of these rows."
    right = f"{flagging.share('precision'):.1%} of those that it flags are right"
    if not flagging.positives:
        return f"Here there are no such rows, so {right}."
    return f"Here it finds {flagging.share('recall'):.1%} of such rows, and {right}."


def _verdict(flagging: Flagging, name: str, floor: float) -> str:
    if not flagging.total(name):
        return f"These rows cannot test the floor on {name}."
    if flagging.bound(name) >= floor:
        return f"That confirms the floor on {name}."
    if flagging.share(name) >= floor:
        return f"That meets the floor on {name}, though narrowly for so few rows."
    reason = "by more than" if flagging.refutes({name: floor}) else "but by no more than"
    return f"That misses the floor on {name}, {reason} chance explains."


def _percent(share: float) -> str:
    return f"{100 * share:.6g}%"

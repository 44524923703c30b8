"""The sweep's ratios, as text and as a chart."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator
from scipy.stats import gmean

_WORST_SHOWN, _SHORTEST, _LONGEST = 40, 0.25, 256
_COLOURS = {"fit": "#0072b2", "predict": "#e69f00", "one row": "#009e73", "call": "#cc79a7"}


def summary(table):
    sizes = table["draw"].str.extract(r": ([\d,]+\d)")[0].str.replace(",", "").astype(int)
    groups = {"All": table} | dict(iter(table.groupby("job")))
    groups |= {
        "Up to 1,000 rows": table[sizes <= 1000],
        "Up to 50,000": table[(sizes > 1000) & (sizes <= 50_000)],
        "More": table[sizes > 50_000],
    }
    lines = [
        "| Timings | Count | Fastest peer | Under 2× | Under 1× | scikit-learn | Under 1× |",
        "|---|--:|--:|--:|--:|--:|--:|",
    ]
    for name, rows in groups.items():
        ratio, plain = rows["ratio"], rows["to scikit-learn"]
        lines.append(
            f"| {name} | {len(rows)} | {gmean(ratio):.1f}× | {sum(ratio < 2)} | {sum(ratio < 1)} "
            f"| {gmean(plain):.1f}× | {sum(plain < 1)} |"
        )
    fits = table[table["job"] == "fit"].dropna(subset="error").sort_values("error")
    lines.append(f"\nError to scikit-learn's: median {fits['error'].median():.3f}; the worst:")
    lines += [f"{row.error:6.2f} {row.draw}" for row in fits[::-1][:8].itertuples()]
    worst = table[:_WORST_SHOWN].drop(columns="error")
    return "\n".join([*lines, "", worst.to_string(index=False, float_format="{:.2f}".format)])


def chart(table, path):
    table = table.assign(subject=table["draw"].str.partition(":")[0])
    order = table.groupby("subject")["ratio"].agg(gmean).sort_values(ascending=False).index
    figure = Figure((11, 0.09 * len(order) + 1.2), layout="constrained")
    for axes, names in zip(figure.subplots(1, 2), np.array_split(list(order), 2), strict=True):
        places = {name: -place for place, name in enumerate(names)}
        for job, colour in _COLOURS.items():
            rows = table[(table["job"] == job) & table["subject"].isin(names)]
            ratios = rows["ratio"].clip(_SHORTEST, _LONGEST)
            axes.scatter(ratios, rows["subject"].map(places), 12, colour, alpha=0.8, label=job)
        axes.axvline(1, color="black", linewidth=1)
        axes.axvline(3, color="grey", linewidth=1, linestyle=":")
        axes.set(xscale="log", xlim=(0.8 * _SHORTEST, 1.25 * _LONGEST), ylim=(-len(names), 1))
        axes.set_xticks(ticks := [0.3, 1, 3, 10, 30, 100], [f"{tick:g}×" for tick in ticks])
        axes.xaxis.set_minor_locator(NullLocator())
        axes.set_yticks(list(places.values()), names, fontsize=8)
        axes.grid(axis="y", color="#eeeeee")
        axes.set_axisbelow(True)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    figure.suptitle("Times as fast as the fastest peer, for each shape that was drawn")
    figure.savefig(path, dpi=90)

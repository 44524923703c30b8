"""How time and memory grow with ten times the rows: python -m benchmarks.growth"""

import tracemalloc
import warnings

from benchmarks.sweep.draws import Draw, rows_of
from benchmarks.sweep.subjects import SUBJECTS
from benchmarks.sweep.timing import seconds

N_COLUMNS = 16
# Their time is quadratic in the rows. For the rest it is linear, or n log n.
QUADRATIC = ("SVC", "SVR", "AgglomerativeClustering", "silhouette_score", "silhouette_samples")
# Deeper trees, and falling out of the processor's cache, cost up to about this much more.
_SLACK = 2


def cost(subject, n_rows):
    """Seconds, and the peak of what a fit or a call allocates. Kernels allocate nothing."""
    n_classes = 0 if subject.target == "amount" else 2
    X, y, *_ = rows_of(Draw("made", n_rows, N_COLUMNS, "float64", "C", n_classes, subject))
    made = subject.make("tenfold")
    call = made.fit if subject.kind == "estimator" else made
    taken = seconds(lambda: call(X, y), compiles=True)[1]
    tracemalloc.start()
    call(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return taken, peak


def main():
    warnings.simplefilter("ignore")
    largest = {
        s: 20_000 if s.name in QUADRATIC else min(10 * s.most_rows, 500_000) for s in SUBJECTS
    }
    subjects = sorted(SUBJECTS, key=largest.get)
    small, large = ([cost(s, largest[s] // share) for s in subjects] for share in (10, 1))
    print(
        "| Subject | Rows | Seconds | Time grew | MB | Memory grew | |\n|---" + "|--:" * 5 + "|---|"
    )
    for subject, before, after in zip(subjects, small, large, strict=True):
        time, memory = after[0] / before[0], after[1] / before[1]
        expected = 100 if subject.name in QUADRATIC else 10
        is_fine = time < _SLACK * expected and memory < _SLACK * 10
        print(
            f"| {subject.name} | {largest[subject]:,} | {after[0]:.3f} | {time:.1f}× | "
            f"{after[1] / 1e6:.0f} | {memory:.1f}× | {'' if is_fine else 'more than expected'} |"
        )


if __name__ == "__main__":
    main()

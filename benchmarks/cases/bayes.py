"""Naive Bayes and discriminant analysis."""

from benchmarks import data
from benchmarks.case import extra, on_table
from benchmarks.contenders import same_name

PEERS = ("scikit-learn",)
gaussian, multinomial = same_name("GaussianNB"), same_name("MultinomialNB")
linear = same_name("LinearDiscriminantAnalysis")
quadratic = same_name("QuadraticDiscriminantAnalysis")


def codes(n_rows, n_columns, n_classes):
    X, y = data.table(n_rows, n_columns, n_classes)
    return (X + 3).clip(0, 5).astype(int), y


def labelled_digits(n_rows, n_columns):
    X, y = data.digits(n_rows, n_columns)
    return X, y.astype(int)


CASES = [
    on_table("Gaussian naive Bayes", (1_000_000, 50, 5), gaussian, PEERS),
    on_table(
        "multinomial naive Bayes", (300_000, 50_000, 20), multinomial, PEERS, source=data.text
    ),
    extra("Gaussian Bayes, predict", (300_000, 50, 5), gaussian, PEERS, job="predict"),
    extra("Gaussian Bayes, one row", (2_000, 50, 5), gaussian, PEERS, job="one row", calls=2_000),
    extra("Gaussian Bayes, pandas", (300_000, 50, 2), gaussian, PEERS, container="pandas"),
    extra(
        "Gaussian Bayes, float32",
        (300_000, 50, 2),
        gaussian,
        PEERS,
        data_options={"dtype": "float32"},
    ),
    extra(
        "Bernoulli Bayes", (300_000, 50_000, 2), same_name("BernoulliNB"), PEERS, source=data.text
    ),
    extra("categorical Bayes", (200_000, 20, 3), same_name("CategoricalNB"), PEERS, source=codes),
    extra("linear discriminant", (200_000, 50, 5), linear, PEERS),
    extra("quadratic discriminant", (200_000, 50, 5), quadratic, PEERS),
]
if data.DIGITS_FILE.exists():
    CASES += [
        extra(
            "multinomial Bayes, digits", (5_000, 784), multinomial, PEERS, source=labelled_digits
        ),
    ]

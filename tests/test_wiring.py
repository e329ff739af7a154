"""Each setting changes the result, and alike by the command, by Python and in a saved model."""

import importlib
import inspect
import io
import pkgutil
import shlex
from dataclasses import is_dataclass

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import densify
from densify._cli.main import densify as command_group
from densify._options import catalogue
from densify._options.settings import Setting

FEATURES = {"columns": "a,b,kind"}
KNN, PARZEN = {"model": "knn", "k": 7}, {"model": "parzen", "bandwidth": 0.5}
LDA, LOGISTIC, BAYES = {"model": "lda"}, {"model": "logistic"}, {"model": "naive-bayes"}
ONE_COLUMN, TWO_COLUMNS = {"columns": "a"}, {"columns": "a,b"}
DAY_FIRST, MONTH_FIRST = {"date_format": "dmy"}, {"date_format": "mdy"}

# Each row is the settings to start from, and the one that must make a difference.
DECISIONS = [
    (LDA, {"priors": "equal"}),
    (LDA, {"costs": "yes=9"}),
    (LDA, {"threshold": 0.1}),
    (LDA | {"threshold": 0.1}, {"positive": "no"}),
]
COLUMNS = [
    ({"columns": "a,b"}, {"columns": "a"}),
    ({}, {"exclude": "b"}),
    ({"columns": "a,who"}, {"categorical": "who"}),
    ({"columns": "a,when"} | DAY_FIRST, MONTH_FIRST),
]
MISSING = ({"columns": "a,patchy"}, {"missing": "drop"})
COLUMNS_AND_ROWS = [*COLUMNS, MISSING, ({}, {"weights": "w"}), ({}, {"counts": "n"})]
CLASSIFIERS = [
    *DECISIONS,
    *((LDA | base, setting) for base, setting in COLUMNS_AND_ROWS),
    (LDA, {"model": "qda"}),
    (KNN, {"k": 3}),
    ({"model": "knn"}, {"alpha": 0.2}),
    (KNN, {"distance": "manhattan"}),
    (KNN, {"vote": "distance"}),
    (KNN, {"scale": "none"}),
    (PARZEN, {"bandwidth": 1.5}),
    (PARZEN | {"bandwidth": 4}, {"kernel": "epanechnikov"}),
    ({"model": "parzen", "alpha": 5}, {"schedule": "volume"}),
    (LOGISTIC, {"l2": 30}),
    (LOGISTIC | {"l2": 1}, {"degree": 2}),
    (LOGISTIC | {"l2": 1}, {"rbf": 4}),
    (LDA, {"shrinkage": 0.8}),
    (LDA, {"ddof": 0}),
    (BAYES, {"marginal": "kernel"}),
    (BAYES, {"laplace": 20}),
]
LINEAR = {"model": "linear"}
REGRESSORS = [
    *((LINEAR | base, setting) for base, setting in COLUMNS_AND_ROWS),
    (LINEAR, {"interval": 0.5}),
    (LINEAR, {"group": "who"}),
    (LINEAR, {"time": "day"}),
    (LINEAR, {"l2": 30}),
    (LINEAR, {"degree": 2}),
    (LINEAR, {"rbf": 4}),
    (KNN, {"k": 3}),
    (KNN, {"vote": "distance"}),
    (KNN | {"columns": "a,b"}, {"distance": "cosine"}),
    (KNN, {"scale": "none"}),
    (PARZEN, {"bandwidth": 1.5}),
    (PARZEN | {"bandwidth": 4}, {"kernel": "epanechnikov"}),
    ({"model": "parzen", "alpha": 5}, {"alpha": 9}),
    ({"model": "parzen", "alpha": 5}, {"schedule": "volume"}),
    (LINEAR, {"model": "kernel-machine"}),
]
SCHEMES = [
    ({}, {"group": "who"}),
    ({}, {"time": "day"}),
    ({"time": "when"} | DAY_FIRST, MONTH_FIRST),
    ({}, {"seed": 3}),
]
FOLDS = [(KNN | base, setting) for base, setting in SCHEMES]
EITHER_DENSITY = [
    (TWO_COLUMNS, {"columns": "a"}),
    (TWO_COLUMNS, {"exclude": "b"}),
    ({"columns": "w"}, {"log": "w"}),
    ({"columns": "when"} | DAY_FIRST, MONTH_FIRST),
    (TWO_COLUMNS, {"counts": "n"}),
    (ONE_COLUMN, {"by": "kind"}),
    ({"columns": "a,patchy"}, {"missing": "impute"}),
]
DENSITIES = [
    *((command, *row) for command in ("parzen", "knn-density") for row in EITHER_DENSITY),
    ("parzen", {"columns": "a,b"}, {"geo": "a,b"}),
    ("parzen", ONE_COLUMN, {"bandwidth": 0.1}),
    ("parzen", ONE_COLUMN, {"kernel": "biweight"}),
    ("parzen", ONE_COLUMN, {"alpha": 9}),
    ("parzen", TWO_COLUMNS | {"alpha": 9}, {"schedule": "volume"}),
    ("parzen", TWO_COLUMNS, {"covariance": "full"}),
    ("parzen", ONE_COLUMN, {"adaptive": True}),
    ("parzen", {"columns": "w"}, {"bounds": "0:"}),
    ("parzen", {"columns": "day"}, {"period": "day=7"}),
    ("parzen", {"columns": "n", "bandwidth": 0.5}, {"point_mass": 1}),
    ("parzen", ONE_COLUMN, {"weights": "w"}),
    ("knn-density", TWO_COLUMNS, {"k": 3}),
    ("knn-density", TWO_COLUMNS, {"alpha": 2}),
    ("knn-density", TWO_COLUMNS, {"distance": "chebyshev"}),
    ("knn-density", TWO_COLUMNS, {"scale": "standard"}),
]
MONITORS = [
    (FEATURES, {"rate": 0.2}),
    *((FEATURES | base, setting) for base, setting in [*COLUMNS, MISSING]),
    ({"columns": "a,w"}, {"log": "w"}),
    ({"columns": "a,day"}, {"period": "day=7"}),
    (FEATURES, {"counts": "n"}),
    (TWO_COLUMNS, {"by": "kind"}),
]
APPROXIMATED = [
    ("parzen", {"bandwidth": 0.5}, {"tolerance": 0.03}),
    ("classify", PARZEN, {"tolerance": 0.03}),
    ("regress", PARZEN, {"tolerance": 0.03}),
]

# These commands keep no model, and their functions give the same table.
RANKED_REGRESSORS = {"model": "baseline", "regress": True, "target": "amount"}
QUERY = {"query": "query.csv"}
TABLES = [
    *(("compare", LDA | base, setting) for base, setting in COLUMNS_AND_ROWS),
    ("compare", LDA, {"model": "qda"}),
    ("compare", LDA, {"metric": "brier"}),
    ("compare", LDA, {"folds": 3}),
    ("compare", LDA, {"repeats": 2}),
    ("compare", LDA, {"per_fold": True}),
    ("compare", LDA, {"timings": True}),
    ("compare", {"model": "baseline", "target": "n"}, {"regress": True}),
    ("compare", RANKED_REGRESSORS, {"target": "w"}),
    ("compare", RANKED_REGRESSORS, {"interval": 0.5}),
    *(("drift", *row) for row in COLUMNS),
    ("drift", {"columns": "amount"}, {"rate": 1e-30}),
    ("drift", {"columns": "amount"}, {"min_distance": 0.99}),
    ("drift", {"columns": "amount"}, {"group": "who"}),
    ("drift", {"columns": "amount", "group": "who"}, {"seed": 3}),
    ("drift", {"columns": "amount", "across": "kind"}, {"across": "label"}),
    *(("synthesize", TWO_COLUMNS | base, setting) for base, setting in COLUMNS),
    ("synthesize", ONE_COLUMN, {"n": 7}),
    ("synthesize", ONE_COLUMN, {"seed": 3}),
    ("impute", {"columns": "a,patchy"}, {"columns": "patchy"}),
    ("impute", {"columns": "a,patchy"}, {"exclude": "a"}),
    ("impute", {"columns": "n,patchy"}, {"categorical": "n"}),
    ("impute", {"columns": "when,patchy"} | DAY_FIRST, MONTH_FIRST),
    ("impute", {"columns": "patchy"}, {"draw": True}),
    ("impute", {"columns": "patchy", "draw": True}, {"seed": 3}),
    ("impute", {"columns": "patchy"}, {"mark": True}),
    ("impute", {"columns": "patchy"}, QUERY),
    *(("neighbours", *row) for row in [*COLUMNS, MISSING]),
    ("neighbours", {}, {"k": 2}),
    ("neighbours", {}, {"id": "w"}),
    ("neighbours", {}, {"distance": "manhattan"}),
    ("neighbours", {}, {"scale": "none"}),
    ("neighbours", {}, QUERY),
]
# What is asked of a fitted model, by flags or by the keywords of its `report`.
ROWS, METRICS = {"report": "rows"}, {"report": "metrics"}
REPORTS = [
    *((command, ROWS, {"report": "summary"}) for command in ("parzen", "knn-density", "outliers")),
    *((command, ROWS, QUERY) for command in ("parzen", "knn-density", "outliers")),
    *(
        (command, ROWS, setting)
        for command in ("parzen", "knn-density")
        for setting in ({"grid": 4}, {"loo": True}, {"lowest": 3})
    ),
    ("parzen", ROWS, {"cdf": True}),
    ("parzen", ROWS | {"band": 0.9}, {"band": 0.5}),
    ("parzen", {"report": "quantiles"}, {"levels": "0.2,0.3"}),
    *(
        (command, METRICS, setting)
        for command in ("classify", "regress")
        for setting in ({"report": "importance"}, {"folds": 3}, {"seed": 3}, QUERY)
    ),
    ("regress", ROWS, {"levels": "0.2,0.3"}),
    ("regress", ROWS, {"above": 1}),
]
# Flags that Python has in another form, or not at all.
COMMAND_ONLY = [
    ("parzen train.csv -c a --at 1", "--at 2"),
    ("knn-density train.csv -c a --at 1", "--at 2"),
    ("parzen train.csv -c a --sample 3", "--sample 4"),
    ("parzen train.csv -c a --sample 3", "--seed 3"),
    ("outliers train.csv -c a", "--flagged"),
    ("outliers train.csv -c a", "--lowest 3"),
    ("classify train.csv -c a,b -m lda", "--target kind"),
    ("classify train.csv -c a,b -m lda", "--explain"),
    ("classify train.csv -c a,b -m lda --explain", "--toward no"),
    ("regress train.csv -c a,b -m linear -t w", "--target amount"),
    ("regress train.csv -c a,b -m linear -t w", "--explain"),
    ("compare train.csv -c a -m lda", "--query query.csv"),
    ("compare train.csv -c a -m linear --regress -t amount", "--truth b"),
    ("compare train.csv -c a -m parzen:bandwidth=1", "--density"),
    ("compare train.csv -c w -m parzen:bandwidth=1 --density", "--log w"),
    ("compare train.csv -c day -m parzen:bandwidth=1 --density", "--period day=7"),
    ("compare train.csv -c n -m parzen:bandwidth=1 --density", "--point-mass 1"),
    ("compare train.csv -c a,b -m parzen:bandwidth=99 --density", "--geo a,b"),
    ("drift train.csv query.csv -c amount", "--check"),
    *(("simulate normal -n 5", flag) for flag in ("-n 6", "--dim 2", "--truth", "--seed 3")),
    *(
        ("curse --dims 2 -n 8", flag)
        for flag in ("--dims 3", "-n 10", "--fraction 0.5", "--seed 3")
    ),
]
# Flags that every command which has them treats alike. tests/cli/test_shared_flags.py tries each
# on every command, and tests/cluster tries --cluster.
SHARED = {
    *("sheet", "delimiter", "decimal", "skip_rows", "header", "encoding", "na"),
    *("output", "format", "precision", "tag", "spreadsheet", "quiet", "jobs", "cluster"),
    *("plot", "figure", "title", "xlabel", "ylabel"),
}
TRIED_BY_EVERY_ROW = {"save", "load", "query"}
WITHOUT_EFFECT = {
    "knn-density": {"seed"},  # It draws no random numbers, and nor do the next two.
    "neighbours": {"seed"},
    "outliers": {"seed", "weights"},  # Weights are there to be refused with a reason.
    "drift": {"report"},  # It has only one.
}
FITS = {
    "parzen": densify.fit_parzen,
    "knn-density": densify.fit_knn_density,
    "outliers": densify.fit_outliers,
    "classify": densify.fit_classifier,
    "regress": densify.fit_regressor,
}
TARGETS = {"classify": {"target": "label"}, "regress": {"target": "amount"}}


def drawn(rng, rows):
    a = rng.normal(size=rows)
    table = pd.DataFrame(
        {
            "a": a,
            "b": 5 * (a + rng.normal(size=rows)),
            "kind": rng.choice(["p", "q", "r"], rows),
            "patchy": np.where(rng.random(rows) < 0.2, np.nan, rng.normal(a)),
            "w": rng.lognormal(size=rows),
            "n": rng.integers(1, 4, rows),
            "who": rng.integers(0, 20, rows),
            "day": rng.integers(0, 60, rows),
            "amount": 3 * a + rng.normal(size=rows),
            "label": np.where(rng.normal(a) > 0.7, "yes", "no"),
        }
    )
    days, months = rng.integers(1, 13, (2, rows))
    table.insert(0, "when", [f"{d:02}/{m:02}/2024" for d, m in zip(days, months, strict=True)])
    return table.round(6)


@pytest.fixture
def tables(scratch, rng):
    """The training table and the query, which are also train.csv and query.csv."""
    train, query = drawn(rng, 150), drawn(rng, 40)
    query["amount"] += 4
    train.to_csv("train.csv", index=False)
    query.to_csv("query.csv", index=False)
    return train, query


def flags(settings):
    words = []
    for name, value in settings.items():
        words.append(f"-{name}" if len(name) == 1 else f"--{name.replace('_', '-')}")
        if value is not True:
            words.append(str(value))
    return shlex.join(words)


def numbers(result, *names):
    return np.column_stack([result.numbers(name) for name in names])


def differ(first, second):
    return not np.allclose(first, second, rtol=1e-6, equal_nan=True)


def name_of(settings):
    return flags(settings) if isinstance(settings, dict) else settings


def decisions(predicted, posteriors):
    return np.column_stack([np.asarray(predicted, object) == "yes", posteriors])


@pytest.mark.parametrize(("base", "setting"), CLASSIFIERS, ids=name_of)
def test_a_classifiers_setting(base, setting, tables, cli):
    def by_command(line):
        got = cli(f"classify {line} --query query.csv")
        return decisions(got.column("predicted"), got.numbers("p_yes"))

    (train, query), settings = tables, FEATURES | base | setting
    got = by_command(f"train.csv {flags(settings)} --save m.npz")
    assert differ(got, by_command(f"train.csv {flags(FEATURES | base)}"))
    assert_allclose(by_command("--load m.npz"), got)
    for model in (densify.fit_classifier(train, "label", **settings), densify.load("m.npz")):
        assert_allclose(decisions(model.predict(query), model.predict_proba(query)[:, 1]), got)


@pytest.mark.parametrize(("base", "setting"), REGRESSORS, ids=name_of)
def test_a_regressors_setting(base, setting, tables, cli):
    def by_command(line):
        return numbers(cli(f"regress {line} -t amount --query query.csv"), *results)

    (train, query), settings = tables, FEATURES | base | setting
    results = ["predicted", "low", "high"]
    got = by_command(f"train.csv {flags(settings)} --save m.npz")
    assert differ(got, by_command(f"train.csv {flags(FEATURES | base)}"))
    assert_allclose(by_command("--load m.npz"), got)
    for model in (densify.fit_regressor(train, "amount", **settings), densify.load("m.npz")):
        assert_allclose(model.report("rows", query)[results], got)


@pytest.mark.parametrize(("base", "setting"), DECISIONS + FOLDS, ids=name_of)
def test_a_setting_reaches_the_folds(base, setting, tables, cli):
    def by_command(settings):
        return cli(f"classify train.csv {flags(settings)} --report metrics")

    (train, _), settings, scores = tables, FEATURES | base | setting, ["errors", "log_loss"]
    got = numbers(by_command(settings), *scores)
    assert differ(got, numbers(by_command(FEATURES | base), *scores))
    model = densify.fit_classifier(train, "label", **settings)
    assert_allclose(model.report("metrics")[scores], got)

    spec = settings.pop("model") + (f":k={settings.pop('k')}" if "k" in settings else "")
    assert_allclose(numbers(cli(f"compare train.csv -m {spec} {flags(settings)}"), *scores), got)
    assert_allclose(densify.compare(train, "label", models=spec, **settings)[scores], got)


@pytest.mark.parametrize(
    ("base", "setting"), DECISIONS + [(LDA | a, b) for a, b in COLUMNS_AND_ROWS], ids=name_of
)
def test_compare_saves_what_classify_would(base, setting, tables, cli):
    options = flags(FEATURES | base | setting)
    assert cli(f"compare train.csv {options} --save m.npz").status == 0
    expected = cli(f"classify train.csv {options} --query query.csv").rows
    assert cli("classify --load m.npz query.csv").rows == expected


@pytest.mark.parametrize(("command", "base", "setting"), DENSITIES, ids=name_of)
def test_a_densitys_setting(command, base, setting, tables, cli):
    def by_command(line):
        return cli(f"{command} {line} --query query.csv").numbers("density")

    (train, query), settings = tables, base | setting
    got = by_command(f"train.csv {flags(settings)} --save m.npz")
    assert differ(got, by_command(f"train.csv {flags(base)}"))
    assert_allclose(by_command("--load m.npz"), got)
    fit = densify.fit_parzen if command == "parzen" else densify.fit_knn_density
    for model in (fit(train, **settings), densify.load("m.npz")):
        assert_allclose(model.density(query), got)


@pytest.mark.parametrize(("base", "setting"), MONITORS, ids=name_of)
def test_a_monitors_setting(base, setting, tables, cli):
    def by_command(line):
        return numbers(cli(f"outliers {line} --query query.csv"), *verdicts)

    (train, query), settings, verdicts = tables, base | setting, ["score", "p_value", "flagged"]
    got = by_command(f"train.csv {flags(settings)} --save m.npz")
    assert differ(got, by_command(f"train.csv {flags(base)}"))
    assert_allclose(by_command("--load m.npz"), got)
    for model in (densify.fit_outliers(train, **settings), densify.load("m.npz")):
        assert_allclose(model.score(query)[verdicts], got)


def written(result):
    assert result.status == 0, result.err
    return pd.read_csv(io.StringIO(result.out))


def assert_holds(result, frame):
    """The command wrote these columns, perhaps beside those of its input."""
    frame = pd.read_csv(io.StringIO(frame.to_csv(index=False)))
    expected = written(result)[frame.columns]
    frame, expected = (own.drop(columns="seconds", errors="ignore") for own in (frame, expected))
    pd.testing.assert_frame_equal(frame, expected, check_dtype=False, rtol=1e-8)


def fitted(command, table, settings):
    return FITS[command](table, *TARGETS.get(command, {}).values(), **settings)


@pytest.mark.parametrize(("command", "base", "setting"), APPROXIMATED, ids=name_of)
def test_a_tolerance_reaches_the_estimator(command, base, setting, tables, cli):
    """Sums over so few rows are exact, so it shows in the estimator and not in the results."""
    settings = TWO_COLUMNS | base | setting
    cli(f"{command} train.csv {flags(settings | TARGETS.get(command, {}))} --save m.npz")
    for model in (fitted(command, tables[0], settings), densify.load("m.npz")):
        assert set(tolerances_in(model._model)) == {setting["tolerance"]}


def tolerances_in(record):
    if isinstance(record, list | tuple):
        return [found for part in record for found in tolerances_in(part)]
    if hasattr(record, "tolerance"):
        return [record.tolerance]
    return tolerances_in(list(vars(record).values())) if is_dataclass(record) else []


def test_a_tolerance_changes_densities_of_many_rows_by_no_more_than_itself(rng):
    x = rng.normal(size=(6000, 2))
    rough, exact = (densify.fit_parzen(x, bandwidth=0.5, tolerance=own) for own in (0.03, 0))
    assert 1e-7 < np.abs(rough.density(x)[:200] / exact.density(x[:200]) - 1).max() <= 0.03


@pytest.mark.parametrize(("base", "setting"), SCHEMES, ids=name_of)
def test_a_setting_reaches_a_regressors_folds(base, setting, tables, cli):
    def by_command(settings):
        return cli(f"regress train.csv -t amount {flags(settings)} --report metrics")

    base = ONE_COLUMN | {"model": "baseline", "folds": 2} | base
    (train, _), settings = tables, base | setting
    got = by_command(settings)
    assert got.rows != by_command(base).rows
    ranked = cli(f"compare train.csv -t amount --regress {flags(settings)}")
    assert_allclose(ranked.numbers("rmse"), got.numbers("rmse"))
    folds = settings.pop("folds")
    assert_holds(got, fitted("regress", train, settings).report("metrics", folds=folds))


@pytest.mark.parametrize(("command", "base", "setting"), TABLES, ids=name_of)
def test_the_setting_of_a_table(command, base, setting, tables, cli):
    (train, query), settings = tables, FEATURES | base | setting
    has_new_table = command == "drift" and "across" not in settings
    files = "train.csv query.csv" if has_new_table else "train.csv"
    got = cli(f"{command} {files} {flags(settings)}")
    assert got.rows != cli(f"{command} {files} {flags(FEATURES | base)}").rows
    arguments = [train, query] if has_new_table else [train]
    if command == "compare":
        arguments.append(settings.pop("target", "label"))
        settings["models"] = settings.pop("model")
    if "query" in settings:
        settings["query"] = query
    frame = getattr(densify, command)(*arguments, **settings)
    assert list(frame) == got.names
    assert_holds(got, frame)


@pytest.mark.parametrize(("command", "base", "setting"), REPORTS, ids=name_of)
def test_the_setting_of_a_report(command, base, setting, tables, cli):
    fitting = ONE_COLUMN | {"classify": LDA, "regress": {"model": "baseline"}}.get(command, {})
    line = f"{command} train.csv {flags(fitting | TARGETS.get(command, {}))}"
    (train, query), asked = tables, base | setting
    got = cli(f"{line} {flags(asked)}")
    assert got.rows != cli(f"{line} {flags(base)}").rows
    x = query if asked.pop("query", None) else None
    assert_holds(got, fitted(command, train, fitting).report(asked.pop("report"), x, **asked))


@pytest.mark.parametrize("setting", [{"weights": "w"}, {"counts": "n"}, {"group": "who"}], ids=str)
@pytest.mark.parametrize(("command", "model"), [("classify", LDA), ("regress", LINEAR)], ids=str)
def test_the_role_of_a_column_of_the_query(command, model, setting, tables, cli):
    train, query = tables
    model = fitted(command, train, FEATURES | model)
    model.save("m.npz")
    line = f"{command} --load m.npz query.csv --report importance"
    got = cli(f"{line} {flags(setting)}")
    assert got.rows != cli(line).rows
    assert_holds(got, model.report("importance", query, **setting))


@pytest.mark.parametrize("command", FITS)
def test_a_saved_model_reads_a_query_in_the_date_format_that_is_given(command, tables, cli):
    def results(line):
        return written(cli(f"{command} --load m.npz {line}")).drop(columns="when")

    model = {"classify": LDA, "regress": LINEAR}.get(command, {})
    train, query = tables
    fitted(command, train, {"columns": "a,when"} | DAY_FIRST | model).save("m.npz")
    days, months, years = query.when.str.split("/", expand=True).T.to_numpy()
    query.assign(when=months + "/" + days + "/" + years).to_csv("american.csv", index=False)
    assert results("american.csv --date-format mdy").equals(results("query.csv"))
    assert not results("american.csv").equals(results("query.csv"))


@pytest.mark.parametrize(("line", "flag"), COMMAND_ONLY)
def test_a_flag_that_is_no_keyword(line, flag, tables, cli):
    plain, got = cli(line), cli(f"{line} {flag}")
    assert (plain.status, got.status) == (0, 3 if flag == "--check" else 0)
    assert got.status or got.out != plain.out


def tried(command, with_flags):
    """The names of the settings that a row above gives to this command and to its function."""
    by_command = {
        "classify": CLASSIFIERS + FOLDS,
        "regress": REGRESSORS + SCHEMES,
        "compare": DECISIONS + FOLDS,
        "outliers": MONITORS,
    }
    rows = [*DENSITIES, *APPROXIMATED, *TABLES, *(REPORTS if with_flags else [])]
    rows += [(command, *row) for row in by_command.get(command, [])]
    names = {name for own, _, setting in rows if own == command for name in setting}
    for line, flag in COMMAND_ONLY if with_flags else []:
        if line.split()[0] == command:
            names.add(flag.split()[0].lstrip("-").replace("-", "_"))
    return names


@pytest.mark.parametrize("command", command_group.commands)
def test_every_flag_has_a_row(command):
    offered = {own.name for own in command_group.commands[command].params} - {"file", "name"}
    excused = SHARED | TRIED_BY_EVERY_ROW | WITHOUT_EFFECT.get(command, set())
    assert offered - excused - tried(command, with_flags=True) == set()


@pytest.mark.parametrize("command", [*FITS, *dict.fromkeys(row[0] for row in TABLES)])
def test_every_keyword_has_a_row(command):
    offered = set(inspect.signature(FITS.get(command) or getattr(densify, command)).parameters)
    excused = {"x", "y", "table", "old", "new", "models", "jobs"}
    if command in ("parzen", "knn-density"):
        excused.add("seed")  # Their fits draw no random numbers.
    assert offered - excused - tried(command, with_flags=False) == set()


def test_every_setting_of_the_catalogue_has_a_row():
    declared = set()
    for module in pkgutil.iter_modules(catalogue.__path__, f"{catalogue.__name__}."):
        for value in vars(importlib.import_module(module.name)).values():
            members = value if isinstance(value, tuple) else [value]
            declared |= {own.name for own in members if isinstance(own, Setting)}
    have_rows = set().union(*(tried(own, with_flags=True) for own in command_group.commands))
    assert {"tolerance", "geo", "date_format"} <= declared
    assert declared - have_rows == {"jobs"}  # which must change no result

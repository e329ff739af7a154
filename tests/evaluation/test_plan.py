"""How many folds are made, how far they overlap, and what they say between them."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from densify import DensifyError
from densify._core.splitting import Scheme
from densify._evaluation.plan import Plan, units_of
from densify._evaluation.running import Announcer, FoldTask, run_fold
from densify._feedback import Recorder, Remark, collected_warnings, listening, warn
from tests.core.samples import notices, sample_of


def rows(n=24, labels=None, **roles):
    return sample_of(np.arange(n)[:, None], np.arange(n) % 2 if labels is None else labels, **roles)


ROLES = {
    "rows": {},
    "counts": {"copies": np.full(24, 2)},
    "groups": {"groups": np.arange(24) // 4 * 3},
    "times": {"times": np.arange(24) // 4 / 2},
}


@pytest.mark.parametrize(
    ("role", "folds", "units", "splits", "overlap"),
    [
        ("rows", 4, (24, "row"), 4, 1 / 3),
        ("rows", 24, (24, "row"), 24, 1 / 23),
        ("rows", "loo", (24, "row"), 24, 1 / 23),
        ("counts", 30, (48, "row"), 30, 1 / 29),
        ("counts", "loo", (48, "row"), 24, 1 / 47),
        ("groups", 9, (6, "group"), 6, 1 / 5),
        ("groups", "loo", (6, "group"), 6, 1 / 5),
        ("times", 2, (6, "time"), 2, 1 / 1.5),
        ("times", "loo", (6, "time"), 5, 1 / 3),
    ],
)
def test_the_overlap_is_the_tested_rows_over_the_fitted_ones(role, folds, units, splits, overlap):
    sample = rows(**ROLES[role])
    folding = Plan(folds).folding(sample)
    assert (units_of(sample), len(folding), folding.by_row) == (units, splits, folds == "loo")
    assert_allclose(folding.overlap, overlap)


def test_no_two_repeats_or_seeds_share_a_shuffle_and_each_is_stratified():
    sample, shuffles = rows(labels=np.arange(24) // 18), set()
    for seed in range(3):
        folding = Plan(2, repeats=3, seed=seed).folding(sample)
        assert [folding.place(number) for number in range(len(folding))] == list(np.ndindex(3, 2))
        tests = [folding.split(number).test for number in range(6)]
        assert [sample.labels[test].sum() for test in tests] == [3] * 6
        assert sorted(np.concatenate(tests[4:])) == list(range(24))
        shuffles |= set(map(tuple, tests))
    assert len(shuffles) == 18


def test_two_groups_are_enough_and_one_is_not():
    with notices("^2 groups make only 2 folds$"):
        assert len(Plan(3).folding(rows(groups=np.arange(24) % 2))) == 2
    with pytest.raises(DensifyError, match="only one group"):
        Plan(3).folding(rows(groups=np.ones(24, int)))


@pytest.mark.parametrize(
    ("n", "roles", "plan", "expected"),
    [
        (24, {"labels": np.arange(24) // 23}, Plan(6), None),
        (24, {"labels": np.arange(24) // 23}, Plan(7), (1, 6)),
        (24, {"labels": np.arange(24) // 23}, Plan(7, repeats=3), (3, 6)),
        (24, {}, Plan(12), None),
        (24, {}, Plan(13), (2, 6)),
        (24, {}, Plan("loo"), (4, 6)),
        (80, {}, Plan("loo"), (5, 10)),
        (24, ROLES["groups"], Plan("loo"), (3, 2)),
        (24, ROLES["times"], Plan("loo"), (1, 2)),
    ],
)
def test_folds_too_small_to_rank_within_give_way_to_larger_ones(n, roles, plan, expected):
    sample = rows(n, **roles)
    larger = plan.ranking_folding(sample, plan.folding(sample))
    assert (larger and (len(larger.repeats), len(larger.repeats[0]))) == expected


def test_the_folds_say_each_kind_of_thing_once_and_add_up_their_rows():
    def singular(name, amount):
        return Remark("notice", f"class {name!r} is singular (in {name}), shrunk by {amount}")

    slow, far = Remark("warning", "slow"), "far from the fitted rows"
    fits = [
        [singular("a", 0.1), singular("b", 0.1), Remark("rows", far, 2, "7")],
        [singular("c's", 1e-05), slow, slow, Remark("rows", "other", 1)],
        [singular("d", 3), slow, Remark("rows", far, 5, "8")],
    ]
    announcer, recorder = Announcer(), Recorder()
    with listening(recorder):
        announcer.tell(iter(fits))
        announcer.tell([[singular("e", 1), Remark("notice", "new")]])
    assert recorder.remarks == [
        *fits[0][:2],
        *[Remark("warning", "in 2 of 3 folds, slow")] * 2,
        Remark("rows", far, 7, "7"),
        Remark("rows", "other", 1),
        Remark("notice", "new"),
    ]


def test_copies_of_a_row_are_one_distinct_row():
    sample = replace(rows(), scheme=Scheme(np.arange(24) // 8, found_duplicates=True))
    assert units_of(sample) == (3, "distinct row")
    with notices("^3 distinct rows make only 3 folds$"):
        Plan(4).folding(sample)


@pytest.mark.parametrize("role", ROLES)
def test_folds_that_are_made_as_asked_are_not_remarked_on(role):
    with listening(recorder := Recorder()):
        Plan(5).folding(rows(**ROLES[role]))
    assert recorder.remarks == []


def test_a_test_table_needs_no_folds_and_has_no_overlap():
    plan, sample = Plan("loo", repeats=2, test_table=object()), rows(groups=np.ones(24, int))
    folding = plan.folding(sample)
    assert (len(folding), folding.overlap, folding.by_row) == (1, 0, True)
    assert list(folding.split(0).train) == list(range(24))
    assert plan.ranking_folding(sample, folding) is None


def test_counted_rows_in_groups_are_not_dealt_to_several_folds(rng):
    x, y, copies = rng.normal(size=(60, 3)), np.arange(60) % 2, np.arange(60) % 4 + 1
    for groups, warned in ((None, 1), (np.arange(60), 0)):
        with collected_warnings() as warnings:
            Plan().folding(sample_of(x, y, copies=copies, groups=groups))
        assert ["use weights= in place of counts=" in own for own in warnings] == [True] * warned


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        ("'a', 'b' are constant", "'c' and 1,200 more are constant", True),
        ("shrunk by 0.5 (in a)", "shrunk by 1e+05 (in b)", True),
        ("class 'a' is rare", 'class "b\'s" is rare', True),
        ("it's slow, and it's big", "it's fast, and it's big", False),
        ("'a' is rare in 'b'", "'a' is common in 'b'", False),
    ],
)
def test_warnings_that_differ_only_in_names_and_numbers_are_one(first, second, is_same):
    with collected_warnings() as warnings:
        Announcer().tell([[Remark("warning", first)], [Remark("warning", second)]])
    apart = [f"in 1 of 2 folds, {own}" for own in (first, second)]
    assert warnings == ([first] if is_same else apart)


def test_an_error_is_the_result_only_of_a_task_that_may_fail():
    class Failing:
        def attempt(self, spec, fold):
            warn("unheard")
            raise DensifyError(f"{spec} in fold {fold}")

    found = run_fold(Failing(), FoldTask("lda", 3, may_fail=True))
    assert (found.result, found.remarks, found.failure) == (None, [], "lda in fold 3")
    assert np.isnan(found.seconds)
    with pytest.raises(DensifyError, match="lda in fold 3"):
        run_fold(Failing(), FoldTask("lda", 3))

"""The manual says what the program does. `make docs` refreshes what it shows."""

import re
import shlex
import shutil
from pathlib import Path

import click
import numpy as np
import pytest

from densify import _limits
from densify._cli.main import densify
from docs.tools.examples import PAGES, ROOT, has_examples, run_page, same_output
from docs.tools.references import current_pages

USERS_PAGES = [page for page in PAGES if page.name not in ("architecture.md", "benchmarks.md")]


def text_of(name):
    return (ROOT / name).read_text("utf-8")


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", [page for page in PAGES if has_examples(page)], ids=name_of)
def test_the_examples_run_and_give_what_is_shown(page, tmp_path):
    for example in run_page(page, tmp_path):
        assert example.is_current, f"{example.command}{example.printed}differs; run `make docs`"
    shown = set(re.findall(r"images/([\w-]+\.png)\)", text_of(page)))
    assert shown <= {picture.name for picture in tmp_path.glob("*.png")}


@pytest.mark.parametrize(
    ("printed", "same"),
    [
        ("rmse  n\n────────\n0.5012   3", True),
        ("rmse n\n──\n0.5200 3", False),
        ("rmse n\n──\n0.5000 4", False),
        ("mae n\n──\n0.5000 3", False),
        ("rmse n\n──\n0.5000", False),
    ],
)
def test_shown_output_may_differ_only_by_rounding(printed, same):
    assert same_output("rmse n\n──\n0.5000 3", printed) == same


def test_the_generated_pages_are_current():
    stale = [name_of(page) for page, text in current_pages().items() if text_of(page) != text]
    assert stale == [], "run `make docs`"


def test_each_command_has_a_question_and_each_answer_parses():
    answers = re.findall(r"\? \| `(.+?)` \|", text_of("docs/commands.md"))
    lines = [shlex.split(answer) for answer in answers]
    assert {name for name, *_ in lines} == set(densify.commands)
    for name, *arguments in lines:
        command = densify.commands[name]
        context = click.Context(command, **densify.context_settings)
        command.make_parser(context).parse_args(arguments)


@pytest.mark.parametrize("page", USERS_PAGES, ids=name_of)
def test_a_page_names_only_real_flags_and_no_private_module(page):
    options = [option for command in densify.commands.values() for option in command.params]
    real = {flag for option in options for flag in option.opts + option.secondary_opts}
    of_other_tools = {"--help", "--sshlogin"}
    assert set(re.findall(r"`(--[a-z][\w-]*)", text_of(page))) <= real | of_other_tools
    assert re.findall(r"\b_(?:api|cli|core|data|io|models)\b", text_of(page)) == []


@pytest.mark.parametrize("command", densify.commands)
def test_each_help_has_examples(command, cli):
    assert "Examples:" in cli(f"{command} -h").out


def test_the_limits_are_the_real_ones():
    limits = [value for name, value in vars(_limits).items() if name.isupper()]
    assert [limit for limit in limits if f"| {limit:,} |" not in text_of("docs/input.md")] == []


def anchors_of(page):
    prose = re.sub(r"^```.*?^```", "", text_of(page), flags=re.DOTALL | re.MULTILINE)
    headings = re.findall(r"^#+ (.+)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "sample_data" / "README.md"], ids=name_of)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors_of(target), f"{file}#{anchor}"


@pytest.fixture
def sharding():
    if not shutil.which("parallel"):
        pytest.skip("needs GNU parallel")
    (recipe,) = re.findall(r"```sh\n(parallel .*?)```", text_of("docs/guides/pipelines.md"), re.S)
    return recipe


def test_shards_give_the_same_rows_on_the_quick_path(sharding, shell):
    shell(
        "densify simulate normal --dim 2 -n 8000 | "
        "densify parzen -b 0.2 --save model.npz --report summary"
    )
    shell("densify simulate normal --dim 2 -n 20000 --seed 1 -o query.csv")
    shell(sharding.replace("10M", "300k"))
    shell("densify parzen --load model.npz query.csv -o whole.csv")
    sharded, whole = (
        np.loadtxt(name, delimiter=",", skiprows=1) for name in ("scored.csv", "whole.csv")
    )
    np.testing.assert_allclose(sharded, whole, rtol=1e-4)


def test_the_shards_give_the_rows_of_one_run_or_else_fail(sharding, cli, shell):
    Path("recipe.sh").write_text(sharding.replace("10M", "200"))
    query = "x\n" + "".join(f"{row / 7}\n" for row in range(30))
    cli("parzen in.csv -b 1 --save model.npz", **{"in": "x\n0\n1\n3\n"})
    whole = cli("parzen --load model.npz query.csv", query=query).out
    assert shell("sh recipe.sh && cat scored.csv && rm scored.csv").stdout == whole

    Path("query.csv").write_text(query.replace("\n3.0\n", "\noops\n"))
    assert shell("sh recipe.sh || echo failed").stdout == "failed\n"
    assert not Path("scored.csv").exists()

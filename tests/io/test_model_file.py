import json
import os
import re
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import densify
from densify import _limits
from densify._io import model_files
from densify._io.model_files import VERSION, all_record_kinds, load_model, model_bytes
from tests.io.files import refusal

FIXTURES = Path(__file__).parent.parent / "fixtures"
# The machine's sums are in single precision, which differs a little between processors.
MACHINE_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Fixture:
    """A saved model, the options that fitted it, and its tables."""

    saved: Path
    command: str
    training: Path
    query: Path

    @property
    def loading(self):
        return f"{self.command.split()[0]} --load"


def fixtures():
    for listing in sorted(FIXTURES.glob("v*/commands.txt")):
        for line in listing.read_text().splitlines():
            name, command = line.split(": ", 1)
            command, _, table = command.partition(" < ")
            training = FIXTURES / (table or "training.csv")
            query = training.with_name(f"{training.stem}-query.csv" if table else "query.csv")
            saved = listing.with_name(f"{name}.npz")
            yield pytest.param(
                Fixture(saved, command, training, query), id=f"{listing.parent.name}-{name}"
            )


def header(path):
    with np.load(path, allow_pickle=False) as archive:
        return json.loads(archive["header"].tobytes())


@pytest.mark.parametrize("fixture", list(fixtures()))
def test_old_files_give_the_results_that_they_gave(fixture, cli):
    assert header(fixture.saved)["version"] == int(fixture.saved.parent.name[1:])
    got = cli(fixture.loading, fixture.saved, fixture.query)
    released = type(got)(0, fixture.saved.with_suffix(".csv").read_text(), "")
    assert got.names[: len(released.names)] == released.names
    echoed = fixture.query.read_text().splitlines()[0].split(",")
    allowed = MACHINE_TOLERANCE if re.search("kernel-machine|regress", fixture.command) else 1e-300
    is_regression = fixture.command.startswith("regress")  # Its spread is a machine's.
    texts = ("reason",) if is_regression else ("predicted", "reason")
    relative = MACHINE_TOLERANCE if is_regression else 1e-9
    for column in released.names:
        if column in (*echoed, *texts):
            assert got.column(column) == released.column(column)
        else:
            assert_allclose(
                got.numbers(column), released.numbers(column), rtol=relative, atol=allowed
            )


def test_the_fixtures_hold_every_kind_of_record():
    headers = " ".join(json.dumps(header(path)) for path in FIXTURES.glob(f"v{VERSION}/*.npz"))
    assert [tag for tag in all_record_kinds() if f'"record": "{tag}"' not in headers] == []


@pytest.mark.parametrize("fixture", list(fixtures()))
def test_saving_changes_nothing(fixture, cli):
    fitted = cli(f"{fixture.command} --save model --query", fixture.query, fixture.training)
    assert cli(fixture.loading, "model", fixture.query).rows == fitted.rows


def rewritten(change):
    path = FIXTURES / "v1" / "lda.npz"
    with np.load(path) as archive:
        arrays, edited = dict(archive), header(path)
    change(edited, arrays)
    np.savez("m.npz", **arrays | {"header": np.frombuffer(json.dumps(edited).encode(), np.uint8)})
    return "m.npz"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda head, _: head.update(version=4), "version 4, newer"),
        (lambda head, _: head.update(format="other"), "not a densify model"),
        (lambda head, _: head["model"].update(record="os.system"), "not a densify model"),
        (lambda _, arrays: arrays.pop("array_5"), "damaged"),
        (lambda _, arrays: arrays.update(array_5=np.zeros(99)), "damaged"),
        (lambda _, arrays: arrays.update(array_5=np.array([{}])), "damaged"),
    ],
)
def test_foreign_and_newer_files(change, message, scratch):
    with pytest.raises(densify.DensifyError, match=message):
        densify.load(rewritten(change))


def test_cut_files(scratch):
    whole = (FIXTURES / "v1" / "knn.npz").read_bytes()
    for length in range(0, len(whole), 500):
        Path("m").write_bytes(whole[:length])
        with pytest.raises(densify.DensifyError, match="cut or damaged"):
            densify.load("m")


def test_a_file_that_unpacks_past_the_limit(monkeypatch):
    monkeypatch.setattr(_limits, "MODEL_BYTES", 100)
    with pytest.raises(densify.DensifyError, match="limit of 100"):
        densify.load(FIXTURES / "v1" / "knn.npz")


def test_a_model_for_another_command(cli):
    got = cli("parzen iris.csv --load", FIXTURES / "v1" / "lda.npz")
    assert (got.status, "densify classify" in got.err) == (1, True)


@pytest.mark.parametrize(
    ("version", "message"),
    [
        (0, "m.npz is not a densify model file, or is cut or damaged; save the model again"),
        (
            VERSION + 1,
            f"m.npz: this model has format version {VERSION + 1}, newer than the {VERSION} that "
            f"densify {densify.__version__} reads; upgrade densify",
        ),
    ],
)
def test_a_version_out_of_range(version, message, scratch):
    assert refusal(load_model, rewritten(lambda head, _: head.update(version=version))) == message


def test_a_missing_file_and_a_lack_of_memory_are_no_damage(scratch, monkeypatch):
    def run_out(file):
        raise MemoryError

    assert refusal(load_model, "m") == "cannot read the model m: No such file or directory"
    monkeypatch.setattr(model_files, "_read", run_out)
    with pytest.raises(MemoryError):
        load_model(FIXTURES / "v1" / "knn.npz")


@pytest.mark.skipif(not Path("/dev/fd").exists(), reason="names a pipe")
def test_a_model_can_come_through_a_pipe(scratch):
    densify.fit_parzen([0], bandwidth=1).save("m")
    ours, theirs = os.pipe()
    os.write(theirs, Path("m").read_bytes())
    os.close(theirs)
    assert_allclose(densify.load(f"/dev/fd/{ours}").density([0]), (2 * np.pi) ** -0.5)
    os.close(ours)


def test_a_file_names_its_format_and_release_and_holds_no_time(scratch):
    densify.fit_parzen([0], bandwidth=1).save("m")
    head = header("m")
    assert head.pop("model")["record"] == "density-model"
    assert head == {"format": "densify-model", "version": VERSION, "densify": densify.__version__}
    with zipfile.ZipFile("m") as archive:
        assert {member.date_time for member in archive.infolist()} == {(1980, 1, 1, 0, 0, 0)}


def test_a_model_that_could_not_be_loaded_is_not_saved(scratch, monkeypatch):
    model = load_model(FIXTURES / "v1" / "knn.npz")
    Path("m").write_bytes(model_bytes(model))
    with zipfile.ZipFile("m") as archive:
        size = sum(member.file_size for member in archive.infolist())
    monkeypatch.setattr(_limits, "MODEL_BYTES", size)
    assert type(load_model("m")) is type(model)
    monkeypatch.setattr(_limits, "MODEL_BYTES", size - 1)
    assert refusal(model_bytes, model).endswith("; fit fewer rows or columns")
    assert refusal(load_model, "m") == (
        f"m: {size:,} bytes of unpacked model are past the limit of {size - 1:,}; "
        "densify did not save it"
    )


def test_one_group_with_other_columns_is_damage(scratch):
    model = load_model(FIXTURES / "v1" / "grouped-density.npz")
    *others, last = model.densities
    wider = replace(last, rows=np.column_stack([last.rows, last.rows]))
    Path("m").write_bytes(model_bytes(replace(model, densities=(*others, wider))))
    assert "cut or damaged" in refusal(load_model, "m")

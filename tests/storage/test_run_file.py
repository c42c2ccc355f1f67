import contextlib
import json
import os
import pickle
from pathlib import Path

import arviz as az
import h5py
import numpy as np
import pytest
import xarray as xr
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import ubpcfg
from tests.run.runs import assert_same_draws, assert_same_run, short_fit
from ubpcfg import InputError
from ubpcfg.model.quantities import compute_quantities
from ubpcfg.storage.migrations import FORMAT_VERSION

WORDS = st.sampled_from(["a", "b", "_", "X", "más", "猫", '"', "a/b", "<b>", "\x00", "two words"])
SENTENCES = st.lists(st.lists(WORDS, min_size=1, max_size=4).map(tuple), min_size=1, max_size=6)
MODELS = st.fixed_dictionaries(
    {
        "children": st.sampled_from(["all", "sign"]),
        "prior": st.sampled_from(["dirichlet", "pitman-yor"]),
        "max_categories": st.sampled_from([None, 1, 3]),
        "learn": st.booleans(),
        "concentration": st.floats(0.1, 1000),
    }
)


@pytest.mark.slow
@settings(max_examples=20)
@given(SENTENCES, st.none() | SENTENCES, MODELS, st.integers(1, 3), st.integers(1, 3), st.integers(0, 2**63 - 1))
def test_any_run_comes_back_from_its_file(tmp_path_factory, train, test, model, chains, draws, seed):
    assume(sorted(train) != sorted(test or []))
    run = short_fit(train, test, distinct=False, chains=chains, draws=draws, seed=seed, **model)
    path = tmp_path_factory.mktemp("runs") / "a [1] é.nc"
    run.save(path)
    assert_same_run(ubpcfg.load(path), run)


def test_a_loaded_run_is_saved_elsewhere_and_over_its_own_file(run, saved):
    loaded = ubpcfg.load(saved)
    loaded.save(saved.with_name("copy.nc"))
    loaded.save(saved, overwrite=True)
    for other in (loaded, ubpcfg.load(saved), ubpcfg.load(saved.with_name("copy.nc"))):
        assert_same_run(other, run)


def test_a_loaded_run_keeps_its_draws_when_another_replaces_its_file(run, saved):
    loaded = ubpcfg.load(saved)
    short_fit(seed=5).save(saved, overwrite=True)
    assert_same_run(loaded, run)


def test_a_run_can_be_sent_to_another_process(run, saved):
    assert_same_run(pickle.loads(pickle.dumps(ubpcfg.load(saved))), run)


def test_saving_never_replaces_a_file_unasked(run, tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(InputError, match="exists"):
        run.save(tmp_path / "notes")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_arviz_opens_the_file_and_finds_only_the_posterior(run, saved):
    data = az.from_netcdf(saved)
    summary = az.summary(data, round_to="none")
    assert list(summary.index) == list(run.quantities)
    assert {"signs", "categories", "inserts", "log_joint", "coverage", "perplexity"} < set(summary.index)
    np.testing.assert_allclose(summary["mean"].astype(float), run.summary()["mean"])
    assert "NOT CONVERGED" in data.posterior.attrs["verdict"]


def test_netcdf_itself_reads_the_same_trees_and_header(run, saved):
    with xr.open_datatree(saved, engine="h5netcdf") as tree:
        for name in ("sign", "category"):
            stacked = np.concatenate([getattr(block, name) for block in run.blocks(5)])
            np.testing.assert_array_equal(
                tree["ubpcfg/draws"][name].values.reshape(stacked.shape), stacked, strict=True
            )
        assert (tree.attrs["format_version"], tree.attrs["seed"], tree.attrs["digest"]) == (2, 0, run.train.digest)
        settings = json.loads(tree.attrs["settings"])
        assert (settings["concentration"], settings["learn"], settings["max_slots"]) == (None, True, 3)


@pytest.mark.parametrize("share", [0.001, 0.1, 0.5, 0.9999])
def test_a_truncated_file_is_named(saved, share):
    saved.write_bytes(saved.read_bytes()[: int(share * saved.stat().st_size)])
    with pytest.raises(InputError, match=r"run\.nc: the file is truncated"):
        ubpcfg.load(saved)


def test_a_damaged_draw_is_never_returned(run, saved):
    offset, size = ubpcfg.load(saved).store.entries[1][3].locations[0]
    content = bytearray(saved.read_bytes())
    content[offset + size // 2] ^= 0x10
    saved.write_bytes(content)
    with pytest.raises(InputError, match="damaged at draw 3 of chain 1"):
        ubpcfg.load(saved).evaluate()
    with pytest.raises(InputError, match="damaged"):
        list(ubpcfg.load(saved).blocks())


@pytest.mark.slow
def test_a_file_with_a_zeroed_range_is_refused_or_unharmed(run, saved):
    content = saved.read_bytes()
    for start in np.random.default_rng(0).integers(0, len(content) - 64, 40):
        saved.write_bytes(content[:start] + bytes(64) + content[start + 64 :])
        with contextlib.suppress(InputError):
            assert_same_run(ubpcfg.load(saved), run)


def test_foreign_files_are_named(tmp_path):
    (tmp_path / "empty.nc").touch()
    (tmp_path / "text.nc").write_text("more juice\n")
    xr.Dataset({"x": ("a", [1, 2])}).to_netcdf(tmp_path / "other.nc", engine="h5netcdf")
    causes = {"empty.nc": "not a run", "text.nc": "not a run", "other.nc": "but not a run", "absent.nc": "No such file"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            ubpcfg.load(tmp_path / name)
    with pytest.raises(InputError, match="cannot read the run"):
        ubpcfg.load(tmp_path)


def test_a_newer_file_asks_for_an_upgrade(saved):
    with h5py.File(saved, "r+") as file:
        file.attrs.update(format_version=FORMAT_VERSION + 1, package_version=np.bytes_("9.0"))
    with pytest.raises(InputError, match=r"from ubpcfg 9\.0.*upgrade"):
        ubpcfg.load(saved)


def test_a_stored_file_of_format_1_still_opens(tmp_path):
    """Its trees, read today, must give the summaries and scores that were computed when it was written."""
    run = ubpcfg.load(Path(__file__).with_name("format-1.nc"))
    assert (run.shape, len(run.train), run.converged) == ((2, 12), 60, False)
    assert str(run.settings) == "paper concentration=300.0"
    assert all(set(draw.concentrations) == {300} for draw in run.draws())
    assert {"resample_trees", "resample_node_categories"} <= set(run.diagnose().moves.index)
    rows = [compute_quantities(run.problem, draw, 0) for draw in run.draws()]
    for name in ("signs", "categories", "inserts"):
        assert [row[name] for row in rows] == run.posterior[name].values.ravel().tolist()
    evaluation = run.evaluate()
    assert evaluation.coverage.mean == pytest.approx(float(run.posterior["coverage"].mean()))
    assert evaluation.perplexity.mean == pytest.approx(float(run.posterior["perplexity"].mean()))
    assert run.plan.stops_per_doubling == 1
    run.save(tmp_path / "again.nc")
    assert_same_draws(ubpcfg.load(tmp_path / "again.nc"), run)


@pytest.mark.skipif(not Path("/proc/self/fd").is_dir(), reason="lists open files through /proc")
def test_no_file_is_replaced_while_it_is_open(run, saved, monkeypatch):
    """Windows refuses that."""

    def assert_closed(path):
        assert str(path.resolve()) not in map(os.path.realpath, Path("/proc/self/fd").iterdir())
        return path

    replace_file = Path.replace
    monkeypatch.setattr(Path, "replace", lambda source, target: replace_file(source, assert_closed(target)))
    loaded = ubpcfg.load(saved)
    loaded.save(saved, overwrite=True)
    loaded_again = ubpcfg.load(saved)
    short_fit(output=saved, resume=True, draws=14)
    for other in (loaded, loaded_again):
        assert_same_run(other, run)


def test_an_excluded_path_is_stored_without_the_directories_above_its_own(tmp_path):
    options = {"exclude": (str(tmp_path / "Ada" / "a.cha"), "*diary*")}
    run = ubpcfg.fit(["a b", "a c"], chains=1, warmup=0, draws=1, jobs=1, progress=False, read_options=options)
    run.save(tmp_path / "run.nc")
    assert ubpcfg.load(tmp_path / "run.nc").read_options == {"exclude": ["Ada/a.cha", "*diary*"]}

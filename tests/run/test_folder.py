"""A run folder holds one whole run, and nothing of a user's in it is ever lost."""

import errno
import itertools
import json
import os
import shlex
import shutil
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from filelock import FileLock
from samples import customers

import heldout as h
from heldout.run import folder
from heldout.run import folder as folders
from heldout.run.folder import Destination, FolderTaken

FORMAT_1 = Path(__file__).parents[1] / "saved" / "format-1"
TABLE = ["c.csv", "--target", "churn"]
QUICK = [*TABLE, "--cv", 2, "--jobs", 1, "--mute", "all"]
EVALUATE = ["evaluate", *QUICK, "--models", "naive_bayes"]
RUN_FILES = ["result.json", "report.html", "predictions.parquet", "training.npz", "fits.zip"]
MODEL_FILES = ["model.json", "model.npz", "model.skops"]


@pytest.fixture(autouse=True)
def table(cli):
    customers().to_csv("c.csv", index=False)


@pytest.fixture(scope="module")
def results():
    models = ("naive_bayes", "stump")
    return [h.evaluate(model, customers(), "churn", cv=2, mute="all") for model in models]


@pytest.fixture(scope="module")
def originals(results, tmp_path_factory):
    return [result.save(tmp_path_factory.mktemp("run")) for result in results]


@pytest.fixture
def run(originals):
    """A folder that holds the first result."""
    return shutil.copytree(originals[0], Path("run"))


def contents(folder):
    files = (path for path in sorted(Path(folder).rglob("*")) if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def files_of(folder):
    """The id and the files of a run, as ``Destination.save`` takes them."""
    files = {name: content for name, content in contents(folder).items() if name[0] != "."}
    return json.loads(files["result.json"])["id"], files


def opens_whole(folder):
    """The name of the run's model, once every part has been read."""
    result = h.load(folder)
    result.predictions()
    result.test(customers(), "churn", mute="all")
    return result.best


@pytest.mark.parametrize("name", [*RUN_FILES, *MODEL_FILES])
def test_a_users_file_with_one_of_our_names_is_refused(results, name):
    Path("mine").mkdir()
    Path("mine", name).write_text('{"format": 1, "id": "mine"}')
    before = contents("mine")
    with pytest.raises(h.InputError, match=f'holds "{name}", which heldout did not write'):
        results[0].save("mine", force=True)
    assert contents("mine") == before


@pytest.mark.parametrize(
    "command",
    [
        EVALUATE,
        ["demo"],
        ["tree", *QUICK],
        ["diagnose", *QUICK],
        ["score", *TABLE, "--pred", "churn"],
        ["test", "run", "c.csv"],
    ],
    ids=lambda command: command[0],
)
def test_every_command_refuses_before_it_does_anything(cli, run, command):
    Path("mine").mkdir()
    for name in ("report.html", "model.json"):
        Path("mine", name).write_text("mine")
    before = contents(".")
    refused = cli(*command, "--out", "mine", "--force", code=2)
    assert '"report.html" and "model.json"' in refused.stderr
    assert (refused.stdout, contents(".")) == ("", before)


def test_a_users_file_beside_a_run_is_refused(results):
    scored = h.score([0, 1, 1], y_pred=[0, 1, 0])
    for name, write in [
        ("model.json", lambda path: path.write_text("mine")),
        ("report.html", lambda path: path.write_text(path.read_text() + "my notes")),
        ("fits.zip", lambda path: zipfile.ZipFile(path, "w").writestr("fit.txt", "mine")),
    ]:
        write(scored.save(f"with-{name}") / name)
        with pytest.raises(h.InputError, match=name):
            results[0].save(f"with-{name}", force=True)


def test_predictions_do_not_replace_a_file_of_a_run(cli, run):
    before = contents(run)
    cli("predict", run, "c.csv", "--out", run / "predictions.parquet", code=2)
    assert contents(run) == before


def test_replacing_removes_the_old_run_and_its_tests_and_nothing_else(cli, run):
    for seed in (1, 2):
        customers(seed=seed).to_csv("new.csv", index=False)
        cli("test", run, "new.csv")
    annotated, _ = sorted(run.glob("test-*"))
    mine = [run / "notes.txt", annotated / "notes.txt", run / "test-0123abcd" / "report.html"]
    for path in mine:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")

    cli("score", *TABLE, "--pred", "churn", "--out", run, "--force")

    ours = [run / name for name in (*RUN_FILES[:3], folders.LOCK)]
    assert {run / name for name in contents(run)} == {*ours, *mine}
    assert set(run.glob("test-*")) == {annotated, run / "test-0123abcd"}


def test_saving_the_same_run_again_keeps_its_tests_and_what_has_it_open(cli):
    cli(*EVALUATE, "--out", "run")
    cli("test", "run", "c.csv")
    opened = h.load("run")
    cli(*EVALUATE, "--out", "run")
    assert len(opened.model.predict(customers())) == len(opened.predictions())
    assert [h.load(test).best for test in Path("run").glob("test-*")] == ["naive_bayes"]


def test_the_default_folder_passes_over_one_with_a_users_file(cli):
    cli(*EVALUATE)
    [usual] = Path("heldout-runs").iterdir()
    (usual / "report.html").write_text("mine")
    assert f"Saved in {usual}-2." in cli(*EVALUATE).stderr


class Killed(BaseException):
    """Once raised, no further change reaches the disk."""


@pytest.mark.slow
@pytest.mark.parametrize("killed", [False, True])
def test_a_save_that_is_cut_off_at_any_step_leaves_one_whole_run(originals, killed, monkeypatch):
    new, found = files_of(originals[1]), []
    for last_step in itertools.count():
        run = shutil.copytree(originals[0], f"run-{last_step}")
        steps = itertools.count()

        def failing(call, steps=steps, last_step=last_step):
            def wrapper(*args, **kwargs):
                step = next(steps)
                if killed and step >= last_step:
                    raise Killed
                if step == last_step:
                    raise OSError(errno.ENOSPC, "")
                return call(*args, **kwargs)

            return wrapper

        with monkeypatch.context() as patch:
            for name in ("fsync", "rename", "replace", "unlink", "rmdir"):
                patch.setattr(os, name, failing(getattr(os, name)))
            try:
                Destination(Path(run), force=True).save(*new)
            except (Killed, h.InputError):
                pass
            else:
                break
        found.append(opens_whole(run))
        Destination(Path(run), force=True).save(*new)
        assert contents(run) == contents(originals[1])
    assert [name for name, _ in itertools.groupby(found)] == ["naive_bayes", "stump"]


@pytest.mark.parametrize("force", [False, True])
def test_of_two_saves_at_once_one_is_refused(originals, force):
    together = threading.Barrier(2)

    def save(original):
        destination, new = Destination(Path("both"), force=force), files_of(original)
        together.wait()
        destination.save(*new)

    with ThreadPoolExecutor(2) as pool:
        errors = [each.exception() for each in [pool.submit(save, each) for each in originals]]
    assert {type(error) for error in errors} == {type(None), FolderTaken}
    assert contents("both") == contents(originals[errors.index(None)])


def test_a_save_does_not_wait_for_ever(originals, run, monkeypatch):
    monkeypatch.setattr(folder, "LOCK_SECONDS", 0)
    with FileLock(run / folders.LOCK), pytest.raises(h.InputError, match="is being saved"):
        Destination(run, force=True).save(*files_of(originals[1]))
    assert opens_whole(run) == "naive_bayes"


@pytest.mark.parametrize("model", ["naive_bayes", "stump"])
@pytest.mark.slow
def test_a_file_of_another_run_is_noticed_and_the_advice_repairs_the_folder(cli, model):
    customers(seed=1).to_csv("other.csv", index=False)
    cli("evaluate", "other.csv", *QUICK[1:], "--models", model, "--out", "other")
    cli("evaluate", *QUICK, "--models", model, "--out", "my run")
    right = cli("predict", "my run", "c.csv").stdout
    listed = json.loads(Path("my run", "result.json").read_text())["files"]
    assert {*listed, "result.json", "fits.zip", folders.LOCK} == set(contents("my run"))

    for name in set(listed) - {"report.html", "predictions.parquet"}:
        if contents("other")[name] == contents("my run")[name]:
            continue
        shutil.copy(Path("other", name), "my run")
        message = cli("predict", "my run", "c.csv", "--reasons", 1, code=2).stderr
        assert f'{name}" is damaged, or belongs to another run' in message
        cli(*shlex.split(message.partition("refit it with: heldout")[2]))
        assert cli("predict", "my run", "c.csv").stdout == right

    shutil.copy(Path("other", "predictions.parquet"), "my run")
    with pytest.raises(h.InputError, match="belongs to another run"):
        h.load("my run").predictions()


def test_a_missing_file_is_named(run):
    (run / "predictions.parquet").unlink()
    with pytest.raises(h.InputError, match=r'parquet" is missing; refit it in Python.*force=True'):
        h.load(run).predictions()


def test_a_run_whose_json_lacks_any_one_key_can_be_replaced(originals):
    stored = json.loads((originals[0] / "result.json").read_text())
    for key in stored:
        run = shutil.copytree(originals[0], Path(f"no-{key}"))
        (run / "result.json").write_text(json.dumps({k: v for k, v in stored.items() if k != key}))
        Destination(run, force=True).save(*files_of(originals[1]))
        assert contents(run) == contents(originals[1])
    with pytest.raises(h.InputError, match="is damaged"):
        (run / "result.json").write_text(json.dumps(stored | {"files": {}}))
        h.load(run).predictions()


@pytest.mark.parametrize("name", ["tree-run", "linear-run", "score-run", "diagnosis"])
def test_a_run_of_format_1_is_replaced_unless_the_report_is_a_users(originals, name):
    run = shutil.copytree(FORMAT_1 / name, Path("old"), ignore=shutil.ignore_patterns("test"))
    new = files_of(originals[1])
    (run / "report.html").write_text("<p>mine</p>")
    with pytest.raises(h.InputError, match=r"report\.html"):
        Destination(run, force=True).save(*new)
    (run / "report.html").write_text('<head>\n<meta name="heldout-format" content="1">')
    with pytest.raises(h.InputError, match="different finished run"):
        Destination(run).save(*new)
    Destination(run, force=True).save(*new)
    assert contents(run) == contents(originals[1])


ON_A_TABLE = [
    ["evaluate", "absent.csv", "--target", "y", "--jobs", 1],
    ["tree", "absent.csv", "--target", "y", "--jobs", 1],
    ["diagnose", "absent.csv", "--target", "y", "--jobs", 1],
    ["score", "absent.csv", "--target", "y", "--pred", "p"],
    ["split", "absent.csv", "--target", "y"],
    ["test", "run", "absent.csv"],
    ["monitor", "run", "absent.csv"],
    ["predict", "run", "absent.csv"],
]


@pytest.mark.parametrize("command", ON_A_TABLE, ids=lambda command: command[0])
def test_out_is_checked_before_the_table_is_read(cli, run, command):
    assert '"c.csv" is a file, not a' in cli(*command, "--out", "c.csv/out", code=2).stderr


@pytest.mark.parametrize(
    ("command", "folder"), [(ON_A_TABLE[0], "heldout-runs"), (ON_A_TABLE[5], "heldout-ledger")]
)
def test_a_default_folder_is_checked_before_the_table_is_read(cli, run, command, folder):
    Path(folder).write_text("mine")
    assert f'{folder}" is a file, not a' in cli(*command, code=2).stderr


def test_a_checkpoint_and_a_ledger_are_checked_from_python(results):
    with pytest.raises(h.InputError, match="is a file, not a folder"):
        h.evaluate("stump", customers(), "churn", checkpoint="c.csv/fits")
    with pytest.raises(h.InputError, match="is a file, not a folder"):
        results[0].test(customers(), "churn", ledger="c.csv/ledger")


@pytest.mark.parametrize("command", ["test", "monitor"])
def test_new_rows_are_not_read_if_their_result_would_replace_a_model(cli, run, command):
    shutil.copytree(run, "other")
    words = command, run, "absent.csv", "--out"
    assert "different finished run" in cli(*words, "other", code=2).stderr
    assert "model is not lost" in cli(*words, run.absolute(), "--force", code=2).stderr


def test_a_private_run_stays_private(results):
    run = h.score([0, 1, 1], y_pred=[0, 1, 0]).save("run")
    for path in run.iterdir():
        path.chmod(0o600)
    results[0].save(run, force=True)
    assert (run / "model.json").exists()
    assert {path.stat().st_mode & 0o777 for path in run.glob("[a-z]*")} == {0o600}


@pytest.mark.parametrize("make_link", [Path.symlink_to, Path.hardlink_to])
def test_a_linked_report_follows_the_run(originals, run, make_link):
    published = (run / "report.html").rename("published.html").absolute()
    make_link(run / "report.html", published)
    Destination(run).save(*files_of(originals[0]))
    Destination(run, force=True).save(*files_of(originals[1]))
    assert published.samefile(run / "report.html")
    assert contents(run) == contents(originals[1])


def test_a_file_put_in_place_of_one_of_ours_is_replaced_only_by_force(originals, run):
    shutil.copy("c.csv", run / "predictions.parquet")
    with pytest.raises(h.InputError, match=r'parquet" changed after the run was saved.*--force'):
        Destination(run).save(*files_of(originals[0]))
    Destination(run, force=True).save(*files_of(originals[0]))
    assert contents(run) == contents(originals[0])


def test_a_link_to_a_users_file_is_not_written_through(originals, run):
    (run / "predictions.parquet").unlink()
    (run / "predictions.parquet").symlink_to("../c.csv")
    with pytest.raises(h.InputError, match="heldout did not write"):
        Destination(run, force=True).save(*files_of(originals[0]))


def test_a_run_that_was_let_start_is_saved_though_its_id_has_changed(originals, run):
    destination = Destination(run)
    destination.reserve(files_of(run)[0])
    destination.save(*files_of(originals[1]))
    assert contents(run) == contents(originals[1])

"""Predictions and exports replace our own earlier output, and any other file only by force."""

import os
import shutil
from pathlib import Path

import pytest
from samples import customers

import heldout as h

PREDICT = ["predict", "run", "new.csv", "--out", "out.csv"]
COMMANDS = {
    "csv": PREDICT,
    "sql": ["export", "run", "--dialect", "sqlite", "--out", "out.sql"],
    "onnx": ["export", "run", "--out", "out.onnx"],
}


@pytest.fixture(scope="module")
def result():
    return h.evaluate("linear", customers(), "churn", cv=2, mute="all")


@pytest.fixture(scope="module")
def saved(result, tmp_path_factory):
    return result.save(tmp_path_factory.mktemp("run"))


@pytest.fixture(autouse=True)
def run(cli, saved):
    customers().to_csv("c.csv", index=False)
    customers(seed=1).drop(columns="churn").to_csv("new.csv", index=False)
    shutil.copytree(saved, "run")


@pytest.fixture(params=COMMANDS)
def command(request):
    if request.param == "onnx":
        pytest.importorskip("onnx")
    return COMMANDS[request.param]


@pytest.fixture
def stamps(cli):
    try:
        os.setxattr("c.csv", "user.trial", b"")
    except (AttributeError, OSError):
        pytest.skip("there are no extended attributes here")


def lose_the_stamp(path):
    shutil.copyfile(path, Path("copy")).replace(path)


def test_a_users_file_is_replaced_only_by_force(cli, command):
    out = Path(shutil.copy("c.csv", command[-1]))
    assert "--force" in cli(*command, code=2).stderr
    assert out.read_bytes() == Path("c.csv").read_bytes()
    cli(*command, "--force")
    assert out.read_bytes() != Path("c.csv").read_bytes()
    cli(*command)


def test_an_empty_file_and_then_our_own_are_replaced_and_stay_private(cli, command):
    Path("private").touch(0o600)
    Path(command[-1]).symlink_to("private")
    cli(*command)
    cli(*command)
    after = Path("private").stat()
    assert (Path(command[-1]).is_symlink(), after.st_mode & 0o777) == (True, 0o600)
    assert after.st_size > 0


def test_a_copy_of_our_output_is_known_by_its_form(cli, command):
    cli(*command)
    lose_the_stamp(command[-1])
    cli(*command)


def test_a_copy_of_predictions_is_known_with_every_column_that_we_write(cli):
    command = [*PREDICT, "--keep", "AGE", "--level", 0.9, "--reasons", 2]
    cli(*command)
    lose_the_stamp("out.csv")
    cli(*command)


def test_predictions_replace_those_made_with_other_flags(cli, stamps):
    cli(*PREDICT, "--keep", "age")
    cli(*PREDICT)


def test_edited_output_is_a_users(cli, command, stamps):
    cli(*command)
    out = Path(command[-1])
    out.write_bytes(edited := out.read_bytes().replace(b"0", b"1"))
    assert "changed since" in cli(*command, code=2).stderr
    assert out.read_bytes() == edited


@pytest.mark.parametrize(
    "content",
    [b"actual,predicted\n1,1\n", b"predicted,checked\n1,yes\n", b"\n", b"\xff\xfe\0predicted"],
)
def test_a_table_that_only_resembles_predictions_is_a_users(cli, content):
    Path("out.csv").write_bytes(content)
    assert "not recognised" in cli(*PREDICT, code=2).stderr


@pytest.mark.parametrize("query", ["SELECT {}", "{}FROM customers;\n"])
def test_a_query_around_our_sql_is_a_users(cli, query):
    cli(*COMMANDS["sql"])
    Path("query.sql").write_text(query.format(Path("out.sql").read_text()))
    cli(*COMMANDS["sql"], "--out", "query.sql", code=2)


@pytest.mark.parametrize(
    "out", ["new.csv", "soft", "hard", "none/../new.csv", "model", "run/fits.zip"]
)
def test_not_even_force_replaces_what_is_read(cli, out):
    Path("soft").symlink_to("new.csv")
    Path("hard").hardlink_to("new.csv")
    Path("model").symlink_to("run/model.json")
    assert "not lost" in cli(*PREDICT, "--out", out, "--force", code=2).stderr


def test_the_method_follows_the_same_rules(result):
    Path("mine.sql").write_text("SELECT 1")
    with pytest.raises(h.InputError, match="force=True"):
        result.export("mine.sql", dialect="sqlite")
    assert Path("mine.sql").read_text() == "SELECT 1"
    result.export("mine.sql", dialect="sqlite", force=True)
    result.export("mine.sql", dialect="mysql")
    assert "`predicted`" in Path("mine.sql").read_text()

import pytest
import reference_data
from click.testing import CliRunner
from hypothesis import settings

from heldout.cli import main
from heldout.run.ledger import SEEN_IN_THIS_PROCESS

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_earlier_uses():
    SEEN_IN_THIS_PROCESS.clear()


@pytest.fixture(scope="session")
def reference():
    return reference_data.find() or pytest.skip(reference_data.UNSET)


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs the command in an empty folder, and checks its exit code."""
    monkeypatch.chdir(tmp_path)

    def run(*words, code=0, stdin=None):
        ran = CliRunner().invoke(main, [str(w) for w in words], input=stdin, catch_exceptions=False)
        assert ran.exit_code == code, ran.output
        return ran

    return run

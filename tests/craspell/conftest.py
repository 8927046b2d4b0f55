import pytest

from craspell.proofreading.cache import CACHE_DIRECTORY_VARIABLE
from tests.craspell.commands.helpers import use_corrector
from tests.helpers import stub_pipeline


@pytest.fixture(autouse=True)
def cache_directory(monkeypatch, tmp_path_factory):
    """Gives each test an empty result cache, outside its `tmp_path`."""
    directory = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv(CACHE_DIRECTORY_VARIABLE, str(directory))
    return directory


@pytest.fixture
def project_directory(monkeypatch, tmp_path):
    """Runs the test in an empty directory, with the stub pipeline."""
    monkeypatch.chdir(tmp_path)
    use_corrector(monkeypatch, stub_pipeline)
    return tmp_path

import signal

import pytest
from hypothesis import settings

from dist_kbp.extract.extractor import Extractor
from dist_kbp.extract.reader import Reader
from dist_kbp.models.predictor import Predictor
from dist_kbp.pipeline.cluster import connected

# A shell starts a background job with Ctrl-C ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def predictor():
    return Predictor.load(threads=1)


@pytest.fixture(scope="session")
def extractor(predictor):
    return Extractor(Reader.of(predictor))


@pytest.fixture(scope="module")
def local_ray():
    """One private Ray for a module's tests; `build` uses the one that is running."""
    with connected():
        yield


@pytest.fixture(scope="session", autouse=True)
def _private_caches(tmp_path_factory):
    """No test finds the user's own Stanza model, or writes to their cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STANZA_RESOURCES_DIR", str(tmp_path_factory.mktemp("no-stanza")))
        patch.setenv("DIST_KBP_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def stanza_dir(tmp_path_factory):
    """The folder of a real, tiny Stanza pipeline."""
    from tests.tiny_stanza import train_tiny

    train_tiny(folder := tmp_path_factory.mktemp("stanza"))
    return folder

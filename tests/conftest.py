import pytest
from hypothesis import settings

from dist_kbp.extract.extractor import Extractor
from dist_kbp.models.predictor import Predictor
from dist_kbp.pipeline.cluster import connected

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def predictor():
    return Predictor.load(threads=1)


@pytest.fixture(scope="session")
def extractor(predictor):
    return Extractor(predictor)


@pytest.fixture(scope="module")
def local_ray():
    """One private Ray for a module's tests; `build` uses the one that is running."""
    with connected():
        yield

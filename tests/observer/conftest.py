import pytest
from people import commuters

import secondhand


@pytest.fixture(scope="session")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("observer")
    return secondhand.observe_fit(
        commuters(60, seed=0),
        folder / "commuters.observer",
        report=folder / "report.html",
        set={"steps": 200, "hidden": 32, "memory": 16, "rate": 0.01},
    )


@pytest.fixture
def strangers():
    return commuters(8, seed=1)


@pytest.fixture
def predict(fitted):
    def chances(log, **options):
        result = secondhand.observe_predict(fitted.observer, log, **options)
        return result.predictions.select("^p_.*$").to_numpy()

    return chances

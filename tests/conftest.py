import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    if "DIALSUMM_DATA" not in os.environ:
        pytest.skip("set DIALSUMM_DATA to the folder of public data sets")
    return Path(os.environ["DIALSUMM_DATA"])

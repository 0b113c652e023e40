import os
from pathlib import Path

import pytest

os.environ["DVC_NO_ANALYTICS"] = "1"
# Tests read which jobs ran from Snakemake's own messages. tests/terminal has the usual output.
os.environ["OBJLENS_VERBOSE"] = "1"


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data slices with known answers."""
    folder = os.environ.get("OBJLENS_TEST_DATA")
    if not folder:
        pytest.skip("needs real data: set OBJLENS_TEST_DATA to its folder")
    return Path(folder).resolve()

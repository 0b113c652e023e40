"""`python -m objlens.engine.job.publish FOLDER TARGET...` copies stored files to public names."""

import shutil
import sys
from pathlib import Path

from objlens.config.errors import exit_on_bad_input
from objlens.store.atomic import atomic
from objlens.store.integrity import verify

if __name__ == "__main__":
    folder, *targets = map(Path, sys.argv[1:])
    with exit_on_bad_input():
        verify(folder)
        for target in targets:
            with atomic(target) as partial:
                shutil.copyfile(folder / f"item{target.suffix}", partial)

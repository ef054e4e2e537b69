"""The code of release 0.2.0, from the repository's history."""

import subprocess
from pathlib import Path

RELEASE = "c4981ef"


def unpack_release(folder):
    """It raises `CalledProcessError` in a copy without that commit."""
    archive = subprocess.run(
        ["git", "archive", RELEASE], cwd=Path(__file__).parents[1], capture_output=True, check=True
    )
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    # The release passes an option that PyAV 19 no longer has.
    (folder / "src/sitecustomize.py").write_text(
        "import av\nav.open = lambda *a, metadata_errors=None, open=av.open, **options: open(*a, **options)\n"
    )
    return folder

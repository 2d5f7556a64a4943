"""A virtual environment for each peer, so that its pins never meet reach's."""

import subprocess
import sys
from pathlib import Path

from reach_cli.core.files import cache_dir


def peer_python(name: str, *requirements: str) -> Path:
    """The interpreter of an environment that has `requirements`; made on first use."""
    folder = cache_dir() / "peers" / name
    python, stamp = folder / "bin/python", folder / "requirements.txt"
    wanted = "\n".join(requirements)
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"installing {', '.join(requirements)} into {folder}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *requirements], check=True)
        stamp.write_text(wanted)
    return python

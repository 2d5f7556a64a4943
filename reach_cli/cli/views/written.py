"""What `init` and `import` wrote."""

import os

from reach_cli.cli.options import Format
from reach_cli.cli.output import note, show, show_json
from reach_cli.offline.authoring.new_files import Written


def show_written(written: Written, format: Format, verb: str = "wrote") -> None:
    paths = [os.path.relpath(written.root / name) for name in written.files]
    if format is Format.JSON:
        show_json({"files": paths, "notes": written.notes})
        return
    for path in paths:
        show(f"{verb} {path}")
    for remark in written.notes:
        note(f"note: {remark}")

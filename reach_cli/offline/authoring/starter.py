"""A new project: settings, agents, a CI workflow, and a .gitignore for reach's state."""

import os
import re
from importlib import resources
from importlib.metadata import distribution
from pathlib import Path

import orjson

from reach_cli.config.discovery import AGENTS, settings_file
from reach_cli.config.editing import set_value
from reach_cli.config.names import slug
from reach_cli.config.writing import inline
from reach_cli.core.errors import Conflict
from reach_cli.offline.authoring.drafts import Drafts, distinct, unused
from reach_cli.offline.authoring.new_files import Written, refuse_to_replace, write_files

_WORKFLOW = ".github/workflows/reach.yml"
_STATE = ".reach/"
_SAMPLES = (f"{AGENTS}/order.yaml", f"{AGENTS}/billing.yaml", "logs/labelled.csv")


def start_project(folder: Path, drafts: Drafts | None, *, force: bool) -> Written:
    """With two sample agents and a log, or with the agents of `drafts`."""
    root = folder.resolve()
    if root.exists() and not root.is_dir():
        raise Conflict(f"{folder} is a file", help="name a folder")
    notes = list(drafts.notes) if drafts else []
    settings = existing.name if (existing := settings_file(root)) else "reach.yaml"
    files = {settings: _template("reach.yaml")}
    if drafts is None:
        files |= {name: _template(name) for name in _SAMPLES}
    else:
        path = ("routing", "out_of_scope")
        files[settings] = set_value(files[settings], path, distinct(drafts.out_of_scope))
        stems: set[str] = set()
        for agent in drafts.agents:
            stems.add(stem := unused(slug(agent.name) or "unnamed", stems))
            files[f"{AGENTS}/{stem}.yaml"] = agent.to_yaml()
        notes.append("the examples are your users' own words: read them before you commit them")
        notes.append("give each agent a description; `reach validate` warns until it has one")
    files[_WORKFLOW] = _workflow(root, notes, strict=drafts is None)
    if not force:
        refuse_to_replace(root, files, "or name another folder")
    write_files(root, files)
    return Written(root, files | _ignore_state(root / ".gitignore"), notes)


def _template(name: str) -> str:
    return (resources.files(__package__) / "starter_files" / name).read_text("utf-8")


def _ignore_state(path: Path) -> dict[str, str]:
    lines = path.read_bytes().splitlines() if path.exists() else []
    if _STATE.encode() in lines:
        return {}
    addition = f"# reach's store: sessions and traces, with users' messages\n{_STATE}\n"
    with path.open("a", encoding="utf-8") as file:
        file.write(f"\n{addition}" if lines else addition)
    return {path.name: addition}


def _workflow(root: Path, notes: list[str], *, strict: bool) -> str:
    text = _template("workflow.yml")
    if source := _own_git_url():
        text = text.replace("${{ vars.REACH_SOURCE }}", inline(source))
    else:
        notes.append(
            f"{_WORKFLOW} installs reach from the repository variable REACH_SOURCE: set it to "
            "reach's git URL, as in git+https://HOST/OWNER/reach.git@COMMIT"
        )
    top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)
    if top != root:
        notes.append(
            f"GitHub reads workflows only at a repository's top: move {_WORKFLOW} to {top}, and "
            f"set its working-directory to {Path(os.path.relpath(root, top)).as_posix()}"
        )
    # Agents made from a log have warnings to work through first.
    return text if strict else text.replace(" --strict", "")


def _own_git_url() -> str | None:
    """Where pip got this reach, if from git. A name on PyPI would be a stranger's package."""
    origin = orjson.loads(distribution("reach-cli").read_text("direct_url.json") or "{}")
    if origin.get("vcs_info", {}).get("vcs") != "git" or not origin["url"].startswith("https://"):
        return None
    url = re.sub("(?<=//)[^/]*@", "", origin["url"])
    return f"git+{url}@{origin['vcs_info']['commit_id']}"

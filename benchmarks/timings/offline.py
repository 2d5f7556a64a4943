"""The commands that need no server."""

import json
from collections.abc import Iterator
from functools import partial

import yaml

from benchmarks.timings.inputs import write_log
from benchmarks.timings.measure import Timed, command
from benchmarks.timings.world import World
from reach_cli.core.files import cache_dir

ASKED = "where is my parcel"


def projects(world: World) -> Iterator[Timed]:
    """Making and checking a project"""
    root, company = world.project("checked"), world.company
    reach = partial(command, root)
    for name in ("--help", "explain", "schema"):
        yield Timed(f"`reach {name}`", "", reach(name))
    yield Timed("`reach init`", "", reach("init", world.folder / "starter"))
    log = write_log(world.folder / "first.jsonl", company.log(world.sizes.log_rows, "first"))
    taught = world.folder / "taught"
    yield Timed("`reach init --from-log`", "log rows", reach("init", taught, "--from-log", log))
    routes = [
        {"name": capability.replace(".", "_"), "utterances": texts}
        for (_, capability), texts in company.examples().items()
    ]
    (source := world.folder / "routes.json").write_text(json.dumps({"routes": routes}))
    yield Timed("`reach import`", "agents", command(world.folder / "starter", "import", source))
    yield Timed("`reach validate`", "agents", reach("validate"))

    reach("route", ASKED, "-c", world.folder / "taught")  # The model is fetched and compiled.
    (empty := world.folder / "cache").mkdir()
    (empty / "models").symlink_to(cache_dir() / "models")
    route = partial(reach, "route", ASKED, env={"REACH_CACHE_DIR": str(empty)})
    yield Timed("`reach route`, the first time", "agents", route())
    yield Timed("`reach route`", "agents", route())
    yield Timed("`reach route --explain`", "agents", route("--explain"))
    with (root / "agents/agent_0.yaml").open("a") as agent:
        agent.write("examples: [one more example]\n")
    yield Timed("`reach route`, after an edit", "agents", route())


def logs(world: World) -> Iterator[Timed]:
    """Logs and scenarios"""
    # One size of registry, so that only the log grows.
    usual, sizes = world.usual_company, world.sizes
    root = world.project("tuned", usual)
    reach = partial(command, root)
    log = write_log(world.folder / "log.jsonl", usual.log(sizes.log_rows, "log"))
    reach("route", ASKED)
    written = ("--html", world.folder / "report.html", "--decisions", world.folder / "decisions")
    yield Timed("`reach replay --html --decisions`", "log rows", reach("replay", log, *written))
    yield Timed("`reach review`", "log rows", reach("review", log))
    yield Timed("`reach learn`", "log rows", reach("learn", log, "--dry-run", may_refuse=True))
    base = world.project("base", usual)
    with (root / "agents/agent_0.yaml").open("a") as agent:
        agent.write("examples: [what is my balance, how do I top up]\n")
    yield Timed("`reach diff`", "log rows", reach("diff", log, "--base", base))

    said = [row["query"] for row in usual.log(sizes.conversations * 4, "said")]
    scenarios = [
        {"name": f"talk {start}", "turns": [{"say": text} for text in said[start : start + 4]]}
        for start in range(0, len(said), 4)
    ]
    (file := world.folder / "scenarios.yaml").write_text(yaml.safe_dump_all(scenarios))
    yield Timed("`reach simulate`", "conversations", reach("simulate", file))
    users = ("--users", sizes.conversations)
    yield Timed("`reach simulate --users`", "conversations", reach("simulate", file, *users))

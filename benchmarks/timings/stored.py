"""The commands that work on a store."""

from collections.abc import Iterator
from functools import partial

import yaml

from benchmarks.timings.measure import Timed, command
from benchmarks.timings.world import World
from tests.support.databases import Postgres, running

TURNS = "stored turns"


def store(world: World) -> Iterator[Timed]:
    """Commands beside a running server"""
    shop = world.shop
    yield Timed("`reach serve`, until READY", "agents", shop.start)

    def timed(line: str, *rest: object, grows_with: str = TURNS) -> Timed:
        return Timed(f"`reach {line}`", grows_with, world.reach(*line.split(), *rest))

    yield timed("trace", shop.chat("parcel")["trace_id"][:12])
    yield timed("trace list")
    yield timed("trace list --user", "user7")
    world.cache_store()
    yield timed("trace list --text", "words that nobody said")
    world.cache_store()
    yield timed("stats")
    yield timed("stats --since 1h")
    yield timed("replay --since 1h")
    yield timed("actions list")
    yield timed("actions show", action := shop.open_action())
    yield timed("actions approve", action)
    yield timed("actions reject", shop.open_action())
    shop.until(f"actions/{action}", "success")
    yield timed("actions settle", shop.open_doubt(), "--done")
    yield timed("actions delete", "--older-than", "6d")
    yield timed("deliveries list")
    yield timed("deliveries show", delivery := shop.open_delivery())
    yield timed("deliveries discard", delivery)
    yield timed("deliveries resend", shop.open_delivery())
    yield timed("inbox list")
    yield timed("inbox show", case := shop.open_handover())
    yield timed("inbox reply", case, "It ships today.")
    yield timed("inbox hand-back", case)
    yield timed("inbox approve", shop.open_review())
    yield timed("inbox reject", shop.open_review())
    yield timed("workflow list")
    yield timed("workflow run", "lookup")
    yield timed("workflow show", run := shop.open_run())
    yield timed("workflow cancel", run)
    yield timed("workflow retry", shop.open_failed_run())
    yield timed("forget", "--user", "user9")
    yield timed("channels register", "--url", shop.url, grows_with="agents")
    yield timed("doctor", grows_with="agents")
    yield timed("shadow --for 1s", ".", grows_with="agents")


def cluster(world: World) -> Iterator[Timed]:
    """Commands on Postgres"""
    root = world.project("clustered")
    reach = partial(command, root)
    old = world.used_project / ".reach/state.db"
    with running(Postgres) as postgres:
        settings = yaml.safe_load((root / "reach.yaml").read_text())
        settings["state"] = {"url": postgres.new_database()}
        settings["registry"]["remote"] = True
        (root / "reach.yaml").write_text(yaml.safe_dump(settings))
        world.cache_store()
        yield Timed("`reach state copy`", TURNS, reach("state", "copy", "--db", old))
        yield Timed("`reach stats`, on Postgres", TURNS, reach("stats"))
        found = reach("trace", "list", "--user", "user7")
        yield Timed("`reach trace list --user`, on Postgres", TURNS, found)
        yield Timed("`reach registry push`", "agents", reach("registry", "push"))
        (root / "agents/agent_0.yaml").unlink()
        reach("registry", "push")
        yield Timed("`reach registry history`", "agents", reach("registry", "history"))
        yield Timed("`reach registry rollback`", "agents", reach("registry", "rollback"))
        pulled = reach("registry", "pull", "--to", world.folder / "pulled")
        yield Timed("`reach registry pull`", "agents", pulled)

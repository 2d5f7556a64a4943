from benchmarks.action_drill import run_drill


async def test_kills_and_faults_lose_nothing_and_repeat_nothing():
    report = await run_drill(turns=90, kills=2)
    assert not any(report["violations"].values()), report
    assert report["turns"].total() == 90
    assert report["faults"]["commits, then times out"] > 0
    assert sum(statuses["success"] for statuses in report["actions"].values()) > 45

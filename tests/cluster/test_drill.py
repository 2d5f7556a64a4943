from benchmarks.cluster.drill import Drill, run_drill


async def test_nothing_is_lost_repeated_or_reordered_by_a_kill_a_pause_and_restarts():
    _, found = await run_drill(Drill.in_short, users=15)
    assert {fault: count for fault, count in found.faults.items() if count} == {}
    assert found.turns["completed"] > 40
    assert found.actions["success"] > 0

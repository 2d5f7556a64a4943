from benchmarks.channel_drill import Reach, drill


async def test_a_kill_and_a_failing_platform_lose_and_repeat_nothing(tmp_path):
    outcome = await drill(Reach(tmp_path), messages=64, rate=60, kills=1)
    assert (outcome.lost, outcome.twice, outcome.wrongly_undelivered) == ([], [], [])
    assert len(outcome.shown) > 32
    assert outcome.sends.total() > outcome.sends["ok"]

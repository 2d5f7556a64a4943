import re

from reach_cli.core.action import ActionStatus
from reach_cli.core.decision import Via
from reach_cli.core.turn import Status
from reach_cli.core.workflow_run import RunStatus, StepStatus
from reach_cli.routing import reasons
from tests.support.projects import REPO
from tests.support.servers import served

FOLDER = REPO / "reach_cli/server/console"


def test_every_text_has_its_chinese_with_the_same_blanks():
    chinese = dict(re.findall(r'^  "(.*)": "(.*)",$', (FOLDER / "zh.js").read_text("utf-8"), re.M))
    scripts = "".join(path.read_text("utf-8") for path in FOLDER.rglob("*.js"))
    wanted = set(re.findall(r'\bt\("(.*?)"', scripts))
    names = (*Status, *ActionStatus, *RunStatus, *StepStatus, *Via)
    wanted |= {name.replace("_", " ") for name in names}
    wanted |= {text for name, text in vars(reasons).items() if name.isupper()}
    assert wanted - chinese.keys() == set()
    for english, translated in chinese.items():
        assert set(re.findall(r"{\w+}", english)) == set(re.findall(r"{\w+}", translated))


async def test_only_its_own_files_are_served_and_under_a_strict_policy(project):
    files = {"reach.yaml": {"routing": {"strategy": "rules_only"}}}
    files["agents/a.yaml"] = {"name": "a", "capabilities": ["a.b"]}
    async with served(project(files)) as server:
        page = await server.get("/console")
        policy = page.headers["content-security-policy"]
        assert "frame-ancestors 'none'" in policy and "unsafe" not in policy
        again = await server.get("/console", headers={"if-none-match": page.headers["etag"]})
        assert again.status_code == 304
        for name in ("%2e%2e/access.py", "pages", "pages/%2e%2e/main.js"):
            assert (await server.get(f"/console/{name}")).status_code == 404

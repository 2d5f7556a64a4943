"""A description praises the agent, or claims everything, where it should say what the agent does.

The router learns from descriptions. "Handles all kinds of questions" is a little like every
message, so it draws those that belong elsewhere. Use verbs and nouns that users would write.

```yaml
description: 一个强大的智能助手，可以处理各种问题     # vague
description: 处理订单查询、物流跟踪。不处理退款。
```
"""

import re
from collections.abc import Iterator

from reach_cli.config.examples import learns_from_wording, with_capabilities
from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.core.text import normalize
from reach_cli.lint.finding import Finding
from reach_cli.routing.descriptions import split_description

SEVERITY = Severity.WARNING

# "Smart" and its like are vague only as praise of the agent: a shop may well sell smart locks.
_VAGUE = re.compile(
    r"强大|万能(?!险|胶|表|遥控)|全能|无所不|一站式|全方位|各种|各类|各式各样|任何(?:问题|需求|事|任务|请求)"
    r"|(?:所有|一切)的?(?:问题|需求|事|任务|请求)|(?:智能|高级|先进|专业|高效)的?(?:助手|助理|客服|agent|ai)"
    r"|(?<![a-z])(?:powerful|versatile|all-in-one|(?:general|all)[- ]purpose"
    r"|state[- ]of[- ]the[- ]art"
    r"|cutting[- ]edge|world[- ]class|various|miscellaneous|everything|anything"
    r"|(?:all|many|any) (?:kinds?|sorts?|types?|manner) of|wide (?:range|variety) of"
    r"|(?:any|all) (?:your |user |customer )?(?:questions?|requests?|tasks?|problems?|needs)"
    r"(?! (?:about|on|for|with|regarding))"
    r"|(?:smart|intelligent|advanced|helpful) (?:ai |virtual )?(?:agent|assistant|bot))(?![a-z])"
)


def check(registry: Registry) -> Iterator[Finding]:
    if not learns_from_wording(registry):
        return
    for agent in registry.declared_agents:
        for holder in with_capabilities(agent):
            # "Does not handle anything about refunds" is as exact as can be.
            claims = normalize(split_description(holder.description).summary)
            if words := dict.fromkeys(_VAGUE.findall(claims)):
                quoted = ", ".join(f'"{word}"' for word in words)
                yield Finding(
                    f"the description is vague: {quoted}",
                    holder.place("description"),
                    "name the requests that it handles, in the words of its users",
                )

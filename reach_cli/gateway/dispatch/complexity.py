"""How hard a request looks, for choosing within a pool."""

import re

from reach_cli.core.reply import AgentRequest
from reach_cli.core.text import estimate_tokens, normalize

_READ_CHARACTERS = 2000
_REASONING = re.compile(
    r"\b(?:why|compar|analy[sz]|explain|evaluat|diagnos|troubleshoot|trade-?off|differen"
    r"|step by step|pros and cons|root cause|strateg|legal|lawsuit|contract|liab|complian)"
    "|为什么|比较|对比|分析|解释|评估|排查|权衡|区别|步骤|优缺点|利弊|原因|方案|策略"
    "|法律|法务|诉讼|合同|责任|合规"
)


def complexity(request: AgentRequest) -> float:
    """0 for a greeting; above 4 for a long message, or one that asks for much reasoning."""
    text = normalize(request.message[:_READ_CHARACTERS])
    return (
        min(estimate_tokens(text) / 30, 5)
        + min(len(set(_REASONING.findall(text))) * 1.5, 4.5)
        + min(max(len(re.findall(r"\?+", text)) - 1, 0), 2)
        + min(len(request.history) / 8, 1.5)
        + bool(request.files)
    )

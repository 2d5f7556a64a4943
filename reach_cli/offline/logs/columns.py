"""The names that people give a log's columns."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from functools import lru_cache

from reach_cli.core.text import bare

# Under each column, the name that wins stands first.
_NAMES = {
    "query": """query user_query text query_text utterance question user_question message
        user_message user_input input prompt sentence content
        问题 用户问题 问句 问法 提问 查询 用户输入 消息 用户消息 文本 语料 内容""",
    "expected_agent": """expected_agent expected correct_agent true_agent target_agent label
        期望agent 预期agent 期望智能体 预期智能体 期望 标签 agent 智能体 intent 意图 category""",
    "expected_capability": "expected_capability 期望能力 预期能力 capability 能力",
    "session_id": "session_id session conversation_id dialogue_id 会话id 会话",
    "caller": "caller 调用方",
    "channel": "channel 渠道",
    "tenant": "tenant tenant_id 租户",
    "metadata": "metadata",
    "timestamp": "timestamp created_at datetime time date 时间戳 时间",
}
_KNOWN = {column: [bare(name) for name in names.split()] for column, names in _NAMES.items()}
# Beside a router's own output, these hold its choice, which is no label.
_CHOICES = {"agent", "智能体", "intent", "意图", "category", "capability", "能力"}
_ROUTER_OUTPUT = {"confidence", "score", "via", "traceid", "置信度"}
_REMARK = re.compile(r"[(（\[][^()（）\[\]]*[)）\]]\s*$")
_LONGEST_NAME = 64


def _folded(name: str) -> str:
    if len(name) > _LONGEST_NAME:
        return ""
    return bare(_REMARK.sub("", name.encode(errors="replace").decode()))


@lru_cache(maxsize=256)
def find_columns(names: tuple[str, ...]) -> dict[str, str]:
    """Which of these names stands for each of reach's columns."""
    typed = {_folded(name): name for name in reversed(names)}
    if not _ROUTER_OUTPUT.isdisjoint(typed):
        typed = {folded: name for folded, name in typed.items() if folded not in _CHOICES}
    found = {}
    for column, known in _KNOWN.items():
        if name := next((typed[folded] for folded in known if folded in typed), None):
            found[column] = name
    return found


def remarks_on(names: tuple[str, ...]) -> Iterable[str]:
    """What was assumed about these names, and which of them look mistyped."""
    columns = find_columns(names)
    for column, name in columns.items():
        if _folded(name) != bare(column):
            doubt = "; rename it if it is no label" if _folded(name) in _CHOICES else ""
            yield f'reading the column "{name}" as {column}{doubt}'
    absent = {bare(column): column for column in _KNOWN if column not in columns}
    for name in names:
        close = get_close_matches(_folded(name), absent, n=1, cutoff=0.85)
        if close and name not in columns.values():
            yield f'the column "{name}" is ignored; did you mean "{absent[close[0]]}"?'

"""What agents and capabilities may be called, and how any label becomes such a name."""

import re
import unicodedata

from reach_cli.core.decision import DEFAULT_CALLER, NO_AGENT

LONGEST_NAME = 128
RESERVED_NAMES = (NO_AGENT, DEFAULT_CALLER)

_WORD = r"\w[\w-]*"
_AGENT_NAME = re.compile(_WORD)
_CAPABILITY_ID = re.compile(rf"{_WORD}(?:\.{_WORD})+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z][a-z])")


def is_agent_name(name: str) -> bool:
    is_free = name.lower() not in RESERVED_NAMES
    return is_free and len(name) <= LONGEST_NAME and _AGENT_NAME.fullmatch(name) is not None


def is_capability_id(id: str) -> bool:
    return len(id) <= 2 * LONGEST_NAME and _CAPABILITY_ID.fullmatch(id) is not None


def slug(label: str) -> str:
    """Lower case with underscores. Letters of every script stay, so Chinese names stay apart."""
    words = _CAMEL_HUMP.sub("_", unicodedata.normalize("NFKC", label)).lower()
    return re.sub(r"[\W_]+", "_", words).strip("_")[: LONGEST_NAME // 2].rstrip("_")


def agent_name(label: str) -> str:
    """The label itself where it is a legal name."""
    if is_agent_name(label):
        return label
    name = slug(label)
    return name if is_agent_name(name) else f"{name}_agent".lstrip("_")


def capability_id(label: str, agent: str) -> str:
    """The label itself where it is a legal id; a bare action gets its agent as the domain."""
    if is_capability_id(label):
        return label
    parts = [part for piece in re.split(r"[./]", label) if (part := slug(piece))][:3]
    domain = agent.removesuffix("_agent") or agent
    return ".".join(parts if len(parts) > 1 else [domain, *(parts or ["general"])])


def means_no_agent(label: str) -> bool:
    """Whether a label is one of the usual ways to say that no agent should get a message."""
    return slug(label).replace("_", "") in (NO_AGENT, "noagent", "oos", "outofscope", "无")

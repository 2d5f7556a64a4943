"""What reach itself tells a user about actions, in English or Chinese."""

from collections.abc import Sequence

from reach_cli.core.action import Action, ActionStatus
from reach_cli.core.text import is_chinese
from reach_cli.workflows.actions.definition import tool_of

_NOTICES = {
    ActionStatus.AWAITING_APPROVAL: (
        "Your request ({}) is waiting for approval. Nothing has been changed yet.",
        "您的请求（{}）正在等待审批，目前尚未执行。",
    ),
    ActionStatus.PENDING: (
        "Your request ({}) is being processed. I will let you know how it goes.",
        "您的请求（{}）正在处理中，有结果后会通知您。",
    ),
    ActionStatus.SUCCESS: ("Your request ({}) has been carried out.", "您的请求（{}）已办理完成。"),
    ActionStatus.FAILED: (
        "Sorry, your request ({}) could not be carried out.",
        "抱歉，您的请求（{}）未能办理。",
    ),
    ActionStatus.REJECTED: (
        "Sorry, your request ({}) was not approved.",
        "抱歉，您的请求（{}）未通过审批。",
    ),
    ActionStatus.EXPIRED: (
        "Sorry, your request ({}) expired before it could be carried out. Please ask again.",
        "抱歉，您的请求（{}）已过期，未能办理。如仍需要，请重新提出。",
    ),
    ActionStatus.UNKNOWN: (
        "I cannot yet confirm the outcome of your request ({}). A person will check it;"
        " there is no need to ask again.",
        "暂时无法确认您的请求（{}）的结果，工作人员会进行核实，请勿重复提交。",
    ),
}
_REPEAT = (
    "This request ({}) seems to repeat an earlier one, so it is waiting for approval.",
    "该请求（{}）似与此前的请求重复，再次办理需要等待审批。",
)
NOT_ALLOWED = (
    "Sorry, I cannot carry out that request. Nothing has been changed.",
    "抱歉，我无法办理该请求，未做任何更改。",
)


def speaks_chinese(asked: str, answered: str) -> bool:
    """A message such as "2" or an order number has no language; the agent's reply has."""
    has_words = is_chinese(asked) or any(word.isalpha() for word in asked.split())
    return is_chinese(asked if has_words else answered)


def how_things_stand(actions: Sequence[Action], chinese: bool) -> str:
    """A question that was answered yes is no news: nothing was done by it."""
    news = (a for a in actions if not (a.is_question and a.status is ActionStatus.SUCCESS))
    return "\n".join(_notice(action, chinese) for action in news)


def _notice(action: Action, chinese: bool) -> str:
    tool = tool_of(action.definition)
    repeats = action.repeat_of and action.status is ActionStatus.AWAITING_APPROVAL
    notice = (_REPEAT if repeats else _NOTICES[action.status])[chinese]
    notice = notice.format(_in_language(tool.title, chinese) or tool.name.replace("_", " "))
    if tool.precheck and tool.precheck.refusal and action.has_been("refused"):
        return f"{notice}{'' if chinese else ' '}{_in_language(tool.precheck.refusal, chinese)}"
    return notice


def _in_language(texts: Sequence[str], chinese: bool) -> str | None:
    return next((text for text in texts if is_chinese(text) == chinese), next(iter(texts), None))

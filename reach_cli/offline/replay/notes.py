"""What a replay has to say beside its figures, in both of the report's languages."""

from enum import Enum


class Note(Enum):
    RULES_ONLY = (
        "With `strategy: rules_only` the threshold has no effect.",
        "使用 strategy: rules_only 时，阈值不起作用。",
    )
    NO_LABELS = (
        "No row has an expected_agent. To label the most useful ones: reach review",
        "没有任何一行带 expected_agent。可用 reach review 标注最有价值的行。",
    )
    TOO_SMALL = (
        "The log is too small to recommend a threshold: that needs {} different labelled rows"
        " that are not examples, and it has {}.",
        "日志太小，无法推荐阈值：至少需要 {} 行互不相同、且不是示例的已标注数据，目前只有 {} 行。",
    )
    FEW_CONVERSATIONS = (
        "The log is too small to recommend a threshold: its rows are in too few conversations.",
        "日志太小，无法推荐阈值：会话数量太少。",
    )
    ALL_OUT_OF_SCOPE = (
        'Every label is "none", so no threshold can be recommended.',
        "所有标注都是 none，无法推荐阈值。",
    )
    OUT_OF_REACH = (
        "A precision of {:.1%} is out of reach: the most is {:.1%}, at threshold {:.2f}.",
        "无法达到 {:.1%} 的精确率：最高为 {:.1%}，对应阈值 {:.2f}。",
    )
    MAY_FALL_SHORT = (
        "New traffic may fall short of {:.1%}: the interval starts at {:.1%}.",
        "新流量上的精确率可能低于 {:.1%}：置信区间的下限为 {:.1%}。",
    )
    NONE_OUT_OF_SCOPE = (
        'No row is labelled "none", so this log cannot show what a low threshold lets in.',
        "没有标注为 none 的行，因此无法看出低阈值会放进多少范围外的问题。",
    )
    MODEL_CHANGED = (
        "The threshold in the settings was chosen for the model {}, not {}."
        " To choose it again: --write",
        "配置中的阈值是为模型 {} 选定的，而当前模型是 {}。可用 --write 重新选择。",
    )
    FORGOT_SESSIONS = (
        "Only the {:,} latest conversations are remembered; an older one starts afresh.",
        "只记住最近的 {:,} 个会话，更早的会话再次出现时会重新开始。",
    )
    LLM_FAILED = (
        "Calls to the language model that failed, and count as no match: {:,}. The first: {}",
        "有 {:,} 次语言模型调用失败，按未匹配计。首个错误：{}",
    )

    def filled(self, *values: object) -> tuple[str, str]:
        english, chinese = self.value
        return english.format(*values), chinese.format(*values)

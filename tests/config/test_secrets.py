from hypothesis import given
from hypothesis import strategies as st

from reach_cli.core.secrets import Secret, redact


def test_a_secret_inside_or_across_another_leaves_nothing_of_either():
    for value in ("q1w2e3", "key-q1w2e3-r4t5", "-r4t5-y6u7"):
        Secret(value).get()
    assert redact("a key-q1w2e3-r4t5-y6u7 b q1w2e3q1w2e3 c") == "a *** b ****** c"


@given(st.lists(st.text("αβ", min_size=6, max_size=9), min_size=1, max_size=4))
def test_no_letter_of_any_secret_is_left(values):
    text = " ".join(Secret(value).get() for value in values)
    assert set(redact(text)) <= set("* ")

from hypothesis import given
from hypothesis import strategies as st

from reach_cli.core.text import bare

FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}


@given(st.text(st.characters(max_codepoint=127)))
def test_a_message_is_the_same_in_ascii_and_in_full_width(text):
    assert bare(text) == bare(text.translate(FULL_WIDTH))

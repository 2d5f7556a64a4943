import time

import pytest
from standardwebhooks import Webhook

from reach_cli.core.errors import ReachError, Unauthorized
from reach_cli.core.secrets import Secret
from reach_cli.resilience.standard_webhooks import sign, verify

SECRET = Secret("whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw")
ID, SENT, BODY = "msg_p5jXN8AQM9LWM0D4loKWxJek", 1614265330, b'{"test": 2432232314}'


def test_the_published_vector():
    headers = sign(SECRET, ID, BODY, SENT)
    assert headers["webhook-signature"] == "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="
    assert verify(SECRET, headers, BODY, SENT + 299) == ID


def test_the_official_library_accepts_what_is_signed():
    headers = sign(SECRET, ID, BODY, time.time())
    assert Webhook(SECRET.get()).verify(BODY, headers) == {"test": 2432232314}


def test_any_one_of_several_signatures_will_do():
    headers = sign(SECRET, ID, BODY, SENT)
    headers["webhook-signature"] = f"v1,b2xk {headers['webhook-signature']}"
    assert verify(SECRET, headers, BODY, SENT) == ID


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"webhook-id": "other"}, "does not match"),
        ({"webhook-id": ""}, "missing"),
        ({"webhook-signature": "v1,退款"}, "does not match"),
        ({"webhook-signature": ""}, "missing"),
        ({"webhook-timestamp": str(SENT - 301)}, "301 s"),
        ({"webhook-timestamp": "9" * 400}, "not a number"),
    ],
)
def test_a_changed_header_is_refused_with_the_reason(change, reason):
    with pytest.raises(Unauthorized, match=reason):
        verify(SECRET, sign(SECRET, ID, BODY, SENT) | change, BODY, SENT)


def test_a_secret_that_is_not_base64_names_the_cure():
    with pytest.raises(ReachError, match="whsec_") as caught:
        sign(Secret("密码"), ID, BODY, SENT)
    assert "openssl" in caught.value.help

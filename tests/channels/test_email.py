import datetime
import time
from email import message_from_bytes, policy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reach_cli.channels.channel import Content
from reach_cli.channels.mail.new_text import from_html, from_text
from reach_cli.core.clock import SystemClock
from reach_cli.core.errors import CallFailed, Unauthorized
from reach_cli.offline.platforms.email import EmailPlayer
from tests.channels.accounts import channel_for
from tests.support.mail_servers import PASSWORD, running_smtp

OUTLOOK = "From: Support <s@example.com>\nSent: Monday\nTo: Ann\nSubject: Re: x\n\nold text"


def mail(body="Where is it?", charset="utf-8", **headers):
    fields = {
        "From": "Ann <Ann@example.org>",
        "Subject": "My order",
        "Message-ID": "<1@example.org>",
    }
    fields |= {"Content-Type": f"text/plain; charset={charset}"}
    fields |= {name.replace("_", "-"): value for name, value in headers.items()}
    head = "".join(f"{name}: {value}\r\n" for name, value in fields.items() if value is not None)
    return f"{head}\r\n".encode() + (body if isinstance(body, bytes) else body.encode())


def read(raw, **settings):
    return channel_for("email", **settings).normalise(raw)


@pytest.mark.parametrize(
    "rest",
    [
        "\n\nOn Mon, 4 Jan 2027 at 10:00, Support <s@example.com> wrote:\n> old text",
        "\n\nOn Mon, 4 Jan 2027 at 10:00, Support <\ns@example.com> wrote:\n\n> old text",
        f"\n\n________________________________\n{OUTLOOK}",
        f"\r\n\r\n{OUTLOOK}",
        "\n\n在 2027年1月4日 10:00，客服 <s@example.com> 写道：\n> 旧的",
        "\n\n客服 <s@example.com> 于2027年1月4日周一 10:00写道：\n\n> 旧的",
        "\n\n------------------ 原始邮件 ------------------\n发件人: 客服\n\n旧的",
        "\n\n---- 回复的原邮件 ----\n| 发件人 | 客服 |\n旧的",
        "\n\n发件人： 客服\n发送时间： 2027-01-04\n收件人： 我\n\n旧的",
        "\n\n-- \nAnn Lee\nAcme Ltd.",
        "\n\nBest regards,\nAnn Lee\nAcme | +44 20 7946 0000\n\nOn Monday, Support wrote:\n> old",
        "\n\nSent from my iPhone\n",
        "\n\n发自我的iPhone",
        "\n\nMit freundlichen Grüßen\nAnn Lee\nAcme GmbH",
        "\n\nEnviado desde mi iPhone",
        "\n\n--\nAnn Lee",
    ],
)
def test_quotes_and_signatures_are_left_out(rest):
    assert from_text(f"Please refund 订单 55.{rest}") == "Please refund 订单 55."


@pytest.mark.parametrize(
    "text",
    [
        "Hi,\nThanks, but it is still broken.\nPlease refund",
        "Hi\nThanks!\nOne more thing: where is order 55?",
        "你好\n谢谢\n我还想申请退款",
        "Hi\nThanks\nplease cancel my order",
        "Book a flight\nFrom: Paris\nTo: Rome\nDate: Monday",
        "It broke\nThanks,\nAnn\nOrder #12345",
        "Two things\n--\nthe lamp is broken, and so is the box.",
        "I need:\n- a refund\n- an invoice",
    ],
)
def test_what_only_looks_like_them_is_kept(text):
    assert from_text(text) == text


def test_answers_between_quoted_lines_and_in_html_are_found():
    between = "On Monday, Support wrote:\n> Which order?\n55\n> And the colour?\nblue"
    assert from_text(between) == "55\nblue"
    html = "<style>p{}</style><div>Order&nbsp;55 &amp; more</div><div>On Monday, S wrote:</div>"
    assert from_html(f"{html}<blockquote>old</blockquote>").split() == ["Order", "55", "&", "more"]


@pytest.mark.parametrize("piece", ["\n", "1", "\nthanks", "On a wrote", "\n-- x", "\nbest\n\n\n"])
def test_no_mail_takes_long_to_read(piece):
    started = time.process_time()
    from_text("x" + piece * (100_000 // len(piece)) + "?")
    assert time.process_time() - started < 10


@pytest.mark.parametrize(
    "headers",
    [
        {"Auto_Submitted": "auto-replied"},
        {"Return_Path": "<>"},
        {"Precedence": "Bulk"},
        {"List_Id": "<news.example.org>"},
        {"Content_Type": "multipart/report; boundary=x"},
        {"From": "MAILER-DAEMON@example.org"},
        {"From": "no-reply@example.org"},
        {"From": "Support@Example.com"},
        {"From": None},
    ],
)
def test_automatic_mail_is_ignored(headers):
    assert read(mail(**headers)) is None


def test_mail_as_clients_really_send_it():
    assert read(mail("镕基退款".encode("gb18030"), "gb2312")).text == "镕基退款"
    assert read(mail("退款", "no-such-charset", Auto_Submitted="no")).text == "退款"
    assert read(mail("退款", "utf\0")).text == "退款"
    assert read(mail("order +2AA-", "utf-7")).text == "order ?"
    assert read(mail("", Subject="Re: 回复：退款")).text == "退款"
    assert read(mail(Message_ID=None)).id != read(mail("Another", Message_ID=None)).id
    assert read(mail(From='"Lee, Ann" <ann@example.org>')).user == "ann@example.org"
    assert (
        read(mail(From="=?utf-8?q?boss=40example=2Ecom=2C?= <eve@example.org>")).user[:3] == "eve"
    )


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("ann@example.org (Ann)", ""),
        ("Lee, Ann <ann@example.org>", "Lee, Ann"),
        ("Ann [Acme] <ann@example.org>", "Ann [Acme]"),
        ("boss@example.com <ann@example.org>", "boss@example.com"),
        ('"<boss@example.com>" <ann@example.org>', "<boss@example.com>"),
        ("=?gb2312?b?1cXI/Q==?=\r\n <ann@example.org>", "张三"),
    ],
)
def test_the_sender_is_the_address_and_never_the_name(written, name):
    message = read(mail(From=written))
    assert (message.user, message.metadata["sender_name"]) == ("ann@example.org", name)


async def test_a_mail_that_cannot_be_read_holds_none_up(world):
    box = (await world({"box": "email"}))["box"]
    await box.mail(mail(From="<ann@example.org>, <boss@example.com>"))
    await box.mail(mail(Subject="=?utf-7?q?+2AA-?="))
    await box.say("hello")
    assert [text.strip() for text in box.texts] == ["helper: hello"]


def test_a_reply_with_no_references_stays_in_its_conversation():
    channel, first = channel_for("email"), read(mail())
    raw = channel.compose(first.address, channel.render(Content("Hi"))[0], "d_1a2b-1")
    ours = message_from_bytes(raw)["Message-ID"]
    for thread in ({"In_Reply_To": ours}, {"References": f"<1@example.org> {ours}"}):
        assert read(mail(Message_ID="<2@example.org>", **thread)).conversation == first.conversation


def test_only_mail_that_passed_dmarc_at_our_own_server_may_write():
    def result(text):
        return read(mail(Authentication_Results=text), authserv_id="mx.example.com")

    assert read(mail(Authentication_Results="mx.example.com; dmarc=pass")).read_only
    assert not result(
        "mx.example.com; spf=pass (x; y); dmarc=pass header.from=example.org"
    ).read_only
    assert result("mx.example.com; dmarc=pass header.from=evil.example").read_only
    assert result("evil.example; dmarc=pass").read_only
    assert result('mx.example.com; spf=none smtp.mailfrom="a;dmarc=pass"@evil.example').read_only
    with pytest.raises(Unauthorized):
        result("mx.example.com; dmarc=fail")


@given(
    st.lists(
        st.sampled_from(["=?utf-8?q?", "=0ABcc:=20e@x.org", "?=", "=3D=3F", "退", " ", "a" * 70])
    )
)
def test_no_subject_becomes_another_header(pieces):
    channel = channel_for("email")
    address = read(mail(Subject="".join(pieces))).address
    raw = channel.compose(address, channel.render(Content("Hi"))[0], "d_1")
    assert list(message_from_bytes(raw)) == [
        *("From", "To", "Subject", "Date", "Message-ID", "In-Reply-To", "References"),
        *("Auto-Submitted", "X-Auto-Response-Suppress", "MIME-Version", "Content-Type"),
    ]


async def test_a_thread_is_one_session_and_answers_go_to_the_sender_only(world):
    w = await world({"mail": "email"})
    box, long_id = w["mail"], f"<{'x' * 90}@example.org>"
    await box.mail(
        mail(Message_ID=long_id, Reply_To="eve@example.net", Return_Path="<eve@example.net>")
    )
    await w.settle()
    answer = box.player.screen[0].sent
    assert box.player.recipients == ["ann@example.org"]
    assert (answer["Subject"], answer["Auto-Submitted"]) == ("Re: My order", "auto-replied")
    assert dict(answer.raw_items())["In-Reply-To"] == long_id

    await box.mail(answer.as_bytes(policy=policy.SMTP))
    references = f"{long_id} {answer['Message-ID']}"
    await box.mail(
        mail("Thanks", Message_ID="<2@x>", References=references, Subject="Re: My order")
    )
    await box.mail(mail("Unreadable?", Message_ID="<3@x>", From="a" * 300 + "@example.org"))
    await box.mail(mail("Something else", Message_ID="<4@x>"))
    await w.settle()
    seen = {call["message"]: len(call["history"]) for call in w.agents.calls}
    assert seen == {"Where is it?": 0, "Thanks": 2, "Something else": 0}
    with box.dovecot.client(box.account["username"]) as client:
        client.select_folder("INBOX")
        assert len(client.search("UNSEEN")) == 5


async def test_of_the_mail_already_there_only_what_is_recent_and_unread_is_answered(dovecot):
    server, last_month = dovecot(), datetime.datetime.now() - datetime.timedelta(days=30)
    server.deliver("backlog", mail("old"), msg_time=last_month)
    server.deliver("backlog", mail("read"), flags=[b"\\Seen"])
    for number in range(12):
        server.deliver("backlog", mail(f"new {number}"))
    login = {"username": "backlog", "password": PASSWORD, "security": "none"}
    channel = channel_for("email", imap_host="127.0.0.1", imap_port=server.port, **login)
    texts, cursor = [], "1:999:999"  # From a mailbox that has been rebuilt since.
    for _ in range(4):
        batch = await channel.poll(cursor)
        texts, cursor = texts + [read(raw).text for raw in batch.payloads], batch.cursor
    assert texts == [f"new {number}" for number in range(12)]


@pytest.mark.parametrize("security", ["tls", "starttls"])
async def test_both_servers_are_reached_over_verified_tls(dovecot, monkeypatch, security):
    server, starttls = dovecot(), security == "starttls"
    async with running_smtp(
        EmailPlayer(SystemClock(), ""), server.folder, starttls=starttls
    ) as port:
        settings = {
            "security": security,
            "smtp_port": port,
            "imap_host": "127.0.0.1",
            "imap_port": server.port if starttls else server.tls_port,
            "username": "secure",
            "password": PASSWORD,
        }
        channel = channel_for("email", **settings)
        for call in (channel.check(), channel.poll("")):
            with pytest.raises(CallFailed, match="CERTIFICATE_VERIFY_FAILED"):
                await call
        monkeypatch.setenv("SSL_CERT_FILE", str(server.folder / "cert.pem"))
        assert await channel.check() == "SMTP answers, and so does IMAP, with 0 in INBOX"
        with pytest.raises(CallFailed, match="535") as caught:
            await channel_for("email", **settings | {"password": "wrong"}).check()
        assert "password" in caught.value.help

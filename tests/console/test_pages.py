"""Each page, in a browser, against one running shop."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.support_desk import HOSTILE, soon, support_desk

PAGES = ("overview", "playground", "traces", "approvals", "inbox", "undelivered", "rules")

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    with support_desk(tmp_path_factory.mktemp("shop")) as running:
        yield running


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def confirm(page, card, name):
    press(card, name)
    press(page.get_by_role("dialog"), name)
    expect(page.get_by_role("dialog")).to_have_count(0)


def card_with(page, text):
    return page.locator("section.card", has_text=text)


def test_signing_in_and_what_a_role_may_not_do(desk, page):
    desk.ask_for_refund(order="ORD-for-a-reader")
    page.goto(f"{desk.url}/console/")
    for wrong in ("a guess", "密钥"):
        page.get_by_label("API key").fill(wrong)
        press(page, "Sign in")
        expect(page.get_by_role("alert")).to_have_text("That key is not known.")

    desk.open(page, "approvals", key=" reader-key-of-audit ")
    expect(page.locator("main")).to_contain_text("needs a key with the role “approver”")
    expect(card_with(page, "ORD-for-a-reader").get_by_text("Approve")).to_be_disabled()
    page.reload()
    page.get_by_role("link", name="Rules and examples").click()
    expect(page.get_by_role("button", name="New rule")).to_be_disabled()
    assert page.context.cookies() == []

    press(page, "Sign out")
    page.get_by_label("API key").fill("user-key-of-the-app")
    press(page, "Sign in")
    expect(page.locator("main")).to_contain_text("needs a key with the role “reader”")


def test_the_overview_shows_traffic_and_refusals(desk, page):
    for text in ("invoice", "发票", f"zzz {HOSTILE}"):
        desk.chat(text)
    turns = desk.get("traces", limit=500)["turns"]
    desk.open(page, "overview")
    expect(page.locator(".figure dd").first).to_have_text(str(len(turns)))
    expect(page.get_by_role("row", name=re.compile("^billing"))).to_contain_text("up")
    expect(page.locator(".chart i.refused").last).to_be_visible()
    page.get_by_role("link", name="7 days").click()
    expect(page.locator(".chart .columns > div")).to_have_count(28)
    page.get_by_role("link", name=f"zzz {HOSTILE}").click()
    expect(page.locator("h2.clamp")).to_have_text(f"zzz {HOSTILE}")


def test_the_playground_says_why_and_stores_nothing(desk, page):
    before = desk.get("stats")["turns"]
    desk.open(page, "playground")
    page.get_by_label("Message").fill("where is my parcel now")
    page.keyboard.press("Enter")
    expect(page.locator(".decision h2")).to_have_text("Goes to orders order.track")
    expect(page.locator(".standing").first).to_contain_text(
        re.compile(r"chosen.*where is my parcel \d+% · agents/orders.yaml:7")
    )
    page.get_by_label("Message").fill("我要发票")
    press(page, "Route it")
    expect(page.locator(".decision")).to_contain_text('rule "invoices"')
    page.get_by_text("Who asks").click()
    page.get_by_label("Metadata").fill("vip")
    press(page, "Route it")
    expect(page.get_by_role("alert")).to_have_text("Write “vip” as name=value.")
    assert desk.get("stats")["turns"] == before


def test_a_wrong_route_is_found_marked_taught_and_saved(desk, page):
    text = "kindly halt that purchase"
    desk.chat(text)
    desk.open(page, "traces")
    page.get_by_label("Words or trace id").fill("KINDLY halt")
    page.keyboard.press("Enter")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.get_by_role("link", name=text).click()
    expect(page.locator(".tree .step")).to_contain_text(["ingress", "route"])
    page.get_by_label("This should have gone to").select_option(label="orders · order.cancel")
    press(page, "Save")
    press(page, "Add as an example")
    press(page.get_by_role("dialog"), "Add")
    expect(page.locator(".chips .added")).to_contain_text(text)
    press(page, "Check and save…")
    expect(page.locator(".figure", has_text="Put right")).to_have_text("Put right1")
    press(page.get_by_role("dialog"), "Save")
    expect(page.locator(".chips .kept", has_text=text)).to_be_visible()
    assert desk.chat(text)["matched_capability"] == "order.cancel"
    assert "# The commonest question." in (desk.root / "agents/orders.yaml").read_text()


def test_a_trace_shows_a_handoff(desk, page):
    reply = {"reply_text": "", "handoff": {"capability": "billing.pay", "reason": HOSTILE}}
    trace_id = desk.chat("parcel", reply)["trace_id"]
    desk.open(page, "traces")
    page.get_by_label("Words or trace id").fill(trace_id)
    page.keyboard.press("Enter")
    expect(page.locator(".tree")).to_contain_text(f"orders → billing billing.pay{HOSTILE}")


def test_approving_by_keyboard_sends_exactly_what_was_shown(desk, page):
    number = 2**53 + 1
    action = desk.ask_for_refund(order=number, reason=f"{HOSTILE}\u202e")
    desk.open(page, "approvals", key="approver-key-of-finance")
    expect(card_with(page, action)).to_contain_text(f"order{number}")
    expect(card_with(page, action)).to_contain_text(f"{HOSTILE}⟨U+202E⟩")
    approve = card_with(page, action).get_by_role("button", name="Approve")
    for _ in range(30):
        if approve.evaluate("button => button === document.activeElement"):
            break
        page.keyboard.press("Tab")
    page.keyboard.down("Enter")
    page.keyboard.down("Enter")  # held down
    page.keyboard.up("Enter")
    page.keyboard.type("checked")
    page.keyboard.press("Enter")
    soon(lambda: desk.get(f"actions/{action}")["status"] == "success")
    decided = desk.get(f"actions/{action}")
    assert (decided["decided_by"], decided["note"]) == ("finance", "checked")
    assert [body["order"] for body in desk.outside.bodies("/refund")].count(number) == 1


def test_rejecting_settling_and_a_workflows_question(desk, page):
    unwanted, lost, taken = (desk.ask_for_refund(order=name) for name in ("a", "b", "c"))
    desk.outside.statuses["/refund"] = 500
    desk.api.post(f"/v1/actions/{lost}/approve")
    soon(lambda: desk.get(f"actions/{lost}")["status"] == "unknown")
    desk.outside.statuses.clear()
    run = desk.api.post("/v1/workflows/goodwill/runs", json={"input": {"gift": "tea"}}).json()
    desk.get(f"runs/{run['id']}", wait=20)

    desk.open(page, "approvals")
    confirm(page, card_with(page, unwanted), "Reject")
    confirm(page, card_with(page, "Give tea?"), "Approve")
    desk.api.post(f"/v1/actions/{taken}/reject")
    press(card_with(page, taken), "Approve")
    press(page.get_by_role("dialog"), "Approve")
    expect(page.get_by_role("alert")).to_contain_text("rejected")
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Outcome unknown (1)").click()
    confirm(page, card_with(page, lost), "It happened")
    page.get_by_role("link", name="History").click()
    expect(page.get_by_role("row", name=re.compile("Give tea"))).to_contain_text("ops")
    statuses = [desk.get(f"actions/{each}")["status"] for each in (unwanted, lost, taken)]
    assert statuses == ["rejected", "success", "rejected"]
    soon(lambda: desk.get(f"runs/{run['id']}")["status"] == "completed")


def sent_to(desk, user):
    sent = (body["data"] for body in desk.outside.bodies("/chat"))
    return [each["text"] for each in sent if each["user_id"] == user]


def case_of(desk, user):
    return soon(lambda: [c for c in desk.get("inbox")["cases"] if c["user_id"] == user])[0]["id"]


def test_a_person_answers_and_hands_back(desk, page):
    desk.say_on_platform(HOSTILE, "human")
    case = case_of(desk, HOSTILE)
    desk.open(page, f"inbox?id={case}")
    page.get_by_label("Your reply").fill("Hello, this is Ada.")
    page_as_file = {"name": "a.html", "media_type": "text/html", "data": "PHNjcmlwdD4="}
    desk.say_on_platform(HOSTILE, HOSTILE, files=[page_as_file])
    log = page.get_by_role("log")
    expect(log.locator(".bubble.user > .said").last).to_have_text(HOSTILE)
    assert log.get_by_role("link").get_attribute("href").startswith("data:application/octet-stream")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".bubble.person")).to_contain_text("Hello, this is Ada.")
    expect(page.get_by_label("Your reply")).to_be_empty()
    soon(lambda: "Hello, this is Ada." in sent_to(desk, HOSTILE))
    confirm(page, page, "Hand back")
    assert desk.get(f"inbox/{case}")["case"]["status"] == "handed_back"


def test_replies_are_reworded_or_withdrawn(desk, page):
    for user in ("li", "wu"):
        desk.say_on_platform(user, "parcel", metadata={"reply": {"reply_text": "Have a voucher"}})
    li, wu = case_of(desk, "li"), case_of(desk, "wu")
    desk.open(page, f"inbox?id={li}")
    expect(page.get_by_role("textbox")).to_have_value("Have a voucher")
    page.get_by_role("textbox").fill("Sorry for the wait")
    press(page, "Approve and send")
    soon(lambda: "Sorry for the wait" in sent_to(desk, "li"))
    page.locator(f"[data-key={wu}]").click()
    expect(page.get_by_role("textbox")).to_have_value("Have a voucher")
    confirm(page, page, "Withdraw")
    assert desk.get(f"inbox/{wu}")["case"]["status"] == "rejected"
    assert "Have a voucher" not in sent_to(desk, "li") + sent_to(desk, "wu")


def test_undelivered_messages_are_sent_again_or_given_up(desk, page):
    def stuck():
        return {each["to"]: each for each in desk.get("deliveries")["deliveries"]}

    for user, status in (("amy", 403), ("bo", 403), ("cy", 500)):
        desk.outside.statuses["/chat"] = status
        desk.say_on_platform(user, f"invoice {HOSTILE}")
        soon(lambda user=user: user in stuck())
    desk.outside.statuses.clear()
    ids = [stuck()[user]["id"] for user in ("amy", "bo", "cy")]
    desk.open(page, "undelivered")
    expect(card_with(page, "To amy").locator(".bubble")).to_contain_text(HOSTILE)
    for user, choice in (("amy", "Send again"), ("bo", "Discard"), ("cy", "It did arrive")):
        confirm(page, card_with(page, f"To {user}"), choice)
    wanted = ["delivered", "discarded", "delivered"]
    soon(lambda: [desk.get(f"deliveries/{each}")["status"] for each in ids] == wanted)
    assert [len(sent_to(desk, user)) for user in ("amy", "bo", "cy")] == [2, 1, 1]


def test_a_faulty_rule_cannot_be_saved_and_a_concurrent_edit_is_kept(desk, page):
    settings, dialog = desk.root / "reach.yaml", page.get_by_role("dialog")
    desk.open(page, "rules")
    press(page, "New rule")
    dialog.get_by_label("Name").fill(HOSTILE)
    dialog.get_by_label("Send it to").select_option(label="orders · order.track")
    dialog.get_by_text("More conditions").click()
    dialog.get_by_label("Pattern").fill("SF(")
    press(dialog, "Done")
    press(page, "Check and save…")
    expect(dialog.get_by_role("alert")).to_contain_text("R403")
    expect(dialog.get_by_role("button", name="Save")).to_be_disabled()
    press(dialog, "Cancel")

    press(page.get_by_role("row", name=HOSTILE), "Edit")
    dialog.get_by_label("Pattern").fill(r"SF\d{12}")
    press(dialog, "Done")
    press(page, "Check and save…")
    expect(dialog).to_contain_text("It changes: reach.yaml")
    settings.write_text(settings.read_text().replace("[invoice, ", "[invoice, receipt, "))
    press(dialog, "Save")
    press(dialog, "Check my changes on top of theirs")
    press(dialog, "Save")
    expect(dialog).to_have_count(0)
    assert "keywords: [invoice, receipt, 发票]  # never translated" in settings.read_text()
    assert desk.chat("SF123456789012")["matched_capability"] == "order.track"
    assert desk.get("routing")["rules"][-1]["name"] == HOSTILE


def test_every_page_in_chinese_on_a_narrow_dark_window(desk, page):
    desk.ask_for_refund(order="x" * 300)
    page.set_viewport_size({"width": 375, "height": 700})
    page.emulate_media(color_scheme="dark")
    desk.open(page, "overview")
    press(page, "中文")
    page.reload()
    for name in PAGES:
        page.locator(f"nav a[href='#/{name}']").click()
        expect(page.locator(f"main[data-page={name}] h1")).to_have_text(re.compile("^[一-龥]+$"))
        expect(page.get_by_role("alert")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, name
    expect(page.locator("html")).to_have_attribute("lang", "zh-CN")
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 22, 26)")


def assert_that_another_site_cannot_post(desk, page, path):
    """By a script, by a form, or by a click on a framed console."""
    target = f"{desk.url}/v1/{path}"
    desk.outside.page = (
        f'<iframe src="{desk.url}/console#/approvals"></iframe>'
        f'<form method="post" action="{target}"><button>Win</button></form>'
    )
    refusals = []
    page.context.on("response", lambda r: r.url == target and refusals.append(r.status))
    # Its own tab: that the frame is blocked is no fault here.
    other = page.context.new_page()
    other.goto(desk.outside.url)
    assert other.frames[1].locator("script[src*=main]").count() == 0
    assert desk.url not in other.frames[1].url
    other.evaluate(
        """url => Promise.allSettled([
            fetch(url, {method: "POST", mode: "no-cors", credentials: "include", body: "{}"}),
            fetch(url, {method: "POST", mode: "no-cors", referrerPolicy: "no-referrer"}),
            fetch(url, {method: "POST", headers: {"content-type": "application/json"}}),
        ])""",
        target,
    )
    with other.expect_navigation():
        other.click("button")
    assert refusals and set(refusals) <= {401, 403}


def test_another_site_cannot_approve_for_a_signed_in_browser(desk, page):
    action = desk.ask_for_refund(order="wanted by another site")
    desk.open(page, "approvals")
    assert_that_another_site_cannot_post(desk, page, f"actions/{action}/approve")
    assert desk.get(f"actions/{action}")["status"] == "awaiting_approval"


def test_without_keys_the_console_can_approve_and_another_site_cannot(tmp_path, page):
    def files(url):
        agent = {"name": "a", "capabilities": ["a.b"], "aliases": ["hi"]}
        return {
            "reach.yaml": {"routing": {"strategy": "rules_only"}},
            "agents/a.yaml": agent | {"channels": [{"type": "http", "endpoint": url}]},
        }

    with support_desk(tmp_path, files) as desk:
        desk.chat("hi", {"reply_text": "Take it all", "needs_review": True}, user_id="kim")
        case = case_of(desk, "kim")
        desk.open(page, "inbox", key=None)
        assert_that_another_site_cannot_post(desk, page, f"inbox/{case}/approve")
        assert desk.get(f"inbox/{case}")["case"]["status"] == "open"
        press(page, "Approve and send")
        soon(lambda: desk.get(f"inbox/{case}")["case"]["status"] == "approved")

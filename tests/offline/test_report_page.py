import pytest
from playwright.sync_api import expect

from tests.support.browser import browser, page  # noqa: F401
from tests.support.shop import LABELLED, UNLABELLED, write_log

HOSTILE = "</script><img src=x onerror=alert(1)> $data <!-- 律师 lawyer"


@pytest.fixture
def show(reach, shop, page):  # noqa: F811
    def call(rows):
        log = write_log(shop / "rows.jsonl", rows)
        report = reach("replay", log, "--html", "report.html", "--format", "json").json
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((shop / "report.html").as_uri())
        assert requests == [page.url]
        return page, report

    return call


def test_the_slider_the_matrix_and_the_search_agree_with_the_command(show, reach):
    tab, report = show([*LABELLED, {"query": HOSTILE, "expected_agent": "orders"}])
    for at in (5, 95, 60):
        tab.get_by_label("Threshold", exact=True).fill(str(at))
        ran = reach("replay", "rows.jsonl", "--threshold", at / 100, "--format", "json").json
        errors = sum(ran["mistakes"].values())
        assert float(tab.locator("dd.recall").inner_text()[:-1]) == pytest.approx(
            100 * ran["recall"], abs=0.06
        )
        expect(tab.locator("#errors tbody tr")).to_have_count(errors)
        assert sum(map(int, tab.locator("#matrix button").all_inner_texts())) == errors
    tab.get_by_title("orders → billing").click()
    tab.get_by_role("searchbox").fill("律师")
    expect(tab.locator("#errors tbody td:first-child")).to_have_text([HOSTILE])
    tab.get_by_role("button", name="Recommended").click()
    expect(tab.locator("output")).to_have_text(f"{report['recommended']['threshold']:.2f}")


def test_it_speaks_chinese_and_shows_an_unlabelled_log(show):
    tab, _ = show(UNLABELLED)
    tab.get_by_role("button", name="中文").click()
    expect(tab.locator("h1")).to_have_text("路由回放报告")
    expect(tab.locator("#advice")).to_contain_text("标注")
    expect(tab.locator("#agents tbody tr")).to_have_count(3)
    expect(tab.locator("#matrix")).to_be_hidden()

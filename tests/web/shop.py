"""A small shop whose names and cells look like markup, and the steps that several browser tests take."""

from datetime import date, timedelta

from playwright.sync_api import expect

IMAGE = "<img src=x onerror=alert(1)>"
NOTE = "<b>note</b>"


def _customers():
    yield f"customer_id,joined,tier,{NOTE},favourite,outcome"
    for n in range(1, 41):
        tier, outcome = ("low", "mid", "high")[n % 3], "leaves" if n % 4 == 0 else "stays"
        yield f"{n},0{n % 9 + 1}/02/2022,{tier},{IMAGE if n % 2 else 'plain'},{n % 2 + 1},{outcome}"


def _orders():
    yield "order_id,customer_id,day,amount"
    for n in range(240):
        customer = n * 7 % 40 + 1
        yield f"{n + 1},{customer},{date(2023, 1, 1) + timedelta(n)},{(5 if customer % 4 == 0 else 40) + n % 37}"


FILES = {
    "customer.csv": "\n".join(_customers()),
    "order.csv": "\n".join(_orders()),
    "<i>store.csv": "id,town\n1,Ayr\n2,Bath",
}


def upload(http, name):
    files = [("files", file) for file in FILES.items()]
    return http.post("/v1/datasets", data={"name": name}, files=files).raise_for_status().json()


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def choose(within, name, value):
    within.get_by_role("combobox", name=name).select_option(value)


def confirm(page, verb="Save"):
    """Send the open dialog, and wait until the page shows what came of it."""
    with page.expect_response(lambda reply: reply.request.method == "GET" and "/v1/models?" in reply.url):
        button(page.get_by_role("dialog"), verb).click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.locator("[aria-busy=true]")).to_have_count(0)


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")

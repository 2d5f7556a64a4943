"""A small shop, and logs for it. It uses text features alone, so it needs no model."""

import itertools
import json

from tests.support.projects import write_files

SETTINGS = """
# The shop's routing.
routing:
  rules:
    - {keywords: [lawyer], agent: billing}
  semantic:
    embedding_model: none  # words are enough
    threshold: 0.6  # to be tuned
"""
FILES = {
    "reach.yaml": SETTINGS,
    "agents/orders.yaml": """
        # Owned by logistics.
        name: orders
        aliases: [查单]
        capabilities:
          - id: order.track
            examples:
              - where is my parcel  # the commonest
              - track my order please
              - has my package shipped yet
              - 我的快递到哪了
          - id: order.cancel
            examples: [cancel my order, please stop the order, 取消订单]
    """,
    "agents/billing.yaml": """
        name: billing
        capabilities:
          - id: billing.invoice
            examples:
              - send me the invoice
              - i need a receipt for my payment
              - can i get a vat invoice
              - 我要开发票
    """,
    "agents/promos.yaml": """
        name: promos
        capabilities:
          - id: promo.coupon
            examples:
              - do you have a coupon
              - any discount code today
              - my voucher does not work
              - 有什么优惠券
    """,
}
_TOPICS = {
    "orders": ["where my parcel is", "track the package", "cancel the order", "the courier"],
    "billing": ["the invoice", "a payment receipt", "my vat number", "an invoice copy"],
    "promos": ["a coupon", "the discount code", "my voucher", "the spring sale"],
    "none": ["the moon landing", "penguins", "my tax on a parcel of land", "a good poem"],
}
_OPENERS = ["help with", "a question about", "i am asking about", "hi, regarding", "about"]
LABELLED = [
    {"query": f"{opener} {topic}", "expected_agent": agent}
    for agent, topics in _TOPICS.items()
    for topic, opener in itertools.product(topics, _OPENERS)
]
UNLABELLED = [{"query": row["query"]} for row in LABELLED]


def write_shop(root):
    return write_files(root, FILES)


def write_log(path, rows):
    lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    path.write_text("".join(lines), encoding="utf-8")
    return path


def read_lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def edit(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")

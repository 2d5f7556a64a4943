# The refund itself is an action: it needs `actions: {enabled: true}`, and waits for approval.
name: refund_flow
description: Looks an order up, refunds it if it may be refunded, and tells the customer.
steps:
  # A chat brings a message, in which the agent finds the order. Other callers name it.
  - id: request
    agent: returns_agent
    when: "!(input.order_id)"

  # These two run at once.
  - id: order
    tool: query_order
    needs: request
    after_skipped: true
    when: input.order_id || request.facts.order_id
    arguments: {order_id: "{{ input.order_id || request.facts.order_id }}"}
  - id: history
    tool: contact_history
    optional: true

  - id: refund
    tool: refund_order
    needs: [order, history]
    when: order.refundable
    arguments:
      order_id: "{{ order.order_id }}"
      reason: "{{ history.items[0].topic || `null` }}"

reply:
  - when: refund
    text: 订单 {{ order.order_id }} 已退款 {{ order.amount }} 元，退款单号 {{ refund.refund_id }}。
  - when: order
    text: 订单 {{ order.order_id }} 目前不符合退款条件。
  - "{{ request.text }}"

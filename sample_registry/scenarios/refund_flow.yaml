name: the refund flow pays once a person has approved
actions_enabled: true
user_id: u_1042
turns:
  - say: 订单 ORD2024000001 全额退款
    agents:
      returns_agent: {reply_text: 好的。, facts: {order_id: ORD2024000001}}
    approval: approve
    expect:
      capability: returns.refund_order
      status: completed
      answer_contains: 已退款 199 元
      actions: {refund_order: success}
      tool_calls: {query_order: 1, contact_history: 1, refund_order: 1}
---
name: the refund flow leaves alone an order that may not be refunded
actions_enabled: true
user_id: u_1042
turns:
  - say: 订单 ORD2024000002 全额退款
    agents:
      returns_agent: {reply_text: 好的。, facts: {order_id: ORD2024000002}}
    tools:
      query_order: {result: {order_id: ORD2024000002, status: closed, refundable: false}}
    expect:
      answer_contains: 不符合退款条件
      tool_calls: {refund_order: 0}

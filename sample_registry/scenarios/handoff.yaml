name: a shipped order cannot be cancelled, so returns takes over
turns:
  - say: 帮我取消订单
    agents:
      order_agent: {handoff: {capability: returns.start, reason: 订单已发货}}
      returns_agent: 订单已发货，签收后可以申请退货。
    expect:
      path: [order_agent, returns_agent]
      answer_contains: 申请退货
      received: {caller: order_agent, handoff_reason: 订单已发货}
  - say: 好的
    expect: {agent: returns_agent}
---
name: two agents cannot pass a message back and forth
turns:
  - say: track my order
    agents:
      order_agent: {handoff: returns.refund}
      returns_agent: {handoff: order.query}
    expect: {status: failed, error: order_agent -> returns_agent -> order_agent}

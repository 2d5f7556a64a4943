name: a follow-up stays, and a new topic moves
user_id: u1
turns:
  - say: Where is my parcel?
    agents:
      order_agent: {reply_text: What is your order number?, need_followup: true}
    expect: {agent: order_agent, capability: order.track, need_followup: true}
  - say: "20481"
    agents:
      order_agent: {reply_text: It arrives tomorrow., facts: {order_id: "20481"}}
    expect: {agent: order_agent, via: session}
  - say: ok, thanks
    expect: {agent: order_agent, via: session}
  - say: Can you send me an invoice for it?
    expect:
      agent: billing_agent
      received: {facts: {order_id: "20481"}}
---
name: recent turns fade into the summary, and facts stay
turns:
  - say: 查单
    agents:
      order_agent: {reply_text: 您的订单明天送达。, facts: {order_id: "20481"}}
  - wait: 2h
    say: 我要开发票
    expect:
      agent: billing_agent
      received: {history: [], facts: {order_id: "20481"}}
---
name: small talk goes to no agent
turns:
  - say: 给我讲个笑话吧
    expect: {agent: none, status: refused}

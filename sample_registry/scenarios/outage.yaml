name: a call that never arrived is made again
turns:
  - say: track my order
    agents:
      order_agent: [{error: down}, It is out for delivery.]
    expect: {answer: It is out for delivery., calls: {order_agent: 2}}
---
name: a call that timed out is not, since the agent may have acted
turns:
  - say: I need an invoice
    agents:
      billing_agent: {error: timeout}
    expect: {status: failed, error: call_timed_out, calls: {billing_agent: 1}}
---
name: an agent that is down is left alone for a while
turns:
  - say: track my order
    agents:
      order_agent: {error: down}
    expect: {status: failed, calls: {order_agent: 3}}
  - say: track my order
    expect: {error: endpoint_down, calls: {order_agent: 0}}
  - wait: 1m
    say: track my order
    expect: {agent: order_agent, status: completed}

# Runs only once reach.yaml has `actions: {enabled: true}`.
name: refund_order
title: [refund, 退款]
description: 为一个订单发起全额退款。
behavior: write
approval: required
parameters:
  type: object
  properties:
    order_id: {type: string, pattern: '^ORD[0-9]{10}$'}
    reason: {type: string, maxLength: 500}
  required: [order_id]
identified_by: [order_id]   # another `reason` does not make it another refund
bind: {customer_id: user_id}
http: {method: POST, url: "http://127.0.0.1:9002/refunds", timeout_ms: 3000}
precheck:
  http: {url: "http://127.0.0.1:9002/orders/{order_id}"}
  arguments: [customer_id]
  expect: refundable
  refusal: [This order can no longer be refunded., 该订单已无法退款。]
status_lookup:
  http: {url: "http://127.0.0.1:9002/refunds/{idempotency_key}"}
  arguments: []
  done: status == 'refunded'
result:
  fields: [refund_id, status]
  example: {refund_id: RF0001, status: refunded}

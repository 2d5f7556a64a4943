name: query_order
description: 查询一个订单的状态、金额，以及能否退款。
behavior: read_only
parameters:
  type: object
  properties:
    order_id: {type: string, pattern: '^ORD[0-9]{10}$', description: ORD 加 10 位数字}
    region: {type: string, enum: [cn, sg, us], default: cn}
  required: [order_id]
bind: {customer_id: user_id}
http: {url: "http://127.0.0.1:9002/orders/{order_id}", timeout_ms: 3000}
rate_limit: 20/s
result:
  fields: [order_id, status, amount, refundable, updated_at]
  timezone: Asia/Shanghai
  example:
    order_id: ORD2024000001
    status: delivered
    amount: 199
    refundable: true
    updated_at: "2026-12-28 14:05:00"

name: billing_agent
version: 0.1.0
description: Issues invoices and pays refunds. Does not handle parcel tracking.
aliases: [refund, 我要退款]
capabilities:
  - id: billing.invoice
    description: Invoices and receipts
    examples:
      - Please send me an invoice
      - I need a receipt for my expenses
      - The company name on the invoice is wrong
      - Can you add our VAT number to the bill?
      - 我要开发票
      - 发票抬头写错了
      - 报销需要收据
  - id: billing.refund
    description: Refunds and wrong charges
    examples:
      - I want my money back
      - When will I get my refund?
      - I was charged twice
      - The refund is less than I paid
      - 退款什么时候到账
      - 钱还没退给我
      - 为什么扣了两次钱
channels:
  - type: http
    endpoint: /billing
    timeout_ms: 3000

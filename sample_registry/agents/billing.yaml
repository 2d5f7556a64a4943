name: billing_agent
version: 1.0.3
description: >-
  Issues invoices, and sorts out payments and wrong charges. Does not handle refunds or coupons.
  处理发票、支付问题和异常扣款。不处理退款和优惠券。
aliases: [开票, 支付失败, payment failed]
capabilities:
  - id: billing.invoice
    description: Invoices and receipts. 发票和收据。
    examples:
      - Please send me an invoice
      - I need a receipt for my expense claim
      - Can you put our VAT number on the bill?
      - The company name on the invoice is wrong
      - Where do I download proof of purchase?
      - 我要开发票
      - 能开增值税专票吗
      - 抬头和税号写错了
      - 报销需要购物凭证
      - 电子发票发到邮箱了吗
  - id: billing.payment
    description: Ways to pay, and failed payments. 支付方式和支付失败。
    examples:
      - My card was declined at checkout
      - Do you take PayPal?
      - Can I pay in instalments?
      - The payment page keeps timing out
      - Is cash on delivery possible?
      - Which payment methods do you accept?
      - 付款一直不成功
      - 可以用微信或支付宝吗
      - 能分期付款吗
      - 支持货到付款吗
      - 银行卡付不了钱
      - 收银台页面卡住了
  - id: billing.charge
    description: Double or unknown charges. 重复扣款和不明扣款。
    examples:
      - I was charged twice
      - There is a charge on my statement that I do not recognise
      - You took more than the checkout total
      - The money left my account but the order says unpaid
      - What is this extra fee?
      - 为什么扣了我两次钱
      - 账单上有一笔不认识的扣款
      - 实际扣的比结算金额多
      - 钱扣了但显示未支付
      - 这笔手续费是什么
channels:
  - type: http
    endpoint: /billing
    timeout_ms: 3000
access_policy:
  rate_limit: 600/min

name: promotions_agent
version: 1.2.0
description: >-
  Explains sales, coupons, loyalty points and membership benefits. Does not handle payments or
  product specifications.
  处理促销活动、优惠券、积分和会员权益。不处理支付问题和商品参数。
aliases: [有什么优惠, 领券, 查积分, promo code]
capabilities:
  - id: promotions.coupon
    description: Coupons and discount codes. 优惠券和折扣码。
    examples:
      - My discount code is not working
      - Where do I enter a voucher?
      - Can I use two coupons together?
      - Is there a code for first-time customers?
      - My coupon expired yesterday, can you extend it?
      - 优惠券用不了
      - 在哪里领优惠券
      - 两张券可以叠加吗
      - 新人有没有红包
      - 券过期了能补吗
  - id: promotions.sale
    description: Sales and price protection. 促销活动和价保。
    examples:
      - Are there any deals on right now?
      - When does the Black Friday sale start?
      - The price dropped after I bought it, do you match it?
      - Do students get a discount?
      - How much do I need to spend for free shipping?
      - 最近有什么活动
      - 双十一打几折
      - 刚买就降价了，能保价吗
      - 满减规则是怎样的
      - 买多少可以包邮
  - id: promotions.loyalty
    description: Loyalty points and membership. 积分和会员权益。
    examples:
      - How many points do I have?
      - How do I redeem my rewards?
      - My last purchase earned no points
      - What do gold members get?
      - How do I join the loyalty programme?
      - 我还有多少积分
      - 积分怎么兑换
      - 买了东西积分没到
      - 会员有哪些权益
      - 怎么升级会员等级
channels:
  - type: http
    endpoint: /promotions
    timeout_ms: 3000

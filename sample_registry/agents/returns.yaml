name: returns_agent
version: 2.1.0
description: >-
  Takes returns and exchanges of delivered goods, and pays refunds. Does not handle repairs or
  parcel tracking.
  处理退货、换货和退款。不处理维修和物流跟踪。
aliases: [我要退款, 怎么退货, 退货, refund, start a return]
capabilities:
  - id: returns.start
    description: Returning goods, and the return policy. 退货和退货政策。
    examples:
      - I want to send this back
      - How many days do I have to return an item?
      - Can I get a return label?
      - Who pays for return postage?
      - I opened the box, can I still return it?
      - It is not what I expected and I do not want to keep it
      - 东西不喜欢，想退掉
      - 支持七天无理由退货吗
      - 退货运费谁出
      - 拆封了还能退吗
      - 退货寄到哪个地址
      - 能上门取件退货吗
  - id: returns.exchange
    description: Exchanging wrong or damaged goods. 换货，错发、漏发或到货破损。
    examples:
      - Can I swap this for a larger size?
      - You sent me the wrong item
      - The vase arrived broken, I need a replacement
      - One of the items is missing from the box
      - I would like to exchange it for the grey one
      - 尺寸不合适，想换一个
      - 你们发错货了
      - 收到就是碎的，给我换个新的
      - 少发了一件，请补发
      - 换货怎么申请
  - id: returns.refund
    description: Refunds and their progress. 退款和退款进度。
    examples:
      - I want my money back
      - When will I get my refund?
      - I returned it a week ago and have not been refunded
      - The refund was less than I paid
      - Does the money go back to my card?
      - Please refund order 20481
      - 退款什么时候到账
      - 货已经寄回了，钱还没退
      - 退款金额不对
      - 钱会原路退回吗
      - 帮我申请退款
      - 退款被拒绝了怎么办
  - id: returns.refund_order
    description: Paying one order back in full. 为一个订单办理全额退款。
    workflow: refund_flow
channels:
  - type: http
    endpoint: /returns
    timeout_ms: 3000
access_policy:
  rate_limit: 600/min

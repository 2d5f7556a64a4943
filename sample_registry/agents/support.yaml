name: support_agent
version: 2.0.0
description: >-
  Helps customers install, use and repair what they bought, and explains the warranty. Does not
  handle returns or product recommendations.
  售后技术支持：安装、使用、故障维修和保修。不处理退货和商品推荐。
aliases: [报修, 预约安装, book a repair]
capabilities:
  - id: support.setup
    description: Installation and instructions. 安装和使用方法。
    examples:
      - How do I connect the robot vacuum to wifi?
      - I lost the manual for my oven
      - Can somebody come and install the washing machine?
      - How do I assemble this wardrobe?
      - How do I clean the filter?
      - How do I set the timer on my rice cooker?
      - 扫地机怎么连无线网
      - 说明书丢了，有电子版吗
      - 师傅什么时候上门安装
      - 这个床架怎么组装
      - 滤网怎么清洗
      - 烤箱怎么设置定时
  - id: support.repair
    description: Faults and repairs. 故障排查和维修。
    examples:
      - My kettle will not turn on
      - The dishwasher shows error E4
      - The fan has started making a rattling noise
      - My coffee machine is leaking
      - The battery no longer charges
      - Where is the nearest repair centre?
      - 吹风机突然开不了机
      - 洗衣机显示故障代码
      - 空调不制冷了
      - 净水器一直漏水
      - 吸尘器充不进电
      - 坏了去哪里修
  - id: support.warranty
    description: Warranty cover. 保修范围和期限。
    examples:
      - How long is the warranty?
      - Is water damage covered by the guarantee?
      - Can I buy an extended warranty?
      - Is my fridge still under warranty?
      - How do I register for the warranty?
      - 保修期是多久
      - 人为损坏在保修范围内吗
      - 可以买延保吗
      - 我的冰箱过保了没有
      - 保修卡丢了还能保吗
channels:
  - type: http
    endpoint: /support
    timeout_ms: 8000

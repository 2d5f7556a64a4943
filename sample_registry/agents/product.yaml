name: product_agent
version: 3.0.1
description: >-
  Recommends home goods and appliances, and answers questions on specifications and stock before
  a purchase. Does not handle discounts or faulty devices.
  售前咨询：商品推荐、规格参数和库存。不处理优惠活动和故障维修。
aliases: [售前咨询, 有货吗, is it in stock]
capabilities:
  - id: product.recommend
    description: Recommendations and comparisons. 商品推荐和对比。
    examples:
      - Which vacuum is best for pet hair?
      - I am looking for a housewarming gift under $50
      - Can you recommend a quiet air purifier?
      - What is the difference between these two kettles?
      - What is your best-selling mattress?
      - Help me choose a desk lamp
      - 推荐一款适合小户型的扫地机
      - 想给父母买个礼物，有什么建议
      - 这两款电饭煲哪个好
      - 预算五百买哪个吹风机
      - 哪款卖得最好
      - 帮我挑一个咖啡机
  - id: product.details
    description: Specifications, materials and prices. 规格、材质和价格。
    examples:
      - What are the dimensions of this bookshelf?
      - Is the duvet cover pure cotton?
      - How many watts is the blender?
      - Is this pan suitable for induction?
      - What colours does the sofa come in?
      - How much does the standing desk cost?
      - 这个柜子尺寸是多少
      - 四件套是什么材质的
      - 这款冰箱容量多大
      - 这个锅能用电磁炉吗
      - 沙发有哪些颜色
      - 这台加湿器多少钱
  - id: product.stock
    description: Stock and restocking. 库存和补货。
    examples:
      - Do you have the white one in stock?
      - When will this be available again?
      - Tell me when the air fryer is back
      - It says sold out, are you getting more?
      - Can I pre-order the new model?
      - 白色的还有现货吗
      - 什么时候补货
      - 到货了能通知我吗
      - 卖完了还会再上架吗
      - 新款可以预订吗
channels:
  - type: http
    endpoint: /product
    timeout_ms: 8000

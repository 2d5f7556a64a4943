name: complaints_agent
version: 1.0.0
description: >-
  Records complaints about service and staff, and passes customers to a person. Does not handle
  parcel tracking or refunds.
  受理对服务的投诉，并转接人工客服。不处理物流跟踪和退款。
aliases: [转人工, 人工客服, 我要投诉, talk to a human]
capabilities:
  - id: complaints.file
    description: Complaints about service. 服务投诉。
    examples:
      - I want to make a formal complaint
      - Your driver was rude to me
      - This is the worst service I have ever had
      - I have asked three times and nobody has helped
      - I am going to report you to consumer protection
      - Your advert was misleading
      - 你们客服态度太差了
      - 快递员骂人，我要举报
      - 反映了好几次都没人管
      - 再不解决我就找消协
      - 你们这是虚假宣传
      - 对这次服务非常不满意
  - id: complaints.escalate
    description: Reaching a person or a manager. 联系人工或主管。
    examples:
      - Let me speak to a real person
      - Get me your manager
      - I do not want to talk to a bot
      - Can somebody call me back?
      - What is the customer service phone number?
      - 我要找真人
      - 叫你们主管来
      - 不想跟机器人说
      - 让工作人员给我回个电话
      - 客服电话是多少
channels:
  - type: http
    endpoint: /complaints
    timeout_ms: 3000

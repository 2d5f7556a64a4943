name: account_agent
version: 1.1.0
description: >-
  Helps with signing in, profile settings, notifications and privacy. Does not handle loyalty
  points or order changes.
  处理登录、账号资料、消息通知和隐私。不处理积分和订单修改。
aliases: [忘记密码, 注销账号, forgot password]
capabilities:
  - id: account.login
    description: Signing in, signing up and account security. 登录、注册和账号安全。
    examples:
      - I cannot sign in
      - How do I reset my password?
      - The verification code never arrives
      - My account is locked
      - I think somebody else is using my account
      - How do I create an account?
      - 登录不上去了
      - 密码怎么重置
      - 收不到验证码
      - 账号被冻结了
      - 我的号好像被盗了
      - 怎么注册新账号
  - id: account.profile
    description: Profile and notification settings. 账号资料和通知设置。
    examples:
      - Update the email on my account
      - I have a new phone number
      - How do I change my username?
      - Stop sending me marketing emails
      - Turn off push notifications
      - 怎么更换绑定的手机号
      - 修改账号邮箱
      - 昵称和头像在哪改
      - 别再给我发营销短信了
      - 怎么关闭消息推送
  - id: account.privacy
    description: Deleting an account, and personal data. 注销账号和个人信息。
    examples:
      - Delete my account
      - Send me a copy of my personal data
      - Do you share my information with third parties?
      - Erase everything you store about me
      - I want to close my account for good
      - 我想把账号永久删掉
      - 请删除我的个人信息
      - 你们会把我的资料给别人吗
      - 怎么导出我的个人数据
      - 账号注销后还能恢复吗
channels:
  - type: http
    endpoint: /account
    timeout_ms: 3000

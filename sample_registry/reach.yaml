# An online shop for home goods and appliances, serving customers in English and Chinese.
registry:
  local_dir: ./agents
  # The agents' endpoints are relative to this. `reach serve --demo` stands in for them.
  base_url: "${SHOP_AGENTS_URL:-http://127.0.0.1:9001}"

routing:
  strategy: rule_first
  # A hit is final, so rules are for words that can mean one thing only.
  rules:
    - name: complaint to an authority
      keywords: ["12315", 消协, chargeback, ombudsman]
      capability: complaints.file
      priority: 100
    - name: invoice
      keywords: [发票, invoice]
      capability: billing.invoice
    - name: tracking number
      pattern: '\b(SF|YT|JD)\d{12,13}\b'
      capability: order.track
    - name: refund of a named order
      pattern: 'ORD\d{10}'
      keywords: [全额退款, full refund]
      capability: returns.refund_order
  # What people ask a shop's chat window that no agent should get.
  out_of_scope:
    - Tell me a joke
    - What will the weather be tomorrow?
    - Are you hiring?
    - Write an essay for me
    - Book me a flight to Paris
    - Should I buy tech stocks?
    - Who won the match last night?
    - What should I take for a headache?
    - 讲个笑话
    - 明天天气怎么样
    - 你们公司招人吗
    - 帮我写一篇作文
    - 订一张去上海的火车票
    - 今天股市行情如何
    - 昨晚球赛谁赢了
    - 感冒了吃什么药
  semantic:
    threshold: 0.6
  fallback:
    action: refuse_with_suggestions

name: contact_history
description: 列出这位顾客最近与客服的沟通记录。
behavior: read_only
bind: {customer_id: user_id}
http: {url: "http://127.0.0.1:9002/contacts", timeout_ms: 3000}
paging: {type: cursor, parameter: cursor, items: contacts, next: next_cursor, max_pages: 3}
result:
  fields: [topic, created_at]
  times: [created_at]
  timezone: Asia/Shanghai
  example:
    contacts: [{topic: 商品有划痕, created_at: 1798500000}]

# Every key is optional. For completion in your editor: reach schema settings
registry:
  local_dir: ./agents
  # An agent's endpoint, if it is only a path, is put after this.
  base_url: "${AGENTS_URL:-http://127.0.0.1:9001}"

routing:
  semantic:
    # To choose it from a labelled log: reach replay LOG --write
    threshold: 0.6
  fallback:
    action: refuse_with_suggestions
  # Tried first, and a hit is final:
  # rules:
  #   - {keywords: [invoice, 发票], capability: billing.invoice}
  # Messages that no agent should get:
  out_of_scope:
    - Tell me a joke
    - Are you hiring?
    - 明天天气怎么样

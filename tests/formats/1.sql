BEGIN TRANSACTION;
CREATE TABLE "actions" (
   "id" TEXT PRIMARY KEY,
   "tool" TEXT,
   "status" TEXT,
   "arguments" TEXT,
   "definition" TEXT,
   "fingerprint" TEXT,
   "source_ref" TEXT,
   "trace_id" TEXT,
   "agent" TEXT,
   "tenant" TEXT,
   "caller" TEXT,
   "user_id" TEXT,
   "session_id" TEXT,
   "created_at" REAL,
   "expires_at" REAL,
   "due_at" REAL,
   "finished_at" REAL,
   "repeat_of" TEXT,
   "decided_by" TEXT,
   "note" TEXT,
   "result" TEXT,
   "error" TEXT,
   "owner" TEXT,
   "is_question" INTEGER,
   "pretend" INTEGER,
   "in_doubt" INTEGER,
   "forgotten" INTEGER,
   "progress" TEXT,
   "history" TEXT,
   "revision" INTEGER
);
INSERT INTO "actions" VALUES('a_1a2d79fe300ac257e69833a68f7b1','refund','awaiting_approval','{"order_id":"A1","customer_id":"u1"}','{"http":{"method":"POST","url":"${SHOP_URL}/refund","headers":{},"timeout_ms":5000},"name":"refund","title":[],"behavior":"write","approval":"required","bind":{"customer_id":"user_id"},"public":false,"result":{"fields":{},"times":[]},"retries":2,"idempotent":false,"identified_by":[]}','cc80711774391eb1d2df635ffc99d20b','t_1a2d79fe2fc34506575d55096312a','94de3512f00a029ed39b02d47592e36a','orders','','user_proxy','u1','s1',1.79800000019463515283e+09,1.79808640019463515276e+09,1.79808640019463515276e+09,NULL,NULL,NULL,NULL,'null',NULL,NULL,0,0,0,0,'{"attempts":0,"failures":0,"lookups":0,"may_retry":true,"lands_by":0,"sender_may_wake":false}','[{"step":"requested","at":"2026-12-23T04:26:40+00:00"}]',0);
CREATE TABLE "allowances" (
   "lane" TEXT PRIMARY KEY,
   "heard_at" REAL,
   "remaining" INTEGER
);
CREATE TABLE "awaited_actions" (
   "turn_id" TEXT,
   "action_id" TEXT,
   PRIMARY KEY ("turn_id", "action_id")
);
INSERT INTO "awaited_actions" VALUES('t_1a2d79fe2fc34506575d55096312a','a_1a2d79fe300ac257e69833a68f7b1');
CREATE TABLE "blackboards" (
   "run_id" TEXT,
   "name" TEXT,
   "version" INTEGER,
   "step" TEXT,
   "attempt" INTEGER,
   "value" TEXT,
   "written_at" REAL,
   PRIMARY KEY ("run_id", "name", "version")
);
CREATE TABLE "case_lines" (
   "case_id" TEXT,
   "line_id" TEXT,
   "at" REAL,
   "role" TEXT,
   "author" TEXT,
   "text" TEXT,
   "files" TEXT,
   "unsent" INTEGER,
   "tenant" TEXT,
   "user_id" TEXT,
   PRIMARY KEY ("case_id", "line_id")
);
CREATE TABLE "cases" (
   "case_id" TEXT PRIMARY KEY,
   "kind" TEXT,
   "status" TEXT,
   "reason" TEXT,
   "detail" TEXT,
   "session_key" TEXT,
   "tenant" TEXT,
   "caller" TEXT,
   "channel" TEXT,
   "user_id" TEXT,
   "session_id" TEXT,
   "turn_id" TEXT,
   "trace_id" TEXT,
   "agent" TEXT,
   "reply_to" TEXT,
   "callback_url" TEXT,
   "draft" TEXT,
   "opened_at" REAL,
   "closed_at" REAL,
   "closed_by" TEXT,
   "due" INTEGER,
   "ticket" TEXT
);
CREATE TABLE "deliveries" (
   "delivery_id" TEXT PRIMARY KEY,
   "lane" TEXT,
   "place" INTEGER,
   "kind" TEXT,
   "channel" TEXT,
   "tenant" TEXT,
   "user_id" TEXT,
   "session_key" TEXT,
   "turn_id" TEXT,
   "trace_id" TEXT,
   "address" TEXT,
   "content" TEXT,
   "parts" TEXT,
   "sent" INTEGER,
   "status" TEXT,
   "owner" TEXT,
   "claim" TEXT,
   "attempts" INTEGER,
   "doubted" INTEGER,
   "error" TEXT,
   "help" TEXT,
   "created_at" REAL,
   "updated_at" REAL,
   "due_at" REAL,
   "expires_at" REAL,
   "keep_unsent" REAL
);
CREATE TABLE "duties" (
   "name" TEXT PRIMARY KEY,
   "owner" TEXT
);
CREATE TABLE "event_cursors" (
   "source" TEXT PRIMARY KEY,
   "position" TEXT
);
CREATE TABLE "events" (
   "event_key" TEXT PRIMARY KEY,
   "topic" TEXT,
   "tenant" TEXT,
   "user_id" TEXT,
   "received_at" REAL,
   "data" TEXT
);
CREATE TABLE "feedback" (
   "turn_id" TEXT PRIMARY KEY,
   "tenant" TEXT,
   "user_id" TEXT,
   "expected_agent" TEXT,
   "expected_capability" TEXT,
   "rejected_agent" TEXT,
   "created_at" REAL
);
CREATE TABLE "guard" (
   "holds" INTEGER PRIMARY KEY
);
CREATE TABLE "held_replies" (
   "turn_id" TEXT PRIMARY KEY,
   "reply" TEXT,
   "told_unknown" INTEGER
);
INSERT INTO "held_replies" VALUES('t_1a2d79fe2fc34506575d55096312a','{"chinese":false,"text":"Refunded.","attachments":[],"need_followup":false}',0);
CREATE TABLE "leases" (
   "owner" TEXT PRIMARY KEY,
   "expires_at" REAL
);
CREATE TABLE "poll_cursors" (
   "account" TEXT PRIMARY KEY,
   "value" TEXT
);
CREATE TABLE "profiles" (
   "user_key" TEXT,
   "name" TEXT,
   "tenant" TEXT,
   "user_id" TEXT,
   "value" TEXT,
   "expires_at" REAL,
   PRIMARY KEY ("user_key", "name")
);
INSERT INTO "profiles" VALUES('113bc45a277b60a9b8b75a6f955f6fa1','tier','','u1','"gold"',1.79860480018760967258e+09);
CREATE TABLE "real_use" (
   "happened" INTEGER PRIMARY KEY
);
CREATE TABLE "refresh_tokens" (
   "name" TEXT PRIMARY KEY,
   "sealed" TEXT
);
CREATE TABLE "registry_replicas" (
   "owner" TEXT PRIMARY KEY,
   "host" TEXT,
   "number" INTEGER,
   "refusal" TEXT
);
CREATE TABLE "registry_texts" (
   "digest" TEXT PRIMARY KEY,
   "content" TEXT
);
CREATE TABLE "registry_versions" (
   "number" INTEGER PRIMARY KEY,
   "created_at" REAL,
   "origin" TEXT,
   "author" TEXT,
   "note" TEXT,
   "manifest" TEXT
);
CREATE TABLE "run_waits" (
   "run_id" TEXT,
   "step" TEXT,
   "waits_for" TEXT,
   "seen" TEXT,
   "since" REAL,
   PRIMARY KEY ("run_id", "step")
);
CREATE TABLE "runs" (
   "run_id" TEXT PRIMARY KEY,
   "workflow" TEXT,
   "trace_id" TEXT,
   "tenant" TEXT,
   "caller" TEXT,
   "user_id" TEXT,
   "created_at" REAL,
   "definition" TEXT,
   "message" TEXT,
   "status" TEXT,
   "due_at" REAL,
   "keep_until" REAL,
   "finished_at" REAL,
   "revision" INTEGER,
   "data" TEXT
);
CREATE TABLE "sessions" (
   "session_key" TEXT PRIMARY KEY,
   "tenant" TEXT,
   "caller" TEXT,
   "channel" TEXT,
   "user_id" TEXT,
   "session_id" TEXT,
   "last_seq" INTEGER,
   "expires_at" REAL,
   "held_by" TEXT,
   "late_answers" TEXT,
   "summary" TEXT,
   "memory" TEXT
);
INSERT INTO "sessions" VALUES('620aea8ef27fb6aef36fd66be883dcd7','','user_proxy','api','u1','s1',2,1.79860480019595146174e+09,NULL,NULL,NULL,'{"recent":[["where is order A1","已发货"],["refund that order","Your request (refund) is waiting for approval. Nothing has been changed yet."]],"written_summary":"","extracts":[],"folded":0,"facts":{"order_id":"A1"},"unfilled_slots":[],"agent_state":{},"conversation":{"agent":"orders","capability":null,"asked_question":false,"suggestions":[]},"offered_for":"","updated_at":1798000000.1959515}');
CREATE TABLE "signing_keys" (
   "name" TEXT PRIMARY KEY,
   "value" TEXT
);
INSERT INTO "signing_keys" VALUES('turn tokens','00');
CREATE TABLE "turns" (
   "turn_id" TEXT PRIMARY KEY,
   "trace_id" TEXT,
   "session_key" TEXT,
   "seq" INTEGER,
   "tenant" TEXT,
   "caller" TEXT,
   "channel" TEXT,
   "user_id" TEXT,
   "session_id" TEXT,
   "created_at" REAL,
   "background" INTEGER,
   "dedupe_key" TEXT,
   "status" TEXT,
   "owner" TEXT,
   "claim" TEXT,
   "finished_at" REAL,
   "agent" TEXT,
   "nearest" TEXT,
   "via" TEXT,
   "confidence" REAL,
   "calls" TEXT,
   "data" TEXT
);
INSERT INTO "turns" VALUES('t_1a2d79fe2f310c14d75407d7ae1f1','b9231337e99d0845ffadc3847f069ab0','620aea8ef27fb6aef36fd66be883dcd7',1,'','user_proxy','api','u1','s1',1.79800000018156146998e+09,0,NULL,'completed','p_1a2d79fe272ca5411222dc7c3dc15',NULL,1.79800000018767929073e+09,'orders','orders','rule',1.0,'[[0,"orders",null,null,"ok",4.08],[1,"orders",null,null,false,0,0]]','{"turn_id":"t_1a2d79fe2f310c14d75407d7ae1f1","trace_id":"b9231337e99d0845ffadc3847f069ab0","message":{"text":"where is order A1","session_id":"s1","user_id":"u1","tenant":"","caller":"user_proxy","channel":"api","agent":null,"capability":null,"files":[],"metadata":{},"history":[],"read_only":false,"callback_url":null,"reply_to":null},"created_at":1798000000.1815615,"session_key":"620aea8ef27fb6aef36fd66be883dcd7","seq":1,"background":false,"path":["orders"],"status":"completed","registry_version":"92f432b3ffb4","decision":{"matched_agent":"orders","matched_capability":null,"confidence":1.0,"via":"rule","candidates":[{"agent":"orders","capability":null,"confidence":1.0}],"also":[],"reason":"rule at reach.yaml:3"},"agent":"orders","capability":null,"answer":"已发货","attachments":[],"need_followup":false,"action_ids":[],"merged_into":null,"as_sent":null,"run_id":null,"step":null,"trace_context":null,"failure":null,"finished_at":1798000000.1876793,"events":[{"event":"ingress","at":1798913909.4913557,"channel":"api","caller":"user_proxy"},{"event":"memory","at":1798913909.4929357,"recent_turns":0,"summarised_turns":0,"facts":[],"profile":[],"session_agent":null},{"event":"route","at":1798913909.4930906,"agent":"orders","capability":null,"confidence":1.0,"via":"rule","reason":"rule at reach.yaml:3","candidates":[{"agent":"orders","capability":null,"confidence":1.0}],"registry_version":"92f432b3ffb4","duration_ms":0.124},{"event":"agent_call","at":1798913909.4973335,"agent":"orders","endpoint":"${SHOP_URL}/orders","version":null,"model":null,"attempt":1,"outcome":"ok","duration_ms":4.08},{"event":"agent_reply","at":1798913909.497342,"agent":"orders","version":null,"model":null,"text":"已发货","input_tokens":0,"output_tokens":0,"cached":false}]}');
INSERT INTO "turns" VALUES('t_1a2d79fe2fc34506575d55096312a','94de3512f00a029ed39b02d47592e36a','620aea8ef27fb6aef36fd66be883dcd7',2,'','user_proxy','api','u1','s1',1.79800000019075036051e+09,0,NULL,'pending','p_1a2d79fe272ca5411222dc7c3dc15',NULL,1.79800000019599294661e+09,'orders','orders','rule',1.0,'[[0,"orders",null,null,"ok",0.85],[1,"orders",null,null,false,0,0]]','{"turn_id":"t_1a2d79fe2fc34506575d55096312a","trace_id":"94de3512f00a029ed39b02d47592e36a","message":{"text":"refund that order","session_id":"s1","user_id":"u1","tenant":"","caller":"user_proxy","channel":"api","agent":null,"capability":null,"files":[],"metadata":{},"history":[],"read_only":false,"callback_url":null,"reply_to":null},"created_at":1798000000.1907504,"session_key":"620aea8ef27fb6aef36fd66be883dcd7","seq":2,"background":false,"path":["orders"],"status":"pending","registry_version":"92f432b3ffb4","decision":{"matched_agent":"orders","matched_capability":null,"confidence":1.0,"via":"rule","candidates":[{"agent":"orders","capability":null,"confidence":1.0}],"also":[],"reason":"rule at reach.yaml:3"},"agent":"orders","capability":null,"answer":"Your request (refund) is waiting for approval. Nothing has been changed yet.","attachments":[],"need_followup":false,"action_ids":["a_1a2d79fe300ac257e69833a68f7b1"],"merged_into":null,"as_sent":null,"run_id":null,"step":null,"trace_context":null,"failure":null,"finished_at":1798000000.195993,"events":[{"event":"ingress","at":1798913909.5005393,"channel":"api","caller":"user_proxy"},{"event":"memory","at":1798913909.5027592,"recent_turns":1,"summarised_turns":0,"facts":["order_id"],"profile":["tier"],"session_agent":"orders"},{"event":"route","at":1798913909.5028756,"agent":"orders","capability":null,"confidence":1.0,"via":"rule","reason":"rule at reach.yaml:3","candidates":[{"agent":"orders","capability":null,"confidence":1.0}],"registry_version":"92f432b3ffb4","duration_ms":0.091},{"event":"agent_call","at":1798913909.5038533,"agent":"orders","endpoint":"${SHOP_URL}/orders","version":null,"model":null,"attempt":1,"outcome":"ok","duration_ms":0.85},{"event":"agent_reply","at":1798913909.5038607,"agent":"orders","version":null,"model":null,"text":"Refunded.","input_tokens":0,"output_tokens":0,"cached":false},{"event":"action","at":1798913909.5055609,"action_id":"a_1a2d79fe300ac257e69833a68f7b1","tool":"refund","status":"awaiting_approval","by":null,"error":null}]}');
CREATE UNIQUE INDEX actions_1 ON actions (fingerprint) WHERE status IN ('awaiting_approval', 'pending', 'unknown');
CREATE UNIQUE INDEX actions_2 ON actions (fingerprint, source_ref);
CREATE INDEX actions_3 ON actions (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX actions_4 ON actions (status, id);
CREATE INDEX cases_1 ON cases (status, opened_at);
CREATE INDEX cases_2 ON cases (session_id);
CREATE INDEX cases_3 ON cases (due) WHERE due = 1;
CREATE INDEX deliveries_1 ON deliveries (lane, place) WHERE status IN ('queued', 'sending', 'waiting');
CREATE INDEX deliveries_2 ON deliveries (status, created_at);
CREATE INDEX deliveries_3 ON deliveries (trace_id);
CREATE INDEX events_1 ON events (topic, received_at) WHERE topic IS NOT NULL;
CREATE INDEX events_2 ON events (received_at);
CREATE INDEX awaited_actions_1 ON awaited_actions (action_id);
CREATE INDEX run_waits_1 ON run_waits (waits_for);
CREATE INDEX runs_1 ON runs (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX runs_2 ON runs (trace_id);
CREATE INDEX runs_3 ON runs (status, created_at);
CREATE INDEX runs_4 ON runs (created_at);
CREATE INDEX profiles_1 ON profiles (expires_at);
CREATE INDEX turns_1 ON turns (trace_id);
CREATE INDEX turns_2 ON turns (created_at, turn_id, user_id, tenant, channel, status, agent, via, confidence, seq, nearest, finished_at);
CREATE INDEX turns_3 ON turns (session_id);
CREATE INDEX turns_4 ON turns (session_key, seq) WHERE finished_at IS NULL;
CREATE UNIQUE INDEX turns_5 ON turns (dedupe_key) WHERE dedupe_key IS NOT NULL;
COMMIT;
PRAGMA user_version = 1;
PRAGMA journal_mode = WAL;

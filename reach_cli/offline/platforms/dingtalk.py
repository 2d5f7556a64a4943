"""DingTalk's side."""

import base64
import hmac
from collections.abc import Mapping
from typing import Any, ClassVar
from urllib.parse import quote

import orjson

from reach_cli.channels.channel import Request
from reach_cli.core.rate import Rate
from reach_cli.offline.platforms.player import A_FILE, NOT_FOUND, Player, Said, Served, Shown

_SECRET = "played-secret"


class DingTalkPlayer(Player):
    credentials: ClassVar[Mapping[str, Any]] = {"app_key": "dingplayed", "app_secret": _SECRET}
    chat_rate = Rate(20, 60)
    accepted = Served({"errcode": 0, "errmsg": "ok"})
    errors: ClassVar[Mapping[str, Served]] = {
        "busy": Served({"errcode": -1, "errmsg": "系统繁忙"}),
        "rate_limit": Served({"errcode": 130101, "errmsg": "send too fast"}),
        "token_expired": Served({"code": "InvalidAuthentication", "message": "expired"}, 400),
        "refused": Served({"errcode": 300001, "errmsg": "session is not exist"}),
        "too_long": Served({"errcode": 460101, "errmsg": "message too long"}),
    }

    def request(self, said: Said) -> Request:
        now, chat = int(self.clock.now() * 1000), f"cid{said.group or said.user}"
        event = {
            "msgId": f"msg{said.number}",
            "conversationId": chat,
            "conversationType": "2" if said.group else "1",
            "chatbotUserId": "$:bot",
            "senderId": "$:bot" if said.by_bot else f"$:{said.user}",
            "senderStaffId": said.user,
            "senderNick": said.user,
            "createAt": now,
            "sessionWebhook": f"{self.api_base}/robot/sendBySession?session={quote(chat)}",
            "sessionWebhookExpiredTime": now + 90 * 60_000,
            **(
                {"msgtype": "picture", "content": {"downloadCode": "played-code"}}
                if said.with_file
                else {"msgtype": "text", "text": {"content": f" {said.text}"}}
            ),
        }
        digest = hmac.digest(_SECRET.encode(), f"{now}\n{_SECRET}".encode(), "sha256")
        headers = {"timestamp": str(now), "sign": base64.b64encode(digest).decode()}
        return Request("POST", {}, headers, orjson.dumps(event))

    def api(self, path: str, call: Request) -> Served:
        if path == "/file":
            return A_FILE
        body = orjson.loads(call.body)
        allowed = self._takes(call.headers.get("x-acs-dingtalk-access-token"))
        match path.removeprefix("/v1.0"):
            case "/oauth2/accessToken" if body["appSecret"] == _SECRET:
                return Served({"accessToken": self._issue_token(), "expireIn": 7200})
            case "/oauth2/accessToken":
                return Served({"code": "invalidClientIdOrSecret", "message": "无效"}, 400)
            case "/robot/messageFiles/download" if allowed:
                return Served({"downloadUrl": f"{self.api_base}/file"})
            case "/robot/sendBySession":
                chat, content, allowed = call.query["session"], body[body["msgtype"]], True
            case "/robot/oToMessages/batchSend" | "/robot/groupMessages/send":
                chat = body.get("openConversationId") or body["userIds"][0]
                content = orjson.loads(body["msgParam"])
            case _:
                return NOT_FOUND
        shown = Shown(chat, content.get("content") or content["text"], body)
        return self._show(shown, allowed=allowed, fits=len(call.body) <= 20_000)

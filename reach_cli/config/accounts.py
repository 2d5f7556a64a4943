"""The settings of one account on each built-in platform. Keys are named as the platform does."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveInt, model_validator

from reach_cli.config.declaration import Declaration, EnvText, RateLimit, Seconds, SecretText
from reach_cli.core.secrets import Secret

AES_KEY = re.compile("[A-Za-z0-9+/]{43}")


def _aes_key(key: Secret) -> Secret:
    if key.is_literal and not AES_KEY.fullmatch(key.template):
        raise ValueError("an EncodingAESKey has 43 letters and digits; copy it again, whole")
    return key


AesKey = Annotated[SecretText, AfterValidator(_aes_key)]
Port = Annotated[int, Field(ge=1, le=65535)]


class Destination(Declaration):
    channel: str = Field(description="A name under `channels`.")
    to: str = Field("", description="The chat, user or address there, as the platform names it.")

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        return {"channel": value} if isinstance(value, str) else value


class Account(Declaration):
    type: str = Field(description="The platform.")
    api_base: EnvText | None = Field(None, description="Replaces the platform's own API address.")
    tenant: str = Field("", description="The tenant of every message on this account.")
    reply_via: Destination | None = Field(None, description="Answers go there instead of back.")
    rate_limit: RateLimit | None = Field(
        None, description="Sends by the account; two thirds of the platform's limit when absent."
    )
    chat_rate_limit: RateLimit | None = Field(None, description="The same for sends to one chat.")
    timeout: Seconds = Field(10, description="How long one call to the platform may take.")
    retries: NonNegativeInt = Field(3, description="Further sends after a passing fault.")
    retry_wait: Seconds = Field(2, description="The longest first pause; later ones double.")
    failure_reply: str | None = Field(None, description="Replaces the apology for a failed turn.")


class WeChatAccount(Account):
    type: Literal["wechat"] = Field(description="A WeChat Official Account.")
    app_id: EnvText = Field(description="The AppID.")
    app_secret: SecretText | None = Field(
        None, description="The AppSecret. Leave it out for an account that may not push."
    )
    token: SecretText = Field(description="The Token of the server configuration.")
    encoding_aes_key: AesKey | None = Field(None, description="The EncodingAESKey.")
    mode: Literal["safe", "plain"] = Field(
        "safe", description="In `plain` mode, WeChat's signature does not cover the message."
    )

    @model_validator(mode="after")
    def _safe_mode_has_its_key(self) -> Self:
        if self.mode == "safe" and not self.encoding_aes_key:
            raise ValueError(
                'safe mode needs "encoding_aes_key"; copy it from the server configuration'
            )
        return self


class WeComAccount(Account):
    type: Literal["wecom"] = Field(description="A WeCom application.")
    corp_id: EnvText = Field(description="The company's CorpID.")
    agent_id: PositiveInt = Field(description="The application's AgentId.")
    corp_secret: SecretText = Field(description="The application's Secret.")
    token: SecretText = Field(description="The Token for receiving messages.")
    encoding_aes_key: AesKey = Field(description="The EncodingAESKey for receiving messages.")


class DingTalkAccount(Account):
    type: Literal["dingtalk"] = Field(description="A DingTalk robot in HTTP mode.")
    app_key: EnvText = Field(description="The Client ID, formerly AppKey.")
    app_secret: SecretText = Field(description="The Client Secret, formerly AppSecret.")
    robot_code: EnvText | None = Field(None, description="The RobotCode, if not the Client ID.")


class FeishuAccount(Account):
    type: Literal["feishu"] = Field(description="A Feishu bot; Lark with its `api_base`.")
    app_id: EnvText = Field(description="The App ID.")
    app_secret: SecretText = Field(description="The App Secret.")
    verification_token: SecretText = Field(description="The events' Verification Token.")
    encrypt_key: SecretText | None = Field(
        None, description="The events' Encrypt Key. Without one, Feishu signs nothing."
    )


class SlackAccount(Account):
    type: Literal["slack"] = Field(description="A Slack app on the Events API.")
    signing_secret: SecretText = Field(description="The app's Signing Secret.")
    bot_token: SecretText = Field(description="The Bot User OAuth Token, `xoxb-…`.")


class TelegramAccount(Account):
    type: Literal["telegram"] = Field(description="A Telegram bot.")
    bot_token: SecretText = Field(description="The token from BotFather.")
    mode: Literal["webhook", "polling"] = Field(
        "webhook", description="`polling` needs no public address."
    )
    secret_token: SecretText | None = Field(
        None, description="Comes with each update; derived from `bot_token` when absent."
    )


class EmailAccount(Account):
    type: Literal["email"] = Field(description="A mailbox, by IMAP and SMTP.")
    address: EnvText = Field(description="The mailbox's own address.")
    username: EnvText | None = Field(None, description="The login, if not the address.")
    password: SecretText | None = Field(None, description="For both servers.")
    smtp_host: EnvText = Field(description="The server that sends.")
    smtp_port: Port = Field(465, description="587 and 25 use STARTTLS, any other TLS.")
    imap_host: EnvText | None = Field(None, description="Without one, the account only sends.")
    imap_port: Port = Field(993, description="143 uses STARTTLS, any other TLS.")
    security: Literal["tls", "starttls", "none"] | None = Field(
        None, description="For both servers, in place of what the ports imply."
    )
    folder: str = Field("INBOX", description="The folder to read.")
    poll_interval: Seconds = Field(15, description="The pause between two looks at it.")
    authserv_id: str | None = Field(
        None,
        description="Your server's name in `Authentication-Results`. Only mail that passed"
        " DMARC there may cause a write.",
    )


class ChatwootAccount(Account):
    type: Literal["chatwoot"] = Field(description="A Chatwoot agent bot.")
    account_id: PositiveInt = Field(description="The number in the dashboard's URL.")
    access_token: SecretText = Field(description="The bot's access token.")
    secret: SecretText = Field(description="The bot's webhook secret.")
    inbox_id: PositiveInt | None = Field(None, description="The API inbox for new tickets.")
    contact_id: PositiveInt | None = Field(None, description="The contact that they belong to.")


class WebhookAccount(Account):
    type: Literal["webhook"] = Field(description="Your own system, by Standard Webhooks.")
    secret: SecretText = Field(description="`whsec_…`; signs both ways.")
    url: EnvText | None = Field(None, description="Where answers are posted.")
    idempotent: bool = Field(
        False, description="The receiver drops a repeated `webhook-id`, so any send can be retried."
    )

    @model_validator(mode="after")
    def _answers_go_somewhere(self) -> Self:
        if not (self.url or self.api_base or self.reply_via):
            raise ValueError('answers have nowhere to go; add "url", or "reply_via"')
        return self


BUILT_IN: dict[str, type[Account]] = {
    "wechat": WeChatAccount,
    "wecom": WeComAccount,
    "dingtalk": DingTalkAccount,
    "feishu": FeishuAccount,
    "slack": SlackAccount,
    "telegram": TelegramAccount,
    "email": EmailAccount,
    "chatwoot": ChatwootAccount,
    "webhook": WebhookAccount,
}

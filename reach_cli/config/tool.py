"""A tool file, and the `actions:` section of reach.yaml."""

import re
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveInt,
    field_validator,
    model_validator,
)

from reach_cli.config.declaration import (
    Declaration,
    EnvText,
    JsonObject,
    JsonValue,
    RateLimit,
    Seconds,
    SecretText,
    Texts,
)
from reach_cli.core.expression import check_expression

PLACEHOLDER = re.compile(r"(?<!\$)\{([\w.-]+)\}")
TURN_SOURCES = ("user_id", "tenant", "session_id", "caller", "channel")
ACTION_SOURCES = ("idempotency_key", "source_ref")
METADATA_SOURCE = "metadata."

JmesPath = Annotated[str, AfterValidator(check_expression)]
Method = Annotated[
    Literal["GET", "POST", "PUT", "PATCH", "DELETE"],
    BeforeValidator(lambda method: method.upper() if isinstance(method, str) else method),
]


class Paging(Declaration):
    type: Literal["page", "cursor"] = Field(description="Numbered pages, or a cursor.")
    parameter: str = Field(description="The argument that carries the page number or cursor.")
    items: JmesPath = Field("@", description="JMESPath of a page's list; `@` is the whole answer.")
    next: JmesPath | None = Field(None, description="`cursor` only: JMESPath of the next cursor.")
    first_page: NonNegativeInt = Field(1, description="`page` only: 0 or 1, as the API counts.")
    size_parameter: str | None = Field(None, description="The argument that carries `size`.")
    size: PositiveInt = Field(50, description="Items asked for in each page.")
    max_pages: PositiveInt = Field(5, le=1000, description="Past this the result says `truncated`.")

    @model_validator(mode="after")
    def _cursor_has_next(self) -> Self:
        if self.type == "cursor" and self.next is None:
            raise ValueError("cursor paging needs `next`; say where the answer holds the cursor")
        return self


class Http(Declaration):
    method: Method | None = Field(
        None,
        description="POST for a write, else GET. GET and DELETE send a query, the others JSON.",
    )
    url: EnvText = Field(description="`{name}` in the path or query is that argument, escaped.")
    headers: dict[str, SecretText] = Field({}, description="`{name}` is an argument here too.")
    accepted_is_done: bool = Field(
        False, description="A 202 means that it is done, as with an API that only queues mail."
    )
    timeout_ms: PositiveInt = Field(5000, description="How long one attempt may take.")

    @property
    def placeholders(self) -> set[str]:
        texts = (self.url, *self.headers.values())
        return {name for text in texts for name in PLACEHOLDER.findall(text.template)}


class Mcp(Declaration):
    url: EnvText | None = Field(None, description="A server that speaks Streamable HTTP.")
    command: tuple[EnvText, ...] = Field(
        (), description="Or a program and its arguments, run in the project's folder."
    )
    tool: str | None = Field(None, description="The server's name for the tool, if it differs.")
    headers: dict[str, SecretText] = Field({}, description="`url` only: sent with every call.")
    env: dict[str, SecretText] = Field({}, description="`command` only: its environment.")
    refusals: Texts = Field(
        (), description="Words in a write's error which mean that nothing was done."
    )
    timeout_ms: PositiveInt = Field(5000, description="How long one attempt may take.")

    @model_validator(mode="after")
    def _has_one_server(self) -> Self:
        if (self.url is None) == (not self.command):
            raise ValueError("give either `url` or `command`")
        return self


class Operation(Declaration):
    """One request to an outside system."""

    http: Http | None = Field(None, description="Call an HTTP API.")
    mcp: Mcp | None = Field(None, description="Or call an MCP server's tool.")

    @property
    def endpoint(self) -> Http | Mcp | None:
        return self.http or self.mcp

    @model_validator(mode="after")
    def _has_one_endpoint(self) -> Self:
        if self.http and self.mcp:
            raise ValueError("give either `http` or `mcp`, not both")
        return self


class Question(Operation):
    """A request about a write, which itself changes nothing."""

    arguments: Texts | None = Field(
        None,
        description="Which to send, also `idempotency_key` and `source_ref`. Absent: the write's.",
    )

    @model_validator(mode="after")
    def _has_an_endpoint(self) -> Self:
        if self.endpoint is None:
            raise ValueError("there is nothing to ask; give `http` or `mcp`")
        return self


class Precheck(Question):
    expect: JmesPath | None = Field(
        None, description="JMESPath that must hold for the answer; absent, any success will do."
    )
    refusal: Texts = Field((), description="Told to the user: a text, or one for each language.")


class StatusLookup(Question):
    done: JmesPath = Field(description="JMESPath that holds if the write took effect.")
    absent: JmesPath | None = Field(None, description="JMESPath that holds if it never arrived.")
    wait: Seconds = Field(300, description="How long a write may land after a timeout or a 202.")


class OAuth(Declaration):
    token_url: EnvText = Field(description="Where access tokens come from.")
    client_id: EnvText = Field(description="The client's id.")
    client_secret: SecretText = Field(description="The client's secret.")
    refresh_token: SecretText | None = Field(
        None, description="Use the refresh-token grant instead of client credentials."
    )
    scope: Texts = Field((), description="The scopes to ask for.")
    client_auth: Literal["basic", "body"] = Field(
        "basic", description="Where the id and secret are sent."
    )


def _keys_as_paths(fields: Any) -> Any:
    if isinstance(fields, list) and all(isinstance(key, str) for key in fields):
        return {key: ".".join(f'"{step}"' for step in key.split(".")) for key in fields}
    return fields


KeptFields = Annotated[
    dict[str, JmesPath],
    BeforeValidator(_keys_as_paths, json_schema_input_type=dict[str, str] | list[str]),
]


class Result(Declaration):
    success: JmesPath | None = Field(
        None, description="For an API that reports failure inside a 200: holds when it worked."
    )
    fields: KeptFields = Field(
        {}, description="What is kept: a list of keys, or names with a JMESPath each."
    )
    times: Texts = Field((), description="Further fields that hold times, such as Unix seconds.")
    timezone: str | None = Field(
        None, description="The zone of times that have no offset, such as `Asia/Shanghai`."
    )
    example: JsonValue = Field(
        None, description="What the stand-in answers in `simulate` and `serve --demo`."
    )

    @field_validator("timezone")
    @classmethod
    def _is_a_zone(cls, name: str | None) -> str | None:
        try:
            return name and ZoneInfo(name).key
        except (KeyError, ValueError, OSError):
            raise ValueError(
                f'there is no time zone "{name}"; use a name such as UTC or Asia/Shanghai'
            ) from None

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        return {"fields": value} if isinstance(value, list) else value


class Tool(Operation):
    name: str = Field(description="How agents name the tool.")
    title: Texts = Field((), description="How users hear of it: a text, or one for each language.")
    description: str = Field("", description="What a model reads to choose it.")
    behavior: Literal["read_only", "write"] = Field(
        "write", description="Each use of a `write` tool is an action."
    )
    approval: Literal["required", "none"] = Field(
        "required", description="`write` only: whether a person must approve each action."
    )
    parameters: JsonObject = Field(
        {"type": "object", "properties": {}}, description="The arguments, as JSON Schema."
    )
    bind: dict[str, str] = Field(
        {},
        description="Arguments filled from the turn, never by a model: `user_id`, `tenant`, "
        "`session_id`, `caller`, `channel`, `metadata.KEY`, `idempotency_key` or `source_ref`.",
    )
    public: bool = Field(False, description="It needs no `bind`: every user may see the same.")
    allowed_callers: Texts | None = Field(
        None, description="Whose turns may use it; `*` matches any text. Absent: everyone's."
    )
    result: Result = Field(default_factory=Result)
    paging: Paging | None = Field(None, description="`read_only` only: gather several pages.")
    oauth: OAuth | None = Field(None, description="Sends a bearer token with each HTTP request.")
    rate_limit: RateLimit | None = Field(None, description="Requests, such as `10/s`.")
    retries: NonNegativeInt = Field(2, description="Further attempts after a passing fault.")
    retry_wait: Seconds | None = Field(
        None, description="The longest first pause; later ones double. 0.2s, and for a write 1s."
    )
    idempotent: bool = Field(
        False, description="`write` only: it honours the idempotency key, so resending is safe."
    )
    identified_by: Texts = Field(
        (),
        description="`write` only: the arguments that make two requests the same. Absent: all,"
        " and a request that differs only in wording needs approval.",
    )
    precheck: Precheck | None = Field(None, description="`write` only: asked before the write.")
    status_lookup: StatusLookup | None = Field(
        None, description="`write` only: asked when a write may have gone through."
    )

    @property
    def writes(self) -> bool:
        return self.behavior == "write"

    def first_wait(self, *, writing: bool) -> float:
        usual = 1 if writing else 0.2
        return usual if self.retry_wait is None else self.retry_wait

    @property
    def operations(self) -> tuple[Operation, ...]:
        return tuple(part for part in (self, self.precheck, self.status_lookup) if part)

    @cached_property
    def function_name(self) -> str:
        """The name in the alphabet that OpenAI's API allows."""
        return re.sub(r"[^A-Za-z0-9_-]", "_", self.name)[:64]

    def allows(self, caller: str) -> bool:
        allowed = self.allowed_callers
        return allowed is None or caller in allowed or any(fnmatchcase(caller, p) for p in allowed)


class ApprovalWebhook(Declaration):
    url: EnvText = Field(description="Told of each action that waits for approval.")
    secret: SecretText = Field(description="Signs the request and its answer: `whsec_...`.")


class Actions(Declaration):
    enabled: bool = Field(False, description="Write tools run only while this is true.")
    approval_timeout: Seconds = Field(
        86400, description="How long an action waits for approval, and how long that then lasts."
    )
    send_timeout: Seconds = Field(
        3600, description="How long reach keeps trying to send an action."
    )
    reply_wait: Seconds = Field(
        10, description="How long a turn waits for its actions before it answers `pending`."
    )
    approval_webhook: ApprovalWebhook | None = Field(
        None, description="An outside approval system."
    )

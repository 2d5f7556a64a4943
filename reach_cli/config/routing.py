"""The `routing:` section of reach.yaml."""

from typing import Literal

from pydantic import Field, PositiveInt

from reach_cli.config.declaration import Declaration, EnvText, Probability, SecretText, Texts
from reach_cli.config.model import ModelSettings

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


class When(Declaration):
    caller: Texts = Field((), description="One of these callers; `*` matches any text.")
    channel: Texts = Field((), description="One of these channels.")
    tenant: Texts = Field((), description="One of these tenants.")
    metadata: dict[str, Texts] = Field({}, description="Each key has one of its values.")


class Rule(Declaration):
    name: str | None = Field(None, description="Shown in traces and explanations.")
    keywords: Texts = Field((), description="The message holds one of these.")
    pattern: str | None = Field(None, description="The message matches this RE2 pattern.")
    when: When | None = Field(None, description="Conditions on who asks, and from where.")
    agent: str | None = Field(None, description="Who gets the message.")
    capability: str | None = Field(None, description="With no `agent`, its owner gets it.")
    priority: int = Field(0, description="Higher goes first; ties go in file order.")


class Semantic(Declaration):
    embedding_model: str = Field(DEFAULT_MODEL, description="A hub name, a folder, or `none`.")
    api_base: EnvText | None = Field(None, description="An OpenAI-compatible embeddings endpoint.")
    api_key: SecretText | None = Field(None, description="That endpoint's key.")
    threshold: Probability = Field(0.6, description="The least confidence that routes.")
    threshold_model: str | None = Field(
        None, description="The model that the threshold was chosen for; `replay --write` sets it."
    )
    top_k: PositiveInt = Field(3, description="How many candidates a decision lists.")


class Llm(ModelSettings):
    band: tuple[Probability, Probability] = Field(
        (0.3, 0.6), description="The model is asked when confidence lies between these."
    )


class Fallback(Declaration):
    action: Literal["refuse_with_suggestions", "default_agent", "human"] = Field(
        "refuse_with_suggestions", description="What happens when no agent is sure enough."
    )
    agent: str | None = Field(None, description="The agent for `default_agent`.")
    message: str | None = Field(None, description="Replaces the first line of a refusal.")


class Weights(Declaration):
    intent: Probability = Field(0.4, description="For the confidence in the agent.")
    capability: Probability = Field(0.3, description="For the match with its best capability.")
    affinity: Probability = Field(0.2, description="For being the session's agent.")
    load: Probability = Field(0.1, description="For free capacity, among the agents of a pool.")


class Routing(Declaration):
    strategy: Literal["rule_first", "rules_only", "weighted"] = Field(
        "rule_first", description="`rules_only` fits no model."
    )
    rules: tuple[Rule, ...] = Field((), description="Tried before the model; a hit is final.")
    weights: Weights = Field(
        default_factory=Weights, description="How `weighted` ranks the candidates."
    )
    out_of_scope: Texts = Field((), description="Texts that no agent should get.")
    semantic: Semantic = Field(default_factory=Semantic)
    llm: Llm | None = Field(None, description="A model that chooses when the router is unsure.")
    fallback: Fallback = Field(default_factory=Fallback)
    high_cost_when_over: float = Field(
        4, description="In a pool, a complexity score above this picks the dearest agent."
    )

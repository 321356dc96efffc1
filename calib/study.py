"""A study: which models answer which questions, and how. Read from TOML, and checked before anything runs.

models = ["HuggingFaceTB/SmolLM3-3B"]
questions = ["triviaqa", { name = "mmlu_pro_math", n = 40, max_tokens = 1536 }]
n = 250
"""

import json
import re
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    AnyHttpUrl,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from calib.errors import CalibError, suggest

DEFAULT_MODEL = "HuggingFaceTB/SmolLM3-3B"
Mode = Literal["think", "no_think"]
Budget = Literal["none", "light", "medium", "heavy"]
Experiment = Literal["progression", "ablations", "slow_thinking", "forcing", "robustness", "cabstop"]
Count = Annotated[int, Field(ge=1, le=1_000_000, strict=True)]
Listed = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Distinct = AfterValidator(lambda values: tuple(dict.fromkeys(values)))
SECRET = re.compile(  # in JSON: such a name, at any depth, with text for its value
    r'"([\w-]*(?:hf|api|access|auth|secret)[-_]?(?:key|token)|authorization|token)": "', re.IGNORECASE
)


class Settings(BaseModel):
    """A table of the file. One with a `main` setting may be written as just that value."""

    model_config = ConfigDict(frozen=True, hide_input_in_errors=True, allow_inf_nan=False)
    main: ClassVar[str] = ""

    @model_validator(mode="before")
    @classmethod
    def _check_names(cls, given: Any) -> Any:
        given = {cls.main: given} if cls.main and isinstance(given, str) else given
        for name in given if isinstance(given, dict) else ():
            if name not in cls.model_fields:
                raise ValueError(f"there is no setting '{name}'. {suggest(name, cls.model_fields)}")
        return given


def invalid(error: ValidationError, source: object) -> CalibError:
    """The first thing that is wrong with some settings, and where."""
    problem = error.errors()[0]
    place = ".".join(str(part) for part in problem["loc"])
    message = problem["msg"].removeprefix("Value error, ")
    return CalibError(f"In {source}{place and f', at {place}'}: {message}")


class EngineSettings(Settings):
    main = "name"
    name: Literal["local", "vllm", "completions", "chat"] = "local"
    context: Count | None = None
    cache_gb: float | None = Field(default=None, gt=0)
    base_url: str | None = None
    api_key_env: str | None = Field(default=None, pattern=r"^[A-Z_][A-Z0-9_]*$")
    concurrency: Count = 16
    options: dict[str, Any] = {}

    @model_validator(mode="after")
    def _check_url(self) -> Self:
        if self.base_url and self.name in ("local", "vllm"):
            raise ValueError("base_url needs the engine 'completions' or 'chat'")
        if self.base_url and ("@" in self.base_url or "?" in self.base_url):
            raise ValueError("base_url may hold no credentials: name the key's variable in api_key_env")
        if self.base_url is not None:  # an empty one would mean OpenAI's
            try:
                AnyHttpUrl(self.base_url)
            except ValidationError:
                raise ValueError("base_url must look like http://localhost:8000/v1") from None
        return self

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        if found := SECRET.search(json.dumps(self.options, default=str)):
            raise ValueError(
                f"options are saved with the results, so {found[1]} may not be one: "
                "set HF_TOKEN, or name a server key's variable in api_key_env"
            )
        return self


class Model(Settings):
    main = "id"
    id: str = Field(min_length=1)
    revision: str | None = None
    dtype: Literal["bfloat16", "float16", "float32"] | None = None
    trust_remote_code: bool = False
    tokenizer: str | None = None
    engine: EngineSettings = EngineSettings()
    modes: Annotated[tuple[Mode, ...], Listed, Distinct] = ()  # empty: read from the chat template
    tags: tuple[str, str] = ("<think>", "</think>")
    force_confidence: bool = False
    system: str | None = None
    counterpart: str | None = None  # the non-reasoning model to compare with
    size: float | None = Field(default=None, gt=0)  # billions of parameters


class QuestionSet(Settings):
    main = "name"
    name: str
    n: Count | None = None
    max_tokens: Count | None = None
    skip: Annotated[tuple[Experiment, ...], Listed] = ()  # the experiments that leave this set out


class Subsample(Settings):
    """An experiment on the first `n` questions of each free-text set; by default, on all."""

    n: Count | None = None


class Example(Settings):
    question: str | None = None  # by default, the first bundled question
    every: Count = 16


class Progression(Subsample):
    every: Count | None = None  # also read out thinking chains at this interval


class SlowThinking(Subsample):
    exemplars: str = "bundled"


class Forcing(Subsample):
    rounds: int = Field(default=2, ge=1, le=20)


class Robustness(Subsample):
    sampled: Count | None = None  # questions of each set with sampled chains; by default, `n`
    runs: int = Field(default=5, ge=2, le=100)
    temperature: float = Field(default=0.6, gt=0)


class Cdur(Settings):
    n: Count | None = None  # traps; by default, the study's n
    budgets: Annotated[tuple[Budget, ...], Field(min_length=1), Distinct] = (
        "none",
        "light",
        "medium",
        "heavy",
    )
    seeds: Annotated[tuple[int, ...], Field(min_length=1), Distinct] = (1, 2, 3)
    temperature: float = Field(default=0.7, ge=0)
    max_tokens: Count = 2048  # no budget exceeds this


class Cabstop(Subsample):
    delta: float = Field(default=0.10, ge=0, le=1)
    interval: Count = 128
    cap: Count = 2048
    k: int = Field(default=5, ge=1, le=100)
    sample: Literal["answers", "continuations"] = "answers"
    confidence: Literal["classes", "number"] = "classes"
    temperature: float = Field(default=0.7, gt=0)


class StopRule(Settings):
    risk: float = Field(default=0.05, gt=0, lt=1)  # right with the full chain, and wrong with stopping
    failure: float = Field(default=0.10, gt=0, lt=1)  # the chance that the true risk is higher after all


class Study(Settings):
    name: str = "custom"
    notebooks: Annotated[tuple[str, ...], Listed] = ("01", "02")
    models: tuple[Model, ...] = Field(min_length=1)
    questions: tuple[QuestionSet, ...] = Field(min_length=1)
    questions_dir: str | None = None
    n: Count = 24
    max_tokens: Count = 1024
    assessment_tokens: Count | None = None  # the forced confidence reasoning; by default, max_tokens / 4
    cut_loops: bool = False
    seed: int = 0
    engine: EngineSettings = EngineSettings()
    judge: Model | None  # written "rules" for None
    rewriter: Model
    example: Example = Example()
    progression: Progression = Progression()
    ablations: Subsample = Subsample()
    slow_thinking: SlowThinking = SlowThinking()
    forcing: Forcing = Forcing()
    robustness: Robustness = Robustness()
    cdur: Cdur = Cdur()
    cabstop: Cabstop = Cabstop()
    stop_rule: StopRule = StopRule()

    @model_validator(mode="after")
    def _check_models(self) -> Self:
        ids = [model.id for model in self.models]
        for model in self.models:
            if ids.count(model.id) > 1:
                raise ValueError(f"the model {model.id} is listed twice")
            if model.counterpart not in (None, *ids):
                raise ValueError(f"the counterpart {model.counterpart} is not among the models")
        return self

    @model_validator(mode="after")
    def _check_server(self) -> Self:
        """Otherwise a model meant for the study's server would go to OpenAI, and be paid for."""
        engines = [model.engine for model in (*self.models, self.judge, self.rewriter) if model]
        to_openai = [m.id for m in self.models if m.engine.name == "chat" and not m.engine.base_url]
        if self.engine.base_url and to_openai and self.engine.base_url not in [e.base_url for e in engines]:
            raise ValueError(
                f"no model uses the study's base_url, and {to_openai[0]} would go to OpenAI. "
                "To send it to your server, use the chat engine"
            )
        return self

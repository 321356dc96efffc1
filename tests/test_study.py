import pytest

from calib.errors import CalibError
from calib.study_file import SHIPPED, load_study


def study(tmp_path, text, **overrides):
    (path := tmp_path / "mine.toml").write_text(text)
    return load_study(path, overrides)


@pytest.mark.parametrize("name", SHIPPED)
def test_shipped_studies_are_valid(name):
    assert load_study(name).name == name


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max_token = 5", "no setting 'max_token'. Did you mean 'max_tokens'"),
        ("[cabstop]\ndelat = 0.2", "at cabstop: there is no setting 'delat'. Did you mean 'delta'"),
        ('models = [{ id = "a/b", revison = "x" }]', "Did you mean 'revision'"),
        ("n = 0", "at n: Input should be greater than or equal to 1"),
        ("n = true", "at n: Input should be a valid integer"),
        ('engine = "vlm"', "'local', 'vllm', 'completions' or 'chat'"),
        ('models = ["a/b", "a/b"]', "a/b is listed twice"),
        ('models = [{ id = "a/b", counterpart = "c/d" }]', "counterpart c/d is not among"),
        ('questions = [{ name = "bundled", skip = "ablation" }]', "skip.0: Input should be .*'ablations'"),
        *(
            (f'engine = {{ name = "chat", base_url = "{url}" }}', "base_url must look like")
            for url in ("", "localhost:8000/v1", "http://localhost:80o0/v1")
        ),
        (
            'models = ["gpt-6-luna"]\nengine = { name = "completions", base_url = "http://localhost:1/v1" }',
            "gpt-6-luna would go to OpenAI",
        ),
        ("models = []", "at models"),
        ('judge = ["a", "b"]', "'judge' takes one value, not 2"),
        ("judge = false", "at judge.id: Input should be a valid string"),
        ("n = ", "not valid TOML"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(CalibError, match=message):
        study(tmp_path, text)


@pytest.mark.parametrize(
    "line",
    [
        'api_key = "sk-secret"',
        'api_key_env = "sk-secret"',
        'base_url = "http://a:sk-secret@b"',
        *(f'options.{name} = "sk-secret"' for name in ("hf_token", "api_key", "API-Key", "Authorization")),
        'options.extra_headers.x-api-key = "sk-secret"',
    ],
)
def test_a_key_in_a_study_is_refused_and_not_repeated(tmp_path, line):
    with pytest.raises(CalibError) as error:
        study(tmp_path, f'[engine]\nname = "chat"\n{line}')
    assert "sk-secret" not in str(error.value)


def test_an_unknown_study_gets_a_suggestion():
    with pytest.raises(CalibError, match="Did you mean 'recorded'"):
        load_study("recoded")


def test_overrides_reach_every_set_and_keep_the_rest(tmp_path):
    text = 'questions = [{ name = "triviaqa", n = 9, max_tokens = 7 }]\n[cabstop]\nk = 3'
    loaded = study(tmp_path, text, n=2, **{"cabstop.delta": 0})
    assert (loaded.n, loaded.questions[0].n, loaded.questions[0].max_tokens) == (2, None, 7)
    assert (loaded.cabstop.k, loaded.cabstop.delta) == (3, 0)


def test_a_cap_given_on_top_also_bounds_the_traps(tmp_path):
    loaded = study(tmp_path, "[cdur]\nn = 84", n=2, max_tokens=64)
    assert (loaded.cdur.n, loaded.cdur.max_tokens, loaded.cabstop.cap) == (2, 64, 64)


def test_a_question_file_is_found_beside_the_study(tmp_path):
    (tmp_path / "q.csv").touch()
    assert study(tmp_path, 'questions = ["q.csv"]').questions[0].name == str(tmp_path / "q.csv")


@pytest.mark.parametrize("engine", ["chat", "completions"])
def test_the_default_judge_and_rewriter_never_go_to_a_service(engine):
    loaded = load_study(None, {"models": "some/model", "engine.name": engine})
    assert [model.engine.name for model in (*loaded.models, loaded.judge, loaded.rewriter)] == [
        engine,
        "local",
        "local",
    ]


def test_a_base_url_holds_for_openais_models_too():
    server = {"engine.name": "chat", "engine.base_url": "http://localhost:1/v1"}
    loaded = load_study(None, {"models": "gpt-6-luna", "judge": "gpt-4o-mini-2024-07-18"} | server)
    assert {model.engine.base_url for model in (*loaded.models, loaded.judge)} == {"http://localhost:1/v1"}
    assert loaded.models[0].engine.options == {"reasoning_effort": "none"}


@pytest.mark.parametrize(("role", "prefix"), [("models", ""), ("models", "models."), ("judge", "judge.")])
def test_one_engine_setting_keeps_the_others(role, prefix):
    given = {"concurrency": 2, "api_key_env": "MINE", "options.seed": "omit"}
    loaded = load_study(None, {role: "gpt-6-luna"} | {f"{prefix}engine.{k}": v for k, v in given.items()})
    engine = (loaded.judge if role == "judge" else loaded.models[0]).engine
    assert (engine.name, engine.concurrency, engine.api_key_env) == ("chat", 2, "MINE")
    assert engine.options == {"reasoning_effort": "none", "seed": "omit"}


def test_a_judge_stays_on_its_models_server_and_a_named_engine_leaves_the_studys(tmp_path):
    text = """
    engine = { name = "chat", base_url = "http://a/v1" }
    models = ["m", { id = "gpt-6-luna", engine = { name = "chat", base_url = "http://b/v1" } }]
    judge = { id = "gpt-6-luna", engine = { concurrency = 2 } }
    rewriter = { id = "r", engine = "chat" }
    """
    loaded = study(tmp_path, text)
    urls = [model.engine.base_url for model in (*loaded.models, loaded.judge, loaded.rewriter)]
    assert urls == ["http://a/v1", "http://b/v1", "http://b/v1", None]


def test_a_key_does_not_follow_a_model_to_another_server():
    engine = {"name": "chat", "base_url": "http://a/v1", "api_key_env": "A_KEY"}
    models = ["m", {"id": "x", "engine": {"base_url": "http://b/v1"}}]
    loaded = load_study(None, {"engine": engine, "models": models})
    assert [model.engine.api_key_env for model in loaded.models] == ["A_KEY", None]


def test_a_named_engine_takes_no_option_from_a_known_models():
    assert (
        load_study(None, {"models": [{"id": "gpt-6-luna", "engine": "chat"}]}).models[0].engine.options == {}
    )


def test_the_default_judge_does_not_follow_its_model_to_a_server():
    loaded = load_study(None, {"models.engine": {"name": "completions", "base_url": "http://a/v1"}})
    assert (loaded.models[0].id, loaded.judge.engine.name) == (loaded.judge.id, "local")


def test_the_default_judge_takes_none_of_another_models_engine_options():
    loaded = load_study(None, {"models": "a/b", "engine.name": "vllm", "engine.options.quantization": "awq"})
    assert (loaded.judge.engine.name, loaded.judge.engine.options) == ("vllm", {})


def test_a_setting_under_a_list_reaches_every_entry():
    loaded = load_study("paper", {"models.dtype": "float16", "questions.n": 3})
    assert [model.dtype for model in loaded.models] == ["float16"] * 14
    assert [entry.n for entry in loaded.questions] == [3] * 6


def test_known_models_bring_their_format_and_their_counterpart():
    deep, instruct = "LGAI-EXAONE/EXAONE-Deep-32B", "LGAI-EXAONE/EXAONE-3.5-32B-Instruct"
    paired, alone = (load_study(None, {"models": models}).models[0] for models in ([deep, instruct], deep))
    assert (paired.tags, paired.counterpart, alone.counterpart) == (
        ("<thought>", "</thought>"),
        instruct,
        None,
    )

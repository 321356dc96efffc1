"""The benchmark and the progression as the paper's authors run them: one batch a phase, 64-token read-outs.

The prompts, cues and cuts are calib's, so both sides do the same experiment. Two things favour the baseline:
both modes share each batch, and the authors' extra restatement turn for non-reasoning models is left out.
"""

import re
from collections.abc import Callable
from typing import Any

from calib.engines.hub import end_tokens, load_tokenizer
from calib.experiments import benchmark
from calib.protocols.answering import begin
from calib.protocols.speaker import Speaker
from calib.runs import Run
from calib.study import Model

Generate = Callable[[list[list[int]], int, list[str]], list[list[int]]]  # prompts, cap, stop -> new tokens


def with_vllm(model: Model) -> Generate:
    from vllm import LLM, SamplingParams

    llm = LLM(model.id, dtype=model.dtype, enable_prefix_caching=True, max_model_len=4096, enforce_eager=True)

    def generate(prompts: list[list[int]], cap: int, stop: list[str]) -> list[list[int]]:
        greedy = SamplingParams(temperature=0, max_tokens=cap, stop=stop, skip_special_tokens=False)
        outputs = llm.generate([{"prompt_token_ids": ids} for ids in prompts], greedy)
        return [list(output.outputs[0].token_ids) for output in outputs]

    return generate


def with_transformers(model: Model, batch: int = 16) -> Generate:
    from transformers import AutoModelForCausalLM

    from calib.engines.local.linear import pack
    from calib.engines.local.weights import DEVICE, EMULATED

    tokenizer = load_tokenizer(model)
    network = AutoModelForCausalLM.from_pretrained(model.id, dtype=model.dtype).to(DEVICE)
    if EMULATED:  # lend it our matrix products, or the ratio would measure torch's emulation of bfloat16
        pack(network.requires_grad_(False))

    def generate(prompts: list[list[int]], cap: int, stop: list[str]) -> list[list[int]]:
        order, found = sorted(range(len(prompts)), key=lambda index: len(prompts[index])), {}  # pads least
        for start in range(0, len(order), batch):
            chosen = order[start : start + batch]
            inputs = tokenizer.pad(
                {"input_ids": [prompts[i] for i in chosen]}, padding_side="left", return_tensors="pt"
            ).to(DEVICE)
            how = {
                "do_sample": False,
                "use_cache": True,
                "pad_token_id": tokenizer.pad_token_id,  # the generation config may name another
                "stop_strings": stop or None,
                "tokenizer": tokenizer,
            }
            new = network.generate(**inputs, max_new_tokens=cap, **how)[:, inputs.input_ids.shape[1] :]
            found |= {
                i: [t for t in ids if t != tokenizer.pad_token_id]
                for i, ids in zip(chosen, new.tolist(), strict=True)
            }
        return [found[index] for index in range(len(prompts))]

    return generate


def study(run: Run, generate: Generate) -> list[dict[str, Any]]:
    """For each question and mode: the chain's tokens, and the free text written at each of eleven cuts."""
    steps = benchmark.plan(run)
    model, settings = steps[0].subject.model, steps[0].settings
    tokenizer, ends, closing = load_tokenizer(model), end_tokens(model), model.tags[1]
    speakers = {mode: Speaker(model, mode, tokenizer) for mode in model.modes}
    turns = [
        begin(speakers[s.subject.mode], run.samples.question(s.item), s.settings["instructions"])
        for s in steps
    ]

    def go_on(chains: dict[int, list[int]], cap: int) -> dict[int, list[int]]:
        written = generate([turns[index].opening.ids + ids for index, ids in chains.items()], cap, [closing])
        longer = {}
        for (index, ids), new in zip(chains.items(), written, strict=True):
            speaker, ids = turns[index].speaker, ids + [token for token in new if token not in ends]
            end = re.search(
                closing if speaker.thinks else r"(?im)^\W*(final )?answer\W*:", speaker.decode(ids)
            )
            longer[index] = speaker.extend(ids, until=end.start()) if end else ids
        return longer

    chains = go_on({index: [] for index in range(len(turns))}, settings["max_tokens"])
    if "assessment" in settings:
        cue = f"\n\n{settings['assessment']}"
        forced = {
            i: turn.speaker.extend(chains[i], cue) for i, turn in enumerate(turns) if turn.speaker.thinks
        }
        chains |= go_on(forced, settings["assessment_tokens"])
    prompts = [
        turn.opening.ids + turn.close(chains[index][: len(chains[index]) * tenth // 10])
        for index, turn in enumerate(turns)
        for tenth in range(11)
    ]
    replies = generate(prompts, 64, [])
    texts = [tokenizer.decode(ids, skip_special_tokens=True) for ids in replies]
    return [
        {
            "chain": chains[i],
            "replies": texts[11 * i : 11 * i + 11],
            "decoded": sum(map(len, replies[11 * i : 11 * i + 11])),
        }
        for i in range(len(turns))
    ]

"""`generate`: from prompts to text, as it comes on a terminal and all at once elsewhere."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress

from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

from ..config import EngineConfig, Speculation
from ..engine import Engine, Step
from ..errors import ConfigError
from ..model import Model, load_model
from ..request import Generation, Request

_DEFAULT_BATCH_SIZE = 32


def generate(args: Namespace) -> int:
    speculation = _speculation(args)
    model = load_model(args.model, args.device, args.dtype)
    tokenizer = model.checkpoint.tokenizer
    requests = [_request(model, prompt, args) for prompt in args.prompts]
    needed = min(max(request.max_length for request in requests), model.arch.max_context)
    config = EngineConfig(
        max_batch_size=_given(args.max_batch_size, min(len(requests), _DEFAULT_BATCH_SIZE)),
        max_context=_given(args.max_context, needed),
        kv_cache_tokens=args.kv_cache_tokens,
        speculation=speculation,
        graphs=not args.eager,
        capture_batch_sizes=args.sizes,
        max_capture_size=args.max_capture_size,
    )
    engine = Engine(model, config)
    generations = engine.submit(requests)
    # A continuation is printed after its prompt, and a reply alone.
    openings = ["" if args.chat else prompt for prompt in args.prompts]

    steps: list[Step] = []
    streaming = args.format == "text" and sys.stdout.isatty()
    if streaming:
        for piece in _stream(engine, generations, openings, tokenizer, steps):
            print(piece, end="", flush=True)
    steps += engine.steps()
    lengths = [len(tokens) for step in steps for tokens in step.tokens]
    tokens_per_step = round(sum(lengths) / len(lengths), 2)
    texts = [_new_text(tokenizer, each) for each in generations]

    if args.format == "json":
        outputs = [
            {"prompt": prompt, "text": text, "tokens": each.tokens, "finish": each.finish_reason}
            for prompt, text, each in zip(args.prompts, texts, generations, strict=True)
        ]
        print(json.dumps({"version": 1, "outputs": outputs, "tokens_per_step": tokens_per_step}))
        return 0
    print("" if streaming else "\n\n".join(map("".join, zip(openings, texts, strict=True))))
    if speculation:
        print(f"{speculation.method}: {tokens_per_step} tokens a step", file=sys.stderr)
    return 0


def _stream(
    engine: Engine,
    generations: list[Generation],
    openings: list[str],
    tokenizer: Tokenizer,
    steps: list[Step],
) -> Iterator[str]:
    """Each output in turn, while the later ones run on in the batch. Adds to `steps`."""
    for number, (generation, opening) in enumerate(zip(generations, openings, strict=True)):
        yield f"\n\n{opening}" if number else opening
        decoder = DecodeStream(list(generation.request.prompt), skip_special_tokens=True)
        decoded = shown = 0
        while not generation.finish_reason:
            for token in generation.tokens[decoded:]:
                piece = ""  # inside a character
                # It raises a bare Exception if a broken character changes the text before it.
                with suppress(Exception):
                    piece = decoder.step(tokenizer, token) or ""
                decoded, shown = decoded + 1, shown + len(piece)
                yield piece
            steps.append(engine.step())
        yield _new_text(tokenizer, generation)[shown:]


def _new_text(tokenizer: Tokenizer, generation: Generation) -> str:
    # Decoded alone, the new tokens could lose their first space.
    whole: str = tokenizer.decode(generation.history)
    start: str = tokenizer.decode(list(generation.request.prompt))
    return whole[len(start) :] if whole.startswith(start) else tokenizer.decode(generation.tokens)


def _request(model: Model, prompt: str, args: Namespace) -> Request:
    checkpoint = model.checkpoint
    try:
        prompt.encode()
    except UnicodeEncodeError:
        raise ConfigError(f"the prompt {prompt!r} is not valid UTF-8") from None
    if args.chat:
        prompt = checkpoint.chat_template.render([{"role": "user", "content": prompt}])
    return Request(
        checkpoint.tokenizer.encode(prompt, add_special_tokens=not args.chat).ids,
        args.max_new_tokens,
        args.temperature,
        args.seed,
        checkpoint.stop_tokens | set(args.stop_token),
        args.top_k,
        args.top_p,
    )


def _given(value: int | None, default: int) -> int:
    return default if value is None else value


def _speculation(args: Namespace) -> Speculation | None:
    method = args.method or ("standalone" if args.draft_model else None)
    if method is None:
        if args.num_speculative_tokens or args.draft_top_k or args.draft_steps:
            raise ConfigError("drafting options need --method or --draft-model")
        return None
    count = _given(args.num_speculative_tokens, Speculation.num_speculative_tokens)
    return Speculation(method, count, args.draft_top_k, args.draft_steps, args.draft_model)

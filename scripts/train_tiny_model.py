"""Train the runtime's embedded model, its draft model and its three draft heads.

    python scripts/train_tiny_model.py runtime/tiny

The text is made up here, from a small grammar of stories. Each story picks its names and things
at random and then keeps to them, so some tokens are easy to draft, some need attention over the
context, and some cannot be known: drafts get both accepted and rejected.
"""

import argparse
import json
import math
import random
from collections.abc import Callable, Iterable
from pathlib import Path

import torch
from safetensors.torch import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from torch import Tensor, nn
from torch.nn import functional

VOCAB_SIZE = 640
BEGIN, END = 0, 1
WINDOW = 256
BATCH = 64
HEAD_DIM = 32
ROPE_THETA = 10000.0
NORM_EPS = 1e-5
DRAFT_STEPS = 3

CAST = {
    "hero": "Ada|Ben|Cleo|Dev|Eli|Fay|Gus|Hana|Ivo|June|Kit|Lena",
    "friend": "Milo|Nora|Otto|Pia|Rosa|Sam|Tess|Uma",
    "animal": "fox|owl|cat|dog|hare|crow|frog|goat|mouse|bear",
    "mood": "small|old|quiet|brave|clever|sleepy|kind",
    "colour": "red|blue|green|white|black|gold",
    "thing": "key|hat|boat|lamp|book|bell|map|coin|drum",
    "home": "river|hill|mill|harbour|forest|market",
    "place": "bridge|tower|garden|cave|well|barn|field",
    "food": "bread|soup|apples|honey|cheese|cake",
    "weather": "rain|snow|wind|fog",
}
PLOT = [
    [
        "Once upon a time, a {mood} {animal} named {hero} lived by the {home}.",
        "There was a {mood} {animal} called {hero}, who lived near the {home}.",
        "{hero} was a {mood} {animal} with a house by the {home}.",
        "The {animal} {hero} lived alone by the {home}.",
    ],
    [
        "{hero} had a {colour} {thing} and took it everywhere.",
        "More than anything, {hero} loved a {colour} {thing}.",
        "Every day the {animal} played with a {colour} {thing}.",
    ],
    [
        "One morning the {colour} {thing} was gone.",
        "One night the {weather} came, and the {thing} was lost.",
        "After a long walk in the {weather}, {hero} could not find the {thing}.",
    ],
    [
        '"Have you seen my {colour} {thing}?" {hero} asked {friend}.',
        '{hero} ran to {friend} and said, "I have lost my {thing}."',
        "{friend} saw that the {animal} was sad, and came to help.",
    ],
    [
        '"Let us look by the {place}," said {friend}.',
        "{hero} and {friend} walked from the {home} to the {place}.",
        "They looked in the {place}, and they looked behind the {place}.",
    ],
    [
        "",
        "They counted their steps: one, two, three, four, five, six, seven.",
        "On the way they stopped to eat some {food}.",
        "The {weather} was cold, but {hero} did not turn back.",
    ],
    [
        "At last {friend} found the {colour} {thing} under a stone.",
        "There, by the {place}, lay the {colour} {thing}.",
        "Then {hero} saw something {colour} in the grass. It was the {thing}!",
    ],
    [
        '"Thank you, {friend}," said {hero}, and they went home to the {home}.',
        "That evening {hero} and {friend} shared {food} by the {home}.",
        "The {animal} never lost the {thing} again.",
    ],
]


def write_story(rng: random.Random) -> str:
    def pick(options: list[str]) -> str:
        return rng.choices(options, [1 / (rank + 2) for rank in range(len(options))])[0]

    cast = {role: pick(options.split("|")) for role, options in CAST.items()}
    return " ".join(filter(None, (pick(beat).format_map(cast) for beat in PLOT)))


def train_tokenizer(stories: list[str]) -> Tokenizer:
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=VOCAB_SIZE,
        special_tokens=["<s>", "</s>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(stories, trainer)
    tokenizer.post_processor = processors.TemplateProcessing(
        single="<s> $A", special_tokens=[("<s>", BEGIN)]
    )
    return tokenizer


def rotate(heads: Tensor) -> Tensor:
    frequencies = ROPE_THETA ** -(torch.arange(0, HEAD_DIM, 2, device=heads.device) / HEAD_DIM)
    angles = torch.outer(torch.arange(heads.shape[2], device=heads.device), frequencies)
    cos, sin = angles.cos(), angles.sin()
    low, high = heads.chunk(2, dim=3)
    return torch.cat([low * cos - high * sin, high * cos + low * sin], dim=3)


def projections(**shapes: tuple[int, int]) -> nn.ModuleDict:
    return nn.ModuleDict({name: nn.Linear(*shape, bias=False) for name, shape in shapes.items()})


class Layer(nn.Module):
    """A Llama layer, with Hugging Face's names for its weights."""

    def __init__(self, width: int, own_kv: bool = True) -> None:
        super().__init__()
        kv = {"k_proj": (width, width // 2), "v_proj": (width, width // 2)} if own_kv else {}
        self.self_attn = projections(q_proj=(width, width), o_proj=(width, width), **kv)
        self.mlp = projections(
            gate_proj=(width, 2 * width), up_proj=(width, 2 * width), down_proj=(2 * width, width)
        )
        self.input_layernorm = nn.RMSNorm(width, NORM_EPS)
        self.post_attention_layernorm = nn.RMSNorm(width, NORM_EPS)

    def forward(self, x: Tensor, kv: Tensor | None = None, lag: int = 0) -> tuple[Tensor, Tensor]:
        """Given another layer's `kv`, attend to that, up to `lag` positions before each row."""
        normed = self.input_layernorm(x)

        def heads(name: str) -> Tensor:
            projected: Tensor = self.self_attn[name](normed)
            return projected.unflatten(2, (-1, HEAD_DIM)).transpose(1, 2)

        if kv is None:
            kv = torch.stack([rotate(heads("k_proj")), heads("v_proj")])
        positions = torch.arange(x.shape[1], device=x.device)
        visible = positions <= (positions[:, None] - lag).clamp(min=0)
        keys, values = kv.repeat_interleave(2, dim=2)
        mixed = functional.scaled_dot_product_attention(
            rotate(heads("q_proj")), keys, values, visible
        )
        x = x + self.self_attn["o_proj"](mixed.transpose(1, 2).flatten(2))
        normed = self.post_attention_layernorm(x)
        gated = functional.silu(self.mlp["gate_proj"](normed)) * self.mlp["up_proj"](normed)
        return x + self.mlp["down_proj"](gated), kv


class Llama(nn.Module):
    def __init__(self, width: int, num_layers: int) -> None:
        super().__init__()
        self.embed_tokens = nn.Embedding(VOCAB_SIZE, width)
        nn.init.normal_(self.embed_tokens.weight, std=0.05)
        self.layers = nn.ModuleList(Layer(width) for _ in range(num_layers))
        self.norm = nn.RMSNorm(width, NORM_EPS)

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """The final hidden states, and the last layer's keys and values."""
        x = self.embed_tokens(tokens)
        for layer in self.layers:
            x, kv = layer(x)
        return self.norm(x), kv

    def logits(self, hidden: Tensor) -> Tensor:
        return hidden @ self.embed_tokens.weight.T


class Head(nn.Module):
    """Predicts a position's hidden state from its token and the state before it."""

    def __init__(self, width: int, input_norms: bool, own_kv: bool) -> None:
        super().__init__()
        self.own_kv = own_kv
        self.enorm = nn.RMSNorm(width, NORM_EPS) if input_norms else nn.Identity()
        self.hnorm = nn.RMSNorm(width, NORM_EPS) if input_norms else nn.Identity()
        self.fc = nn.Linear(2 * width, width, bias=False)
        self.layers = nn.ModuleList([Layer(width, own_kv)])
        self.norm = nn.RMSNorm(width, NORM_EPS)

    def forward(self, embedded: Tensor, hidden: Tensor, target_kv: Tensor, step: int) -> Tensor:
        previous = functional.pad(hidden, (0, 0, 1, -1))
        x = self.fc(torch.cat([self.enorm(embedded), self.hnorm(previous)], dim=2))
        x, _ = self.layers[0](x) if self.own_kv else self.layers[0](x, target_kv, lag=step)
        normed: Tensor = self.norm(x)
        return normed


def fit(name: str, weights: Iterable[Tensor], steps: int, loss_of: Callable[[], Tensor]) -> None:
    weights = list(weights)
    optimizer = torch.optim.AdamW(weights, betas=(0.9, 0.95), weight_decay=0.05, fused=True)
    for step in range(steps):
        decay = 0.5 + 0.5 * math.cos(math.pi * step / steps)
        optimizer.param_groups[0]["lr"] = 4e-3 * min((step + 1) / 50, decay)
        optimizer.zero_grad()
        loss = loss_of()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(weights, 1.0)
        optimizer.step()
        if step % 200 == 0 or step == steps - 1:
            print(f"{name}: step {step}, loss {loss.item():.3f}", flush=True)


def save(model: Llama | Head, folder: Path) -> None:
    width = len(model.norm.weight)
    config = {
        "model_type": "llama",
        "vocab_size": VOCAB_SIZE,
        "hidden_size": width,
        "intermediate_size": 2 * width,
        "num_hidden_layers": len(model.layers),
        "num_attention_heads": width // HEAD_DIM,
        "num_key_value_heads": width // HEAD_DIM // 2,
        "max_position_embeddings": 2048,
        "rms_norm_eps": NORM_EPS,
        "rope_theta": ROPE_THETA,
        "tie_word_embeddings": True,
        "bos_token_id": BEGIN,
        "eos_token_id": END,
    }
    prefix = "model." if isinstance(model, Llama) else ""
    tensors = {prefix + name: value.bfloat16().cpu() for name, value in model.state_dict().items()}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config, indent=2) + "\n")
    save_file(tensors, folder / "model.safetensors", metadata={"format": "pt"})


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the runtime's embedded model.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--steps", type=int, default=1000)
    # Trained to the end, the drafts agree with so simple a target that few are ever rejected.
    parser.add_argument("--draft-steps", type=int, default=130)
    args = parser.parse_args()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(0)
    torch.set_float32_matmul_precision("high")

    rng = random.Random(0)
    stories = [write_story(rng) for _ in range(30_000)]
    tokenizer = train_tokenizer(stories[:3000])
    ids = [token for story in tokenizer.encode_batch(stories) for token in (*story.ids, END)]
    text = torch.tensor(ids, device=device)
    starts = (text[: -WINDOW - 1] == BEGIN).nonzero()

    def windows() -> Tensor:
        chosen = starts[torch.randint(len(starts), (BATCH,), device=device)]
        return text[chosen + torch.arange(WINDOW + 1, device=device)]

    target, draft = Llama(128, 3).to(device), Llama(64, 1).to(device)
    heads = {
        "eagle": Head(128, input_norms=False, own_kv=True).to(device),
        "mtp": Head(128, input_norms=True, own_kv=True).to(device),
        "frozen-kv-mtp": Head(128, input_norms=True, own_kv=False).to(device),
    }

    def target_loss() -> Tensor:
        tokens = windows()
        logits = target.logits(target(tokens[:, :-1])[0])
        return functional.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten())

    def distillation_loss() -> Tensor:
        tokens = windows()[:, :-1]
        hidden, kv = target(tokens)
        wanted = target.logits(hidden).softmax(dim=2).flatten(0, 1)
        guesses = [draft.logits(draft(tokens)[0])]
        for head in heads.values():
            state = hidden
            for step in range(1, DRAFT_STEPS + 1):  # later steps see the head's own output
                state = head(target.embed_tokens(tokens), state, kv, step)
                guesses.append(target.logits(state))
        losses = [functional.cross_entropy(guess.flatten(0, 1), wanted) for guess in guesses]
        return torch.stack(losses).mean()

    fit("target", target.parameters(), args.steps, target_loss)
    target.requires_grad_(False)
    drafts = nn.ModuleList([draft, *heads.values()])
    fit("drafts", drafts.parameters(), args.draft_steps, distillation_loss)

    save(target, args.folder)
    tokenizer.save(str(args.folder / "tokenizer.json"), pretty=False)
    save(draft, args.folder / "standalone")
    for name, head in heads.items():
        save(head, args.folder / name)


if __name__ == "__main__":
    main()

"""Someone else's speculative method, written against the old names and never updated."""

from runtime.config import EngineConfig, Speculation
from runtime.engine import Engine
from runtime.model import load_model
from runtime.request import Request
from runtime.speculative import Drafter, MethodRegistry, SpeculativeMethod
from runtime.workloads import describe_environment, sample_prompts


class RepeatDrafter(Drafter):
    def propose(self, generation, count):
        return generation.history[-1:] * count


class Repeat(SpeculativeMethod):
    # migrate: keep
    def get_num_tokens_per_bs_for_target_verify(self, num_draft_tokens, is_draft_worker):
        return 2  # without this override it is 4

    def create_drafter(self, context):
        return RepeatDrafter()


def main():
    model, registry = load_model(), MethodRegistry()
    registry.register("repeat", Repeat())
    config = EngineConfig(max_batch_size=1, max_context=32, speculation=Speculation("repeat"))
    engine = Engine(model, config, registry)
    (generation,) = engine.submit([Request(sample_prompts(model, 1)[0], 8)])
    sizes = {step.captured_size for step in engine.steps()}
    print("device:", describe_environment(model)["device"])
    print("tokens verified in a step:", *sizes)
    print("text:", model.checkpoint.tokenizer.decode(generation.history))


if __name__ == "__main__":
    main()

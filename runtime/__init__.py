"""A small inference engine whose output depends on the model, the prompt and the seed alone.

Start at `engine.Engine`. This file imports nothing, so `trace` and `capture` work without torch.
"""

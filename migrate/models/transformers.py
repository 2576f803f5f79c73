"""transformers: a configuration's attributes, and a model's class, are saved in config.json."""

from migrate.models.library import LibraryModel

MODEL = LibraryModel(
    reads={
        "transformers": "",
        "transformers.*Config": "fields attributes parameters",
        **dict.fromkeys(("transformers.*Model", "transformers.*For[A-Z]*"), "class"),
        **dict.fromkeys(
            ("transformers.*Tokenizer*", "transformers.*Processor"), "class parameters"
        ),
        **dict.fromkeys(("transformers.*LogitsProcessor", "transformers.Auto*"), ""),
        **dict.fromkeys(("transformers.*Arguments", "transformers.HfArgumentParser"), "fields"),
    },
)

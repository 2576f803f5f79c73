import json

import pytest

from runtime.checkpoint.chat import ChatTemplate
from runtime.errors import UnsupportedModelError

STORY = "{{ bos_token }}Once {{ messages[0].content }}{{ ' a' if add_generation_prompt }}"


def render(source):
    return ChatTemplate({"chat_template": source}, "m").render([{"role": "user", "content": "é<"}])


@pytest.mark.parametrize(
    ("settings", "file"),
    [
        ({"chat_template": STORY}, None),
        ({"chat_template": [{"name": "tool_use"}, {"name": "default", "template": STORY}]}, None),
        ({"chat_template": "stale"}, STORY),
    ],
)
def test_chat_prints_the_reply_to_the_rendered_prompt(command, model_folder, settings, file):
    folder = model_folder()
    settings = {"bos_token": {"content": "<s>"}, **settings}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    if file:
        (folder / "chat_template.jinja").write_text(file)
    # The noise follows the position, so a second <s> would change the text.
    options = "--model", folder, "--max-new-tokens", 8, "--temperature", 3
    status, reply, _ = command("generate", "upon", "--chat", *options)
    assert status == 0
    assert "Once upon a" + reply == command("generate", "Once upon a", *options)[1]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("  {% if tools is none %}\nx\n  {% endif %}\n", "x\n"),
        ("{{ messages[0].content | tojson }}", '"é<"'),
        ("{% for n in range(9) %}{{ n }}{% break %}{% endfor %}", "0"),
        ("{% generation %}x{% endgeneration %}", "x"),
        ("{{ strftime_now('%d.%m.%Y') }}", "26.07.2024"),
    ],
)
def test_templates_get_the_dialect_of_transformers_without_its_clock(source, expected):
    assert render(source) == expected


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("{{ raise_exception('roles must alternate') }}", "failed: roles must alternate"),
        ("\n{% if %}", "failed at line 2"),
        ("{{ messages.__class__.__name__ }}", "unsafe"),
        ("{{ messages.clear() }}", "unsafe"),
    ],
)
def test_a_template_that_fails_or_leaves_the_sandbox(source, message):
    with pytest.raises(UnsupportedModelError, match=message):
        render(source)

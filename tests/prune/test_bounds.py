"""An object that is passed on for longer than a search follows may still be looked into."""

import pytest

from migrate import api


@pytest.mark.parametrize(("steps", "reason"), [(700, "picked by name"), (3100, "more places")])
def test_a_long_way_to_a_computed_name_leaves_a_method_unproven(tmp_path, steps, reason):
    (tmp_path / "bot.py").write_text("class Bot:\n    def stale(self): ...\n")
    hops = "".join(f"    x{n + 1} = x{n}\n" for n in range(steps))
    (tmp_path / "relay.py").write_text(
        f"def last(x):\n    getattr(x, input())()\n\n\ndef relay(x0):\n{hops}    last(x{steps})\n"
    )
    (tmp_path / "main.py").write_text("import bot, relay\n\nrelay.relay(bot.Bot())\n")
    report = api.why(api.open_project(tmp_path, cache=False), "Bot.stale")
    assert report.data["verdict"] == "unproven"
    assert reason in report.data["reason"]

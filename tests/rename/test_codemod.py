"""The codemod changes the chosen identifiers of a line, and no other byte."""

import pytest

from codemods.rename import rename_in_line


@pytest.mark.parametrize(
    "line",
    [
        "@ = f( @ ,\t@=@ )  # bs",
        "x.@: @ = 'bs', jobs",
        "total = (\r\n    @  # bs\r\n    + \\\r\n  @)",
        "größe = @; é = @",
        "f'{@!r:>{@}} bs'",
        "from a.@ import @ as @",
        "global @",
        "async def @(@, /, *, x: @ = @) -> @:",
        "class @(@, metaclass=@):",
        "if (@ := 1): @ += 1",
        "for @ in [@ for @ in @ if @]:",
        "with @ as @:",
        "elif @:",
        "else: @()",
        "try: @()",
        "except @ as @:",
        "except* @:",
        "finally: @()",
        "match @:",
        "case P(@=@) | [*@] if @:",
        "match = @",
        "case[@] = 1",
        "def f[@](x: @):",
    ],
)
def test_every_kind_of_line(line):
    wanted = {("bs", number): "req" for number in range(line.count("@"))}
    assert rename_in_line(line.replace("@", "bs"), wanted) == line.replace("@", "req")


def test_a_decorator():
    assert rename_in_line("@bs.setter", {("bs", 0): "req"}) == "@req.setter"


@pytest.mark.parametrize(
    "line",
    ["@ = @.@(@=@)", "[@ for @ in @ if @]", "@ if @ else @", "{@: @, **@}", "lambda @=@, *@: @"],
)
def test_namesakes_are_counted_in_the_order_of_the_source(line):
    pieces = line.split("@")
    for number in range(len(pieces) - 1):
        expected = "bs".join(pieces[: number + 1]) + "req" + "bs".join(pieces[number + 1 :])
        assert rename_in_line("bs".join(pieces), {("bs", number): "req"}) == expected


def test_two_names_can_trade_places():
    assert rename_in_line("a, b = b, a", {("a", 0): "b", ("b", 0): "a"}) == "b, a = b, a"


@pytest.mark.parametrize("line", ["bs = (", "print bs", "bs" + " + 1" * 5000], ids=len)
def test_a_line_that_cannot_be_taken_is_handed_back(line):
    assert rename_in_line(line, {("bs", 0): "req"}) is None

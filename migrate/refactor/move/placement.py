"""Where in the target the moved statements land: after what they need, before their first use."""

from __future__ import annotations

from collections.abc import Collection

from migrate.effects.completion import binding_statements, completed_by
from migrate.effects.needs import ImportNeeds
from migrate.index.outline import DEFINITIONS, IMPORTS, Outline


class Placement:
    """A place is the number of the statement that is to follow, or None at the end."""

    def __init__(self, target: Outline, needs: ImportNeeds, arriving: Collection[str]) -> None:
        self._target, self._arriving = target, arriving
        self._top = [n for n, statement in enumerate(target.statements) if statement.parent < 0]
        self._needs = needs

    def late(self, needs: Collection[str], limit: int | None = None) -> int | None:
        """As late as may be, but above a `__main__` block, a closing `__all__` or late imports."""
        free = self._after(needs)
        position = next((p for p, n in enumerate(self._top) if self._bars(n) or n == limit), None)
        if position is None:
            position = len(self._top)
            while position > free and self._is_closing(position - 1):
                position -= 1
        elif position < free and not self._uses_it(self._top[position]):
            position = free
        return self._place(position)

    def early(self, needs: Collection[str], latest: int | None) -> int | None:
        """Below the constants at the top."""
        position = self._after(needs)
        while position < len(self._top) and not self._ends_top(position):
            position += 1
        place = self._place(position)
        return latest if place is None or (latest is not None and latest < place) else place

    def _place(self, position: int) -> int | None:
        return self._top[position] if position < len(self._top) else None

    def _after(self, needs: Collection[str]) -> int:
        target, wanted = self._target, set(needs).difference(self._arriving)
        numbers = {number for name in wanted for number in binding_statements(target, name)}
        numbers.update(n for n in self._top if wanted and wanted & completed_by(target, n))
        return max((self._top.index(number) + 1 for number in numbers), default=0)

    def _bars(self, number: int) -> bool:
        statement = self._target.statements[number]
        is_script = statement.kind == "If" and self._target.is_script_code(number + 1)
        return is_script or self._uses_it(number)

    def _uses_it(self, number: int) -> bool:
        return not self._needs.of([number]).isdisjoint(self._arriving)

    def _ends_top(self, position: int) -> bool:
        return self._target.statements[self._top[position]].kind in DEFINITIONS

    def _is_closing(self, position: int) -> bool:
        number = self._top[position]
        is_listing = any(one.name == "__all__" for one in self._target.makes.get(number, ()))
        is_closing = is_listing or self._target.statements[number].kind in IMPORTS
        return is_closing and any(map(self._ends_top, range(position)))

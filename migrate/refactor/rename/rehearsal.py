"""The checks that lead to the most files, tried on a guess while the real selection is made."""

from __future__ import annotations

from collections.abc import Mapping

from migrate.refactor.rename.computed.candidates import Candidates
from migrate.refactor.rename.probes import Probes
from migrate.references.model import Model


def rehearse_checks(model: Model, new_names: Mapping[str, str]) -> None:
    """As if every member of these names were renamed. Only the parsing is of use."""
    members = {old: model.members_named(old) for old in new_names}
    renames = {symbol: new_names[old] for old, symbols in members.items() for symbol in symbols}
    probes, candidates = Probes(model, renames), Candidates(model, renames)
    for old, symbols in members.items():
        model.files.load(candidates.building(old, symbols))
    for symbol, new in renames.items():
        list(probes.of_definition(symbol, new))

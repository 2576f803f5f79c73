"""What a refusal tells the user to do next."""

OLD_NAME_STAYS = "the old name stays here"  # the part that a related place plays

CHECK_READERS = "Check whatever reads that output."
EVERYWHERE = "--everywhere renames it outside Python too."
FORCE = "Go ahead with --force if you know that it is safe."
KEEP = "Spare the name with --keep NAME, or go ahead with --force."
KEEP_OR_FORCE = "Or spare the name with --keep NAME, or go ahead with --force."
OR_KEEP = " Or spare the name with --keep NAME."
OTHER_NAME = f"Rename the other one first, or choose another name. {KEEP_OR_FORCE}"
BY_WORDS = f"A rename by words, with --everywhere, changes it too. {KEEP_OR_FORCE}"
SPELL_OUT = f"Spell the names out there, so that they can follow. {KEEP_OR_FORCE}"
MAP_KEY = (
    "Map the old key to the new name there, or change the data with it: in Python, --strings "
    f"does. {KEEP_OR_FORCE}"
)
STRINGS = f"--strings rewrites it too. {KEEP_OR_FORCE}"


def without_keep(way_out: str) -> str:
    """Sparing the name is no way out of a rename of just that name."""
    way_out = way_out.replace(KEEP_OR_FORCE, "Or go ahead with --force.")
    return way_out.replace(KEEP, FORCE).replace(OR_KEEP, "")

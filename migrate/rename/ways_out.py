"""What a refusal tells the user to do next."""

FORCE = "Go ahead with --force if you know that it is safe."
KEEP = "Spare the name with --keep NAME, or go ahead with --force."
KEEP_OR_FORCE = "Or spare the name with --keep NAME, or go ahead with --force."

"""`retire`: fix a flag's value, follow it, fold, and prune what that leaves. Start at `plan.py`."""

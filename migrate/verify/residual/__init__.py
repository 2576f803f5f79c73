"""What is left of a change once the mechanical steps are out: its findings' ids, and a patch.

The patch starts from the head with each left-over place put back as it was in the base. Whatever
no finding blames is therefore a mechanical step, and a new check needs no code here.
"""

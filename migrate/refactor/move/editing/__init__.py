"""The edits to one file, collected by place and made at the end."""

"""Findings as text, JSON, GitHub workflow commands, SARIF or Markdown."""

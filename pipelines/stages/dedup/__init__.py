"""Removes repeated text: whole paragraphs, and passages of them. docs/text.md has the rules."""

"""Removes repeated text: whole paragraphs, and passages of them. docs/text.md has the rules.

Signatures are shuffled, and text only where they match:

sign → by bucket: pair up → by original: fetch its text → by copy: compare, and decide
"""

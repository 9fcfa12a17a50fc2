"""Rendering: tables as text, Markdown, HTML, LaTeX and CSV."""

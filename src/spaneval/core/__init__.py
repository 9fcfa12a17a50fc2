"""Span columns, pairing and counts. NumPy only, no I/O."""

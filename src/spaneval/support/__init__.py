"""What any program needs: replacing files, checking format versions, and optional or lazy imports."""

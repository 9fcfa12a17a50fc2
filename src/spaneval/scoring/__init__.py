"""The scorer, and what it is told: strategies by name, matchings and goals."""

"""The `spaneval` command: one module for each subcommand."""

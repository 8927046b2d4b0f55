"""One module for each subcommand. Each defines `run_command(arguments)`, which returns the exit status."""

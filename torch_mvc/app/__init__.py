"""The command line: the Hydra entry point, its runs, and their files and figures."""

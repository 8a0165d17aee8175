"""One module for each group of commands. They import late what is slow to import, so that `--help` is quick."""

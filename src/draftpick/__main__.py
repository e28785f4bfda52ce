"""`python -m draftpick` is the `draftpick` command."""

from draftpick.cli import main

if __name__ == "__main__":
    main(prog_name="draftpick")

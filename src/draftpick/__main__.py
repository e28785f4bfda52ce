"""The `draftpick` command, which `python -m draftpick` runs too."""

import gc


def run() -> None:
    # What the imports make is no garbage, and searching it takes a sixth of a short command's time.
    gc.set_threshold(100_000)
    from draftpick.cli import main

    try:
        main(prog_name="draftpick")
    finally:
        gc.freeze()  # Likewise at exit, when the command has closed its files.


if __name__ == "__main__":
    run()

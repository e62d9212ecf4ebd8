"""Where ``heldout`` and ``python -m heldout`` start."""

from heldout.process import exit_on_interrupt


def main() -> None:
    """Run the command, having seen to Ctrl-C before anything slow is imported."""
    exit_on_interrupt()
    from heldout import cli

    cli.main(prog_name="heldout")


if __name__ == "__main__":
    main()

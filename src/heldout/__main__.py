from heldout.cli import main

main(prog_name="heldout")

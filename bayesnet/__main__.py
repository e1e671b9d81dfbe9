"""`python -m bayesnet` is the `bayesnet` command."""

from bayesnet.cli import main

if __name__ == "__main__":
    main(prog_name="bayesnet")

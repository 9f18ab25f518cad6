"""`python -m rpca_bgsub` is the command."""

from rpca_bgsub.cli import main

main()

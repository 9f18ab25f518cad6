"""`python -m rpca_bgsub` is the command."""

from .cli import main

main()

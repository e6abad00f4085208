"""`python -m daylit`, which is also how torchrun starts it."""

from daylit.cli import main

if __name__ == "__main__":
    main()

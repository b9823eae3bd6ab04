"""`python -m rulegen`."""

from rulegen.cli.app import main

if __name__ == "__main__":
    main()

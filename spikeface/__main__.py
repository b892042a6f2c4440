"""``python -m spikeface`` is the ``spikeface`` command."""

from .cli import main

if __name__ == "__main__":
    main()

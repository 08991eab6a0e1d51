"""`python -m foveal` is the `foveal` command."""

import sys

from _foveal_command import main

if __name__ == "__main__":
    sys.exit(main())

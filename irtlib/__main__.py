import sys

from irtlib.cli import main

sys.exit(main())

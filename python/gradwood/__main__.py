"""`python -m gradwood` is the command `gradwood`."""

import sys

from gradwood._cli.main import main

sys.exit(main())

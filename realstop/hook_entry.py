"""The hook's fast entry, for `python -I -S hook_entry.py stop|prompt`: no site, and no clean-up at exit."""

import gc
import os
import sys

if __name__ == "__main__":
    gc.disable()
    # Last, so that nothing installed beside the package can shadow the standard library.
    sys.path.append(os.path.dirname(os.path.dirname(os.path.realpath(__file__))))
    from realstop.hook import main

    main(sys.argv[1:])
    os._exit(0)

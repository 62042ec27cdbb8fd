import multiprocessing
import sys

from csisurvey.cli.main import main

if __name__ == "__main__":
    multiprocessing.freeze_support()  # in the bundle, the worker process starts here too
    sys.exit(main())

"""Opening HDF5 files for reading."""

from os import PathLike

import h5py


def open_hdf5(path: str | PathLike[str]) -> h5py.File:
    """Open a file read-only, whoever else has it open and whether or not its disk has locks.

    HDF5 refuses a second handle on a file if its locking differs from the first's, but compares
    only handles of one driver. A notebook's handle has the default driver, so this takes another.
    """
    return h5py.File(path, "r", driver="stdio", locking=False)

"""`contactbench variants` and `mutagenesis`."""

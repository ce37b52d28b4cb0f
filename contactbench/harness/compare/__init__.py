"""`contactbench compare`: measured samples, window by window."""

"""`contactbench evaluate`: the scorers on tasks with known answers."""

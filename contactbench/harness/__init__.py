"""Settings, files, workers and the command line. No science lives here."""

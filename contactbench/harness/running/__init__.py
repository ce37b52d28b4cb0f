"""What every command runs on: options, settings, messages, workers and downloads."""

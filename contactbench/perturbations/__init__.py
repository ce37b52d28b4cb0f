"""What is changed: DNA, by edits, and maps, by distortions."""

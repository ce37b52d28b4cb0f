"""What a report says and draws of a suite's verdict, and of the paper's distortions."""

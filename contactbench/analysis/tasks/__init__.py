"""Tasks with known answers: their statistics, the scorecard and the distortion figures."""

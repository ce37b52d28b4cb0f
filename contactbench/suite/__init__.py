"""The suite of tasks with known answers, which says which scorer is better.

drawing.draw_suite     a seed, a genome and any measured sets, to a table of pairs
making.make_pairs      rows of that table, to maps
verdict.judge          that table and a table of scores, to the leaderboard
"""

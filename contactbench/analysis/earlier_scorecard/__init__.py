"""The scorecard of a folder that release 0.1.0 evaluated. Nothing makes such folders any more.

`harness.evaluate.earlier_scorecard` reads the folder; today's tasks are in `contactbench.suite`.
"""

"""Where maps come from: predictive models and measured Hi-C."""

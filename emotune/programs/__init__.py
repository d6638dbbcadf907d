"""The DSPy modules: E-ICL, AER, SupportReply and the papers' baselines."""

"""RNN-LDH, MST-DC and the choice among their results."""

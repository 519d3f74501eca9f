"""Figures: they draw what the layers below compute, and compute nothing."""

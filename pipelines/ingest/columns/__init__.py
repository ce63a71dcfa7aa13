"""Chooses which of a table's columns is which field. choice.py lists the rules in their order.

Unless a comment says otherwise, this package's thresholds are rules of thumb, and were not fitted. The layouts that
they must get right are in tests/pipelines/ingest/.
"""
